"""Recognising what a user passed. Everything else dispatches on the kind that is found here.

A library is told by its name, so that none has to be imported for the check.
"""

import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from typing import Any, Literal

import numpy as np

InputKind = Literal[
    "array",  # a NumPy array, or whatever NumPy has to make one of
    "sparse",
    "device array",  # PyTorch, CuPy or another array-API array, even one on the processor
    "dask array",
    "stored array",  # in HDF5 or Zarr
    "series",  # a pandas Series
    "frame",
    "dask frame",
    "anndata",
    "dataset",  # what `prinax.read` gives
    "paths",  # one or several, each of which may be a glob
    "stream",  # an iterable of blocks of rows
]

#: The kinds that need a reader before they are a dataset.
TABLE_KINDS: frozenset[InputKind] = frozenset(["frame", "dask frame", "anndata", "paths", "stream"])

#: By library and class. A subclass has its parent's kind.
_CLASSES: dict[tuple[str, str], InputKind] = {
    ("prinax", "Dataset"): "dataset",
    ("pandas", "Series"): "series",
    ("pandas", "DataFrame"): "frame",
    ("polars", "DataFrame"): "frame",
    ("polars", "LazyFrame"): "frame",
    ("pyarrow", "Table"): "frame",
    ("pyarrow", "RecordBatch"): "frame",
    ("_duckdb", "DuckDBPyRelation"): "frame",
    ("duckdb", "DuckDBPyRelation"): "frame",
    ("dask", "DataFrame"): "dask frame",
    ("anndata", "AnnData"): "anndata",
}
#: By library, for any of its objects that has a dtype.
_ARRAY_LIBRARIES: dict[str, InputKind] = {
    "sparse": "sparse",
    "dask": "dask array",
    "h5py": "stored array",
    "zarr": "stored array",
}
# In this order, since the last one raises on a tensor that records gradients.
_DEVICE_MARKS = ("device", "__array_namespace__", "__cuda_array_interface__")


def kind_of(data: Any) -> InputKind:
    """What `data` is. Anything unknown counts as an array, and is refused if it cannot be one."""
    if isinstance(data, np.ndarray):
        return "array"
    if kind := _kind_of_class(data.__class__):
        return kind
    if isinstance(data, str | PathLike):
        return "paths"
    if isinstance(data, list | tuple):
        return _kind_of_list(data)
    if hasattr(data, "dtype"):
        return _kind_of_array(data)
    is_whole = hasattr(data, "shape") or hasattr(data, "__array__")
    is_stream = isinstance(data, Iterable) and not (is_whole or isinstance(data, bytes | Mapping))
    return "stream" if is_stream else "array"


def has_names(data: Any) -> bool:
    """Whether the data's columns can be matched by name."""
    kind = kind_of(data)
    return kind == "dataset" or kind in TABLE_KINDS


def is_one_row(data: Any) -> bool:
    """Whether it is a 1-D array, or a list of numbers."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], int | float | np.number)
    return (isinstance(data, np.ndarray) or kind_of(data) == "device array") and data.ndim == 1


def library_of(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


@lru_cache
def _kind_of_class(cls: type) -> InputKind | None:
    names = ((parent.__module__.partition(".")[0], parent.__name__) for parent in cls.__mro__)
    return next((_CLASSES[name] for name in names if name in _CLASSES), None)


def _kind_of_list(items: list[Any] | tuple[Any, ...]) -> InputKind:
    if not items:
        return "array"
    if all(isinstance(item, str | PathLike) for item in items):
        return "paths"
    return "stream" if len(getattr(items[0], "shape", ())) == 2 else "array"


def _kind_of_array(data: Any) -> InputKind:
    library = library_of(data)
    if library in _ARRAY_LIBRARIES:
        return _ARRAY_LIBRARIES[library]
    if library == "xarray":
        has_column_labels = data.ndim == 2 and data.dims[1] in getattr(data, "indexes", ())
        return "frame" if has_column_labels else "array"
    if (scipy_sparse := sys.modules.get("scipy.sparse")) and scipy_sparse.issparse(data):
        return "sparse"
    if hasattr(data, "__dlpack__") and any(hasattr(data, mark) for mark in _DEVICE_MARKS):
        return "device array"
    return "array"
