"""The standardised matrix, as products that never form it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from prinax.arrays import (
    FLOAT64,
    Array,
    DType,
    add_outer,
    aligned_zeros,
    quiet,
    spans,
    stacked_factor,
)
from prinax.blocks.base import Block, Filled
from prinax.blocks.dense import DenseBlock
from prinax.costs import cross_cut, product_rows
from prinax.progress import Progress
from prinax.sources.base import Blocks, Cut, RowFunction, Source
from prinax.standardize.columns import Columns
from prinax.standardize.recipe import Recipe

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

    @property
    def weight(self) -> float:
        """The sum of the weights of Z's rows."""
        roots = self.root_weights
        return float(self.source.shape[self.by_columns] if roots is None else roots @ roots)

    @cached_property
    def hidden_mean(self) -> float:
        """The squared length of a large mean that `slack` leaves in the blocks, or else 0."""
        columns = self.columns
        if columns is None or not (self.slack and columns.far.any()):
            return 0.0
        with np.errstate(all="ignore"):
            mean = np.square(columns.mean / columns.scale).sum()
            spread = np.square(columns.spread / columns.scale).sum()
        return float(mean) if mean < self.slack**2 * spread < np.inf else 0.0

    def transposed(self) -> "View | None":
        source = self.source.transposed()
        if source is None:
            return None
        return replace(self, source=source, by_columns=not self.by_columns, measured_cross=[])

    def times(self, panel: Array, order: Literal["C", "F"] = "C") -> Array:
        """A · panel."""
        if (along := self._along_grain()) is not None:
            return np.asarray(along.transposed_times(panel), self.dtype, order)
        width = panel.shape[1]
        cut = replace(self._cut(width), order=order)
        return self.source.fetch(self.source.stack(self.multiplier(panel), width, self.dtype, cut))

    def multiplier(self, panel: Array) -> RowFunction:
        """The function from a block of the source to its rows of A · panel."""
        recipe, width = self._recipe, panel.shape[1]
        ready, bias = recipe.prepare(panel)

        @quiet
        def multiply(span: slice, block: Block) -> Filled:
            padded = recipe.times(span, recipe.values(span, block), ready, bias)
            return padded.T.rows(slice(0, width)).T

        return multiply

    def transposed_times(self, panel: Array) -> Array:
        """Aᵀ · panel."""
        recipe = self._recipe
        return self._sum_transposed(
            lambda span, _: DenseBlock(recipe.padded(panel[span])), panel.shape[1]
        )

    def normal_times(self, panel: Array) -> Array:
        """AᵀA · panel, with both products made while a block is in cache."""
        if (along := self._along_grain()) is not None:
            return along.times(along.transposed_times(panel)).astype(FLOAT64, copy=False)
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

        def work(blocks: Blocks) -> tuple[Array, Array]:
            total, sums = np.zeros((ready.shape[1],) * 2), np.zeros(ready.shape[1])
            for span, block in blocks:
                rotated = recipe.times(span, recipe.values(span, block), ready, bias)
                total += rotated.cross()
                sums += rotated.column_sums(None if recipe.gain is None else recipe.gain[span])
            return total, sums

        total, sums = self.source.reduce(work, _add_pairs, self._cut(width))
        if self.columns is not None and self.columns.mean.any() and not self.by_columns:
            # The rounding of the mean would pass for a small variance, so centre once more.
            add_outer(total, sums, -sums / self.weight)
        return total[:width, :width]

    def triangular_factor(self) -> Array:
        """R with RᵀR = AᵀA, by a QR of each block stacked under the factor so far."""
        recipe, size = self._careful_recipe, self.size
        rows = max(2**16 // size, 4 * size)

        def work(blocks: Blocks) -> Array:
            factor = np.zeros((0, size))
            for span, block in blocks:
                factor = recipe.explicit(span, block).triangular_factor(factor)
            return factor

        workers = max(self.allowance // (3 * 8 * rows * size), 1)
        return self.source.reduce(work, stacked_factor, Cut(rows, workers, self.progress))

    def distance_measure(self, axes: Array, gains: Array) -> RowFunction:
        """The function from a block to three squared lengths for each row.

        They are those of the row, of its part beyond `axes`, and of its scores times `gains`.
        """
        recipe, multiply = self._careful_recipe, self.multiplier(axes)
        rows, sparse = max(2**17 // self.size, min(axes.shape[1], 256), 1), self.source.sparse

        def measure(span: slice, block: Block) -> DenseBlock:
            squares = np.zeros((block.shape[0], 3))
            if sparse:
                scores, lengths = multiply(span, block).dense(), recipe.row_squares(span, block)
                squares[:] = np.column_stack(
                    [lengths, lengths - _row_squares(scores), _row_squares(scores * gains)]
                )
            # Subtracting the squared scores keeps rows sparse, but cancels for rows near the plane.
            for part in spans(0, block.shape[0], rows):
                if not (squares[part, 1] > 1e-6 * squares[part, 0]).all():
                    standardized = recipe.explicit(part, block.rows(part)).dense()
                    scores = standardized @ axes
                    parts = standardized, standardized - scores @ axes.T, scores * gains
                    squares[part] = np.column_stack([*map(_row_squares, parts)])
            return DenseBlock(squares)

        return measure

    def explicit(self, span: slice) -> Array:
        """These rows of A itself."""
        return self._careful_recipe.explicit(span, self.source.read(span)).dense()

    def _sum_transposed(self, panel_for: Callable[[slice, Block], Filled], width: int) -> Array:
        recipe, size = self._recipe, self.size
        run = max(_FLOAT32_RUN, self.source.rows_holding(32 * size))

        @quiet
        def work(blocks: Blocks) -> tuple[Array, Array]:
            partial = aligned_zeros(size, recipe.padded_width(width), recipe.dtype)
            total = partial if recipe.dtype == FLOAT64 else np.zeros(partial.shape)
            left_sum, rows = np.zeros(partial.shape[1]), 0
            for span, block in blocks:
                if rows >= run and total is not partial:
                    total += partial
                    partial[:], rows = 0, 0
                values = recipe.values(span, block)
                panel = recipe.weighted(span, panel_for(span, values))
                values.T.add_product(panel.values, partial, recipe.compiled)
                if recipe.right is not None:
                    left_sum += panel.column_sums(recipe.left_of(span))
                rows += block.shape[0]
            if total is not partial:
                total += partial
            return total, left_sum

        cut = replace(self._cut(width), workers=max(self.allowance // (12 * size * width), 1))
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
    def _recipe(self) -> Recipe:
        return self._make_recipe(always_shift=False)

    @cached_property
    def _careful_recipe(self) -> Recipe:
        return self._make_recipe(always_shift=True)

    def _make_recipe(self, always_shift: bool) -> Recipe:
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
        return Recipe(self.by_columns, self.dtype, self.compiled, shift, *sides)

    def _shift(self, columns: Columns, always: bool) -> Array | None:
        """The part of the mean to subtract before multiplying."""
        part = columns.mean * columns.far if self.source.sparse else columns.mean
        is_needed = part.any() if always else columns.far.any() and not self.hidden_mean
        return part.astype(self.dtype) if is_needed else None


def scaled_cross(cross: CrossProduct, factor: Array | None) -> CrossProduct:
    """The cross product of the matrix with each column times its factor. Reuses the matrix."""
    if factor is None:
        return cross
    matrix = cross.matrix
    matrix *= factor
    matrix *= factor[:, None]
    return CrossProduct(matrix, cross.magnitude * factor**2, cross.bias * factor, cross.dtype)


def _row_squares(values: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", values, values)
    return squares


def _add_pairs(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]
