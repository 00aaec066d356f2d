"""The shape of one observation, such as an image or a map, and which of its cells are columns."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import Array
from prinax._util.extras import import_extra
from prinax._util.words import listing
from prinax.errors import InputError


class Coordinate(NamedTuple):
    dims: tuple[str, ...]
    values: Array


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    #: The names of its axes, if it came with any.
    dims: tuple[str, ...] | None = None
    coordinates: dict[str, Coordinate] = field(default_factory=dict)
    #: The coordinate that holds latitudes, if one does.
    latitude: str | None = None
    #: Those of the values, if they are stated.
    units: str | None = None
    #: Each column's position in the flattened grid. None if every cell is a column.
    cells: Array | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def positions(self) -> Array:
        return np.arange(self.size) if self.cells is None else self.cells

    def take(self, columns: Array) -> Grid:
        return replace(self, cells=self.positions[columns])

    def as_stack(self, data: Any) -> Any:
        """One observation as a stack of one, or None for anything else."""
        if hasattr(data, "expand_dims"):
            return data.expand_dims("observation") if {*data.dims} == {*(self.dims or ())} else None
        is_one = isinstance(data, np.ndarray) and data.shape == self.shape
        return data[None] if is_one and self.shape[-1] != self.size else None

    def by_column(self, name: str) -> Array:
        """A coordinate's value in each column."""
        dims, values = self.coordinates[name]
        indices = dict(
            zip(self.dims or (), np.unravel_index(self.positions, self.shape), strict=True)
        )
        return np.broadcast_to(values[tuple(indices[dim] for dim in dims)], self.positions.shape)

    def cell_names(self, columns: Array | slice = slice(None)) -> list[str]:
        """Names such as "lat=10 lon=20", or V1, V2 and so on if the axes have no names."""
        positions = self.positions[columns]
        if self.dims is None:
            return [f"V{position + 1}" for position in positions.tolist()]
        parts = []
        for dim, size, indices in zip(
            self.dims, self.shape, np.unravel_index(positions, self.shape), strict=True
        ):
            if size > 1 or self.size == 1:
                ticks = [
                    f"{dim}={tick:g}" if isinstance(tick, float) else f"{dim}={tick}"
                    for tick in self.ticks(dim).tolist()
                ]
                parts.append(np.array(ticks, object)[indices])
        return [*map(" ".join, zip(*parts, strict=True))]

    def ticks(self, dim: str) -> Array:
        """An axis's coordinates, or its positions if it has none."""
        assert self.dims is not None
        own = self.coordinates.get(dim)
        return (
            own.values
            if own and own.dims == (dim,)
            else np.arange(self.shape[self.dims.index(dim)])
        )

    def shaped(self, rows: Array, leading_dim: str, leading_index: Any = None) -> Any:
        """Each row in the grid's shape, with NaN in the cells that are no column.

        It is a DataArray if the axes have names.
        """
        if self.cells is not None:
            rows, columns = np.full((len(rows), self.size), np.nan, rows.dtype), rows
            rows[:, self.cells] = columns
        values = rows.reshape(len(rows), *self.shape)
        if self.dims is None:
            return values
        coordinates: dict[str, Any] = {name: tuple(each) for name, each in self.coordinates.items()}
        if leading_index is not None:
            coordinates[leading_dim] = leading_index
        return import_extra("xarray", "netcdf").DataArray(
            values, coordinates, (leading_dim, *self.dims)
        )

    def columns_in(self, other: Grid) -> Array:
        """Each column's place among another grid's. Named axes match by their coordinates."""
        if self.units and other.units and self.units != other.units:
            raise InputError(
                f"The data is in {other.units}, where {self.units} is needed. Convert it, and set "
                "its attribute units."
            )
        places = np.arange(other.size).reshape(other.shape)
        if self.dims is not None and other.dims is not None:
            if sorted(self.dims) != sorted(other.dims):
                raise InputError(
                    f"The data has the axes {listing(other.dims)}, where {listing(self.dims)} are "
                    "needed. Rename them."
                )
            places = places.transpose([other.dims.index(dim) for dim in self.dims])
            for axis, dim in enumerate(self.dims):
                if dim in self.coordinates and dim in other.coordinates:
                    places = places.take(_matched(dim, self.ticks(dim), other.ticks(dim)), axis)
        if places.shape != self.shape:
            raise InputError(
                f"An observation has the shape {other.shape}, where {self.shape} is needed."
            )
        columns = np.full(other.size, -1)
        columns[other.positions] = np.arange(len(other.positions))
        found: Array = columns[places.ravel()[self.positions]]
        if len(lost := np.flatnonzero(found < 0)):
            raise InputError(
                f"The data lacks cells that are needed: {listing(self.cell_names(lost))}."
            )
        return found


def is_longitude(dim: str) -> bool:
    return dim.lower().startswith("lon")


def _matched(dim: str, wanted: Array, offered: Array) -> Array:
    """Where each wanted coordinate is, allowing for rounding and for whole turns of longitude."""
    if {wanted.dtype.kind, offered.dtype.kind} <= {*"fiu"} and len(wanted) * len(offered) < 2**26:
        wanted, offered = wanted.astype(float), offered.astype(float)
        grain = 1e-3 * (np.abs(np.diff(wanted)).min() if len(wanted) > 1 else 1)
        gaps = wanted[:, None] - offered
        gaps = np.abs((gaps + 180) % 360 - 180 if is_longitude(dim) else gaps)
        if len(wanted) == len(offered) and (gaps.diagonal() <= grain).all():
            return np.arange(len(wanted))
        wanted = np.where(gaps.min(axis=1) <= grain, offered[gaps.argmin(axis=1)], wanted)
    if np.array_equal(wanted, offered):
        return np.arange(len(wanted))
    known = {value: at for at, value in enumerate(offered.tolist())}
    if absent := [value for value in wanted.tolist() if value not in known]:
        raise InputError(
            f"The data's {dim} lacks {listing(absent)}. Regrid it to the same coordinates."
        )
    return np.array([known[value] for value in wanted.tolist()])
