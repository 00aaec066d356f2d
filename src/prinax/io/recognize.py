"""Recognising what a user passed. Everything else dispatches on the kind that is found here.

A library is told by its name, so that none has to be imported for the check.
"""

import os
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
    "variables",  # an xarray Dataset
    "dataset",  # what `prinax.read` gives
    "table",  # a `prinax.Table`
    "paths",  # one or several, each of which may be a glob
    "stream",  # an iterable of blocks of rows
]

#: The kinds that need a reader before they are a dataset.
TABLE_KINDS: frozenset[InputKind] = frozenset(
    ["frame", "table", "dask frame", "anndata", "paths", "stream"]
)

TIME_NAMES = ("time", "valid_time")
#: By library and class. A subclass has its parent's kind.
_CLASSES: dict[tuple[str, str], InputKind] = {
    ("prinax", "Dataset"): "dataset",
    ("prinax", "Table"): "table",
    ("pandas", "Series"): "series",
    ("pandas", "DataFrame"): "frame",
    ("polars", "DataFrame"): "frame",
    ("polars", "LazyFrame"): "frame",
    ("pyarrow", "Table"): "frame",
    ("pyarrow", "RecordBatch"): "frame",
    ("_duckdb", "DuckDBPyRelation"): "frame",
    ("duckdb", "DuckDBPyRelation"): "frame",
    ("dask", "DataFrame"): "dask frame",
    ("xarray", "Dataset"): "variables",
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


def is_field(data: Any) -> bool:
    """Whether each observation has a shape of its own, as an image or a map has."""
    if getattr(data, "ndim", 0) == 2 and library_of(data) == "xarray":
        return names_field_axis(str(data.dims[1]))
    return getattr(data, "ndim", 0) > 2 or _kind_of_class(data.__class__) == "variables"


def names_field_axis(name: str) -> bool:
    """Whether a second axis of this name makes an array a field, and no table."""
    return name.lower() in (*TIME_NAMES, "lat", "latitude")


def is_one_row(data: Any) -> bool:
    """Whether it is a 1-D array, or a list of numbers."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], int | float | np.number)
    return (isinstance(data, np.ndarray) or kind_of(data) == "device array") and data.ndim == 1


def is_named_row(row: Any) -> bool:
    """Whether it is a Series or a 1-D DataArray whose labels do more than count its entries."""
    if library_of(row) not in ("pandas", "xarray") or kind_of(row := as_series(row)) != "series":
        return False
    return not has_default_index(row)


def has_default_index(series: Any) -> bool:
    return bool(np.array_equal(series.index, np.arange(len(series))))


def as_series(values: Any) -> Any:
    """A labelled 1-D DataArray as a pandas Series, and anything else as it is."""
    is_array = library_of(values) == "xarray" and getattr(values, "ndim", None) == 1
    return values.to_pandas() if is_array and values.dims[0] in values.indexes else values


def as_frame(data: Any) -> Any:
    """Named columns that are in no frame yet as a pandas frame, and anything else as it is."""
    kind = kind_of(data)
    if kind == "table" or (kind == "frame" and library_of(data) == "xarray"):
        return data.to_pandas()
    if kind == "frame" and isinstance(data, list | tuple):
        import pandas as pd

        return pd.DataFrame([pd.Series(as_series(row)) for row in data])
    return data


def files_behind(data: Any) -> tuple[str, ...]:
    """The file or folder that an open array reads from, if it has one."""
    match library_of(data):
        case "h5py":
            path = data.file.filename
        case "netCDF4":
            path = data.group().filepath()
        case "xarray":
            path = data.encoding.get("source")
        case "zarr":
            root = getattr(data.store, "root", None)
            path = root / data.path if root else getattr(data.store, "path", None)
        case _:
            while isinstance(data, np.ndarray) and not isinstance(data, np.memmap):
                data = data.base
            path = data.filename if isinstance(data, np.memmap) else None
    return (os.path.abspath(path),) if path else ()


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
    if is_named_row(items[0]):
        return "frame"
    return "stream" if len(getattr(items[0], "shape", ())) == 2 else "array"


def _kind_of_array(data: Any) -> InputKind:
    library = library_of(data)
    if library in _ARRAY_LIBRARIES:
        return _ARRAY_LIBRARIES[library]
    if library == "xarray":
        has_column_labels = data.ndim == 2 and data.dims[1] in getattr(data, "indexes", ())
        return "frame" if has_column_labels and not is_field(data) else "array"
    if (scipy_sparse := sys.modules.get("scipy.sparse")) and scipy_sparse.issparse(data):
        return "sparse"
    if hasattr(data, "__dlpack__") and any(hasattr(data, mark) for mark in _DEVICE_MARKS):
        return "device array"
    return "array"
