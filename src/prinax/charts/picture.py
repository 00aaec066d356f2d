"""A model's patterns as small rectangles in a plane, which make a map or an image."""

import math
import warnings
from functools import cached_property

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import printable
from prinax.charts.points import Points
from prinax.io.grid import Grid, is_longitude
from prinax.model.model import Model

_TITLES = {"lat": "Latitude", "lon": "Longitude", "latitude": "Latitude", "longitude": "Longitude"}


def has_picture(model: Model) -> bool:
    grid = model._preparation.fitted_grid
    return grid is not None and sum(size > 1 for size in grid.shape) >= 2


class Picture:
    """Some components, each as what one standard deviation of its score adds to every cell.

    A grid of more than `most_cells` is averaged over squares. One of more than two axes is shown
    in the slice where the component is strongest.
    """

    def __init__(self, model: Model, components: list[int], most_cells: int) -> None:
        grid = model._preparation.fitted_grid
        assert grid is not None
        self.grid, self.model, self.components = grid, model, components
        self.up, self.across = _plane_axes(grid)
        self.step = math.ceil(math.sqrt(grid.shape[self.up] * grid.shape[self.across] / most_cells))
        self.is_map = all(self._ticks(axis) is not None for axis in (self.up, self.across))
        self.edges = [self._edges(axis) for axis in (self.across, self.up)]

    @property
    def aspect(self) -> float:
        """Its height over its width."""
        width, height = (np.ptp(edges) for edges in self.edges)
        if not self.grid.latitude:
            width, height = (self.grid.shape[axis] for axis in (self.across, self.up))
        return float(np.clip(height / width, 0.25, 1.5))

    @property
    def titles(self) -> list[str]:
        dims = self.grid.dims
        names = [printable(dims[axis]) if dims else "" for axis in (self.across, self.up)]
        return [_TITLES.get(name.lower(), name) for name in names]

    @cached_property
    def points(self) -> Points:
        """The rectangles, with a column of values for each component."""
        values = np.stack([picture for picture, _where in self._slices], axis=-1)
        rows, columns = np.nonzero(~np.isnan(values).all(axis=-1))
        x, y = self.edges
        sides = {"left": x[columns], "right": x[columns + 1], "low": y[rows], "high": y[rows + 1]}
        return Points(np.nan_to_num(values[rows, columns]), sides)

    @property
    def notes(self) -> list[str]:
        """For each component, what was done to fit it in a plane."""
        averaged = f" Squares of {self.step} by {self.step} cells are averaged." * (self.step > 1)
        return [where + averaged for _picture, where in self._slices]

    @cached_property
    def _slices(self) -> list[tuple[Array, str]]:
        model, grid, found = self.model, self.grid, []
        others = [axis for axis in range(len(grid.shape)) if axis not in (self.up, self.across)]
        for component in self.components:
            cells = np.full(grid.size, np.nan)
            deviation = model.standard_deviations[component]
            cells[grid.positions] = (
                model.components[component] * deviation * model._projection.units
            )
            slices = cells.reshape(grid.shape).transpose(*others, self.up, self.across)
            strengths = np.nansum(np.square(slices), axis=(-2, -1))
            index = np.unravel_index(strengths.argmax(), strengths.shape)
            places = [self._place(*each) for each in zip(others, index, strict=True)]
            where = f" PC{component + 1} is shown at {', '.join(filter(None, places))}."
            found.append((_averaged(slices[index], self.step), where * any(places)))
        return found

    def _place(self, axis: int, index: np.intp) -> str:
        if self.grid.shape[axis] == 1:
            return ""
        if (dims := self.grid.dims) is None:
            return f"index {index} of axis {axis + 1}"
        return printable(f"{dims[axis]} {self.grid.ticks(dims[axis])[index]}")

    def _ticks(self, axis: int) -> Array | None:
        """An axis's coordinates, if they are numbers that rise or fall."""
        dims = self.grid.dims
        if dims is None or dims[axis] not in self.grid.coordinates:
            return None
        ticks = self.grid.ticks(dims[axis])
        if ticks.dtype.kind not in "fiu":
            return None
        ticks = np.unwrap(ticks, period=360.0) if is_longitude(dims[axis]) else ticks.astype(float)
        steps = np.diff(ticks)
        return ticks if (steps > 0).all() or (steps < 0).all() else None

    def _edges(self, axis: int) -> Array:
        size, ticks = self.grid.shape[axis], self._ticks(axis)
        ticks = ticks if self.is_map and ticks is not None else np.arange(size) + 0.5
        extended = np.pad(ticks, 1, "reflect", reflect_type="odd")
        edges = (extended[:-1] + extended[1:]) / 2
        return np.asarray(edges[np.append(np.arange(0, size, self.step), size)])


def _plane_axes(grid: Grid) -> tuple[int, int]:
    """The axes that run up and across: latitude and the longest other, or the two longest."""
    by_size = np.argsort(np.negative(grid.shape), kind="stable").tolist()
    if grid.dims and grid.latitude:
        own = [grid.dims.index(dim) for dim in grid.coordinates[grid.latitude].dims]
        by_size = [*own, *(axis for axis in by_size if axis not in own)]
        if len(own) == 1 and grid.shape[own[0]] > 1:
            beside = [axis for axis in by_size[1:] if is_longitude(grid.dims[axis])]
            return own[0], next(axis for axis in beside + by_size[1:] if grid.shape[axis] > 1)
    first, second = sorted([axis for axis in by_size if grid.shape[axis] > 1][:2])
    return first, second


def _averaged(picture: Array, step: int) -> Array:
    padded = np.pad(picture, [(0, -size % step) for size in picture.shape], constant_values=np.nan)
    with warnings.catch_warnings(action="ignore"):  # that some squares are all land
        return np.asarray(
            np.nanmean(padded.reshape(len(padded) // step, step, -1, step), axis=(1, 3))
        )
