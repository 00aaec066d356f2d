"""Finding missing cells, and leaving out their rows or columns, or filling them in."""

from dataclasses import dataclass, replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, result_dtype
from prinax._util.memory import memory_limit, require_memory
from prinax._util.progress import Progress
from prinax._util.words import counted, listing, naming_rows, numbered
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock, DenseMatrix
from prinax.matrix.mapped import MappedMatrix
from prinax.messages import advice
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.missing import fill_missing

_BYTES_PER_MISSING_CELL = 200  # its place, its value, and the iteration's history of it


@dataclass(frozen=True, eq=False)
class MissingCells:
    """The cells' positions, in order of rows."""

    rows: Array
    columns: Array

    def filled(
        self, matrix: Matrix, values: Array, dtype: DType, memory: int | str | None = None
    ) -> Matrix:
        """The matrix with these values filled in: a copy, if that is small beside `memory`."""

        def fill(block: Block, rows: slice, columns: slice) -> Block:
            within: slice | Array = slice(None)
            if rows.stop is not None:
                within = slice(*np.searchsorted(self.rows, [rows.start, rows.stop]))
            elif columns.stop is not None:
                within = (self.columns >= columns.start) & (self.columns < columns.stop)
            copy = block.dense().astype(dtype)
            top, left = rows.start or 0, columns.start or 0
            copy[self.rows[within] - top, self.columns[within] - left] = values[within]
            return DenseBlock(copy)

        mapped = MappedMatrix(matrix, fill, dtype)
        is_tight = memory is not None and 32 * matrix.entries > memory_limit(memory)
        if matrix.entries > tuning.COPIED_FILLED_ENTRIES or is_tight:
            return mapped
        return DenseMatrix(mapped.read(slice(0, matrix.shape[0])).dense())


def count_missing(matrix: Matrix) -> int:
    plan = matrix.blocks_of(tuning.CACHED_ENTRIES)
    return sum(matrix.collect(lambda _span, block: len(block.non_finite()[0]), plan))


def find_missing(dataset: Dataset, progress: Progress | None = None) -> MissingCells:
    """Raises for infinity, which is not a missing value."""

    def cells(span: slice, block: Block) -> tuple[Array, Array, Array]:
        rows, columns, values = block.non_finite()
        return rows + np.int64(span.start), columns, values

    matrix = dataset.matrix
    matrix.exact_length()  # positions need every chunk's length
    parts = matrix.collect(cells, matrix.blocks_of(tuning.CACHED_ENTRIES, progress))
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    if (is_infinite := np.isinf(values)).any():
        at = int(is_infinite.argmax())
        raise dataset.explain(NonFiniteError(int(rows[at]), int(columns[at]), values[at], None), "")
    return MissingCells(rows, columns)


def without_incomplete_rows(
    dataset: Dataset, missing: MissingCells | None = None, may_empty: bool = False
) -> Dataset:
    rows = (missing or find_missing(dataset)).rows
    length = dataset.shape[0]
    is_kept = np.ones(length, bool)
    is_kept[rows] = False
    incomplete = np.flatnonzero(~is_kept)
    if not len(incomplete):
        return dataset
    if len(incomplete) == length and not may_empty:
        raise InputError(
            "Every row has a missing value, so none would be left. "
            + advice("Use {missing='impute'}, or in a fit {missing='drop-columns'}.")
        )
    statement = f"Dropped {len(incomplete):,} of {length:,} rows, for missing values"
    note = f"{statement}: " + naming_rows(incomplete, dataset.row_name) + "."
    return dataset.take_rows(np.flatnonzero(is_kept)).noting(note)


def complete_columns(dataset: Dataset, missing: MissingCells) -> tuple[Dataset, list[int]]:
    """The columns that have no missing cell, and their positions."""
    n_features = dataset.shape[1]
    dropped = np.unique(missing.columns)
    if len(dropped) == n_features:
        raise InputError(
            "Every column has a missing value. "
            + advice("Use {missing='drop'} or {missing='impute'}.")
        )
    names = listing(dropped, dataset.column_name)
    note = f"Dropped {len(dropped):,} of {n_features:,} columns, for missing values: {names}."
    if dataset.names is None:  # names that say where each column stood let `transform` find them
        dataset = replace(dataset, names=numbered("V", n_features), has_header=False)
    kept = np.setdiff1d(np.arange(n_features), dropped).tolist()
    return dataset.take_columns(kept).noting(note), kept


def require_room_to_impute(
    matrix: Matrix, n_components: int | None, memory: int | str | None
) -> None:
    """Refuse a job that is too large, before even the missing cells' places are kept."""
    if matrix.sparse or not matrix.is_local:  # any missing cell in these is refused later
        return
    for_scores = 24 * matrix.shape[0] * (min(n_components or 2, matrix.shape[1]) + 1)
    at_worst = for_scores + _BYTES_PER_MISSING_CELL * matrix.entries
    if at_worst > memory_limit(memory, at_worst) and (count := count_missing(matrix)):
        what = f"Imputing {counted(count, 'missing cell')}"
        remedy = advice("Allow that much memory, fit on fewer rows, or use {missing='drop'}.")
        require_memory(for_scores + _BYTES_PER_MISSING_CELL * count, memory, what, remedy)


def without_empty_rows(dataset: Dataset, missing: MissingCells) -> tuple[Dataset, MissingCells]:
    """The rows that have any value to impute from, and the missing cells in those."""
    if dataset.matrix.sparse or not dataset.matrix.is_local:
        raise InputError(
            advice(
                "{missing='impute'} needs dense data in memory or in files, not sparse, Dask or "
                "device arrays. Use {missing='drop'}, or convert the data."
            )
        )
    is_empty = np.bincount(missing.rows, minlength=dataset.shape[0]) == dataset.shape[1]
    if not is_empty.any():
        return dataset, missing
    is_left = ~is_empty[missing.rows]
    rows = missing.rows[is_left]
    renumbered = MissingCells(rows - np.cumsum(is_empty)[rows], missing.columns[is_left])
    return _leaving_out(dataset, is_empty), renumbered


def with_scorable_rows(dataset: Dataset) -> Dataset:
    """New rows, without those that have no value. Unlike a fit, this keeps no cell's place."""
    matrix = dataset.matrix
    matrix.exact_length()
    plan = matrix.blocks_of(tuning.CACHED_ENTRIES)

    def count(_span: slice, block: Block) -> tuple[Array, Array]:
        is_missing = np.isnan(block.dense())
        by_row = is_missing.sum(axis=1)
        return by_row, np.flatnonzero(is_missing[by_row < matrix.shape[1]].any(axis=0))

    counts, columns = map(np.concatenate, zip(*matrix.collect(count, plan), strict=True))
    is_empty = counts == matrix.shape[1]
    if len(columns):
        rows = counted(int((counts[~is_empty] > 0).sum()), "row")
        names = listing(np.unique(columns), dataset.column_name)
        dataset = dataset.noting(f"Imputed the missing cells of {rows}, in {names}.")
    return _leaving_out(dataset, is_empty) if is_empty.any() else dataset


def _leaving_out(dataset: Dataset, is_empty: Array) -> Dataset:
    if is_empty.all():
        raise InputError("No row has any value to impute from. Check the input.")
    empty = np.flatnonzero(is_empty)
    statement = f"Left out {counted(len(empty), 'row')} with no values"
    note = f"{statement}: " + naming_rows(empty, dataset.row_name) + "."
    return dataset.take_rows(np.flatnonzero(~is_empty)).noting(note)


def with_missing_filled(
    dataset: Dataset, columns: ColumnStatistics, axes: Array, shrinkage: Array
) -> Dataset:
    """New rows, filled in from a fitted model as they are read. An empty row stays empty."""
    matrix = dataset.matrix
    if matrix.sparse:
        raise InputError(
            advice("{missing='impute'} needs dense rows. Use {missing='drop'} for sparse data.")
        )

    def fill(block: Block, _rows: slice, _columns: slice) -> Block:
        values = block.dense()
        if not np.isnan(values).any():
            return block
        filled = fill_missing(values, columns, axes, shrinkage)
        return DenseBlock(filled.astype(result_dtype(values.dtype)))

    filled = MappedMatrix(matrix, fill, matrix.dtype, by_rows_only=True)
    return replace(dataset, matrix=filled, incomplete=matrix)
