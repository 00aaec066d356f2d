"""An array in a file, read a window at a time so that little of it is ever resident.

A pass maps its windows while a lease keeps the file whole. Every other window is a copy.
"""

import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import IO

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, spans
from prinax.matrix.base import BlockPlan, Blocks, Matrix
from prinax.matrix.dense import DenseBlock
from prinax.matrix.lease import Lease
from prinax.matrix.stamp import Stamp, changed

_CACHED_BYTES_PER_SECOND, _DISK_BYTES_PER_SECOND = 20e9, 1e9

if sys.platform == "win32":
    _seeking = threading.Lock()

    def _read_at(file: IO[bytes], into: Array, offset: int) -> int:
        with _seeking:
            file.seek(offset)
            return int(file.readinto(into))

else:

    def _read_at(file: IO[bytes], into: Array, offset: int) -> int:
        return os.preadv(file.fileno(), [into.data], offset)


class FileMatrix(Matrix):
    """Rows that follow one another from `offset` on. The matrix closes the file."""

    def __init__(self, file: IO[bytes], offset: int, shape: tuple[int, int], dtype: DType) -> None:
        import psutil

        self.file, self.offset, self.shape, self.dtype = file, offset, shape, dtype
        self.stamp = Stamp(file)
        self.row_bytes = shape[1] * dtype.itemsize
        # A power of two, which divides the solvers' blocks.
        self.granule = 2 ** (tuning.WINDOW_BYTES // self.row_bytes // 2).bit_length()
        size = shape[0] * self.row_bytes
        is_cached = size < psutil.virtual_memory().total / 2
        rate = _CACHED_BYTES_PER_SECOND if is_cached else _DISK_BYTES_PER_SECOND
        self.fetch_seconds = size / rate
        weakref.finalize(self, file.close)

    def read(self, span: slice) -> DenseBlock:
        values = np.empty((span.stop - span.start, self.shape[1]), self.dtype)
        self._fill(values.reshape(-1).view(np.uint8), span.start * self.row_bytes)
        self.stamp.check()
        return DenseBlock(values)

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        if self.shape[0] <= plan.rows:  # the only block may outlive the pass
            return super().reduce(work, merge, plan)
        lease = Lease(self.file)
        try:
            if not lease.is_held:
                return super().reduce(work, merge, plan)
            return _LeasedRows(self, lease).reduce(work, merge, plan)
        finally:
            lease.release()

    def read_columns(self, columns: slice) -> Array:
        values = np.empty((self.shape[0], columns.stop - columns.start), self.dtype)
        if self.row_bytes - values[0].nbytes < tuning.SKIPPED_BYTES:
            for rows in spans(0, self.shape[0], self.granule):
                values[rows] = self.read(rows).values[:, columns]
            return values
        for row, into in enumerate(values.view(np.uint8)):
            self._fill(into, row * self.row_bytes + columns.start * self.dtype.itemsize)
        self.stamp.check()
        return values

    def _fill(self, into: Array, start: int) -> None:
        done = 0
        while done < len(into):  # one call gives less than 2 GB
            count = _read_at(self.file, into[done : done + 2**30], self.offset + start + done)
            if not count:
                raise changed(self.file.name)
            done += count

    def transposed(self) -> Matrix:
        return _FileColumns(self)


class _LeasedRows(Matrix):
    """The rows for one pass. Mapping them saves a copy, which is a sixth of a typical fit."""

    def __init__(self, rows: FileMatrix, lease: Lease) -> None:
        self.rows, self.lease, self.shape, self.dtype = rows, lease, rows.shape, rows.dtype
        map_bytes = tuning.WINDOWS_PER_MAP * tuning.WINDOW_BYTES
        self.granule = self.rows_holding(map_bytes // rows.dtype.itemsize)

    def read(self, span: slice) -> DenseBlock:
        rows = self.rows
        start = rows.offset + span.start * rows.row_bytes
        size = (span.stop - span.start) * rows.row_bytes
        rows.stamp.check()  # it may have changed before the lease began
        if hasattr(os, "posix_fadvise"):  # the disk reads on while we compute
            os.posix_fadvise(rows.file.fileno(), start, 2 * size, os.POSIX_FADV_WILLNEED)
        if (window := self.lease.window(start, size)) is None:
            return rows.read(span)
        return DenseBlock(np.frombuffer(window, self.dtype).reshape(-1, self.shape[1]))


class _FileColumns(Matrix):
    strided = True

    def __init__(self, rows: FileMatrix) -> None:
        self.rows = rows
        self.shape, self.dtype = rows.shape[::-1], rows.dtype
        band_bytes = tuning.WINDOWS_PER_BAND * tuning.WINDOW_BYTES
        self.granule = self.rows_holding(band_bytes // rows.dtype.itemsize)
        self.fetch_seconds = rows.fetch_seconds + 1e-9 * self.entries

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.rows.read_columns(span).T)

    def transposed(self) -> Matrix:
        return self.rows
