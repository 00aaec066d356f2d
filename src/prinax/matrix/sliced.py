"""Arrays that are read by slicing, as those of HDF5 and Zarr are: dense, or the parts of a CSR."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, spans
from prinax.errors import InputError
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseBlock
from prinax.matrix.packed import packing_of
from prinax.matrix.stamp import Stamp

if TYPE_CHECKING:
    from prinax.matrix.sparse import SparseBlock

_BYTES_PER_SECOND = 5e8


class _StoredMatrix(Matrix):
    """A matrix in a store, whose reads are checked against `stamp`.

    That is None for a store that the caller opened, and may be writing other arrays to.
    """

    def __init__(self, stamp: Stamp | None) -> None:
        self.stamp, self._unchecked_rows = stamp, 0

    def transposed(self) -> Self:
        other = copy.copy(self)
        other.shape = self.shape[::-1]
        other._turn()
        return other

    @abstractmethod
    def _turn(self) -> None:
        """Read the other way from now on. `shape` is turned already."""

    @contextmanager
    def _reading(self, array: Any, span: slice) -> Iterator[None]:
        try:
            yield
        except InputError, MemoryError:
            raise
        except Exception as error:  # h5py, zarr and each codec have their own
            if self.stamp is not None:
                self.stamp.check()
            raise InputError(
                f"A chunk of the array {array.name or '/'} cannot be read ({error}). "
                "It is damaged or cut short: copy or write it again."
            ) from None
        if self.stamp is None:
            return
        # A folder has a file for each chunk, so it is checked only as a pass ends.
        self._unchecked_rows += span.stop - span.start
        ends_pass = self.shape[0] <= max(span.stop, self._unchecked_rows)
        if ends_pass or not isinstance(self.stamp.target, Path):
            self._unchecked_rows %= max(self.shape[0], 1)
            self.stamp.check()


class SlicedMatrix(_StoredMatrix):
    def __init__(self, array: Any, stamp: Stamp | None = None) -> None:
        super().__init__(stamp)
        self.array, self.flipped, self.packing = array, False, packing_of(array)
        self.shape, self.dtype = tuple(array.shape), self.packing.dtype
        self.granule = self._whole_chunks()
        self.fetch_seconds = self.entries * self.packing.stored.itemsize / _BYTES_PER_SECOND

    def read(self, span: slice) -> DenseBlock:
        with self._reading(self.array, span):
            stored = np.asarray(self.array[:, span] if self.flipped else self.array[span])
        values = self.packing.unpack(stored)
        return DenseBlock(values.T if self.flipped else values)

    def _turn(self) -> None:
        self.flipped = not self.flipped
        self.granule = self._whole_chunks()

    def _whole_chunks(self) -> int:
        """Rows for whole chunks, so that each is inflated once, unless they span most rows."""
        stored: int = (getattr(self.array, "chunks", None) or (1, 1))[self.flipped]
        rows = self.rows_holding(tuning.LARGE_ENTRIES)
        return -(-rows // stored) * stored if stored <= 8 * rows else 8 * rows


class SlicedSparseMatrix(_StoredMatrix):
    """The rows of a stored CSR matrix or, with `against_grain`, those of its transpose."""

    sparse = True

    def __init__(self, group: Any, shape: tuple[int, int], stamp: Stamp | None = None) -> None:
        super().__init__(stamp)
        self.data, self.indices = group["data"], group["indices"]
        self.starts = _checked_starts(group, shape[0])
        self.shape, self.dtype = shape, np.dtype(self.data.dtype).newbyteorder("=")
        self.granule = self.rows_holding(tuning.LARGE_ENTRIES)
        self.fetch_seconds = self.entries * (self.dtype.itemsize + 4) / _BYTES_PER_SECOND

    @property
    def entries(self) -> int:
        return int(self.starts[-1])

    def read(self, span: slice) -> SparseBlock:
        from scipy import sparse

        from prinax.matrix.sparse import sparse_block, stacked_rows

        if self.against_grain:
            along = self.transposed()
            parts = [
                along.read(part).take(None, np.r_[span])
                for part in spans(0, along.shape[0], along.granule)
            ]
            return stacked_rows(parts).T.rows(slice(0, span.stop - span.start))
        starts = self.starts[span.start : span.stop + 1]
        stored = slice(int(starts[0]), int(starts[-1]))
        with self._reading(self.data, span):
            data, indices = self.data[stored].astype(self.dtype, copy=False), self.indices[stored]
        arrays = data, indices, starts - starts[0]
        return sparse_block(sparse.csr_array(arrays, shape=(len(starts) - 1, self.shape[1])))

    def _turn(self) -> None:
        self.against_grain = not self.against_grain
        self.granule = self.rows_holding(tuning.LARGE_ENTRIES * (8 if self.against_grain else 1))


def _checked_starts(group: Any, length: int) -> Array:
    """`indptr`, which says where each row starts, if it agrees with the shape and the values."""
    data, indices, indptr = group["data"], group["indices"], group["indptr"]
    if indptr.shape != (length + 1,):
        problem = f"has an indptr of {indptr.size:,} entries, where its shape needs {length + 1:,}"
    elif data.shape != indices.shape or {indices.dtype.kind, indptr.dtype.kind} - {"i", "u"}:
        problem = "lacks a whole index for each value"
    else:
        starts: Array = indptr[:]
        if starts[0] == 0 and starts[-1] <= data.size and (starts[1:] >= starts[:-1]).all():
            return starts
        problem = f"has an indptr that does not rise from 0 to its {data.size:,} values"
    raise InputError(f"The sparse matrix {group.name} {problem}. It is damaged: write it again.")
