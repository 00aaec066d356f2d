"""Separate 1-D arrays, as a frame holds its columns, joined a block at a time."""

from collections.abc import Sequence

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseBlock, DenseMatrix


def side_by_side(columns: Sequence[Array]) -> Matrix:
    matrix = _ColumnsMatrix(columns, np.result_type(*{column.dtype for column in columns}))
    if matrix.entries > tuning.COPIED_DENSE_ENTRIES:
        return matrix
    return DenseMatrix(matrix.read(slice(0, matrix.shape[0])).values)


class _ColumnsMatrix(Matrix):
    strided = True

    def __init__(self, columns: Sequence[Array], dtype: DType, flipped: bool = False) -> None:
        self.columns, self.dtype, self.flipped = columns, dtype, flipped
        shape = len(columns[0]), len(columns)
        self.shape = shape[::-1] if flipped else shape
        self.granule = (
            1 if flipped else min(tuning.JOINED_ROWS, self.rows_holding(tuning.BATCH_ENTRIES))
        )
        self.fetch_seconds = 5e-10 * self.entries

    def read(self, span: slice) -> DenseBlock:
        if self.flipped:
            return DenseBlock(np.array(self.columns[span], self.dtype))
        return DenseBlock(np.array([column[span] for column in self.columns], self.dtype).T)

    def transposed(self) -> Matrix:
        return _ColumnsMatrix(self.columns, self.dtype, not self.flipped)
