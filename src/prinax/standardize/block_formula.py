"""How one block is standardised. A recipe is small, and so can be sent to where the blocks are.

A block of Z, or of Z transposed when the matrix gives blocks of columns, is

    diag(gain) · (values − left · rightᵀ) · diag(factor)

where `values` is the stored block, minus its mean if that is large. What is left of the
centring is a rank-one term, so sparse data stays sparse and tame data is never copied.
"""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array, DType, add_outer, aligned_zeros, line_width, quiet
from prinax.matrix.block import Block, FullBlock


@dataclass(frozen=True, eq=False)
class BlockFormula:
    """A vector that is None is all ones, except `shift` and `right`, which are then zeros."""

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
        ready = self.padded(panel if self.factor is None else panel * self.factor[:, None])
        return ready, None if self.right is None else self.right @ ready

    def padded_width(self, width: int) -> int:
        line = line_width(self.dtype) if self.compiled else 1
        return -(-width // line) * line

    def padded(self, panel: Array) -> Array:
        if not self.compiled:
            return panel.astype(self.dtype, copy=False)
        ready = aligned_zeros(len(panel), self.padded_width(panel.shape[1]), self.dtype)
        ready[:, : panel.shape[1]] = panel
        return ready

    def times(self, span: slice, values: Block, panel: Array, bias: Array | None) -> FullBlock:
        """The standardised block times a panel that `prepare` made."""
        result = values.times(panel, self.compiled)
        if bias is not None:
            result = result.minus_outer(self.left_of(span), bias, in_place=True)
        return self.weighted(span, result)

    def weighted(self, span: slice, rows: FullBlock) -> FullBlock:
        return rows if self.gain is None else rows.scaled_rows(self.gain[span])

    def left_of(self, span: slice) -> Array | None:
        return None if self.left is None else self.left[span]

    @quiet
    def finish(self, total: Array, left_sum: Array) -> Array:
        """Complete a sum of the blocks' transposed products."""
        if self.right is not None:
            add_outer(total, self.right, -left_sum)
        if self.factor is not None:
            total[self.factor == 0] = 0  # a row of weight 0 may have overflowed
            total *= self.factor[:, None]
        return total

    @quiet
    def explicit(self, span: slice, block: Block) -> FullBlock:
        """The standardised block itself."""
        result = self.values(span, block).filled()
        if self.right is not None:
            result = result.minus_outer(self.left_of(span), self.right)
        if self.factor is not None:
            result = result.T.scaled_rows(self.factor).T
        return self.weighted(span, result)

    def row_squares(self, span: slice, block: Block) -> Array:
        """Each row's squared length without filling the block, for rows with no weights."""
        values = self.values(span, block)
        factor = np.ones(block.shape[1]) if self.factor is None else self.factor
        squares = values.T.scaled_rows(factor).column_squares()
        if self.right is not None:
            right = self.right * factor
            squares += right @ right - 2 * values.T.column_sums(right * factor)
        return squares
