"""A matrix made of parts, which are joined a block at a time, or at once if they are small."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, result_dtype
from prinax.matrix.base import Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock, DenseMatrix
from prinax.matrix.mapped import MappedMatrix


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Matrices with the same columns, one below the other."""
    return parts[0] if len(parts) == 1 else _copied_if_small(StackedMatrix(parts))


def _copied_if_small(matrix: Matrix) -> Matrix:
    if matrix.sparse or matrix.entries > tuning.COPIED_DENSE_ENTRIES:
        return matrix
    return DenseMatrix(matrix.read(slice(0, matrix.shape[0])).dense())


class StackedMatrix(Matrix):
    def __init__(self, parts: Sequence[Matrix]) -> None:
        self.parts = parts
        self.edges: Array = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = int(self.edges[-1]), parts[0].shape[1]
        self.dtype = np.result_type(*(part.dtype for part in parts))
        self.sparse = all(part.sparse for part in parts)
        self.strided = any(part.strided for part in parts)
        self.granule = max(1 if part.against_grain else part.granule for part in parts)
        self.fetch_seconds = sum(part.fetch_seconds for part in parts)

    @property
    def entries(self) -> int:
        return sum(part.entries for part in self.parts) if self.sparse else super().entries

    def read(self, span: slice) -> Block:
        first = int(np.searchsorted(self.edges, span.start, side="right")) - 1
        blocks = [
            part.read(slice(max(span.start - edge, 0), min(span.stop - edge, part.shape[0])))
            for part, edge in zip(self.parts[first:], self.edges[first:].tolist(), strict=False)
            if edge < span.stop and part.shape[0]
        ]
        if self.sparse:
            from prinax.matrix.sparse import stacked_rows

            return blocks[0] if len(blocks) == 1 else stacked_rows(blocks)
        arrays = [block.dense() for block in blocks]
        return DenseBlock(arrays[0] if len(arrays) == 1 else np.concatenate(arrays))

    def transposed(self) -> Matrix | None:
        parts = [flipped for part in self.parts if (flipped := part.transposed())]
        is_possible = len(parts) == len(self.parts) and not self.sparse
        return _SideBySide(self, parts) if is_possible else None


class _SideBySide(Matrix):
    strided = True

    def __init__(self, original: StackedMatrix, parts: Sequence[Matrix]) -> None:
        self.original, self.parts = original, parts
        self.shape, self.dtype = original.shape[::-1], original.dtype
        self.fetch_seconds = original.fetch_seconds + 5e-10 * self.entries

    def read(self, span: slice) -> Block:
        return DenseBlock(np.concatenate([part.read(span).dense().T for part in self.parts]).T)

    def transposed(self) -> Matrix:
        return self.original


def side_by_side(columns: Sequence[Array]) -> Matrix:
    """Separate 1-D arrays as columns, which is how a frame holds them."""
    dtype = np.result_type(*{column.dtype for column in columns})
    return _copied_if_small(_ColumnsMatrix(columns, dtype))


class _ColumnsMatrix(Matrix):
    strided = True

    def __init__(self, columns: Sequence[Array], dtype: DType, flipped: bool = False) -> None:
        self.columns, self.dtype, self.flipped = columns, dtype, flipped
        shape = len(columns[0]), len(columns)
        self.shape = shape[::-1] if flipped else shape
        if not flipped:
            self.granule = min(tuning.JOINED_ROWS, self.rows_holding(tuning.BATCH_ENTRIES))
        self.fetch_seconds = 5e-10 * self.entries

    def read(self, span: slice) -> DenseBlock:
        if self.flipped:
            return DenseBlock(np.array(self.columns[span], self.dtype))
        return DenseBlock(np.array([column[span] for column in self.columns], self.dtype).T)

    def transposed(self) -> Matrix:
        return _ColumnsMatrix(self.columns, self.dtype, not self.flipped)


def beside(left: Matrix, right: Matrix) -> Matrix:
    """Two matrices with the same rows, as floats. It is sparse if the right one is."""
    joined = _Beside(left, right)
    if not joined.sparse or joined.entries > tuning.COPIED_SPARSE_ENTRIES:
        return _copied_if_small(joined)
    from prinax.matrix.sparse import SparseMatrix

    return SparseMatrix(joined.read(slice(0, joined.shape[0])))


class _Beside(Matrix):
    def __init__(self, left: Matrix, right: Matrix) -> None:
        self.parts = left, right
        self.shape = right.shape[0], left.shape[1] + right.shape[1]
        self.dtype, self.sparse = result_dtype(left.dtype), right.sparse
        self.granule = left.granule
        self.fetch_seconds = left.fetch_seconds + 1e-9 * self.entries

    @property
    def entries(self) -> int:
        return sum(part.entries for part in self.parts)

    def read(self, span: slice) -> Any:
        blocks = [part.read(span) for part in self.parts]
        if not self.sparse:
            return DenseBlock(np.hstack([block.dense() for block in blocks], dtype=self.dtype))
        from prinax.matrix.sparse import joined_columns

        return joined_columns(blocks, self.dtype)

    def transposed(self) -> Matrix | None:
        parts = [flipped for part in self.parts if (flipped := part.transposed())]
        if self.sparse or len(parts) < 2:
            return None
        stack = StackedMatrix(parts)
        return MappedMatrix(stack, lambda block, *_: block.shifted(None, self.dtype), self.dtype)
