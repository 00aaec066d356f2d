"""A block held as a SciPy CSR array, or as the transpose of one."""

from typing import Any

import numpy as np
from scipy import sparse

from prinax._util.arrays import FLOAT64, Array, DType, aligned_zeros, quiet, spans
from prinax.matrix.block import needs_exact_shift, split_bits
from prinax.matrix.costs import DENSE_CROSS_DENSITY
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels.products import add_sparse_product
from prinax.matrix.summation import SHORT_RUN, column_sums

_DENSE_PIECE = 2**21


class SparseBlock:
    """Duplicate entries add up, as SciPy defines them."""

    __slots__ = ("csr", "transposed")

    def __init__(self, csr: Any, transposed: bool = False) -> None:
        self.csr = csr
        self.transposed = transposed

    @property
    def matrix(self) -> Any:
        if not self.transposed:
            return self.csr
        csr = self.csr
        return wrap(sparse.csc_array, self.shape, csr.data, csr.indices, csr.indptr)

    @property
    def shape(self) -> tuple[int, int]:
        length, width = self.csr.shape
        return (width, length) if self.transposed else (length, width)

    @property
    def T(self) -> "SparseBlock":
        return SparseBlock(self.csr, not self.transposed)

    def rows(self, span: slice) -> "SparseBlock":
        if span.stop - span.start == self.shape[0] and not self.transposed:
            return self
        if self.transposed:
            return SparseBlock(self.matrix[span].tocsr())
        csr = self.csr
        starts = csr.indptr[span.start : span.stop + 1]
        entries = slice(starts[0], starts[-1])
        parts = csr.data[entries], csr.indices[entries], starts - starts[0]
        return SparseBlock(wrap(sparse.csr_array, (len(starts) - 1, csr.shape[1]), *parts))

    def take(self, rows: Array | None, columns: Array | None) -> "SparseBlock":
        major, minor = (columns, rows) if self.transposed else (rows, columns)
        csr = self.csr if major is None else self.csr[major]
        return SparseBlock(csr if minor is None else csr[:, minor], self.transposed)

    def shifted(self, shift: Array | None, dtype: DType) -> "SparseBlock":
        data = self.csr.data
        if shift is None or not shift.any():
            return self if data.dtype == dtype else self._with(data.astype(dtype))
        columns = np.flatnonzero(shift)
        length = self.shape[0]
        starts = np.arange(length + 1) * len(columns)
        repeated = np.tile(shift[columns].astype(dtype), length), np.tile(columns, length), starts
        offsets = sparse.csr_array(repeated, shape=self.shape)
        offsets = offsets.T.tocsr() if self.transposed else offsets
        if needs_exact_shift(data.dtype, shift):
            high, low = (self._with(part).csr for part in split_bits(data))
            return SparseBlock(high - offsets + low, self.transposed)
        return SparseBlock(self.shifted(None, dtype).csr - offsets, self.transposed)

    def scaled_rows(self, factors: Array) -> "SparseBlock":
        data = self.csr.data
        return self._with(data * self.T._per_entry(factors.astype(data.dtype, copy=False)))

    def ldexp(self, exponents: Array) -> "SparseBlock":
        return self._with(np.ldexp(self.csr.data.astype(FLOAT64), self._per_entry(exponents)))

    def times(self, panel: Array, compiled: bool = False) -> DenseBlock:
        if not compiled:
            return DenseBlock(self.matrix @ panel)
        out = aligned_zeros(self.shape[0], panel.shape[1], panel.dtype)
        self.add_product(panel, out, compiled)
        return DenseBlock(out)

    def add_product(self, panel: Array, out: Array, compiled: bool = False) -> None:
        if not (compiled and add_sparse_product(self.csr, self.transposed, panel, out)):
            out += self.matrix @ panel

    def cross(self) -> Array:
        length, width = self.shape
        if self.csr.nnz < DENSE_CROSS_DENSITY * length * width:
            return np.asarray((self.T.matrix @ self.matrix).toarray())
        total = np.zeros((width, width), self.csr.dtype)
        for span in spans(0, length, max(_DENSE_PIECE // width, 512)):
            piece = self.rows(span).dense()
            total += piece.T @ piece
        return total

    @quiet
    def column_sums(self, weights: Array | None) -> Array:
        (length, width), data = self.shape, self.csr.data
        run = max(SHORT_RUN[FLOAT64], 4 * length * width // max(len(data), 1))
        sample = data[:: len(data) // 64 + 1]
        if length <= run or (weights is None and (sample.astype(np.float32) == sample).all()):
            return self._plain_sums(weights)
        # Values that use all their digits drift in a long sum, so short runs are added first.
        tables = self.T._per_entry(np.arange(length) // run * width)
        terms = data if weights is None else self.scaled_rows(weights).csr.data
        places, size = tables + self._per_entry(np.arange(width)), -(-length // run) * width
        return column_sums(np.bincount(places, terms, size).astype(FLOAT64).reshape(-1, width))

    def column_squares(self) -> Array:
        merged = self._without_duplicates()
        return merged._with(np.square(merged.csr.data))._plain_sums(None)

    def column_range(self) -> tuple[Array, Array]:
        matrix = self.shifted(None, FLOAT64)._without_duplicates().matrix
        return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        picked = self.matrix[rows].tocsr()
        filled = np.bincount(picked.indices, minlength=self.shape[1])
        columns = np.flatnonzero(filled >= 0.9 * len(rows))
        return columns, picked[:, columns].toarray()

    def filled(self) -> DenseBlock:
        return DenseBlock(self.dense())

    def dense(self) -> Array:
        return np.asarray(self.matrix.toarray())

    def non_finite(self) -> tuple[Array, Array, Array]:
        entries = self.matrix.tocoo()
        bad = ~np.isfinite(entries.data)
        return entries.row[bad], entries.col[bad], entries.data[bad]

    def _plain_sums(self, weights: Array | None) -> Array:
        return np.asarray(self.T.matrix @ (np.ones(self.shape[0]) if weights is None else weights))

    def _with(self, data: Array) -> "SparseBlock":
        csr = self.csr
        same = wrap(sparse.csr_array, csr.shape, data, csr.indices, csr.indptr)
        return SparseBlock(same, self.transposed)

    def _per_entry(self, by_column: Array) -> Array:
        if self.transposed:
            return np.repeat(by_column, np.diff(self.csr.indptr))
        return np.asarray(by_column[self.csr.indices])

    def _without_duplicates(self) -> "SparseBlock":
        if self.csr.has_canonical_format:
            return self
        # Changing format sorts in linear time, into new arrays that are ours to change.
        other = self.csr.tocsc()
        other.sum_duplicates()
        shape = other.shape[::-1]
        flipped = wrap(sparse.csr_array, shape, other.data, other.indices, other.indptr)
        return SparseBlock(flipped, not self.transposed)


def stacked_rows(blocks: list[Any]) -> SparseBlock:
    return SparseBlock(sparse.vstack([block.matrix for block in blocks], format="csr"))


def wrap(kind: Any, shape: tuple[int, int], data: Array, indices: Array, starts: Array) -> Any:
    """A compressed array over these very buffers; SciPy's constructor would copy slices."""
    matrix = kind(shape, dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, starts
    return matrix
