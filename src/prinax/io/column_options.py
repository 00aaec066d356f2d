"""The column options, applied to numbers that are already read."""

from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.arrays import result_dtype
from prinax.errors import InputError
from prinax.io.categorical import with_categorical
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset, Placement
from prinax.io.fitted_columns import match_columns
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.roles import model_columns, single_column
from prinax.io.text.cells import NumberFormat
from prinax.io.turned_choices import before_turn
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.matrix.mapped import MappedMatrix
from prinax.messages import advice


def with_missing_codes(dataset: Dataset, request: ReadRequest) -> Dataset:
    """Numbers that stand for a missing value, such as -999, as NaN."""
    codes = NumberFormat(na=request.options["na"]).missing_codes if request.options["na"] else []
    if not codes:
        return dataset
    if dataset.matrix.sparse:
        raise InputError(advice("{na} does not apply to sparse data. Replace the values with NaN."))
    dtype = result_dtype(dataset.matrix.dtype)

    def blanked(block: Block, _rows: slice, _columns: slice) -> Block:
        values = block.dense().astype(dtype)
        values[np.isin(values, np.array(codes, dtype))] = np.nan
        return DenseBlock(values)

    return replace(dataset, matrix=MappedMatrix(dataset.matrix, blanked, dtype))


def with_roles(dataset: Dataset, request: ReadRequest) -> Dataset:
    """Apply the column options to numbers that are already read. Nothing is guessed here."""
    if request.categorical is not None:
        return _with_categorical_roles(dataset, request)
    dataset = with_missing_codes(dataset, request)
    if not (request.scores or request.chooses_columns):
        if dataset.names is not None and dataset.names == request.expected and dataset.is_named:
            return dataset
        if dataset.placement is not None and request.placement is not None:
            return _at_same_places(dataset, dataset.placement, request.placement)
        if request.placement is None and None in (request.expected, dataset.names):
            return dataset
    header = Header(dataset.names if dataset.has_header else None, dataset.shape[1], dataset.names)
    if request.options["transpose"]:
        request = before_turn(request, header)
        dataset = replace(dataset, column_order=tuple(header.names))
    options = request.options

    def values(column: int) -> Any:
        return dataset.take_columns([column]).to_numpy()[:, 0]

    ids = single_column(header, options["id"], "id", request.elsewhere)
    weights = single_column(header, options["weights"], "weights", request.elsewhere)
    excluded = header.find(options["exclude"], "exclude", request.elsewhere)
    # A label may be one that the rows have already. It then comes first, and colours the charts.
    known = [*dataset.labels, *(request.elsewhere.names if request.elsewhere else ())]
    labels = header.find(options["label"], "label", Header(known, len(known)))
    asked = items_of(options["label"])
    first = {name: dataset.labels[name] for name in map(str, asked) if name in dataset.labels}
    claimed: set[int | None] = {ids, weights, *labels, *excluded}
    chosen = model_columns(header, request, claimed)
    kept = [c for c in range(header.width) if c not in claimed] if chosen is None else chosen
    if not kept:
        raise InputError("No column is left. Check the columns that were chosen.")
    return replace(
        dataset.take_columns(kept),
        ids=dataset.ids if ids is None else values(ids),
        labels=first | dataset.labels | {header.names[c]: values(c) for c in labels},
        weights=dataset.weights if weights is None else values(weights),
    )


def _with_categorical_roles(dataset: Dataset, request: ReadRequest) -> Dataset:
    others = replace(request, categorical=None)
    if not request.new_rows:
        if request.chooses_columns and not dataset.is_named:
            raise InputError(
                advice("For columns with no names, {categorical} cannot be combined with other ")
                + "choices of columns. Pass a frame, or only the columns to fit."
            )
        return with_categorical(with_roles(dataset, others), request)
    dataset = with_categorical(dataset, request)
    return with_roles(dataset, others) if dataset.shape[1] else dataset


def _at_same_places(dataset: Dataset, own: Placement, fitted: Placement) -> Dataset:
    """The fitted columns, from some that were already taken out of a table with no names."""
    if own == fitted or not fitted.fits(own.width):
        return dataset
    made_up = [[f"V{position + 1}" for position in side.positions] for side in (own, fitted)]
    return dataset.take_columns(
        match_columns(Header(made_up[0], dataset.shape[1]), made_up[1]) or ()
    )
