"""The prepared rows as a matrix, which runs the steps on each block as it is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, Array, DType, result_dtype, spans
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import BlockPlan, Blocks, Matrix, RowFunction
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock, DenseMatrix
from prinax.matrix.mapped import MappedMatrix
from prinax.matrix.selected import select
from prinax.messages import advice
from prinax.prep.cells import SparseCells, cells_of
from prinax.prep.chain import Chain, Program
from prinax.prep.step import RefusalError, RowStep
from prinax.standardize.extremes import NonFiniteError

_SECONDS_PER_VALUE = 1e-9  # for each step


def stepped(raw: Dataset, chain: Chain) -> Dataset:
    """The rows after the steps. Nothing is worked out until they are read."""
    if not chain.steps:
        return raw
    matrix = SteppedMatrix(raw, chain, result_dtype(raw.matrix.dtype))
    if matrix.shape[1] == chain.n_inputs:
        return replace(raw, matrix=matrix, column_dtypes=())
    names = kept_names(raw.names, chain)
    return replace(
        raw,
        matrix=matrix,
        names=names,
        has_header=raw.is_named,
        column_dtypes=(),
        row_shape=None,
        grid=raw.grid and raw.grid.take(chain.kept),
    )


def kept_names(names: tuple[str, ...] | None, chain: Chain) -> tuple[str, ...] | None:
    """The names of the columns that come out. If some go, those with none are V1, V3 and so on."""
    if not chain.steps or len(chain.kept) == chain.n_inputs:
        return names
    return tuple(names[at] if names else f"V{at + 1}" for at in chain.kept.tolist())


def background_of(chain: Chain) -> Array | None:
    """What the steps make of the zeros of sparse rows, or None if that differs from row to row."""
    from scipy.sparse import csr_array

    from prinax.matrix.sparse import SparseBlock

    program = chain.for_rows
    cells = program.run(cells_of(SparseBlock(csr_array((0, len(program.columns))))), [])
    if isinstance(cells, SparseCells) and np.isfinite(cells.background).all():
        return cells.background
    return None


@dataclass(frozen=True, eq=False)
class _Runner:
    """Runs a program on blocks. It holds no rows, so it can be sent to where they are."""

    program: Program
    dtype: DType
    stays_sparse: bool
    #: The names of the raw rows and columns, for errors.
    names: Dataset

    def __call__(self, block: Block, rows: slice, _columns: slice) -> Block:
        return self.prepared(block, rows.start, [])

    def prepared(self, block: Block, first_row: int, measures: list[Array]) -> Block:
        """The block has the program's columns, or all the raw ones."""
        columns, cells = self.program.columns, cells_of(block)
        cells = cells if len(columns) == block.shape[1] else cells.take(columns)
        if self.names.matrix.dtype.kind == "f" and (cell := cells.first(np.isinf)):
            place = first_row + cell.row, int(columns[cell.column])
            raise self.names.explain(NonFiniteError(*place, cell.value, None), "")
        try:
            cells = self.program.run(cells, measures)
        except RefusalError as refusal:
            where = self.names.row_and_place(first_row + refusal.row)
            if refusal.column is not None:
                where += f", column {self.names.column_name(refusal.column)}"
            raise InputError(f"{refusal.problem} {where}. " + refusal.remedy) from None
        if isinstance(cells, SparseCells) and not self.stays_sparse:
            cells = cells.filled()
        return cells.as_block(self.dtype)


class SteppedMatrix(MappedMatrix):
    def __init__(self, raw: Dataset, chain: Chain, dtype: DType, fills: bool = False) -> None:
        inner = raw.matrix
        if inner.is_on_device:
            raise InputError(
                advice("{prep} does not run on a device's arrays. Move the rows to NumPy first.")
            )
        inner.exact_length()  # errors and weights need each row's position
        self.raw, self.chain = raw, chain
        names = Dataset(DenseMatrix(np.empty((0, 0), inner.dtype)), raw.names, raw.ids)
        names = replace(names, place=raw.place, files=raw.files, grid=raw.grid)
        stays_sparse = inner.sparse and not fills and _keeps_zeros(chain)
        self.runner = _Runner(chain.for_rows, dtype, stays_sparse, names)
        super().__init__(inner, _InBands(self.runner), dtype)
        self.shape, self.sparse = (inner.shape[0], len(chain.kept)), self.runner.stays_sparse
        self.against_grain &= self.sparse
        self.fetch_seconds += _SECONDS_PER_VALUE * len(chain.steps) * inner.entries

    @cached_property
    def entries(self) -> int:
        inner, (length, width) = self.inner, self.shape
        if not self.sparse:
            return length * width
        if width == inner.shape[1] or not inner.is_local:
            return inner.entries * width // inner.shape[1]
        # The columns that are kept tend to be the fuller ones.
        sample: Any = inner.read(slice(0, min(inner.rows_holding(tuning.CACHED_ENTRIES), length)))
        kept = sample.take(None, self.chain.kept)
        return int(inner.entries * (kept.csr.nnz + 1) // (sample.csr.nnz + 1))

    def selection(self, rows: slice | Array | None, columns: Array | None) -> Matrix | None:
        if rows is None or columns is not None:
            return None
        return SteppedMatrix(self.raw.take_rows(rows), self.chain, self.dtype)

    def transposed(self) -> Matrix | None:
        inner = None if self.by_rows_only or not self.is_local else self.inner.transposed()
        return inner and _SteppedColumns(self, inner)

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        return super().reduce(work, merge, self._for_raw_rows(plan))

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        return super().stack(function, width, dtype, self._for_raw_rows(plan))

    def _for_raw_rows(self, plan: BlockPlan) -> BlockPlan:
        """Raw rows may be far longer than prepared ones, and a file's are read into memory."""
        if self.shape[1] == self.inner.shape[1]:
            return plan
        return replace(plan, rows=min(plan.rows, self.inner.rows_holding(tuning.BATCH_ENTRIES)))

    def filled_if_crowded(self) -> SteppedMatrix:
        """Dense blocks, where a cross product would fill them in anyway, and do so in float64."""
        length, width = self.shape
        is_crowded = self.entries >= tuning.COMPILED_CROSS_DENSITY * length * width
        if self.sparse and self.dtype == FLOAT32 and is_crowded and length > width:
            return SteppedMatrix(self.raw, self.chain, self.dtype, fills=True)
        return self

    def copied(self, plan: BlockPlan) -> Matrix:
        """The prepared rows in memory, for passes that need not run the steps again."""
        if not self.sparse:
            rows = self.stack(lambda _, block: block.filled(), self.shape[1], self.dtype, plan)
            return DenseMatrix(self.fetch(rows))
        from prinax.matrix.sparse import SparseMatrix, stacked_rows

        return SparseMatrix(stacked_rows(self.collect(lambda _span, block: block, plan)))

    @cached_property
    def row_measures(self) -> list[Array]:
        """What each row step measures in every row. It takes a pass, if there is any such step."""
        runner = replace(self.runner, program=self.chain.program(slice(0, 1), are_measured=False))
        if not any(isinstance(stage.step, RowStep) for stage in runner.program.stages):
            return []

        def measured(span: slice, block: Block) -> list[Array]:
            measures: list[Array] = []
            runner.prepared(block, span.start, measures)
            return measures

        parts = self.inner.collect(measured, self.inner.blocks_of(tuning.CACHED_ENTRIES))
        return [np.concatenate(of_step) for of_step in zip(*parts, strict=True)]


def _keeps_zeros(chain: Chain) -> bool:
    background = background_of(chain)
    rounding = 0 if chain.origin is None else 1e-14 * np.abs(chain.origin)
    return background is not None and bool((np.abs(background) <= rounding).all())


@dataclass(frozen=True, eq=False)
class _InBands:
    """Takes a large dense block through all the steps a few rows at a time, while in cache."""

    runner: _Runner

    def __call__(self, block: Block, rows: slice, columns: slice) -> Block:
        length, width = block.shape
        band = max(tuning.BAND_ENTRIES // width, 1)
        if not isinstance(
            block, DenseBlock
        ):  # SciPy's calls cost more, and only the result is full
            band = max(tuning.SCANNED_ENTRIES // self.runner.program.n_outputs, 1)
        if self.runner.stays_sparse or length <= 2 * band:
            return self.runner(block, rows, columns)
        out = None
        for span in spans(0, length, band):
            values = self.runner.prepared(block.rows(span), rows.start + span.start, []).dense()
            out = np.empty((length, values.shape[1]), values.dtype) if out is None else out
            out[span] = values
        assert out is not None
        return DenseBlock(out)


class _SteppedColumns(Matrix):
    """The transpose. Its blocks are whole columns, so the rows' measures are taken beforehand."""

    def __init__(self, rows: SteppedMatrix, inner: Matrix) -> None:
        self.rows, self.inner = rows, inner
        self.shape, self.dtype, self.sparse = rows.shape[::-1], rows.dtype, rows.sparse
        self.against_grain, self.strided = inner.against_grain and self.sparse, inner.strided
        self.fetch_seconds = rows.fetch_seconds
        self.granule = -(-inner.granule * self.shape[0] // inner.shape[0])

    @property
    def entries(self) -> int:
        return self.rows.entries

    def read(self, span: slice) -> Block:
        rows = self.rows
        runner = replace(rows.runner, program=rows.chain.program(span, are_measured=True))
        columns = runner.program.columns
        first, last = int(columns[0]), int(columns[-1])
        is_run = last - first < len(columns)
        raw = self.inner if is_run else select(self.inner, columns, None)
        block = raw.read(slice(first, last + 1) if is_run else slice(0, len(columns)))
        return runner.prepared(block.T, 0, list(rows.row_measures)).T

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        _ = self.rows.row_measures  # their pass must not start inside this one
        return super().reduce(work, merge, plan)

    def transposed(self) -> Matrix:
        return self.rows
