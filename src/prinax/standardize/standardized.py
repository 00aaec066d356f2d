"""The standardised matrix Z = (X − mean) / scale, as products that never form it.

Each row of Z is also multiplied by the root of its weight. This is all that a solver sees.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import starmap
from typing import Literal

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, add_outer, aligned_zeros, quiet
from prinax._util.progress import Progress
from prinax._util.threads import own_threads
from prinax.matrix import summation
from prinax.matrix.base import BlockFunction, BlockPlan, Blocks, Matrix, RowFunction
from prinax.matrix.block import Block, FullBlock
from prinax.matrix.blocking import cross_plan, factor_plan, product_rows, shared_plan, stays_sparse
from prinax.matrix.dense import DenseBlock
from prinax.matrix.sharing import SharedCross
from prinax.matrix.summation import PRODUCT_RUN, RunningSum, stacked_factor, worst_rounding
from prinax.standardize.block_formula import BlockFormula, FusedProduct
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.cross_product import CrossProduct, scaled_cross


@dataclass(frozen=True, eq=False)
class Standardized:
    """The matrix A = Z (or Zᵀ with `by_columns`), whose rows are the rows of `matrix`."""

    matrix: Matrix
    columns: ColumnStatistics | None = None
    root_weights: Array | None = None
    by_columns: bool = False
    dtype: DType = FLOAT64
    compiled: bool = False
    progress: Progress | None = None
    #: Bytes that the blocks and sums of one pass should stay within.
    allowance: int = tuning.PASS_ALLOWANCE_BYTES
    #: A mean of up to this many times the data's spread is subtracted after a product, not before.
    #: That saves a copy of each block, and multiplies rounding errors by as much.
    max_deferred_mean: float = 0.0
    #: The first pass may round the values of its cross product to 16 bits.
    may_round: bool = False

    @property
    def size(self) -> int:
        """The length of the vectors that a solver finds."""
        return self.matrix.shape[1]

    @property
    def weight(self) -> float:
        """The sum of the weights of Z's rows."""
        roots = self.root_weights
        return float(self.matrix.shape[self.by_columns] if roots is None else roots @ roots)

    @cached_property
    def deferred_mean_square(self) -> float:
        """The squared length of a large mean that is subtracted only after a product, or else 0."""
        columns = self.columns
        if columns is None or not (self.max_deferred_mean and columns.far.any()):
            return 0.0
        with np.errstate(all="ignore"):
            mean = np.square(columns.mean / columns.scale).sum()
            spread = np.square(columns.spread / columns.scale).sum()
        return float(mean) if mean < self.max_deferred_mean**2 * spread < np.inf else 0.0

    @property
    def cross_rounding(self) -> float:
        """The worst relative error of a sum in `cross_product`. SciPy sums a block in one run."""
        terms = summation.CROSS_PRODUCT_TERMS[self.dtype]
        has_runs = self.matrix.is_local or (self.matrix.sums_in_runs and self.dtype == FLOAT32)
        if self.matrix.sparse or not has_runs:
            terms += min(self.matrix.shape[0], self.matrix.rows_holding(tuning.REMOTE_ENTRIES))
        return worst_rounding(min(terms, 8 * self.matrix.shape[0] + 96), self.dtype)

    def product_rounding(self, width: int) -> float:
        """The worst relative error of a float64 sum over the rows in `normal_times`."""
        terms = self.matrix.shape[0]
        if self.matrix.is_local and not self.matrix.against_grain:
            terms = min(terms, self._run_length + self._sum_plan(width).rows)
        return worst_rounding(terms, FLOAT64)

    def transposed(self) -> Standardized | None:
        matrix = self.matrix.transposed()
        return replace(self, matrix=matrix, by_columns=not self.by_columns) if matrix else None

    def times(self, panel: Array, order: Literal["C", "F"] = "C") -> Array:
        """A · panel."""
        if (along := self._along_grain) is not None:
            return np.asarray(along.transposed_times(panel), self.dtype, order)
        width = panel.shape[1]
        plan = replace(self.block_plan(width), order=order)
        return self.matrix.fetch(self.matrix.stack(self.multiplier(panel), width, self.dtype, plan))

    def multiplier(self, panel: Array) -> RowFunction:
        """The function from a block of the matrix to its rows of A · panel."""
        formula, width = self._formula, panel.shape[1]
        times = formula.product_with(panel)

        @quiet
        def multiply(span: slice, block: Block) -> FullBlock:
            return times(span, formula.values(span, block)).T.rows(slice(0, width)).T

        return multiply

    def transposed_times(self, panel: Array) -> Array:
        """Aᵀ · panel."""
        padded, width = self._formula.padded, panel.shape[1]
        return self._sum_transposed(lambda span, _: DenseBlock(padded(panel[span])), width)

    def normal_times(self, panel: Array) -> Array:
        """AᵀA · panel, with both products made while a block is in cache."""
        if (along := self._along_grain) is not None:
            return along.times(along.transposed_times(panel)).astype(FLOAT64, copy=False)
        formula, width = self._formula, panel.shape[1]
        fused = (
            formula.sparse_normal_product(panel)
            if self.matrix.sparse and self.matrix.is_local
            else None
        )
        if fused is None:
            return self._sum_transposed(formula.product_with(panel), width)
        product = cache(lambda: formula.product_with(panel))  # only where the kernel cannot run
        return self._sum_transposed(lambda *block: product()(*block), width, fused)

    @quiet
    def cross_product(self) -> CrossProduct:
        """AᵀA."""
        formula = self.careful_formula
        row_factors, mean = formula.row_factors, formula.mean_by_column

        def mean_of_rows(span: slice, n_rows: int) -> Array:
            part = np.ones(n_rows) if formula.mean_by_row is None else formula.mean_by_row[span]
            return part if row_factors is None else part * row_factors[span]

        def terms(span: slice, block: Block) -> tuple[Block, Array]:
            values = formula.values(span, block)
            weighted = values if row_factors is None else values.scaled_rows(row_factors[span])
            return weighted, mean_of_rows(span, block.shape[0])

        plan = cross_plan(self.matrix, self.dtype, self.allowance, self.progress)
        shared = SharedCross(self.size, self.dtype, plan.sharing, stays_sparse(self.matrix))
        matrix, sums = _cross_and_sums(self.matrix, terms, plan, shared)
        magnitude, bias = matrix.diagonal().copy(), np.zeros(self.size)
        if mean is not None:  # (V − umᵀ)ᵀ(V − umᵀ) = VᵀV − smᵀ + m(‖u‖²m − s)ᵀ, with s = Vᵀu
            weight = np.square(mean_of_rows(slice(None), self.matrix.shape[0])).sum()
            add_outer(matrix, -sums, mean)
            add_outer(matrix, mean, weight * mean - sums)
            bias = np.abs(sums) / np.sqrt(weight or 1.0)
        cross = CrossProduct(matrix, magnitude, bias, self.cross_rounding)
        return scaled_cross(cross, formula.column_factors)

    def rotated_cross(self, basis: Array) -> Array:
        """(A · basis)ᵀ (A · basis), whose small entries keep their digits."""
        formula, width = self.careful_formula, basis.shape[1]
        times = formula.product_with(basis)

        def terms(span: slice, block: Block) -> tuple[Block, Array | None]:
            rotated = times(span, formula.values(span, block))
            return rotated, None if formula.row_factors is None else formula.row_factors[span]

        padded = formula.padded_width(width)
        plan = shared_plan(self.matrix, padded, self.dtype, self.allowance, self.progress)
        plan = plan or self.block_plan(width)
        shared = SharedCross(padded, self.dtype, plan.sharing)
        total, sums = _cross_and_sums(self.matrix, terms, plan, shared)
        if self.columns is not None and self.columns.mean.any() and not self.by_columns:
            # The rounding of the mean would pass for a small variance, so centre once more.
            add_outer(total, sums, -sums / self.weight)
        return total[:width, :width]

    def triangular_factor(self) -> Array:
        """R with RᵀR = AᵀA, by a QR of each block stacked under the factor so far."""
        formula, size = self.careful_formula, self.size

        def work(blocks: Blocks) -> Array:
            factor = np.zeros((0, size))
            for span, block in blocks:
                factor = formula.explicit(span, block).triangular_factor(factor)
            return factor

        plan = factor_plan(self.matrix, self.allowance, self.progress)
        return self.matrix.reduce(work, stacked_factor, plan)

    def explicit(self, span: slice) -> Array:
        """These rows of A itself."""
        return self.careful_formula.explicit(span, self.matrix.read(span)).dense()

    def _sum_transposed(
        self, panel_for: RowFunction, width: int, fused: FusedProduct | None = None
    ) -> Array:
        """Aᵀ · panel, where `panel_for` gives the panel's rows for each block."""
        formula, size, run_length = self._formula, self.size, self._run_length

        @quiet
        def work(blocks: Blocks) -> tuple[Array, Array]:
            shape = size, formula.padded_width(width)
            total, mean_sums = RunningSum(), RunningSum()
            mean_sums.add(np.zeros(shape[1]))
            run, rows = aligned_zeros(*shape, formula.dtype), 0
            for span, block in blocks:
                if rows >= run_length:
                    total.add(run)
                    run, rows = aligned_zeros(*shape, formula.dtype), 0
                values = formula.values(span, block)
                rows += block.shape[0]
                if fused and (sums := fused(span, values, run)) is not None:
                    mean_sums.add(sums)
                    continue
                panel = formula.weighted(span, panel_for(span, values))
                values.T.add_product(panel.values, run, formula.compiled)
                if formula.mean_by_column is not None:
                    mean_sums.add(panel.column_sums(formula.mean_of_rows(span)))
            total.add(run)
            return total.total(), mean_sums.total()

        sums = self.matrix.reduce(work, _add_pairs, self._sum_plan(width))
        return formula.finish(*sums)[:, :width]

    @property
    def _run_length(self) -> int:
        """Rows in one plain sum. Sparse rows need more, to repay clearing and adding that sum."""
        values_per_column = 32 if self.dtype == FLOAT32 else 256
        return max(PRODUCT_RUN, self.matrix.rows_holding(values_per_column * self.size))

    def _sum_plan(self, width: int) -> BlockPlan:
        """Blocks for `_sum_transposed`, and as many threads as have room and work for a sum."""
        rows = self.block_plan(width).rows
        rows = rows if self.matrix.sparse else min(rows, PRODUCT_RUN)
        with_room = max(self.allowance // (16 * self.size * width), 1)
        repaid = max(self.matrix.entries // (tuning.OWN_SUM_VALUES * self.size), 2)
        return BlockPlan(rows, min(with_room, repaid), self.progress)

    @cached_property
    def _along_grain(self) -> Standardized | None:
        """Aᵀ, if the storage reads that more quickly."""
        return self.transposed() if self.matrix.against_grain else None

    def block_plan(self, width: int) -> BlockPlan:
        """Blocks for a product with `width` vectors."""
        copies = self._formula.shift is not None or self.matrix.dtype != self.dtype
        rows = product_rows(self.matrix, self.dtype, width, copies)
        return BlockPlan(rows, progress=self.progress)

    @cached_property
    def _formula(self) -> BlockFormula:
        """The formula that centres after it multiplies, unless the mean is too large for that."""
        return self._make_formula(always_shift=False)

    @cached_property
    def careful_formula(self) -> BlockFormula:
        """The formula that centres before it multiplies: it copies each block, to keep digits."""
        return self._make_formula(always_shift=True)

    def _make_formula(self, always_shift: bool) -> BlockFormula:
        shift = rest = inverse_scale = None
        if (columns := self.columns) is not None:
            shift = self._shift(columns, always_shift)
            unshifted = columns.mean - (0 if shift is None else shift) + columns.mean_remainder
            rest = unshifted if unshifted.any() else None
            inverse_scale = None if (columns.scale == 1).all() else 1 / columns.scale
        if self.by_columns:
            ones = None if rest is None else np.ones(self.size)
            sides = inverse_scale, rest, ones, self.root_weights
        else:
            sides = self.root_weights, None, rest, inverse_scale
        return BlockFormula(self.by_columns, self.dtype, self.compiled, shift, *sides)

    def _shift(self, columns: ColumnStatistics, always: bool) -> Array | None:
        """The part of the mean to subtract before multiplying."""
        part = columns.mean * columns.far if self.matrix.sparse else columns.mean
        is_needed = part.any() if always else columns.far.any() and not self.deferred_mean_square
        return part.astype(self.dtype) if is_needed else None


def _cross_and_sums(
    matrix: Matrix,
    terms: BlockFunction[tuple[Block, Array | None]],
    plan: BlockPlan,
    shared: SharedCross,
) -> tuple[Array, Array]:
    """VᵀV and Vᵀu, where `terms` gives each block's rows of V and of u. None is all ones."""

    @quiet
    def work(blocks: Blocks) -> tuple[Array, Array]:
        cross, sums = RunningSum(), RunningSum()
        for values, weights in starmap(terms, blocks):
            cross.add(values.cross(plan.compiled))
            sums.add(values.column_sums(weights))
        return cross.total(), sums.total()

    if plan.sharing == 1:
        return matrix.reduce(work, _add_pairs, plan)

    def with_sums(span: slice, block: Block) -> tuple[Block, Array]:
        values, weights = terms(span, block)
        return values, values.column_sums(weights)

    with own_threads(needed=True):
        matrix.collect(partial(shared.add, with_sums), plan)
        return shared.totals()[::-1]


def _add_pairs(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]
