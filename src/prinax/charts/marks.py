"""Pieces that several charts are made of. Users' text appears only as data, never as code."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import printable
from prinax.analysis.tables import Analysis
from prinax.charts.chart import Spec
from prinax.errors import InputError
from prinax.model.model import Model

# Okabe and Ito's colours, with a darker yellow that shows on white.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#b8a800")
BLUE, ORANGE, GREY = PALETTE[0], PALETTE[5], "#666666"
_INHERITED = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|to(Locale)?String|valueOf"
)


def as_analysis(subject: Model | Analysis, data: Any = None) -> Analysis:
    return subject if isinstance(subject, Analysis) else Analysis(subject, data)


def checked_components(numbers: Sequence[int], n_components: int) -> list[int]:
    """Turn components' numbers, which start at 1 as in their names, into positions from 0."""
    if not all(isinstance(n, int | np.integer) and 1 <= n <= n_components for n in numbers):
        raise InputError(
            f"The chart needs components {tuple(numbers)}, but they run from 1 to {n_components}."
        )
    return [number - 1 for number in numbers]


def axis_title(model: Model, component: int) -> str:
    return f"PC{component + 1} ({model.explained_variance_ratio[component]:.1%} of the variance)"


def records(**columns: Any) -> list[dict[str, Any]]:
    """Rows for a chart, with numbers cut to the digits that it can show."""
    lists = (_plain(np.asarray(values)) for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _plain(values: Array) -> list[Any]:
    if values.dtype.kind == "f":
        return [float(f"{x:.5g}") if math.isfinite(x) else None for x in values.tolist()]
    return [chart_text(value) if isinstance(value, str) else value for value in values.tolist()]


def chart_text(text: str) -> str:
    """Users' text as a chart may hold it.

    Vega looks texts up in JavaScript objects, so one that names a property of every object gets
    a space at its end, which is not drawn.
    """
    return text + " " if _INHERITED.fullmatch(text) else printable(text)


def quantity(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def category(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def layer(values: list[dict[str, Any]], mark: Spec, **encoding: Any) -> Spec:
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}


def tooltips(*fields: str | tuple[str, str]) -> list[Spec]:
    pairs = ((field, field) if isinstance(field, str) else field for field in fields)
    return [category(field, title=title) for field, title in pairs]
