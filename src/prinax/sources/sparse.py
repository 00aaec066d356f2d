"""A SciPy sparse array or matrix as a source."""

from typing import Any

import numpy as np
from scipy import sparse

from prinax.arrays import Array
from prinax.blocks.sparse import SparseBlock, wrap
from prinax.errors import InputError
from prinax.sources.base import Source

_SLABS_AGAINST_GRAIN = 12
_COPIED_ENTRIES = 2**21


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
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    by_columns = matrix.format == "csc"
    shape = matrix.shape[::-1] if by_columns else matrix.shape
    stored = slice(0, matrix.indptr[-1])
    data, indices, starts = (
        np.ascontiguousarray(part)
        for part in (matrix.data[stored], matrix.indices[stored], matrix.indptr)
    )
    # The kernels trust the indices, and SciPy's constructor does not check them.
    unsigned = indices.view(f"u{indices.itemsize}")
    if (len(indices) and unsigned.max() >= shape[1]) or (np.diff(starts) < 0).any():
        raise InputError(
            "The sparse matrix is damaged: it has an index outside its shape. "
            "Its check_format() method gives the details."
        )
    return SparseBlock(wrap(sparse.csr_array, shape, data, indices, starts), by_columns)
