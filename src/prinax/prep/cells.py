"""A block's values on their way through the steps, which treat dense and sparse ones alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import FLOAT64, Array, DType
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock

#: Takes float64 values, which it may change, and then a number for each from each column's array.
CellFunction = Callable[..., Array]
Test = Callable[[Array], Any]


class Cell(NamedTuple):
    row: int
    column: int
    value: float


class DenseCells:
    """`is_own` values are a float64 copy, which may be changed in place."""

    def __init__(self, values: Array, is_own: bool = False) -> None:
        self.values, self.is_own = values, is_own

    def take(self, columns: Array) -> DenseCells:
        values = self.values  # `take` is quicker, but would first copy any other layout whole
        taken = values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]
        return DenseCells(taken, self.is_own)

    def mapped(self, function: CellFunction, *by_column: Array) -> DenseCells:
        return DenseCells(function(self.filled().values, *by_column), True)

    def divided(self, by_row: Array) -> DenseCells:
        values = self.filled().values
        return DenseCells(np.divide(values, by_row[:, None], out=values), True)

    def row_sums(self) -> Array:
        return np.asarray(self.values.sum(axis=1, dtype=FLOAT64))

    def row_squares(self) -> Array:
        values = self.filled().values
        return np.asarray(np.einsum("ij,ij->i", values, values))

    def first(self, test: Test) -> Cell | None:
        """The first cell that passes the test."""
        if not (passes := test(self.values)).any():
            return None
        row, column = divmod(int(passes.argmax()), passes.shape[1])
        return Cell(row, column, float(self.values[row, column]))

    def filled(self) -> DenseCells:
        """Every cell, in values of its own."""
        return self if self.is_own else DenseCells(self.values.astype(FLOAT64), True)

    def as_block(self, dtype: DType) -> Block:
        return DenseBlock(self.values.astype(dtype, copy=False))


class SparseCells:
    """Stored values, and for each column what its zeros have become: its `background`."""

    def __init__(self, block: Any, background: Array) -> None:
        self.block, self.background = block, background

    def take(self, columns: Array) -> SparseCells:
        return SparseCells(self.block.take(None, columns), self.background[columns])

    def mapped(self, function: CellFunction, *by_column: Array) -> SparseCells:
        block = self.block
        stored = function(block.csr.data.astype(FLOAT64), *map(block.per_entry, by_column))
        return SparseCells(block.with_values(stored), function(self.background.copy(), *by_column))

    def divided(self, by_row: Array) -> Cells:
        if self.background.any():
            return self.filled().divided(by_row)
        stored = self.block.T.per_entry(by_row)
        np.divide(self.block.csr.data, stored, out=stored)
        return SparseCells(self.block.with_values(stored), self.background)

    def row_sums(self) -> Array:
        if self.background.any():
            return self.filled().row_sums()
        block, sums = self.block, np.zeros(self.block.shape[0])
        if block.transposed:
            return np.asarray(block.matrix @ np.ones(block.shape[1]))
        rows = np.flatnonzero(np.diff(block.csr.indptr))
        sums[rows] = np.add.reduceat(block.csr.data, block.csr.indptr[rows], dtype=FLOAT64)
        return sums

    def row_squares(self) -> Array:
        return self.mapped(np.square).row_sums()

    def first(self, test: Test) -> Cell | None:
        is_suspect = test(self.block.csr.data).any() or test(self.background).any()
        return self.filled().first(test) if is_suspect else None

    def filled(self) -> DenseCells:
        if not self.background.any():
            return DenseCells(self.block.dense().astype(FLOAT64, copy=False), True)
        values, stored = (
            np.tile(self.background, (self.block.shape[0], 1)),
            self.block.matrix.tocoo(),
        )
        values[stored.row, stored.col] = stored.data
        return DenseCells(values, True)

    def as_block(self, dtype: DType) -> Block:
        """The stored values, for a background that has been brought to zero."""
        block: Block = self.block.shifted(None, dtype)
        return block


Cells = DenseCells | SparseCells


def cells_of(block: Any) -> Cells:
    if isinstance(block, DenseBlock):
        return DenseCells(block.values)
    return SparseCells(block.without_duplicates(), np.zeros(block.shape[1]))
