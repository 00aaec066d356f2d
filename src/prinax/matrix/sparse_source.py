"""A SciPy sparse array or matrix as a source."""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.matrix.base import Source
from prinax.matrix.sparse import SparseBlock, wrap

_SLABS_AGAINST_GRAIN = 12
_COPIED_ENTRIES = 2**21
_UNEQUAL_LENGTHS = "it has more indices than values, or fewer"


class SparseSource(Source):
    sparse = True

    def __init__(self, whole: SparseBlock) -> None:
        self.whole = whole
        self.shape = whole.shape
        self.dtype = whole.csr.dtype
        self.against_grain = whole.transposed
        if self.against_grain:  # each such read scans every index, so make few of them
            self.granule = max(-(-self.shape[0] // _SLABS_AGAINST_GRAIN), 1)

    @property
    def entries(self) -> int:
        return int(self.whole.csr.nnz)

    def read(self, span: slice) -> SparseBlock:
        return self.whole.rows(span)

    def transposed(self) -> "SparseSource":
        return SparseSource(self.whole.T)

    def for_many_passes(self) -> "SparseSource":
        is_tall = self.shape[0] >= self.shape[1]
        if self.entries > _COPIED_ENTRIES or is_tall != self.against_grain:
            return self
        return SparseSource(sparse_block(self.whole.matrix.asformat("csr" if is_tall else "csc")))

    def selection(self, rows: slice | Array | None, columns: Array | None) -> "SparseSource":
        if isinstance(rows, slice):
            return SparseSource(self.whole.rows(rows).take(None, columns))
        return SparseSource(self.whole.take(rows, columns))

    def _balanced_edges(self, count: int) -> list[int]:
        if self.against_grain:
            return super()._balanced_edges(count)
        shares = np.arange(1, count) * self.entries // count
        return [int(edge) for edge in np.searchsorted(self.whole.csr.indptr, shares)]


def sparse_block(matrix: Any) -> SparseBlock:
    """CSR and CSC are used where they lie. Other formats are converted to CSR."""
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


def check_structure(matrix: Any) -> None:
    """Refuse a damaged sparse matrix. SciPy's loops and our kernels trust its indices."""
    if (fault := _structure_fault(matrix)) is not None:
        raise InputError(
            f"The sparse matrix ({matrix.format}, {matrix.shape[0]:,} x {matrix.shape[1]:,}) is "
            f"damaged: {fault}. Build it again from its source."
        )


def _structure_fault(matrix: Any) -> str | None:
    length, width = matrix.shape
    match matrix.format:
        case "csr":
            return _compressed_fault(matrix, length, width)
        case "csc":
            return _compressed_fault(matrix, width, length)
        case "bsr":
            block = matrix.data.shape[1:]
            if len(block) != 2 or 0 in block or length % block[0] or width % block[1]:
                return "its blocks do not tile its shape"
            return _compressed_fault(matrix, length // block[0], width // block[1])
        case "coo":
            if any(indices.shape != matrix.data.shape for indices in matrix.coords):
                return _UNEQUAL_LENGTHS
            return _index_fault(matrix.coords[0], length) or _index_fault(matrix.coords[1], width)
        case "lil":
            counts = [*map(len, matrix.rows)]
            is_paired = len(counts) == length and counts == [*map(len, matrix.data)]
            columns = np.fromiter(chain.from_iterable(matrix.rows), np.int64)
            return _index_fault(columns, width) if is_paired else _UNEQUAL_LENGTHS
        case "dia":
            is_paired = matrix.data.ndim == 2 and matrix.offsets.shape == matrix.data.shape[:1]
            return None if is_paired else _UNEQUAL_LENGTHS
    return None


def _compressed_fault(matrix: Any, major: int, minor: int) -> str | None:
    starts = matrix.indptr
    if starts.shape != (major + 1,) or starts.dtype.kind not in "iu":
        return f"its indptr is not {major + 1:,} whole numbers"
    if starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        return "its indptr does not rise from 0"
    if starts[-1] > min(len(matrix.indices), len(matrix.data)):
        return "its indptr points beyond its values"
    return _index_fault(matrix.indices[: starts[-1]], minor)


def _index_fault(indices: Array, size: int) -> str | None:
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        return "its indices are not whole numbers"
    if not len(indices):
        return None
    # Read as unsigned, a negative index is a huge one, so one scan finds both kinds.
    largest = int(indices.view(indices.dtype.str.replace("i", "u")).max())
    is_inside = largest < size and largest <= np.iinfo(indices.dtype).max
    return None if is_inside else "it has an index outside its shape"
