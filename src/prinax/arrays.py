"""Array aliases and dtype rules that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
EPSILON = {FLOAT32: 2.0**-23, FLOAT64: 2.0**-52}

_CACHE_LINE = 64


def result_dtype(stored: DType) -> DType:
    """float32 for float32 and float16 data, float64 for everything else."""
    return FLOAT32 if stored.kind == "f" and stored.itemsize <= 4 else FLOAT64


def line_width(dtype: DType) -> int:
    """How many values fill a cache line, which is the step of the compiled kernels."""
    return _CACHE_LINE // dtype.itemsize


def aligned_zeros(rows: int, width: int, dtype: DType) -> Array:
    """Zeros that start on a cache line, so that a row read at random touches only its own."""
    size = rows * width * dtype.itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(rows, width)


def spans(start: int, stop: int, length: int) -> list[slice]:
    """Consecutive slices of at most `length` that cover start:stop."""
    return [slice(first, min(first + length, stop)) for first in range(start, stop, length)]
