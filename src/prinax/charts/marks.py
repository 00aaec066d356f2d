"""Pieces that several charts are made of. Users' text appears only as data, never as code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.arrays import Array
from prinax.charts.chart import Spec
from prinax.errors import InputError
from prinax.model import Model
from prinax.text import printable

# Okabe and Ito's colours, with a darker yellow that shows on white.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#b8a800")
BLUE, ORANGE, GREY = PALETTE[0], PALETTE[5], "#666666"

_LETTER_WIDTH, _LINE_HEIGHT, _LABEL_LETTERS = 6.1, 12, 26


def as_analysis(subject: Model | Analysis, data: Any = None) -> Analysis:
    return subject if isinstance(subject, Analysis) else Analysis(subject, data)


def checked_components(numbers: Sequence[int], count: int) -> list[int]:
    """Components are numbered from 1, as in their names."""
    if not all(isinstance(number, int | np.integer) and 1 <= number <= count for number in numbers):
        raise InputError(
            f"The chart needs components {tuple(numbers)}, but they run from 1 to {count}."
        )
    return [number - 1 for number in numbers]


def axis_title(model: Model, component: int) -> str:
    return f"PC{component + 1} ({model.explained_variance_ratio[component]:.1%} of the variance)"


def records(**columns: Any) -> list[dict[str, Any]]:
    """Rows for a chart, with numbers cut to the digits that it can show."""
    lists = (
        [_plain(value) for value in np.asarray(values).tolist()] for values in columns.values()
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.5g}") if np.isfinite(value) else None
    return printable(value) if isinstance(value, str) else value


def layer(values: list[dict[str, Any]], mark: Spec, **encoding: Any) -> Spec:
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def tips(*fields: str | tuple[str, str]) -> list[Spec]:
    pairs = ((field, field) if isinstance(field, str) else field for field in fields)
    return [{"field": field, "title": title, "type": "nominal"} for field, title in pairs]


@dataclass(frozen=True)
class Plane:
    """Two quantitative axes, with the size in pixels that labels are laid out in."""

    domains: Array
    titles: Sequence[str]
    width: int = 440
    height: int = 440

    def at(self, x: str = "x", y: str = "y") -> Spec:
        return {
            channel: {
                "field": field,
                "type": "quantitative",
                "title": title,
                "scale": {"domain": domain.tolist(), "nice": False, "zero": False},
                "axis": {"tickCount": 7, "format": ".6~g"},
            }
            for channel, field, domain, title in zip(
                "xy", (x, y), self.domains, self.titles, strict=True
            )
        }

    def cross(self) -> Spec:
        (left, right), (bottom, top) = self.domains
        lines = records(x=[left, 0.0], y=[0.0, bottom], x2=[right, 0.0], y2=[0.0, top])
        mark = {"type": "rule", "color": "#bbbbbb", "clip": True}
        return layer(lines, mark, **self.at(), x2={"field": "x2"}, y2={"field": "y2"})

    def labels(self, points: Array, texts: Sequence[Any], most: int, **style: Any) -> list[Spec]:
        """Text beside points, the first ones first. One with no free place is left to hovering."""
        size, span = np.array([self.width, self.height]), np.ptp(self.domains, axis=1)
        boxes, centres, shown = np.zeros((0, 4)), [], []
        for point, full in zip(
            (points - self.domains[:, 0]) / span * size, map(str, texts), strict=True
        ):
            text = full if len(full) <= _LABEL_LETTERS else full[: _LABEL_LETTERS - 1] + "…"
            half = np.array([len(text) * _LETTER_WIDTH + 3, _LINE_HEIGHT]) / 2
            right, up = np.where(point >= size / 2, 1, -1)
            for side in (
                (right, 0),
                (0, up),
                (right, up),
                (0, -up),
                (right, -up),
                (-right, 0),
                (-right, up),
            ):
                centre = point + (half + 3) * side
                is_inside = (half - 6 <= centre).all() and (centre <= size - half + 6).all()
                if (
                    is_inside
                    and not (np.abs(boxes[:, :2] - centre) < boxes[:, 2:] + half).all(axis=1).any()
                ):
                    boxes = np.vstack([boxes, [*centre, *half]])
                    centres.append(centre / size * span + self.domains[:, 0])
                    shown.append(text)
                    break
            if len(shown) >= most:
                break
        x, y = np.reshape(centres, (-1, 2)).T
        mark = {"type": "text", "fontSize": 11, "color": "#222222", **style}
        halo, values = (
            {**mark, "stroke": "white", "strokeWidth": 3, "opacity": 0.85},
            records(x=x, y=y, text=shown),
        )
        return [layer(values, part, **self.at(), text={"field": "text"}) for part in (halo, mark)]

    def density(self, points: Array, cells: int = 64) -> Spec:
        """How many rows fall in each small square, in shades of grey."""
        start, step = self.domains[:, 0], np.ptp(self.domains, axis=1) / cells
        places = np.clip((points - start) / step, 0, cells - 1).astype(np.intp)
        counts = np.bincount(places[:, 0] * cells + places[:, 1])
        filled = np.flatnonzero(counts)
        low = start + np.column_stack(np.divmod(filled, cells)) * step
        squares = records(
            x=low[:, 0],
            y=low[:, 1],
            x2=low[:, 0] + step[0],
            y2=low[:, 1] + step[1],
            rows=counts[filled],
        )
        shade = {
            "field": "rows",
            "type": "quantitative",
            "scale": {"type": "log", "range": [0.05, 0.55]},
            "legend": None,
        }
        mark = {"type": "rect", "color": "#444444"}
        return layer(
            squares,
            mark,
            **self.at(),
            x2={"field": "x2"},
            y2={"field": "y2"},
            opacity=shade,
            tooltip=tips("rows"),
        )

    def arrows(self, tips_at: Array, names: Sequence[str]) -> list[Spec]:
        """Variables as arrows. Beyond the longest few they are dots, so that those stay legible."""
        order = np.argsort(-np.square(tips_at).sum(axis=1), kind="stable")[:2000]
        x, y = tips_at[order].T
        named = [names[at] for at in order]
        values = records(x=x, y=y, variable=named, angle=np.degrees(np.arctan2(x, y)) % 360)
        longest, hover = values[:25], tips("variable", "x", "y")
        head = {
            "type": "point",
            "shape": "triangle",
            "filled": True,
            "size": 45,
            "color": ORANGE,
            "opacity": 1,
        }
        turn = {"field": "angle", "type": "quantitative", "scale": None}
        return [
            layer(
                values[25:],
                {"type": "circle", "size": 14, "color": GREY, "opacity": 0.5},
                **self.at(),
                tooltip=hover,
            ),
            layer(
                longest,
                {"type": "rule", "color": ORANGE, "opacity": 0.7},
                **self.at(),
                x2={"datum": 0},
                y2={"datum": 0},
            ),
            layer(longest, head, **self.at(), angle=turn, tooltip=hover),
            *self.labels(tips_at[order[:40]], named[:40], 25, color="#8a3c00"),
        ]


def padded_domains(points: Array) -> Array:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.06 * np.where(high > low, high - low, 1)
    return np.column_stack([low - margin, high + margin])
