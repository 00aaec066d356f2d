"""Pieces of Vega-Lite. Users' text appears only in data and parameters, never in an expression."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from prinax._util.words import printable

Spec = dict[str, Any]
Records = list[dict[str, Any]]

BLUE, ORANGE, BROWN, INK = "#0072b2", "#d55e00", "#8a3c00", "#222222"
GREY, PALE = "#707070", "#b0b0b0"
_INHERITED = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|to(Locale)?String|valueOf"
)


def expr(expression: str) -> Spec:
    return {"expr": expression}


def title_from(member: str) -> Spec:
    """A title that is a parameter's member, such as `across.title`."""
    return {"signal": member}


def quantity(field: str, title: Any = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def category(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def layer(mark: Spec, *steps: Spec, name: str | None = None, **encoding: Any) -> Spec:
    """A mark for each record that is left after the steps."""
    named = {"name": name} if name else {}
    return {**named, "transform": list(steps), "mark": mark, "encoding": encoding}


def group(dataset: str | None, steps: Iterable[Spec], *layers: Spec) -> Spec:
    """Layers that share their steps, and a dataset of their own unless that is None."""
    source = {"data": {"name": dataset}} if dataset else {}
    return {**source, "transform": list(steps), "layer": list(layers)}


def once(*layers: Spec) -> Spec:
    """Layers that draw one mark each, from parameters alone."""
    return {"data": {"values": [{}]}, "layer": list(layers)}


def where(test: str) -> Spec:
    return {"filter": test}


def calculate(**fields: str) -> list[Spec]:
    return [{"calculate": expression, "as": name} for name, expression in fields.items()]


def totals(step: str, by: str | None, **fields: tuple[str, str]) -> Spec:
    """An "aggregate" or "joinaggregate" step, with an operation and a field for each result."""
    operations = [{"op": op, "field": field, "as": name} for name, (op, field) in fields.items()]
    return {step: operations, "groupby": [by] if by else []}


def ranking(field: str) -> Spec:
    """A step that gives each record its `rank`, from 1 for the largest value of the field."""
    order = [{"field": field, "order": "descending"}]
    return {"window": [{"op": "row_number", "as": "rank"}], "sort": order}


def tooltip(title: str, *lines: tuple[str, str]) -> Spec:
    """A step that writes `tip`, from expressions for its first line and each name and value."""
    texts = [title, *(f"{name} + ': ' + {value}" for name, value in lines)]
    return {"calculate": " + '\\n' + ".join(texts), "as": "tip"}


def number(expression: str) -> str:
    return f"format({expression}, '.4~g')"


def records(**columns: Any) -> Records:
    """A record for each row, with numbers cut to seven digits."""
    lists = (plain(values) for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def plain(values: Any) -> list[Any]:
    """Values as JSON can hold them."""
    if (array := np.asarray(values)).dtype.kind == "f":
        return [float(f"{x:.7g}") if math.isfinite(x) else None for x in array.tolist()]
    return [printable(value) if isinstance(value, str) else value for value in array.tolist()]


def as_key(text: str) -> str:
    """Users' text as a scale may hold it.

    Vega looks those texts up in JavaScript objects, so one that names a property of every object
    gets a space at its end, which is not drawn.
    """
    return text + " " if _INHERITED.fullmatch(text) else text
