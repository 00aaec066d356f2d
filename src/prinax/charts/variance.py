"""Charts of the variance that components keep and lose."""

from typing import Any

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.charts.chart import Chart
from prinax.charts.marks import (
    BLUE,
    INK,
    ORANGE,
    PALE,
    Spec,
    category,
    group,
    layer,
    number,
    once,
    quantity,
    records,
    tooltip,
)
from prinax.charts.subject import Subject
from prinax.model.model import Model

_USUAL_BARS, _MOST_POINTS = 30, 400
_HEIGHT = 240


def scree(model: Model | Analysis, data: Any = None) -> Chart:
    """Each component's share of the variance as a bar, and the cumulative share as a line.

    With the fitted rows as `data`, it goes on beyond the model's components, and marks their end.
    """
    subject = Subject(model, data)
    return scree_of(subject, subject.model.n_components)


def error_curve(model: Model | Analysis, data: Any = None) -> Chart:
    """The share of the variance that is lost, against the number of components kept.

    `data` is as for `scree`.
    """
    subject = Subject(model, data)
    return error_curve_of(subject, subject.model.n_components)


def scree_of(subject: Subject, n_kept: int) -> Chart:
    model = subject.whole or subject.model
    count = min(max(_USUAL_BARS, n_kept * 5 // 4), _MOST_POINTS, model.n_components)
    shares, sums = model.explained_variance_ratio[:count], model.cumulative_variance_ratio[:count]
    numbers = np.arange(1, count + 1)
    values = records(k=numbers, share=shares, sum=sums, left=numbers - 0.42, right=numbers + 0.42)
    x = _count_axis("k", "Component", [0.4, count + 0.6])
    y = _share_axis("share", "Share of the variance")
    naming = tooltip(
        "'PC' + datum.k", ("'share'", _percent("share")), ("'cumulative'", _percent("sum"))
    )
    color = {"condition": {"test": f"datum.k > {n_kept}", "value": PALE}, "value": BLUE}
    ends: Spec = {"x": x | {"field": "left"}, "x2": {"field": "right"}, "y": y, "y2": {"datum": 0}}
    bars = layer({"type": "rect"}, **ends, color=color, tooltip=category("tip"))
    layers = [group("components", [naming], bars, *_curve(x, y | {"field": "sum"}, ORANGE, count))]
    layers += [_marking(n_kept, n_kept + 0.5)] * (n_kept <= count)
    notes = "Bars: each component. Line: cumulative."
    notes += f" The first {count:,} of {model.n_components:,}." * (count < model.n_components)
    chart = Chart.of(
        "Scree", layers, _HEIGHT, "{k: 'component', share: 'share', sum: 'cumulative'}"
    )
    return chart.given(notes=notes).showing(components=values).drawn_from(subject.files)


def error_curve_of(subject: Subject, n_kept: int) -> Chart:
    model = subject.whole or subject.model
    counts = np.unique(np.linspace(0, model.n_components, _MOST_POINTS).round().astype(int))
    lost = 1 - np.append(0, model.cumulative_variance_ratio)[counts]
    values = records(k=counts, lost=lost, error=model.error_curve[counts])
    x = _count_axis("k", "Components kept", [0, model.n_components])
    y = _share_axis("lost", "Share of the variance lost")
    lines = ("'lost'", _percent("lost")), ("'mean squared error'", number("datum.error"))
    curve = group("errors", [tooltip("'k = ' + datum.k", *lines)], *_curve(x, y, BLUE, len(counts)))
    headings = "{k: 'k', lost: 'share lost', error: 'mean squared error'}"
    chart = Chart.of("Error against k", [curve, _marking(n_kept, n_kept)], _HEIGHT, headings)
    chart = chart.given(notes="What a reconstruction from k components loses.")
    return chart.showing(errors=values).drawn_from(subject.files)


def _curve(x: Spec, y: Spec, color: str, length: int) -> list[Spec]:
    dot = {"type": "circle", "color": color, "opacity": 1, "size": 30 if length < 60 else 2}
    line = layer({"type": "line", "color": color}, x=x, y=y)
    return [line, layer(dot, x=x, y=y, tooltip=category("tip"))]


def _marking(n_kept: int, position: float) -> Spec:
    x = {"datum": position, "type": "quantitative"}
    text = {"type": "text", "text": f"k = {n_kept:,}", "fontSize": 12, "y": -8}
    rule = {"type": "rule", "color": INK, "strokeDash": [4, 3]}
    return once(layer(rule, x=x), layer(text, x=x))


def _count_axis(field: str, title: str, domain: list[float]) -> Spec:
    ticks = {"tickCount": min(int(domain[1]), 10), "tickMinStep": 1, "format": "d"}
    return quantity(
        field, title, axis=ticks, scale={"domain": domain, "nice": False, "zero": False}
    )


def _share_axis(field: str, title: str) -> Spec:
    return quantity(field, title, axis={"format": ".3~%", "tickCount": 5})


def _percent(field: str) -> str:
    return f"format(datum.{field}, '.2%')"
