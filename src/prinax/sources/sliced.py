"""Arrays that are read by slicing, as those of HDF5 and Zarr are: dense, or the parts of a CSR."""

from typing import TYPE_CHECKING, Any

import numpy as np

from prinax.arrays import spans
from prinax.blocks.dense import DenseBlock
from prinax.sources.base import Source

if TYPE_CHECKING:
    from prinax.blocks.sparse import SparseBlock

_READ_ENTRIES = 2**21
_BYTES_PER_SECOND = 5e8


class SlicedSource(Source):
    def __init__(self, array: Any, flipped: bool = False) -> None:
        self.array, self.flipped, self.dtype = array, flipped, np.dtype(array.dtype)
        self.shape = tuple(array.shape[::-1] if flipped else array.shape)
        stored = (getattr(array, "chunks", None) or (1, 1))[flipped]
        rows = self.rows_holding(_READ_ENTRIES)
        # Whole stored chunks, so that each is inflated once, unless they span most of the array.
        self.granule = -(-rows // stored) * stored if stored <= 8 * rows else 8 * rows
        self.fetch_seconds = self.entries * self.dtype.itemsize / _BYTES_PER_SECOND

    def read(self, span: slice) -> DenseBlock:
        if self.flipped:
            return DenseBlock(np.asarray(self.array[:, span]).T)
        return DenseBlock(np.asarray(self.array[span]))

    def transposed(self) -> "SlicedSource":
        return SlicedSource(self.array, not self.flipped)


class SlicedSparseSource(Source):
    """The rows of a stored CSR matrix or, with `against_grain`, those of its transpose."""

    sparse = True

    def __init__(self, group: Any, width: int, against_grain: bool = False) -> None:
        self.group, self.width, self.against_grain = group, width, against_grain
        self.data, self.indices, self.starts = group["data"], group["indices"], group["indptr"][:]
        length, self.dtype = len(self.starts) - 1, np.dtype(self.data.dtype)
        self.shape = (width, length) if against_grain else (length, width)
        self.granule = self.rows_holding(_READ_ENTRIES * (8 if against_grain else 1))
        self.fetch_seconds = self.entries * (self.dtype.itemsize + 4) / _BYTES_PER_SECOND

    @property
    def entries(self) -> int:
        return int(self.starts[-1])

    def read(self, span: slice) -> "SparseBlock":
        from scipy import sparse

        from prinax.blocks.sparse import stacked_rows
        from prinax.sources.sparse import sparse_block

        if self.against_grain:
            along = self.transposed()
            parts = [
                along.read(part).take(None, np.r_[span])
                for part in spans(0, along.shape[0], along.granule)
            ]
            return stacked_rows(parts).T.rows(slice(0, span.stop - span.start))
        starts = self.starts[span.start : span.stop + 1]
        stored = slice(int(starts[0]), int(starts[-1]))
        arrays = self.data[stored], self.indices[stored], starts - starts[0]
        return sparse_block(sparse.csr_array(arrays, shape=(len(starts) - 1, self.width)))

    def transposed(self) -> "SlicedSparseSource":
        return SlicedSparseSource(self.group, self.width, not self.against_grain)
