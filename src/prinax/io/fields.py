"""Arrays of more than two axes, such as images or maps through time, as a row for each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType
from prinax._util.memory import memory_limit
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.arrays import as_matrix, check_layout
from prinax.io.dataset import Dataset, FrameStyle
from prinax.io.grid import Coordinate, Grid
from prinax.io.recognize import TIME_NAMES, InputKind, files_behind, library_of
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix, as_numbers
from prinax.matrix.packed import packing_of
from prinax.matrix.stack import StackMatrix
from prinax.messages import advice

_LATITUDE_NAMES = ("lat", "latitude", "nav_lat", "tlat", "xlat")
_LATITUDE_UNITS = ("degrees_north", "degree_north", "degrees_n", "degree_n", "degreesn", "degreen")


def read_field(data: Any, kind: InputKind, memory: int | str | None = None) -> Dataset:
    if library_of(data) == "xarray":
        return labelled_field(data, memory)
    data = as_numbers(data) if kind == "array" else data
    matrix = flattened(data, kind, memory)
    return Dataset(matrix, grid=Grid(tuple(data.shape[1:])), files=files_behind(data))


def flattened(stack: Any, kind: InputKind, memory: int | str | None) -> Matrix:
    shape = stack.shape[0], math.prod(stack.shape[1:])
    if kind == "stored array":
        check_layout(shape, stack.dtype)
        packing = packing_of(stack)
        return _stacked(stack, packing.dtype, packing.unpack, memory)
    if kind == "dask array":
        return as_matrix(stack.rechunk(dict.fromkeys(range(1, stack.ndim), -1)).reshape(shape))
    if kind == "device array":
        from array_api_compat import array_namespace

        return as_matrix(array_namespace(stack).reshape(stack, shape))
    if kind == "sparse":
        return as_matrix(stack.reshape(shape))
    check_layout(shape, stack.dtype)
    try:
        return DenseMatrix(
            stack.reshape(shape, copy=None if stack.size <= tuning.COPIED_DENSE_ENTRIES else False)
        )
    except ValueError:  # its layout would take a copy
        return StackMatrix(stack, stack.dtype)


def labelled_field(
    field: Any,
    memory: int | str | None,
    dtype: DType | None = None,
    load: Callable[[Any], Array] = np.asarray,
) -> Dataset:
    """A DataArray, with a row for each time, or else for each index of its first axis."""
    along = next((dim for dim in field.dims if _is_time(field, dim)), field.dims[0])
    field = field.transpose(along, ...)
    if dtype is None and field.chunks:
        matrix = flattened(field.data, "dask array", memory)
    elif dtype is None and "source" not in field.encoding:
        matrix = flattened(as_numbers(field.data), "array", memory)
    else:
        check_layout((field.shape[0], math.prod(field.shape[1:])), field.dtype)
        matrix = _stacked(field.variable, dtype or field.dtype, load, memory)
    coordinates = {
        str(name): Coordinate(tuple(map(str, each.dims)), _storable(each.values))
        for name, each in field.coords.items()
        if each.dims and along not in each.dims
    }
    latitude = next((name for name in coordinates if _is_latitude(name, field[name].attrs)), None)
    index, units = field.indexes.get(along), field.attrs.get("units")
    return Dataset(
        matrix,
        ids=None if index is None else _ids(index),
        id_name=str(along),
        grid=Grid(
            field.shape[1:],
            tuple(map(str, field.dims[1:])),
            coordinates,
            latitude,
            units and str(units),
        ),
        frame=DataArrayStyle(str(along), index),
        files=files_behind(field),
    )


def only_variable(variables: Any, key: str | None) -> Any:
    """The variable of an xarray Dataset that `key` names, or the only one that could be meant."""
    if key is not None and key in variables.data_vars:
        return variables[key]
    bounds = {each.attrs.get("bounds") for each in variables.variables.values()}
    sizes = {name: each.ndim for name, each in variables.data_vars.items() if name not in bounds}
    most = max(sizes.values(), default=0)
    found = [name for name, n_axes in sizes.items() if n_axes >= min(max(most, 2), 3)]
    if key is None and len(found) == 1:
        return variables[found[0]]
    raise InputError(
        f"Its variables are: {listing(found) or 'none'}. " + advice("Name the data's with {key}.")
    )


@dataclass(frozen=True, eq=False)
class DataArrayStyle(FrameStyle):
    """Scores come back along the observations' own axis, and one of components."""

    dim: str
    index: Any
    library = "xarray"

    def take_rows(self, rows: slice | Array) -> DataArrayStyle:
        return DataArrayStyle(self.dim, None if self.index is None else self.index[rows])

    @property
    def indexes(self) -> tuple[Any, ...]:
        return () if self.index is None else (self.index,)

    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any:
        import xarray

        coordinates = {} if self.index is None else {self.dim: self.index}
        coordinates |= {"component": list(names)} if names else {}
        return xarray.DataArray(result, coordinates, (self.dim, "component")[: result.ndim])


def _stacked(
    stack: Any, dtype: DType, load: Callable[[Any], Array], memory: int | str | None
) -> Matrix:
    """In memory if there is room, since a file is slow to read and cannot be read by columns."""
    matrix = StackMatrix(stack, dtype, lambda part: load(np.asarray(part)))
    if matrix.stored_bytes > memory_limit(memory) // 3:
        return matrix
    plan = matrix.blocks_of(tuning.BATCH_ENTRIES)
    return DenseMatrix(matrix.stack(lambda _, block: block.filled(), matrix.shape[1], dtype, plan))


def _is_time(field: Any, dim: Any) -> bool:
    is_dated = dim in field.coords and (
        field[dim].dtype.kind == "M"
        or field[dim].attrs.get("axis") == "T"
        or type(field.indexes.get(dim)).__name__ == "CFTimeIndex"
    )
    return is_dated or str(dim).lower() in TIME_NAMES


def _is_latitude(name: str, attributes: dict[str, Any]) -> bool:
    is_declared = (
        attributes.get("standard_name") == "latitude"
        or str(attributes.get("units")).lower() in _LATITUDE_UNITS
    )
    return is_declared or name.lower() in _LATITUDE_NAMES


def _storable(values: Array) -> Array:
    return values.astype(str) if values.dtype.kind in "OT" else values


def _ids(index: Any) -> Array:
    """Times as ISO text, without the time of day if the dates tell them apart."""
    if not hasattr(index, "strftime"):
        return np.asarray(index.to_numpy(object))
    texts = [time.isoformat() for time in index]
    dates = [text.partition("T")[0] for text in texts]
    return np.array(dates if len(set(dates)) == len(dates) else texts, object)
