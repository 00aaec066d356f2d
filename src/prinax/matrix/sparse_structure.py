"""Checking that a SciPy sparse matrix's indices agree with its shape and its values."""

from itertools import chain
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError

_UNEQUAL_LENGTHS = "it has more indices than values, or fewer"


def check_structure(matrix: Any) -> None:
    """Refuse a damaged sparse matrix. SciPy's loops and our kernels trust its indices."""
    if (fault := _structure_fault(matrix)) is not None:
        raise InputError(
            f"The sparse matrix ({matrix.format}, {matrix.shape[0]:,} x {matrix.shape[1]:,}) is "
            f"damaged: {fault}. Build it again from its source."
        )


def _structure_fault(matrix: Any) -> str | None:
    n_rows, n_columns = matrix.shape
    match matrix.format:
        case "csr":
            return _compressed_fault(matrix, n_rows, n_columns)
        case "csc":
            return _compressed_fault(matrix, n_columns, n_rows)
        case "bsr":
            block = matrix.data.shape[1:]
            if len(block) != 2 or 0 in block or n_rows % block[0] or n_columns % block[1]:
                return "its blocks do not tile its shape"
            return _compressed_fault(matrix, n_rows // block[0], n_columns // block[1])
        case "coo":
            if any(indices.shape != matrix.data.shape for indices in matrix.coords):
                return _UNEQUAL_LENGTHS
            rows, columns = matrix.coords
            return _index_fault(rows, n_rows) or _index_fault(columns, n_columns)
        case "lil":
            counts = [*map(len, matrix.rows)]
            is_paired = len(counts) == n_rows and counts == [*map(len, matrix.data)]
            columns = np.fromiter(chain.from_iterable(matrix.rows), np.int64)
            return _index_fault(columns, n_columns) if is_paired else _UNEQUAL_LENGTHS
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
