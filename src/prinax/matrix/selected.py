"""Some rows and columns of another matrix, taken a block at a time."""

import numpy as np

from prinax._util.arrays import Array
from prinax.matrix.base import Matrix
from prinax.matrix.block import Block


def select(matrix: Matrix, rows: slice | Array | None, columns: Array | None) -> Matrix:
    """These rows and columns of the matrix. None takes them all."""
    return matrix.selection(rows, columns) or SelectedMatrix(matrix, rows, columns)


class SelectedMatrix(Matrix):
    def __init__(self, inner: Matrix, rows: slice | Array | None, columns: Array | None) -> None:
        self.inner, self.columns = inner, columns
        self.rows = rows = slice(0, inner.shape[0]) if rows is None else rows
        length = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        self.shape = length, inner.shape[1] if columns is None else len(columns)
        self.dtype, self.sparse, self.granule = inner.dtype, inner.sparse, inner.granule
        self.strided = inner.strided or columns is not None  # NumPy takes columns whole
        self.fetch_seconds = inner.fetch_seconds + 1e-9 * self.entries

    @property
    def entries(self) -> int:
        n_rows, n_columns = self.inner.shape
        return self.inner.entries * self.shape[0] * self.shape[1] // max(n_rows * n_columns, 1)

    def read(self, span: slice) -> Block:
        if isinstance(self.rows, slice):
            moved = slice(self.rows.start + span.start, self.rows.start + span.stop)
            return self.inner.read(moved).take(None, self.columns)
        rows = self.rows[span]
        first = int(rows.min())
        return self.inner.read(slice(first, int(rows.max()) + 1)).take(rows - first, self.columns)

    def transposed(self) -> Matrix | None:
        inner, rows = self.inner.transposed(), self.rows
        if isinstance(rows, slice):
            is_whole = self.shape[0] == self.inner.shape[0]
            return inner and SelectedMatrix(inner, self.columns, None if is_whole else np.r_[rows])
        return inner and SelectedMatrix(inner, self.columns, rows)
