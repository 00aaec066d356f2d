"""Recognising what a user passed, and making a matrix of it."""

import sys
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix, as_numbers

_FRAMES = {
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
    ("_duckdb", "DuckDBPyRelation"),
    ("duckdb", "DuckDBPyRelation"),
    ("dask", "DataFrame"),
    ("anndata", "AnnData"),
}


def is_paths(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(item, str | PathLike) for item in data)
    return isinstance(data, str | PathLike)


def is_frame(data: Any) -> bool:
    if library_of(data) == "xarray":  # a DataArray whose second dimension has labels
        return getattr(data, "ndim", None) == 2 and data.dims[1] in data.indexes
    return type(data) is not np.ndarray and any(
        (kind.__module__.partition(".")[0], kind.__name__) in _FRAMES for kind in type(data).__mro__
    )


def is_series(data: Any) -> bool:
    return type(data).__name__ == "Series" and library_of(data) == "pandas"


def is_on_device(data: Any) -> bool:
    """A PyTorch, CuPy or other array-API array, whose device may also be the processor."""
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
        return False
    # In this order, since the last one raises on a tensor that records gradients.
    marks = ("device", "__array_namespace__", "__cuda_array_interface__")
    return any(hasattr(data, mark) for mark in marks)


def on_host(values: Any) -> Any:
    """An array on a device as a NumPy array, and anything else as it is."""
    if not is_on_device(values):
        return values
    from prinax.matrix.device import to_host

    return to_host(values.detach() if hasattr(values, "detach") else values)


def is_stream(data: Any) -> bool:
    """An iterable of blocks of rows, as opposed to one table."""
    if isinstance(data, list | tuple):
        return bool(data) and len(getattr(data[0], "shape", ())) == 2
    is_table = hasattr(data, "shape") or hasattr(data, "__array__") or is_frame(data)
    return isinstance(data, Iterable) and not (is_table or isinstance(data, str | bytes | Mapping))


def library_of(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def as_matrix(data: Any) -> Matrix:
    if isinstance(data, np.ndarray | list | tuple) or not hasattr(data, "dtype"):
        return _array_matrix(data)
    library = library_of(data)
    if is_sparse(data) or library == "sparse":
        from prinax.matrix.sparse import SparseMatrix, sparse_block

        check_layout(data.shape, data.dtype)
        return SparseMatrix(sparse_block(data if is_sparse(data) else data.to_scipy_sparse()))
    if library == "dask":
        from prinax.matrix.dask import DaskMatrix

        check_layout(data.shape, data.dtype)
        return DaskMatrix(data)
    if library in ("h5py", "zarr"):
        from prinax.matrix.sliced import SlicedMatrix

        check_layout(data.shape, data.dtype)
        return SlicedMatrix(data)
    if is_on_device(data):
        from prinax.matrix.device import device_matrix, numpy_dtype

        check_layout(tuple(data.shape), numpy_dtype(data))
        return device_matrix(data)
    return _array_matrix(data)


def _array_matrix(data: Any) -> Matrix:
    values = as_numbers(data)
    check_layout(values.shape, values.dtype)
    return DenseMatrix(values)


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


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
