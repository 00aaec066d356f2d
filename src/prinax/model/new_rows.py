"""Taking new data through a model: matching its columns, and giving results back in kind."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.recognize import has_names, is_one_row, kind_of, library_of
from prinax.io.request import PLAIN_REQUEST, ReadRequest
from prinax.io.text.cells import spellings
from prinax.matrix.base import Matrix
from prinax.matrix.dense import as_numbers
from prinax.messages import advice, message_of
from prinax.options import ReadOptions, with_defaults
from prinax.prep.grids import on_grid
from prinax.prep.prepared import Preparation
from prinax.standardize.extremes import NonFiniteError

MISSING_REMEDY = advice(
    "Use {missing='drop'} to leave such rows out, or {missing='impute'}, which needs dense "
    "data, to score them from the cells that they have."
)


def map_rows(
    data: Any,
    prepare: Callable[[Any], Dataset],
    function: Callable[[Matrix], Any],
    names: Sequence[str] | None,
    missing_remedy: str = MISSING_REMEDY,
) -> Any:
    """`function` of the prepared rows, as one row, an iterator or a frame if `data` is one."""
    if (table := _one_row_table(data)) is not None:
        result = map_rows(table, prepare, function, names, missing_remedy)
        return getattr(result, "iloc", result)[0]
    if type(data) is not np.ndarray and isinstance(data, Iterator):
        return _for_each(data, prepare, function, names, missing_remedy)
    dataset = prepare(data)
    try:
        return dataset.like_input(function(dataset.matrix), names)
    except NonFiniteError as error:
        raise dataset.explain(error, missing_remedy) from None


def as_table(data: Any) -> Any:
    """The data, with one row by itself made a table."""
    return data if (table := _one_row_table(data)) is None else table


def _one_row_table(data: Any) -> Any:
    if is_one_row(data):
        return data[None, :] if kind_of(data) == "device array" else as_numbers(data)[None]
    if library_of(data) == "xarray" and getattr(data, "ndim", None) == 1:
        data = data.to_pandas()
    return data.to_frame().T.infer_objects() if kind_of(data) == "series" else None


def with_columns(data: Any, preparation: Preparation, options: ReadOptions) -> Dataset:
    """The data with exactly the fitted columns, in their order, and with all of its rows.

    Genotypes keep their own variants, and with `absent="impute"` a table may lack some columns.
    """
    if preparation.reference:
        return as_dataset(data, ReadRequest.from_options(with_defaults(ReadOptions, {}) | options))
    is_anndata = preparation.layer and (kind_of(data) == "anndata" or ".h5ad" in str(data))
    if is_anndata and options.get("key") is None:
        options = with_defaults(ReadOptions, {}) | options | {"key": f"layers/{preparation.layer}"}
    allows_absent = options.get("absent") == "impute"
    width, placement = preparation.n_inputs, preparation.placement
    if preparation.na and (has_names(data) or isinstance(data, np.ndarray)):
        options = options or with_defaults(ReadOptions, {})
        options = options | {"na": (*preparation.na, *spellings(options["na"] or ()))}
    categorical = tuple(preparation.categories.levels) if preparation.categories else None
    if options or placement or categorical or has_names(data):
        fitted = {"expected": preparation.input_names, "placement": placement, "new_rows": True}
        fitted |= {"categorical": categorical, "allows_absent": allows_absent}
        if preparation.grid:
            fitted["expected"] = None
        options = options or with_defaults(ReadOptions, {})
        dataset = as_dataset(data, ReadRequest.from_options(options, **fitted))
    else:
        dataset = as_dataset(data)
    if preparation.grid:
        dataset = on_grid(dataset, preparation.grid)
    if dataset.shape[1] == width or (
        allows_absent and dataset.is_named and dataset.shape[1] < width
    ):
        return dataset
    if dataset.row_shape == () and dataset.shape == (width, 1):  # a file that holds one 1-D row
        return as_dataset(dataset.to_numpy().T)
    whole = placement and placement.width
    taken = f" of a table's {whole:,}" if whole and whole != width else ""
    raise InputError(
        f"The data has {counted(dataset.shape[1], 'column')}, but the model was fitted on "
        f"{width:,}{taken}. Pass the same columns, in the same order."
    )


def as_scores(scores: Any, count: int) -> Dataset:
    dataset = as_dataset(scores, ReadRequest(scores=True) if has_names(scores) else PLAIN_REQUEST)
    if dataset.shape[1] != count:
        raise InputError(
            f"The scores have {dataset.shape[1]} columns, but the model has {count} components. "
            "For fewer, use model.truncate(k) first."
        )
    return dataset


def _for_each(blocks: Iterator[Any], *arguments: Any) -> Iterator[Any]:
    for number, block in enumerate(blocks):
        try:
            yield map_rows(block, *arguments)
        except InputError as error:
            raise InputError(f"Block {number}: " + message_of(error)) from None
