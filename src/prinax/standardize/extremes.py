"""The slow path for sums that came out infinite, NaN or vanishingly small."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, quiet
from prinax.errors import InputError
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.block import Block
from prinax.standardize.moments import Moments

# Solvers square these sums once more, and look 26 digits below the largest.
_SAFE_SQUARES = {FLOAT32: (1e-20, 1e24), FLOAT64: (1e-100, 1e100)}


class NonFiniteError(InputError):
    """The first cell that holds NaN or infinity, with the count of such cells in each column."""

    def __init__(self, row: int, column: int, value: float, counts: Array | None) -> None:
        super().__init__(row, column, value, counts)
        self.row, self.column, self.value, self.counts = row, column, value, counts


def in_safe_range(moments: Moments, dtype: DType, *, center: bool, scale: bool) -> bool:
    """Whether arithmetic in `dtype` neither overflowed nor lost a column that matters."""
    least, most = _SAFE_SQUARES[dtype]
    squares = moments.magnitude
    if not np.isfinite(moments.offset).all():  # a row of weight 0 shows here alone
        return False
    if not center:
        with np.errstate(all="ignore"):
            uncentred = squares + moments.weight * moments.origin**2
        if not uncentred.max() <= most:
            return False
        squares = squares if scale else uncentred
    largest = squares.max()
    return bool(largest <= most and (squares.min() if scale else largest) >= least)


def column_range(matrix: Matrix, weights: Array | None, plan: BlockPlan) -> tuple[Array, Array]:
    """The least and greatest value of each column, in the rows that have any weight.

    Raises if a value is not finite.
    """
    empty = np.full(matrix.shape[1], np.inf), np.full(matrix.shape[1], -np.inf)

    def widen(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])

    @quiet
    def bounds(span: slice, block: Block) -> tuple[Array, Array]:
        counted = block if weights is None else block.take(np.flatnonzero(weights[span]), None)
        return widen(empty, counted.column_range()) if counted.shape[0] else empty

    least, greatest = matrix.fold(bounds, widen, plan)
    if not (np.isfinite(least).all() and np.isfinite(greatest).all()):
        require_finite(matrix, plan)
    return least, greatest


def require_finite(matrix: Matrix, plan: BlockPlan | None = None) -> None:
    """Raise `NonFiniteError` for the first cell that holds NaN or infinity."""
    matrix.exact_length()  # positions need every chunk's length

    def faults(span: slice, block: Block) -> tuple[tuple[int, int, float] | None, Array]:
        rows, columns, values = block.non_finite()
        cell = (span.start + int(rows[0]), int(columns[0]), float(values[0])) if len(rows) else None
        return cell, np.bincount(columns, minlength=block.shape[1])

    plan = plan or matrix.blocks_of(tuning.SCANNED_ENTRIES)
    first, counts = matrix.fold(faults, lambda a, b: (a[0] or b[0], a[1] + b[1]), plan)
    if first:
        row, column, value = first
        raise NonFiniteError(row, column, value, counts)


def unit_exponents(
    least: Array, greatest: Array, *, center: bool, scale: bool
) -> tuple[Array, int]:
    """Powers of two that bring each column near 1, and the one by which σ then shrinks."""
    wide = np.result_type(least, FLOAT64)
    least, greatest = least.astype(wide), greatest.astype(wide)
    own = np.frexp(np.maximum(np.abs(least), np.abs(greatest)))[1]
    counted = least < greatest if center or scale else (least != 0) | (greatest != 0)
    if scale:
        return np.where(counted | center, own, 0), 0
    shared = int(own[counted].max()) if counted.any() else 0
    return np.where(counted, shared, own), shared
