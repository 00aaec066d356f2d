"""Two quantitative axes, and what can be drawn between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.charts.chart import Chart, Spec
from prinax.charts.marks import GREY, ORANGE, layer, quantity, records, tooltips

_PIXELS = 440  # along each axis
_LETTER_WIDTH, _LINE_HEIGHT, _LABEL_LETTERS = 6.1, 12, 26
# Where a label may go, best first, for a point in the upper right.
_SIDES = np.array([(1, 0), (0, 1), (1, 1), (0, -1), (1, -1), (-1, 0), (-1, 1)])
_MOST_ARROWS, _MOST_LEVELS, _MOST_DOTS = 25, 40, 2000
_ENDS = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}


@dataclass(frozen=True)
class Plane:
    """Two axes, each with its range as a row of `domains`."""

    domains: Array
    titles: Sequence[str]

    def chart(self, title: str, layers: list[Spec], subtitle: str) -> Chart:
        return Chart.of(title, layers, _PIXELS, _PIXELS, subtitle)

    def at(self, x: str = "x", y: str = "y") -> Spec:
        return {"x": self._axis(0, x), "y": self._axis(1, y)}

    def rules(self, lines: list[dict[str, Any]], **style: Any) -> Spec:
        """Straight lines, each from x and y to x2 and y2."""
        return layer(lines, {"type": "rule", **style}, **self.at(), **_ENDS)

    def cross(self) -> Spec:
        (left, right), (bottom, top) = self.domains
        lines = records(x=[left, 0.0], y=[0.0, bottom], x2=[right, 0.0], y2=[0.0, top])
        return self.rules(lines, color="#bbbbbb", clip=True)

    def labels(self, points: Array, texts: Sequence[Any], most: int, **style: Any) -> list[Spec]:
        """Text beside points, the first ones first. One with no free place is left to hovering."""
        origin, size = self.domains[:, 0], np.full(2, _PIXELS)
        per_pixel = np.ptp(self.domains, axis=1) / size
        boxes, shown = np.zeros((0, 4)), []
        for point, full in zip((points - origin) / per_pixel, map(str, texts), strict=True):
            text = full if len(full) <= _LABEL_LETTERS else full[: _LABEL_LETTERS - 1] + "…"
            half = np.array([len(text) * _LETTER_WIDTH + 3, _LINE_HEIGHT]) / 2
            if (centre := _free_place(point, half, size, boxes)) is not None:
                boxes = np.vstack([boxes, [*centre, *half]])
                shown.append(text)
            if len(shown) >= most:
                break
        x, y = (origin + boxes[:, :2] * per_pixel).T
        values = records(x=x, y=y, text=shown)
        mark = {"type": "text", "fontSize": 11, "color": "#222222", **style}
        halo = {**mark, "stroke": "white", "strokeWidth": 3, "opacity": 0.85}
        return [layer(values, part, **self.at(), text={"field": "text"}) for part in (halo, mark)]

    def density(self, points: Array, cells: int = 64) -> Spec:
        """How many rows fall in each small square, in shades of grey."""
        start, step = self.domains[:, 0], np.ptp(self.domains, axis=1) / cells
        places = np.clip((points - start) / step, 0, cells - 1).astype(np.intp)
        counts = np.bincount(places[:, 0] * cells + places[:, 1])
        filled = np.flatnonzero(counts)
        low = start + np.column_stack(np.divmod(filled, cells)) * step
        (x, y), (x2, y2) = low.T, (low + step).T
        squares = records(x=x, y=y, x2=x2, y2=y2, rows=counts[filled])
        shade = quantity("rows", scale={"type": "log", "range": [0.05, 0.55]}, legend=None)
        mark = {"type": "rect", "color": "#444444"}
        return layer(squares, mark, **self.at(), **_ENDS, opacity=shade, tooltip=tooltips("rows"))

    def arrows(self, ends: Array, names: Sequence[str]) -> list[Spec]:
        """Variables as arrows. Beyond the longest few they are dots, so that those stay legible."""
        order = np.argsort(-np.square(ends).sum(axis=1), kind="stable")[:_MOST_DOTS]
        (x, y), named = ends[order].T, [names[at] for at in order]
        values = records(x=x, y=y, variable=named, angle=np.degrees(np.arctan2(x, y)) % 360)
        longest, hover = values[:_MOST_ARROWS], tooltips("variable", "x", "y")
        dot = {"type": "circle", "size": 14, "color": GREY, "opacity": 0.5}
        shaft = {"type": "rule", "color": ORANGE, "opacity": 0.7}
        head = {"type": "point", "shape": "triangle", "filled": True, "size": 45}
        head |= {"color": ORANGE, "opacity": 1}
        return [
            layer(values[_MOST_ARROWS:], dot, **self.at(), tooltip=hover),
            layer(longest, shaft, **self.at(), x2={"datum": 0}, y2={"datum": 0}),
            layer(longest, head, **self.at(), angle=quantity("angle", scale=None), tooltip=hover),
            *self.labels(ends[order[:40]], named[:40], _MOST_ARROWS, color="#8a3c00"),
        ]

    def levels(self, points: Array, names: Sequence[str], first: Array) -> list[Spec]:
        """Categories as named points. `first` ranks them, for when not all can be named."""
        order = np.argsort(-first, kind="stable")[:_MOST_DOTS]
        (x, y), named = points[order].T, [names[at] for at in order]
        mark = {"type": "point", "shape": "diamond", "filled": True, "size": 60, "clip": True}
        mark |= {"color": ORANGE, "opacity": 0.9}
        values, hover = records(x=x, y=y, level=named), tooltips("level", "x", "y")
        texts = self.labels(points[order[:80]], named[:80], _MOST_LEVELS, color="#8a3c00")
        return [layer(values, mark, **self.at(), tooltip=hover), *texts]

    def _axis(self, number: int, field: str) -> Spec:
        scale = {"domain": self.domains[number].tolist(), "nice": False, "zero": False}
        ticks = {"tickCount": 7, "format": ".6~g"}
        return quantity(field, self.titles[number], scale=scale, axis=ticks)


def padded_domains(points: Array) -> Array:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.06 * np.where(high > low, high - low, 1)
    return np.column_stack([low - margin, high + margin])


def _free_place(point: Array, half: Array, size: Array, boxes: Array) -> Array | None:
    """A centre for a label that overlaps none of `boxes`, which are centres and half sizes."""
    centres = point + (half + 3) * _SIDES * np.where(point >= size / 2, 1, -1)
    is_inside = ((half - 6 <= centres) & (centres <= size - half + 6)).all(axis=1)
    overlaps = (np.abs(centres[:, None] - boxes[:, :2]) < boxes[:, 2:] + half).all(axis=2)
    return next(iter(centres[is_inside & ~overlaps.any(axis=1)]), None)
