"""How one block is standardised. The formula is small, so it can be sent to where the blocks are.

A block of Z, or of Zᵀ when the matrix gives blocks of columns, is

    diag(row_factors) · (values − mean_by_row · mean_by_columnᵀ) · diag(column_factors)

where `values` is the stored block, minus `shift`: the mean, where that is large. What is left of
the centring is a rank-one term, so sparse data stays sparse and data near zero is never copied.
A panel is a tall, thin array that the block multiplies: a few vectors side by side.

For Z, the row factors are the roots of the weights, the column factors are 1 / scale,
`mean_by_column` is the rest of the mean, and `mean_by_row` is all ones. For Zᵀ they change places.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array, DType, add_outer, aligned_zeros, line_width, quiet
from prinax.matrix.base import RowFunction
from prinax.matrix.block import Block, FullBlock

#: Adds a block's products to its last argument, and gives their sums for `BlockFormula.finish`.
FusedProduct = Callable[[slice, Block, Array], Array | None]


@dataclass(frozen=True, eq=False)
class BlockFormula:
    """A vector that is None is all ones, but for `shift` and `mean_by_column`, which are zeros."""

    by_columns: bool
    dtype: DType
    compiled: bool
    shift: Array | None
    row_factors: Array | None
    mean_by_row: Array | None
    mean_by_column: Array | None
    column_factors: Array | None

    def values(self, span: slice, block: Block) -> Block:
        """The stored block minus `shift`."""
        if not self.by_columns:
            return block.shifted(self.shift, self.dtype)
        return block.T.shifted(None if self.shift is None else self.shift[span], self.dtype).T

    def product_with(self, panel: Array) -> RowFunction:
        """The function from a block's `values` to the standardised block times the panel."""
        ready, mean_product = self._ready(panel)

        def times(span: slice, values: Block) -> FullBlock:
            result = values.times(ready, self.compiled)
            if mean_product is not None:
                result = result.minus_outer(self.mean_of_rows(span), mean_product, in_place=True)
            return self.weighted(span, result)

        return times

    def sparse_normal_product(self, panel: Array) -> FusedProduct | None:
        """The function that adds a sparse block's part of AᵀA · panel in one kernel, if one can."""
        if not self.compiled or panel.shape[1] > line_width(self.dtype):
            return None
        ready, mean_product = self._ready(panel)
        mean = np.zeros(ready.shape[1]) if mean_product is None else mean_product

        def add(span: slice, values: Any, out: Array) -> Array | None:
            by_row = np.ones((2, values.shape[0]), self.dtype)
            if self.mean_by_row is not None:
                by_row[0] = self.mean_by_row[span]
            if self.row_factors is not None:
                by_row[1] = np.square(self.row_factors[span])
            sums: Array | None = values.add_normal_product(
                ready, by_row, mean.astype(self.dtype), out
            )
            return sums

        return add

    def _ready(self, panel: Array) -> tuple[Array, Array | None]:
        """The panel as the stored values multiply it, and its product with the mean."""
        scaled = panel if self.column_factors is None else panel * self.column_factors[:, None]
        ready = self.padded(scaled)
        return ready, None if self.mean_by_column is None else self.mean_by_column @ ready

    def padded_width(self, width: int) -> int:
        line = line_width(self.dtype) if self.compiled else 1
        return -(-width // line) * line

    def padded(self, panel: Array) -> Array:
        """The panel in `dtype`, widened with zeros to whole cache lines for the kernels."""
        if not self.compiled:
            return panel.astype(self.dtype, copy=False)
        ready = aligned_zeros(len(panel), self.padded_width(panel.shape[1]), self.dtype)
        ready[:, : panel.shape[1]] = panel
        return ready

    def weighted(self, span: slice, rows: FullBlock) -> FullBlock:
        return rows if self.row_factors is None else rows.scaled_rows(self.row_factors[span])

    def mean_of_rows(self, span: slice) -> Array | None:
        return None if self.mean_by_row is None else self.mean_by_row[span]

    @quiet
    def finish(self, total: Array, mean_sums: Array) -> Array:
        """Aᵀ · panel, from the sums of valuesᵀ · panel and of mean_by_rowᵀ · panel over blocks."""
        if self.mean_by_column is not None:
            add_outer(total, self.mean_by_column, -mean_sums)
        if self.column_factors is not None:
            total[self.column_factors == 0] = 0  # a row of weight 0 may have overflowed
            total *= self.column_factors[:, None]
        return total

    @quiet
    def explicit(self, span: slice, block: Block) -> FullBlock:
        """The standardised block itself."""
        result = self.values(span, block).filled()
        if self.mean_by_column is not None:
            result = result.minus_outer(self.mean_of_rows(span), self.mean_by_column)
        if self.column_factors is not None:
            result = result.T.scaled_rows(self.column_factors).T
        return self.weighted(span, result)

    def row_squares(self, span: slice, block: Block) -> Array:
        """Each row's squared length without filling the block, for rows with no weights."""
        values = self.values(span, block)
        factors = np.ones(block.shape[1]) if self.column_factors is None else self.column_factors
        squares = values.T.scaled_rows(factors).column_squares()
        if self.mean_by_column is not None:
            mean = self.mean_by_column * factors
            squares += mean @ mean - 2 * values.T.column_sums(mean * factors)
        return squares
