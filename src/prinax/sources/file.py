"""An array in a file, mapped a window at a time so that little of it is ever resident."""

import mmap
import os
import weakref
from typing import IO

import numpy as np

from prinax.arrays import DType, spans
from prinax.blocks.dense import DenseBlock
from prinax.sources.base import Source

_WINDOW_BYTES = 2**24
_CACHED_BYTES_PER_SECOND, _DISK_BYTES_PER_SECOND = 20e9, 1e9


class FileSource(Source):
    """Rows that follow one another from `offset` on. The source closes the file."""

    def __init__(self, file: IO[bytes], offset: int, shape: tuple[int, int], dtype: DType) -> None:
        import psutil

        self.file, self.offset, self.shape, self.dtype = file, offset, shape, dtype
        self.row_bytes = shape[1] * dtype.itemsize
        self.granule = self.rows_holding(_WINDOW_BYTES // dtype.itemsize)
        size = shape[0] * self.row_bytes
        is_cached = size < psutil.virtual_memory().total / 2
        rate = _CACHED_BYTES_PER_SECOND if is_cached else _DISK_BYTES_PER_SECOND
        self.fetch_seconds = size / rate
        weakref.finalize(self, file.close)

    def read(self, span: slice, whole_rows: bool = True) -> DenseBlock:
        start = self.offset + span.start * self.row_bytes
        size = (span.stop - span.start) * self.row_bytes
        lead = start % mmap.ALLOCATIONGRANULARITY
        descriptor = self.file.fileno()
        window = mmap.mmap(descriptor, lead + size, access=mmap.ACCESS_READ, offset=start - lead)
        if whole_rows and hasattr(os, "posix_fadvise"):  # the disk reads on while we compute
            os.posix_fadvise(descriptor, start, 2 * size, os.POSIX_FADV_WILLNEED)
        return DenseBlock(np.frombuffer(window, self.dtype, offset=lead).reshape(-1, self.shape[1]))

    def transposed(self) -> Source:
        return _FileColumns(self)


class _FileColumns(Source):
    strided = True

    def __init__(self, rows: FileSource) -> None:
        self.rows = rows
        self.shape, self.dtype = rows.shape[::-1], rows.dtype
        self.granule = self.rows_holding(2 * _WINDOW_BYTES // rows.dtype.itemsize)
        self.fetch_seconds = rows.fetch_seconds + 1e-9 * self.entries

    def read(self, span: slice) -> DenseBlock:
        rows = self.rows
        values = np.empty((rows.shape[0], span.stop - span.start), self.dtype)
        for band in spans(0, rows.shape[0], max(4 * _WINDOW_BYTES // rows.row_bytes, 1)):
            values[band] = rows.read(band, whole_rows=False).values[:, span]
        return DenseBlock(values.T)

    def transposed(self) -> Source:
        return self.rows
