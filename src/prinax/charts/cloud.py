"""Rows as a cloud of points, which any chart of the rows is filled from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util.arrays import Array, quiet
from prinax.charts.chart import Chart
from prinax.charts.coloring import Coloring
from prinax.charts.marks import plain
from prinax.charts.plane import MOST_POINTS, Axis
from prinax.charts.points import Points, name_fields, sample
from prinax.charts.scatter import ELLIPSE_RADIUS, NAMINGS, Variant
from prinax.errors import InputError
from prinax.options import check_choice

_FEWEST_IN_ELLIPSE = 8
_MOST_ELLIPSES = 12
_KEPT_EXTREMES = 600


class Role(IntEnum):
    FITTED = 0
    PROJECTED = 1
    SET_ASIDE = 2


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every row's coordinates, with what is known about it.

    A row's `grade` is 1 beyond a limit and 2 beyond chance, and its `role` is a `Role`.
    """

    columns: Sequence[Array]
    bare_axes: Sequence[Axis]
    n_components: int
    names: Callable[[Array], Array]
    id_name: str
    colorings: list[Coloring]
    oddness: Array
    grades: Array
    roles: Array
    #: Says what the dashed rings of rows that were set aside mean. Without it they have none.
    aside_note: str = ""

    def filling(
        self,
        define: Callable[[Variant], Chart],
        pair: Sequence[int],
        color: Coloring | None,
        shape: Coloring | None,
        names: str | None,
    ) -> Chart:
        """A chart of two columns."""
        if names is not None:
            check_choice("names", names, NAMINGS)
        shape = shape and shape.for_shapes()
        if color is not None and not color.label.is_known.any():
            raise InputError(f"The label {color.label.name!r} is blank in every row.")
        chart = self.defined(
            define, Variant(color.kind if color else None, shape is not None, self.is_dense)
        )
        fields: dict[str, Any] = {}
        for field, parameter, coloring in (
            ("color", "coloring", color),
            ("shape", "shaping", shape),
        ):
            if coloring is not None:
                chart = chart.given(**{parameter: self.parameter(coloring)})
                fields |= {
                    field: coloring.values[self.kept],
                    f"{field}Text": coloring.texts(self.kept),
                }
        across, up = (self.axes[column] for column in pair)
        rows = self.points.records(pair, **fields)
        return chart.given(across=across, up=up, names=names).showing(rows=rows)

    def defined(self, define: Callable[[Variant], Chart], variant: Variant) -> Chart:
        """A chart with what holds for any columns and labels."""
        size = 22 if self.is_dense else 55 if len(self.kept) < 300 else 24
        chart = define(variant).given(idName=self.id_name, rowsNote=self._note, pointSize=size)
        return chart.given(asideNote=self.aside_note * (Role.SET_ASIDE in self.roles))

    @property
    def kept(self) -> Array:
        return self._sample[0]

    @property
    def is_dense(self) -> bool:
        return len(self.oddness) > MOST_POINTS

    @cached_property
    def points(self) -> Points:
        kept, weights = self._sample
        fields = {"id": np.arange(len(kept)), "weight": weights, **name_fields(self.names(kept))}
        fields |= {"oddness": self.oddness[kept], "grade": self.grades[kept]}
        coordinates = np.column_stack([column[kept] for column in self.columns])
        return Points(np.nan_to_num(coordinates.astype(float)), fields | {"role": self.roles[kept]})

    @cached_property
    def axes(self) -> list[Axis]:
        pairs = enumerate(zip(self.bare_axes, self.points.coordinates.T, strict=True))
        return [
            axis | {"column": column, "range": [values.min(), values.max()]}
            for column, (axis, values) in pairs
        ]

    def parameter(self, coloring: Coloring) -> dict[str, Any]:
        """The label's own parameter, with its range, or its ellipses and how far they reach."""
        known = coloring.parameter()
        if coloring.kind == "number":
            return known | {"range": [np.nanmin(coloring.values), np.nanmax(coloring.values)]}
        weights = self._sample[1] * (self.roles[self.kept] == Role.FITTED)
        slots = coloring.values[self.kept]
        sizes = np.bincount(slots, weights > 0)[: coloring.n_coloured]
        outlined = np.flatnonzero(sizes >= _FEWEST_IN_ELLIPSE).tolist()
        ends = [np.array([axis["range"] for axis in self.axes]).T]
        for slot in outlined:
            inside = slots == slot
            means, deviations = _moments(self.points.coordinates[inside], weights[inside])
            ends.append(means + np.outer([-1, 1], ELLIPSE_RADIUS * deviations))
        reach = np.column_stack([np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))])
        small = f" Groups of fewer than {_FEWEST_IN_ELLIPSE} fitted rows have none."
        return known | {
            "outlined": outlined,
            "outlines_all": len(outlined) <= _MOST_ELLIPSES,
            "outlines_note": small * (len(outlined) < coloring.n_coloured),
            "reach": [*map(plain, reach)],
        }

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        shape = len(self.oddness), len(self.columns) + len(self.colorings)
        groupings = (each.values for each in self.colorings if each.kind == "groups")
        return sample(shape, self._rankings(), [*groupings, self.roles])

    def _rankings(self) -> Iterator[tuple[Array, int]]:
        yield self.oddness, _KEPT_EXTREMES
        for at, column in enumerate(self.columns[: self.n_components]):
            yield np.abs(column), _KEPT_EXTREMES // (at + 1)

    @property
    def _note(self) -> str:
        length, note = len(self.oddness), ""
        if len(self.kept) < length:
            note += f" A sample of {len(self.kept):,} rows, with the extreme ones, stands for"
            note += f" all {length:,}."
        if self.is_dense:
            note += " Rows that lie on each other are one darker point."
        return note + " Ringed: projected, not fitted." * (Role.PROJECTED in self.roles)


@quiet
def _moments(values: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation."""
    means = weights @ values / weights.sum()
    norms = np.hypot.reduce((values - means) * np.sqrt(weights)[:, None], axis=0)
    return means, norms / np.sqrt(weights.sum() - 1)
