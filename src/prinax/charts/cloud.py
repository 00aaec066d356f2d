"""Rows as points, at any size: a few are all drawn, and many become a density with the extremes."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.charts.chart import Spec
from prinax.charts.coloring import Coloring
from prinax.charts.marks import BLUE, PALETTE, layer, records, tooltips
from prinax.charts.plane import Plane

MOST_POINTS = 5000
_MOST_RINGED = 1000
_ELLIPSE_RADIUS = 2.4477  # holds 95% of a Gaussian in the plane


class Cloud:
    """The points of a scatter chart. Charts of any two columns of `coordinates` share one table."""

    def __init__(
        self,
        coordinates: Array,
        names: Callable[[Array], Array],
        colorings: list[Coloring],
        oddness: Array | None = None,
        is_projected: Array | None = None,
    ) -> None:
        self.coordinates, self.names, self.colorings = coordinates, names, colorings
        self.is_fitted = np.ones(len(coordinates), bool) if is_projected is None else ~is_projected
        self.projected = np.flatnonzero(~self.is_fitted)
        spreads = coordinates.std(axis=0)
        deviations = (coordinates - coordinates.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
        remoteness = np.square(deviations).sum(axis=1)
        self.oddness = remoteness if oddness is None else oddness
        self.is_dense = len(coordinates) > MOST_POINTS
        self.shown = self.extremes = np.arange(len(coordinates))
        if self.is_dense:
            oddest = [np.argpartition(-rank, 300)[:300] for rank in (remoteness, self.oddness)]
            ends = coordinates.argmax(axis=0), coordinates.argmin(axis=0)
            ringed = self.projected[:: len(self.projected) // _MOST_RINGED + 1]
            self.extremes = np.unique(np.concatenate([*oddest, *ends, ringed]))
            n_sampled = 2000 if colorings else 0
            sample = np.random.default_rng(0).choice(len(coordinates), n_sampled, replace=False)
            self.shown = np.concatenate([self.extremes, np.setdiff1d(sample, self.extremes)])
        self._cache: dict[Any, Any] = {}

    def caption(self, coloring: int | None) -> str:
        ringed = "Ringed: projected, not fitted." if len(self.projected) else ""
        if not self.is_dense:
            return ringed
        drawn = "the most extreme" + " and a random sample" * (coloring is not None)
        rows = f"{np.count_nonzero(self.is_fitted):,} {'fitted rows' if ringed else 'rows'}"
        return f"Grey: the density of all {rows}. Points: {drawn}. {ringed}".strip()

    def layers(
        self, plane: Plane, pair: list[int], coloring: int | None, ellipses: bool, named: int
    ) -> list[Spec]:
        """The rows in the plane of two columns, with the `named` oddest of them labelled."""
        points, fields = self.coordinates[:, pair], [f"c{column}" for column in pair]
        size = 50 if len(self.shown) < 300 else 18
        mark = {"type": "point", "filled": True, "size": size, "opacity": 0.8}
        mark |= {"color": BLUE, "clip": True}
        hover = tooltips("row", (fields[0], "x"), (fields[1], "y"))
        style, table, layers = {}, self._table, []
        if coloring is not None:
            style = self.colorings[coloring].encoding(f"label{coloring}", with_shapes=True)
            hover += tooltips((f"label{coloring}", "colour"))
        if self.is_dense:
            key = ("density", *pair, plane.domains.tobytes(), *plane.titles)
            layers.append(self._cached(key, lambda: plane.density(points[self.is_fitted])))
            if coloring is None:
                table = self._cached("extremes", lambda: self._table[: len(self.extremes)])
        if len(self.projected):
            ring = {"type": "point", "size": 3.5 * size, "color": "#222222", "strokeWidth": 1}
            layers.append(layer(self._ringed(table), ring, **plane.at(*fields), tooltip=hover))
        layers.append(layer(table, mark, **plane.at(*fields), **style, tooltip=hover))
        if ellipses and coloring is not None and (groups := self.colorings[coloring].groups):
            layers += self._ellipses(plane, pair, coloring)
            named = named if len(groups) <= len(PALETTE) else 0  # the groups' names take the room
        oddest = self.shown[np.argsort(-self.oddness[self.shown], kind="stable")[:named]]
        return [*layers, *plane.labels(points[oddest], list(self.names(oddest)), named)]

    @cached_property
    def _table(self) -> list[dict[str, Any]]:
        rows = self.shown
        columns = {f"c{at}": column for at, column in enumerate(self.coordinates[rows].T)}
        columns |= {f"label{at}": each.shown(rows) for at, each in enumerate(self.colorings)}
        return records(row=[*map(str, self.names(rows))], **columns)

    def _ringed(self, table: list[dict[str, Any]]) -> Any:
        """The projected rows among those of the table, which holds the first that are shown."""
        places = np.flatnonzero(~self.is_fitted[self.shown[: len(table)]])
        return self._cached(("ringed", len(table)), lambda: [table[at] for at in places])

    def _cached(self, key: Any, make: Any) -> Any:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def _ellipses(self, plane: Plane, pair: list[int], at: int) -> list[Spec]:
        coloring = self.colorings[at]
        groups = coloring.groups or []

        def measure() -> list[tuple[str, Array, Array]]:
            members = np.where(self.is_fitted, coloring.values, -1)
            parts = (self.coordinates[members == number] for number in range(len(groups)))
            large = (group for group in zip(groups, parts, strict=True) if len(group[1]) >= 4)
            return [(name, rows.mean(axis=0), np.cov(rows.T)) for name, rows in large]

        angles = np.linspace(0, 2 * np.pi, 37)
        circle, outlines = _ELLIPSE_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)]), []
        moments = self._cached(("moments", at), measure)
        for name, mean, covariance in moments:
            values, vectors = np.linalg.eigh(covariance[np.ix_(pair, pair)])
            x, y = (mean[pair] + circle * np.sqrt(np.maximum(values, 0)) @ vectors.T).T
            outlines += records(x=x, y=y, group=[name] * len(x), step=np.arange(len(x)))
        is_crowded = len(groups) > len(PALETTE)
        opacity = 0.35 if is_crowded else 0.8
        mark = {"type": "line", "strokeWidth": 1.2, "opacity": opacity, "clip": True}
        stroke = coloring.encoding("group", with_shapes=False)["color"]
        layers = [layer(outlines, mark, **plane.at(), order={"field": "step"}, stroke=stroke)]
        if is_crowded and moments:  # a long legend is hard to match, so name the groups in place
            names, means, _covariances = zip(*moments, strict=True)
            layers += plane.labels(np.array(means)[:, pair], names, len(names), fontWeight="bold")
        return layers
