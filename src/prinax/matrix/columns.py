"""Separate 1-D arrays, as a frame holds its columns, joined a block at a time."""

from collections.abc import Sequence

import numpy as np

from prinax._util.arrays import Array, DType
from prinax.matrix.base import Source
from prinax.matrix.dense import ArraySource, DenseBlock

_JOINED_ENTRIES = 2**20


def side_by_side(columns: Sequence[Array]) -> Source:
    source = _ColumnsSource(columns, np.result_type(*{column.dtype for column in columns}))
    if source.entries > _JOINED_ENTRIES:
        return source
    return ArraySource(source.read(slice(0, source.shape[0])).values)


class _ColumnsSource(Source):
    strided = True

    def __init__(self, columns: Sequence[Array], dtype: DType, flipped: bool = False) -> None:
        self.columns, self.dtype, self.flipped = columns, dtype, flipped
        shape = len(columns[0]), len(columns)
        self.shape = shape[::-1] if flipped else shape
        self.granule = 1 if flipped else min(2048, self.rows_holding(2**22))
        self.fetch_seconds = 5e-10 * self.entries

    def read(self, span: slice) -> DenseBlock:
        if self.flipped:
            return DenseBlock(np.array(self.columns[span], self.dtype))
        return DenseBlock(np.array([column[span] for column in self.columns], self.dtype).T)

    def transposed(self) -> Source:
        return _ColumnsSource(self.columns, self.dtype, not self.flipped)
