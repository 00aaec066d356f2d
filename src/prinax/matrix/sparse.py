"""A SciPy sparse array: its blocks, which are CSR or transposed CSR, and the matrix of them."""

from typing import Any

import numpy as np
from scipy import sparse

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, DType, aligned_zeros, quiet, spans
from prinax.matrix.base import Matrix
from prinax.matrix.block import needs_exact_shift, split_bits
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels import native
from prinax.matrix.sparse_structure import check_structure
from prinax.matrix.summation import SHORT_RUN, column_sums


class SparseBlock:
    """A CSR array or its transpose. Duplicate entries add up, as SciPy defines them."""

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
        n_rows, n_columns = self.csr.shape
        return (n_columns, n_rows) if self.transposed else (n_rows, n_columns)

    @property
    def T(self) -> SparseBlock:
        return SparseBlock(self.csr, not self.transposed)

    def rows(self, span: slice) -> SparseBlock:
        if span.stop - span.start == self.shape[0] and not self.transposed:
            return self
        if self.transposed:
            return SparseBlock(self.matrix[span].tocsr())
        csr = self.csr
        starts = csr.indptr[span.start : span.stop + 1]
        entries = slice(starts[0], starts[-1])
        parts = csr.data[entries], csr.indices[entries], starts - starts[0]
        return SparseBlock(wrap(sparse.csr_array, (len(starts) - 1, csr.shape[1]), *parts))

    def take(self, rows: Array | None, columns: Array | None) -> SparseBlock:
        major, minor = (columns, rows) if self.transposed else (rows, columns)
        csr = self.csr if major is None else self.csr[major]
        return SparseBlock(csr if minor is None else csr[:, minor], self.transposed)

    def shifted(self, shift: Array | None, dtype: DType) -> SparseBlock:
        data = self.csr.data
        if shift is None or not shift.any():
            return self if data.dtype == dtype else self.with_values(data.astype(dtype))
        columns = np.flatnonzero(shift)
        length = self.shape[0]
        starts = np.arange(length + 1) * len(columns)
        repeated = np.tile(shift[columns].astype(dtype), length), np.tile(columns, length), starts
        offsets = sparse.csr_array(repeated, shape=self.shape)
        offsets = offsets.T.tocsr() if self.transposed else offsets
        if needs_exact_shift(data.dtype, shift):
            high, low = (self.with_values(part).csr for part in split_bits(data))
            return SparseBlock(high - offsets + low, self.transposed)
        return SparseBlock(self.shifted(None, dtype).csr - offsets, self.transposed)

    def scaled_rows(self, factors: Array) -> SparseBlock:
        data = self.csr.data
        return self.with_values(data * self.T.per_entry(factors.astype(data.dtype, copy=False)))

    def ldexp(self, exponents: Array) -> SparseBlock:
        return self.with_values(np.ldexp(self.csr.data.astype(FLOAT64), self.per_entry(exponents)))

    def times(self, panel: Array, compiled: bool = False) -> DenseBlock:
        if not compiled:
            return DenseBlock(self.matrix @ panel)
        out = aligned_zeros(self.shape[0], panel.shape[1], panel.dtype)
        self.add_product(panel, out, compiled)
        return DenseBlock(out)

    def add_product(self, panel: Array, out: Array, compiled: bool = False) -> None:
        csr, loop = self.csr, "scatter_sparse" if self.transposed else "gather_sparse"
        if not (compiled and native.run(loop, csr.indptr, csr.indices, csr.data, panel, out)):
            out += self.matrix @ panel

    def add_normal_product(
        self, panel: Array, by_row: Array, mean: Array, out: Array
    ) -> Array | None:
        """Both products of an iteration, by `loops.normal_sparse`. None if that cannot run."""
        csr, sums = self.csr, np.zeros((1, panel.shape[1]))
        arrays = csr.indptr, csr.indices, csr.data, panel, by_row, mean, out, sums
        return sums[0] if not self.transposed and native.run("normal_sparse", *arrays) else None

    def cross(self, compiled: bool = False) -> Array:
        (n_rows, n_columns), csr = self.shape, self.csr
        density = csr.nnz / max(n_rows * n_columns, 1)
        if compiled and density < tuning.COMPILED_CROSS_DENSITY and not self.transposed:
            half = np.zeros((n_columns, n_columns), csr.dtype)
            if native.run("cross_sparse", csr.indptr, csr.indices, csr.data, half):
                return np.asarray(half + half.T)
        if density < tuning.DENSE_CROSS_DENSITY:
            return np.asarray((self.T.matrix @ self.matrix).toarray())
        total = np.zeros((n_columns, n_columns), csr.dtype)
        # Counts multiply exactly in float32, as long as no sum of squares passes 2²⁴.
        are_counts = csr.dtype == FLOAT64 and np.array_equal(csr.data, np.rint(csr.data))
        narrow = (
            self.with_values(csr.data.clip(-(2**13), 2**13).astype(np.float32))
            if are_counts
            else self
        )
        for span in spans(0, n_rows, max(tuning.LARGE_ENTRIES // n_columns, 512)):
            piece = narrow.rows(span).dense()
            product = piece.T @ piece
            if narrow is not self and product.diagonal().max() >= 2**24:
                piece, narrow = self.rows(span).dense(), self
                product = piece.T @ piece
            total += product
        return total

    @quiet
    def column_sums(self, weights: Array | None) -> Array:
        (n_rows, n_columns), data = self.shape, self.csr.data
        run = max(SHORT_RUN[FLOAT64], 4 * n_rows * n_columns // max(len(data), 1))
        sample = data[:: len(data) // 64 + 1]
        if n_rows <= run or (weights is None and (sample.astype(np.float32) == sample).all()):
            return self._plain_sums(weights)
        # Values that use all their digits drift in a long sum, so short runs are added first.
        places = self.T.per_entry(np.arange(n_rows) // run * n_columns)
        places += self.per_entry(np.arange(n_columns)) if self.transposed else self.csr.indices
        terms = data if weights is None else self.scaled_rows(weights).csr.data
        size = -(-n_rows // run) * n_columns
        return column_sums(np.bincount(places, terms, size).astype(FLOAT64).reshape(-1, n_columns))

    def column_squares(self) -> Array:
        merged = self.without_duplicates()
        return merged.with_values(np.square(merged.csr.data))._plain_sums(None)

    def column_range(self) -> tuple[Array, Array]:
        matrix = self.shifted(None, FLOAT64).without_duplicates().matrix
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

    def with_values(self, data: Array) -> SparseBlock:
        """The same pattern with other values."""
        csr = self.csr
        same = wrap(sparse.csr_array, csr.shape, data, csr.indices, csr.indptr)
        return SparseBlock(same, self.transposed)

    def per_entry(self, by_column: Array) -> Array:
        """For each stored value, the number that `by_column` has for its column."""
        if self.transposed:
            return np.repeat(by_column, np.diff(self.csr.indptr))
        return np.asarray(by_column.take(self.csr.indices, mode="clip"))  # already checked

    def without_duplicates(self) -> SparseBlock:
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


def joined_columns(blocks: list[Any], dtype: DType) -> SparseBlock:
    """Sparse or dense blocks of the same rows, side by side."""
    parts = (b.matrix if isinstance(b, SparseBlock) else b.dense().astype(dtype) for b in blocks)
    return sparse_block(sparse.hstack([*map(sparse.csr_array, parts)], "csr", dtype))


def wrap(kind: Any, shape: tuple[int, int], data: Array, indices: Array, starts: Array) -> Any:
    """A compressed array over these very buffers; SciPy's constructor would copy slices."""
    matrix = kind(shape, dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, starts
    return matrix


class SparseMatrix(Matrix):
    sparse = True

    def __init__(self, whole: SparseBlock) -> None:
        self.whole = whole
        self.shape = whole.shape
        self.dtype = whole.csr.dtype
        self.against_grain = whole.transposed
        if self.against_grain:  # each such read scans every index, so make few of them
            self.granule = max(-(-self.shape[0] // tuning.SLABS_AGAINST_GRAIN), 1)

    @property
    def entries(self) -> int:
        return int(self.whole.csr.nnz)

    def read(self, span: slice) -> SparseBlock:
        return self.whole.rows(span)

    def transposed(self) -> SparseMatrix:
        return SparseMatrix(self.whole.T)

    def for_many_passes(self) -> SparseMatrix:
        is_tall = self.shape[0] >= self.shape[1]
        copied = max(self.entries, *self.shape)  # even an empty row takes room in the copy
        if copied > tuning.COPIED_SPARSE_ENTRIES or is_tall != self.against_grain:
            return self
        return SparseMatrix(sparse_block(self.whole.matrix.asformat("csr" if is_tall else "csc")))

    def selection(self, rows: slice | Array | None, columns: Array | None) -> SparseMatrix:
        if isinstance(rows, slice):
            return SparseMatrix(self.whole.rows(rows).take(None, columns))
        return SparseMatrix(self.whole.take(rows, columns))

    def _balanced_edges(self, n_threads: int) -> list[int]:
        if self.against_grain:
            return super()._balanced_edges(n_threads)
        shares = np.arange(1, n_threads) * self.entries // n_threads
        return [int(edge) for edge in np.searchsorted(self.whole.csr.indptr, shares)]


def sparse_block(matrix: Any) -> SparseBlock:
    """A checked SciPy matrix as a block. CSR and CSC are not copied; other formats become CSR."""
    check_structure(matrix)
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    by_columns = matrix.format == "csc"
    shape = matrix.shape[::-1] if by_columns else matrix.shape
    stored = slice(0, matrix.indptr[-1])
    index_type = np.result_type(matrix.indices, matrix.indptr, np.int32)
    data = np.ascontiguousarray(matrix.data[stored], matrix.data.dtype.newbyteorder("="))
    indices, starts = (
        np.ascontiguousarray(part, index_type if index_type.kind == "i" else np.int64)
        for part in (matrix.indices[stored], matrix.indptr)
    )
    return SparseBlock(wrap(sparse.csr_array, shape, data, indices, starts), by_columns)
