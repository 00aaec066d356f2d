"""`compress`: from any data and one target to a .pcz file."""

import warnings
from contextlib import closing
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any, Unpack

import numpy as np

from prinax._util.arrays import FLOAT64, portable_dtype
from prinax._util.files import atomic_write, check_not_read, check_outputs
from prinax._util.progress import Progress
from prinax._util.words import listing, parse_bytes
from prinax.compression.archive import Archive
from prinax.compression.design import plain_scheme
from prinax.compression.job import Job
from prinax.compression.parts import protected_parts
from prinax.compression.targets import meet_error, meet_size, write_losslessly
from prinax.errors import InputError, NoVarianceError
from prinax.fitting import fit_with_rows
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.recognize import kind_of
from prinax.io.request import ReadRequest
from prinax.matrix.base import BlockPlan
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.matrix.mapped import MappedMatrix
from prinax.messages import advice, bad_option, either
from prinax.model.components import parse_components
from prinax.model.model import Model
from prinax.options import FitOptions, ReadOptions, spelling_out
from prinax.standardize.extremes import NonFiniteError, require_finite

_DEFAULT_KEEP = 0.98


@spelling_out(ReadOptions)
def compress(
    data: Any,
    path: str | PathLike[str],
    keep: float | None = None,
    *,
    rmse: float | None = None,
    size: int | str | None = None,
    n_components: int | None = None,
    center: bool = True,
    scale: bool = False,
    fast: bool = False,
    progress: bool = False,
    **options: Unpack[ReadOptions],
) -> Archive:
    """Store `data` in one small file that meets one target, measured on the rows that come back.

    Parameters
    ----------
    data
        Anything that `fit` takes. An array may have any shape; its first axis is the rows.
    keep
        The share of the variance to keep. With no target at all, 0.98. In a table it also holds
        for each vector by itself, and each column keeps at least 75% or this share.
    rmse
        The root-mean-square error to allow in a cell.
    size
        The most that the file may take, in bytes or as text such as "2MB".
    n_components
        Store exactly this many float scores for each row, with no quantisation.
    center
        Without it, dot products of the codes follow those of the rows, as a search needs. `keep`
        is then a share of the sum of squares.
    fast
        Look for no clusters with axes of their own, which can take a few seconds.
    scale
        Apply the target in standardised units, so that small-valued columns are not sacrificed.
    progress
        As in `fit`.
    **options

    Returns
    -------
    Archive
        The file. It prints its size, its ratio, k and the error reached.

    Warns
    -----
    UserWarning
        For each of the archive's `notes`, such as that a column comes back as noise.
    """
    _check_target(keep, rmse, size, n_components)
    if (keep, rmse, size, n_components) == (None,) * 4:
        keep = _DEFAULT_KEEP
    check_outputs([path], data if kind_of(data) == "paths" else [])
    dataset = _as_rows(data, ReadRequest.from_keywords(options))
    check_not_read(path, dataset.files)
    notes = _losses(data, dataset)
    dataset = _narrowed(dataset)
    parts = [] if keep is None else protected_parts(dataset, 1 - keep)
    with closing(Progress(progress)) as tracker:
        how: FitOptions = {"scale": scale, "memory": options.get("memory"), "progress": progress}
        how["center"] = center
        # A part may lie wholly in the components that hold the least variance.
        model = _fit(dataset, how, n_components, None if parts else keep)
        with atomic_write(path) as file:
            job = Job(dataset, model, file, tracker, notes, fast)
            if keep is not None:
                meet_error(job, 1 - keep, parts)
            elif rmse is not None:
                meet_error(job, min(rmse / job.unit, 1e9) ** 2)
            elif size is not None:
                meet_size(job, parse_bytes(size, "size"))
            elif model is not None:
                job.write(plain_scheme(model, dataset.matrix.dtype))
            else:
                write_losslessly(job)
    archive = Archive(path)
    archive.input_notes = (*dataset.notes, dataset.use_note)
    for note in archive.notes:
        warnings.warn(note, stacklevel=2)
    return archive


def _check_target(keep: Any, rmse: Any, size: Any, n_components: Any) -> None:
    if sum(target is not None for target in (keep, rmse, size, n_components)) > 1:
        raise InputError(advice("Give only one target: {keep}, {rmse}, {size} or {n_components}."))
    if keep is not None and not (isinstance(keep, Real) and 0 < float(keep) <= 1):
        raise bad_option("keep", keep, "must be a share above 0 and up to 1, such as 0.98.")
    if rmse is not None and not (isinstance(rmse, Real) and float(rmse) >= 0):
        raise bad_option("rmse", rmse, "must be a number that is not negative.")
    if size is not None:
        parse_bytes(size, "size")
    if n_components is not None and parse_components(n_components).count is None:
        raise bad_option(
            "n_components", n_components, advice("must be a count. For a share, use {keep}.")
        )


def _as_rows(data: Any, request: ReadRequest) -> Dataset:
    if isinstance(data, np.ndarray) and data.ndim == 1:
        data = replace(as_dataset(data[:, None]), row_shape=())
    dataset = as_dataset(data, request)
    if dataset.grid and dataset.grid.cells is None:
        dataset = replace(dataset, row_shape=dataset.grid.shape)
    dataset = replace(dataset, grid=None, variants=None)  # every cell is stored, as a number
    if dataset.totals:  # dropping them would lose data, and keeping them would swamp the variance
        raise InputError(
            f"The table ends with totals ({listing(dataset.totals)}), which would distort the "
            "target. " + advice("Remove them, or store them as rows with {keep_totals=True}.")
        )
    if not dataset.matrix.exact_length():
        raise InputError("The data has no rows, so there is nothing to compress.")
    return dataset


def _losses(data: Any, dataset: Dataset) -> tuple[str, ...]:
    """What the file will not hold, whatever its target."""
    notes = []
    if dataset.matrix.dtype.char == "g":
        notes.append("Long doubles are stored as float64, which every processor reads.")
    if dataset.weights is not None:
        notes.append("The weights are neither used nor stored. Name them as a label to keep them.")
    is_dask_frame = kind_of(data) == "dask frame"
    if is_dask_frame and (others := sorted({*map(str, data.columns)} - {*(dataset.names or ())})):
        notes.append(f"Of a Dask frame only the measurements are stored, not {listing(others)}.")
    return tuple(notes)


def _narrowed(dataset: Dataset) -> Dataset:
    """The dataset with no long doubles."""
    if dataset.matrix.dtype.char != "g":
        return dataset

    def narrow(block: Block, _rows: slice, _columns: slice) -> Block:
        return DenseBlock(block.dense().astype(FLOAT64))

    matrix = MappedMatrix(dataset.matrix, narrow, FLOAT64)
    matrix.sparse = False
    dtypes = tuple(map(portable_dtype, dataset.column_dtypes))
    return replace(dataset, matrix=matrix, column_dtypes=dtypes)


def _fit(
    dataset: Dataset, options: FitOptions, count: int | None, keep: float | None
) -> Model | None:
    """None for data with no variance, which has no axes and is stored losslessly."""
    wanted: float | None = count
    if keep is not None and keep < 1 - 1e-6 and min(dataset.shape) > 2000:
        wanted = 1 - (1 - keep) / 8  # the rest would not be worth their bits
    filler = either(library="prinax.impute", command="`prinax fit --completed`")
    remedy = "Fill it in first, as " + filler + " does."
    try:
        if dataset.shape[0] > 1:
            unweighted = replace(dataset, weights=None, rounded=())
            return fit_with_rows(unweighted, wanted, options, remedy).model
        require_finite(dataset.matrix, BlockPlan(1))
    except NoVarianceError:
        pass
    except NonFiniteError as error:
        raise dataset.explain(error, remedy) from None
    return None
