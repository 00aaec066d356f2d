"""The standardised matrix, as products that never form it.

A view is Z, or Z transposed when the source gives blocks of columns. Either way a block is

    diag(gain) · (values - left · rightᵀ) · diag(factor)

where `values` is the stored block, minus its mean if that is large. What is left of the
centring is a rank-one term, so sparse data stays sparse and tame data is never copied.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from prinax.arrays import FLOAT64, Array, DType, aligned_zeros, line_width, minus_row, spans
from prinax.blocks.base import Block
from prinax.costs import cross_cut, product_rows
from prinax.progress import Progress
from prinax.sources.base import Blocks, Cut, Source
from prinax.standardize.columns import Columns
from prinax.standardize.moments import add_outer

T = TypeVar("T")

_FLOAT32_RUN = 4096  # rows summed in float32 before the sum moves to float64


@dataclass(frozen=True, eq=False)
class CrossProduct:
    """AᵀA, with what its rounding errors are in proportion to.

    `magnitude` is the diagonal as it was summed; `bias` is the part of its root that all rows
    shared, whose errors add up instead of cancelling.
    """

    matrix: Array
    magnitude: Array
    bias: Array
    dtype: DType


@dataclass(frozen=True, eq=False)
class _Recipe:
    """How to standardise a block. Small, and so sent to wherever the blocks are."""

    by_columns: bool
    dtype: DType
    compiled: bool
    shift: Array | None
    gain: Array | None
    left: Array | None
    right: Array | None
    factor: Array | None

    def values(self, span: slice, block: Block) -> Block:
        if not self.by_columns:
            return block.shifted(self.shift, self.dtype)
        return block.T.shifted(None if self.shift is None else self.shift[span], self.dtype).T

    def prepare(self, panel: Array) -> tuple[Array, Array | None]:
        """The panel as the blocks multiply it, and its product with `right`."""
        if self.factor is not None:
            panel = panel * self.factor[:, None]
        ready = self.padded(panel)
        return ready, None if self.right is None else (self.right @ ready).astype(self.dtype)

    def padded(self, panel: Array) -> Array:
        if not self.compiled:
            return panel.astype(self.dtype, copy=False)
        line = line_width(self.dtype)
        ready = aligned_zeros(len(panel), -(-panel.shape[1] // line) * line, self.dtype)
        ready[:, : panel.shape[1]] = panel
        return ready

    def times(self, span: slice, values: Block, panel: Array, bias: Array | None) -> Array:
        result = values.product(panel, self.compiled)
        if bias is not None and self.left is None:
            minus_row(result, bias, in_place=True)
        elif bias is not None and self.left is not None:
            result -= self.left[span, None].astype(self.dtype) * bias
        if self.gain is not None:
            result *= self.gain[span, None]
        return result

    def left_sum(self, span: slice, panel: Array) -> Array:
        return (np.ones(len(panel), panel.dtype) if self.left is None else self.left[span]) @ panel

    def finish(self, total: Array, left_sum: Array) -> Array:
        if self.right is not None:
            add_outer(total, self.right, -left_sum)
        if self.factor is not None:
            total *= self.factor[:, None]
        return total

    def row_squares(self, span: slice, block: Block) -> Array:
        """Each row's squared length, for a view by rows with no weights."""
        values = self.values(span, block)
        factor = np.ones(block.shape[1]) if self.factor is None else self.factor
        squares = values.T.scaled_rows(factor).column_squares()
        if self.right is not None:
            right = self.right * factor
            squares += right @ right - 2 * values.product(right * factor)
        return squares

    def explicit(self, span: slice, block: Block) -> Array:
        result = self.values(span, block).dense()
        if self.right is not None:
            result = result - (
                self.right if self.left is None else self.left[span, None] * self.right
            )
        if self.factor is not None:
            result = result * self.factor
        return result if self.gain is None else result * self.gain[span, None]


@dataclass(frozen=True, eq=False)
class View:
    """The matrix A = Z (or Zᵀ with `by_columns`), whose rows are the rows of `source`."""

    source: Source
    columns: Columns | None = None
    root_weights: Array | None = None
    by_columns: bool = False
    dtype: DType = FLOAT64
    compiled: bool = False
    progress: Progress | None = None
    #: Bytes that the blocks and sums of one pass should stay within.
    allowance: int = 2**27
    #: Leave a mean of up to this many times the data's spread to the rank-one term. That saves
    #: a copy of each block, and multiplies rounding errors by as much.
    slack: float = 0.0
    measured_cross: list[CrossProduct] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The length of the vectors that a solver finds."""
        return self.source.shape[1]

    @cached_property
    def hidden_mean(self) -> float:
        """The squared length of a large mean that `slack` leaves in the blocks, or else 0."""
        columns = self.columns
        if columns is None or self.source.sparse or not (self.slack and columns.far.any()):
            return 0.0
        with np.errstate(all="ignore"):
            mean = np.square(columns.mean / columns.scale).sum()
            spread = np.square(columns.spread / columns.scale).sum()
        return float(mean) if mean < self.slack**2 * spread < np.inf else 0.0

    def transposed(self) -> "View | None":
        source = self.source.transposed()
        return source and replace(
            self, source=source, by_columns=not self.by_columns, measured_cross=[]
        )

    def times(self, panel: Array, order: Literal["C", "F"] = "C") -> Any:
        """A · panel."""
        if (along := self._along_grain()) is not None:
            return np.asarray(along.transposed_times(panel), self.dtype, order)
        width = panel.shape[1]
        return self.source.stack(self.multiplier(panel), width, self.dtype, self._cut(width), order)

    def multiplier(self, panel: Array) -> Callable[[slice, Block], Array]:
        """The function from a block of the source to its rows of A · panel."""
        recipe, width = self._recipe, panel.shape[1]
        ready, bias = recipe.prepare(panel)

        @np.errstate(all="ignore")
        def multiply(span: slice, block: Block) -> Array:
            return recipe.times(span, recipe.values(span, block), ready, bias)[:, :width]

        return multiply

    def transposed_times(self, panel: Array) -> Array:
        """Aᵀ · panel."""
        recipe = self._recipe
        return self._sum_transposed(
            lambda span, _values: recipe.padded(panel[span]), panel.shape[1]
        )

    def normal_times(self, panel: Array) -> Array:
        """AᵀA · panel, with both products made while a block is in cache."""
        if (along := self._along_grain()) is not None:
            return along.times(along.transposed_times(panel)).astype(FLOAT64, copy=False)  # type: ignore[no-any-return]
        recipe = self._recipe
        ready, bias = recipe.prepare(panel)
        return self._sum_transposed(
            lambda span, values: recipe.times(span, values, ready, bias), panel.shape[1]
        )

    def cross_product(self) -> CrossProduct:
        """AᵀA. Free when the first pass measured it."""
        if self.measured_cross:
            return self.measured_cross.pop()
        recipe, size = self._careful_recipe, self.size

        def work(blocks: Blocks) -> tuple[Array, Array]:
            matrix, sums = np.zeros((size, size)), np.zeros(size)
            for span, block in blocks:
                values = recipe.values(span, block)
                left = np.ones(block.shape[0]) if recipe.left is None else recipe.left[span]
                if recipe.gain is not None:
                    values, left = values.scaled_rows(recipe.gain[span]), left * recipe.gain[span]
                matrix += values.cross()
                sums += values.column_sums(left)
            return matrix, sums

        cut = cross_cut(self.source, self.dtype, self.allowance, self.progress)
        matrix, sums = self.source.reduce(work, _add_pairs, cut)
        magnitude, bias = matrix.diagonal().copy(), np.zeros(size)
        if recipe.right is not None:
            left = np.ones(self.source.shape[0]) if recipe.left is None else recipe.left
            left_square = np.square(left if recipe.gain is None else left * recipe.gain).sum()
            add_outer(matrix, -sums, recipe.right)
            add_outer(matrix, recipe.right, left_square * recipe.right - sums)
            bias = np.abs(sums) / np.sqrt(left_square or 1.0)
        return scaled_cross(CrossProduct(matrix, magnitude, bias, self.dtype), recipe.factor)

    def rotated_cross(self, basis: Array) -> Array:
        """(A · basis)ᵀ (A · basis), whose small entries keep their digits."""
        recipe, width = self._careful_recipe, basis.shape[1]
        ready, bias = recipe.prepare(basis)

        def work(blocks: Blocks) -> tuple[Array]:
            total = np.zeros((width, width))
            for span, block in blocks:
                rotated = recipe.times(span, recipe.values(span, block), ready, bias)[:, :width]
                total += rotated.T @ rotated
            return (total,)

        return self.source.reduce(work, _add_pairs, self._cut(width))[0]

    def triangular_factor(self) -> Array:
        """R with RᵀR = AᵀA, by a QR of each block stacked under the factor so far."""
        recipe = self._careful_recipe
        rows = max(2**16 // self.size, 4 * self.size)

        def work(blocks: Blocks) -> Array:
            factor = np.zeros((0, block_width))
            for span, block in blocks:
                factor = stacked_factor(factor, recipe.explicit(span, block))
            return factor

        block_width = self.size
        workers = max(self.allowance // (3 * 8 * rows * self.size), 1)
        return self.source.reduce(work, stacked_factor, Cut(rows, workers, self.progress))

    def residual_measure(self, axes: Array) -> Callable[[slice, Block], Array]:
        """The function from a block to each row's squared length, and squared distance to `axes`."""
        recipe, multiply = self._careful_recipe, self.multiplier(axes)
        rows, sparse = max(2**17 // self.size, 1), self.source.sparse

        def exactly(span: slice, block: Block) -> Array:
            standardized = recipe.explicit(span, block)
            residuals = standardized - standardized @ axes @ axes.T
            return np.column_stack([_row_squares(standardized), _row_squares(residuals)])

        def measure(span: slice, block: Block) -> Array:
            squares = np.zeros((block.shape[0], 2))
            if sparse:
                squares[:, 0] = recipe.row_squares(span, block)
                squares[:, 1] = squares[:, 0] - _row_squares(multiply(span, block))
            # Subtracting the squared scores keeps rows sparse, but cancels for rows near the plane.
            for part in spans(0, block.shape[0], rows):
                if not (squares[part, 1] > 1e-6 * squares[part, 0]).all():
                    squares[part] = exactly(part, block.rows(part))
            return squares

        return measure

    def _sum_transposed(self, panel_for: Callable[[slice, Block], Array], width: int) -> Array:
        recipe, size = self._recipe, self.size
        run = max(_FLOAT32_RUN, self.source.rows_holding(32 * size))

        @np.errstate(all="ignore")
        def work(blocks: Blocks) -> tuple[Array, Array]:
            partial = recipe.padded(np.empty((0, width)))
            partial = aligned_zeros(size, partial.shape[1], recipe.dtype)
            total = partial if recipe.dtype == FLOAT64 else np.zeros(partial.shape)
            left_sum, rows = np.zeros(partial.shape[1]), 0
            for span, block in blocks:
                if rows >= run and total is not partial:
                    total += partial
                    partial[:], rows = 0, 0
                values = recipe.values(span, block)
                panel = panel_for(span, values)
                if recipe.gain is not None:
                    panel = recipe.padded(panel * recipe.gain[span, None])
                values.T.add_product(panel, partial, recipe.compiled)
                if recipe.right is not None:
                    left_sum += recipe.left_sum(span, panel)
                rows += block.shape[0]
            if total is not partial:
                total += partial
            return total, left_sum

        cut = self._cut(width)
        cut = replace(cut, workers=max(self.allowance // (12 * size * width), 1))
        return recipe.finish(*self.source.reduce(work, _add_pairs, cut))[:, :width]

    def _along_grain(self) -> "View | None":
        return self._transposed if self.source.against_grain else None

    @cached_property
    def _transposed(self) -> "View | None":
        return self.transposed()

    def _cut(self, width: int) -> Cut:
        copies = self._recipe.shift is not None or self.source.dtype != self.dtype
        return Cut(product_rows(self.source, self.dtype, width, copies), progress=self.progress)

    @cached_property
    def _recipe(self) -> _Recipe:
        return self._make_recipe(always_shift=False)

    @cached_property
    def _careful_recipe(self) -> _Recipe:
        return self._make_recipe(always_shift=True)

    def _make_recipe(self, always_shift: bool) -> _Recipe:
        columns, shift, rest, inverse_scale = self.columns, None, None, None
        if columns is not None:
            rest = columns.mean
            if self.source.sparse:
                shift = (rest * columns.far).astype(self.dtype) if columns.far.any() else None
            elif rest.any() if always_shift else columns.far.any() and not self.hidden_mean:
                shift = rest.astype(self.dtype)
            rest = (rest if shift is None else rest - shift) + columns.mean_remainder
            rest = rest if rest.any() else None
            inverse_scale = None if (columns.scale == 1).all() else 1 / columns.scale
        if self.by_columns:
            ones = None if rest is None else np.ones(self.size)
            sides = inverse_scale, rest, ones, self.root_weights
        else:
            sides = self.root_weights, None, rest, inverse_scale
        return _Recipe(self.by_columns, self.dtype, self.compiled, shift, *sides)


def scaled_cross(cross: CrossProduct, factor: Array | None) -> CrossProduct:
    """The cross product of the matrix with each column times its factor. Reuses the matrix."""
    if factor is None:
        return cross
    matrix = cross.matrix
    matrix *= factor
    matrix *= factor[:, None]
    return CrossProduct(matrix, cross.magnitude * factor**2, cross.bias * factor, cross.dtype)


def stacked_factor(upper: Array, lower: Array) -> Array:
    """The triangular factor of one matrix stacked on another."""
    stacked = np.empty((len(upper) + len(lower), upper.shape[1]), order="F")
    stacked[: len(upper)], stacked[len(upper) :] = upper, lower
    factor: Array = np.linalg.qr(stacked, mode="r")
    return factor


def _row_squares(values: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", values, values)
    return squares


def _add_pairs(first: Any, second: Any) -> Any:
    # Not in place: a scheduler may run a merge again after it loses a worker.
    return tuple(a + b for a, b in zip(first, second, strict=True))
