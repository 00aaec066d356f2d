"""Array types, the rules for dtypes, and small array operations that several layers share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prinax._util import tuning

Array = NDArray[Any]
DType = np.dtype[Any]

FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
EPSILON = {FLOAT32: 2.0**-23, FLOAT64: 2.0**-52}

_CACHE_LINE = 64
_JOINED_ROWS = 64


def quiet[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Silence floating-point warnings in a function that checks its own results.

    NumPy's own decorator would keep a closure from being sent to a Dask worker.
    """

    @wraps(function)
    def quietly(*arguments: P.args, **keywords: P.kwargs) -> T:
        with np.errstate(all="ignore"):
            return function(*arguments, **keywords)

    return quietly


def result_dtype(stored: DType) -> DType:
    """float32 for float32 and float16 data, float64 for everything else."""
    return FLOAT32 if stored.kind == "f" and stored.itemsize <= 4 else FLOAT64


def portable_dtype(dtype: DType) -> DType:
    """float64 in place of long doubles, whose bytes mean something else on each processor."""
    return FLOAT64 if dtype.char == "g" else dtype


def line_width(dtype: DType) -> int:
    """How many values fill a cache line, which is the step of the compiled kernels."""
    return _CACHE_LINE // dtype.itemsize


def aligned_zeros(rows: int, width: int, dtype: DType) -> Array:
    """Zeros that start on a cache line, so that reading a row loads no line of another row."""
    size = rows * width * dtype.itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(rows, width)


def minus_row(values: Array, row: Array, in_place: bool = False) -> Array:
    """`values - row`. NumPy has a fixed cost for each row, so short rows are joined first."""
    length, width = values.shape
    if 0 < width < _JOINED_ROWS <= length // 8 and values.flags.c_contiguous:
        out = values if in_place else np.empty_like(values)
        whole, long = length - length % _JOINED_ROWS, (-1, _JOINED_ROWS * width)
        joined = np.tile(row, _JOINED_ROWS)
        np.subtract(values[:whole].reshape(long), joined, out=out[:whole].reshape(long))
        np.subtract(values[whole:], row, out=out[whole:])
        return out
    result: Array = np.subtract(values, row, out=values if in_place else None)
    return result


def add_outer(matrix: Array, left: Array, right: Array) -> None:
    """`matrix += outer(left, right)`, a cache-sized band at a time."""
    band = max(tuning.BAND_ENTRIES // len(right), 1)
    for first in range(0, len(left), band):
        matrix[first : first + band] += np.einsum("i,j->ij", left[first : first + band], right)


def spans(start: int, stop: int, length: int) -> list[slice]:
    """Consecutive slices of at most `length` that cover start:stop."""
    return [slice(first, min(first + length, stop)) for first in range(start, stop, length)]


def row_bands(values: Array) -> list[Array]:
    """Views of consecutive rows, each small enough that a temporary copy stays in cache."""
    rows = max(tuning.CACHED_ENTRIES // values.shape[1], 1)
    return [values[span] for span in spans(0, len(values), rows)]
