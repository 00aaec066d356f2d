"""A user's arrays, checked: as a matrix that leaves them where they are, or as weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.io.recognize import InputKind, kind_of, library_of
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix, as_numbers


def as_matrix(data: Any, kind: InputKind | None = None) -> Matrix:
    """The matrix for an array of any library. Pass its `kind` if that is already known."""
    match kind or kind_of(data):
        case "sparse":
            from prinax.matrix.sparse import SparseMatrix, sparse_block

            check_layout(data.shape, data.dtype)
            is_scipy = library_of(data) != "sparse"
            return SparseMatrix(sparse_block(data if is_scipy else data.to_scipy_sparse()))
        case "dask array":
            from prinax.matrix.dask import DaskMatrix

            check_layout(data.shape, data.dtype)
            return DaskMatrix(data)
        case "stored array":
            from prinax.matrix.sliced import SlicedMatrix

            check_layout(data.shape, data.dtype)
            return SlicedMatrix(data)
        case "device array":
            from prinax.matrix.device import device_matrix, numpy_dtype

            check_layout(tuple(data.shape), numpy_dtype(data))
            return device_matrix(data)
    values = as_numbers(data)
    check_layout(values.shape, values.dtype)
    return DenseMatrix(values)


def on_host(values: Any) -> Any:
    """An array on a device as a NumPy array, and anything else as it is."""
    if kind_of(values) != "device array":
        return values
    from prinax.matrix.device import to_host

    return to_host(values.detach() if hasattr(values, "detach") else values)


def check_layout(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise InputError(
            "The data holds complex numbers, and prinax works with real ones. Pass their "
            "magnitudes, or the real and imaginary parts as separate columns."
        )
    if dtype.kind not in "fiub":
        raise InputError(
            f"The data has dtype {dtype}, not numbers. Convert it, as with astype(float)."
        )
    if len(shape) != 2:
        remedy = "reshape(-1, 1) for one column" if len(shape) < 2 else "reshape(len(data), -1)"
        raise InputError(
            f"The data must be 2-D, with one row for each observation, but has shape {shape}. "
            f"Use {remedy}."
        )
    if not shape[1]:
        raise InputError(f"The data has no columns (shape {shape}). Pass at least one.")


def checked_weights(
    weights: Any, length: int, name: str, per: str, place: Callable[[int], str]
) -> Array:
    values = as_numbers(on_host(weights))
    if values.dtype.kind not in "fiub" or values.shape not in ((), (length,)):
        raise InputError(
            f"{name} has shape {values.shape} and dtype {values.dtype}. "
            f"Give one number for each of the {length:,} {per}s."
        )
    values = np.broadcast_to(values.astype(np.float64, copy=False), length)
    is_bad = ~(np.isfinite(values) & (values >= 0))
    if is_bad.any():
        at = int(is_bad.argmax())
        raise InputError(
            f"{name} is {values[at]} at {place(at)}. A weight must be finite and not negative."
        )
    return values
