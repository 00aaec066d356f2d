"""Charts of a grid's patterns, as maps or images, and of their scores against time."""

from typing import Any

import numpy as np

from prinax._util.words import printable
from prinax.analysis.tables import Analysis
from prinax.charts.chart import WIDTH, Chart
from prinax.charts.marks import (
    BLUE,
    Spec,
    as_key,
    category,
    expr,
    group,
    layer,
    number,
    quantity,
    records,
    title_from,
    tooltip,
)
from prinax.charts.picture import Picture, has_picture
from prinax.charts.subject import Subject, positions
from prinax.errors import InputError
from prinax.model.model import Model

_MOST_CELLS = 120_000
_USUAL_MAPS, _USUAL_IMAGES = 3, 12
_IMAGE_WIDTH, _IMAGES_ACROSS = 110, 4
_MEANING = "What one standard deviation of a score adds to each cell: red is more, and blue less."
_HEADINGS = "{left: 'left', right: 'right', low: 'low', high: 'high', x: 'value'}"


def patterns(
    model: Model | Analysis, data: Any = None, components: tuple[int, ...] | None = None
) -> Chart:
    """The components of a grid as maps or images, each beside its scores if the rows have times.

    By default it shows the first 3 maps, or the first 12 images.
    """
    subject = Subject(model, data)
    model = subject.model
    if not has_picture(model):
        raise InputError("This chart needs a model of images or maps. For a table, draw loadings.")
    times = subject.times
    is_gallery = times is None and not Picture(model, [], _MOST_CELLS).is_map
    usual = range(1, min(_USUAL_IMAGES if is_gallery else _USUAL_MAPS, model.n_components) + 1)
    numbers = tuple(usual) if components is None else components
    chosen = positions(numbers, model.n_components, (np.size(numbers) or 1,))
    picture = Picture(model, chosen, min(_MOST_CELLS // len(chosen), _MOST_CELLS // 4))
    width = _IMAGE_WIDTH if is_gallery else WIDTH
    size = {"width": width, "height": round(width * picture.aspect)}
    panels, datasets, reaches = [], {}, _reaches(picture)
    for column, component in enumerate(chosen):
        axis, reach = subject.axis(component), reaches[column]
        name, share = axis["name"], model.explained_variance_ratio[component]
        datasets[name] = picture.points.records([column, column])
        title = {"text": f"{name} ({share:.1%})", "anchor": "start", "fontWeight": "normal"}
        panels.append(
            _map(picture, name, [-reach, reach], not is_gallery) | size | {"title": title}
        )
        if times is not None:
            scores = subject.analysis.leading_scores(component + 1)[:, -1]
            datasets[f"{name} scores"] = records(x=times.values, y=scores, name=times.names)
            panels.append(_series(f"{name} scores", times.title, name) | size)
    chart = Chart.of("Patterns", [], 0, _HEADINGS).given(
        notes=_MEANING + "".join(dict.fromkeys(picture.notes))
    )
    n_across = 2 if times is not None else min(_IMAGES_ACROSS, len(chosen)) if is_gallery else 1
    return chart.side_by_side(panels, n_across).showing(**datasets).drawn_from(subject.files)


def define_pattern(picture: Picture) -> Chart:
    """The dataset `cells` holds the component that is the parameter `across`."""
    domain = expr("[-reaches[across.column], reaches[across.column]]")
    caption = "across.title + '. ' + meaning + slices[across.column]"
    chart = Chart.of("Pattern", [_map(picture, "cells", domain, True)], None, _HEADINGS, caption)
    chart = chart.given(reaches=_reaches(picture), meaning=_MEANING, slices=picture.notes)
    return chart.with_aspect(picture.aspect)


def define_series() -> Chart:
    """The dataset `rows` holds the time `across` and the component `up`."""
    layers = [_series("rows", title_from("across.title"), title_from("up.title"))]
    return Chart.of("Scores against time", layers, 220, "{name: 'time', y: up.name}")


def _reaches(picture: Picture) -> list[float]:
    return [float(reach) or 1.0 for reach in np.abs(picture.points.coordinates).max(axis=0)]


def _map(picture: Picture, dataset: str, domain: Any, has_legend: bool) -> Spec:
    channels: Spec = {}
    sides = ("left", "right"), ("low", "high")
    for axis, (start, end), edges, title in zip(
        "xy", sides, picture.edges, picture.titles, strict=True
    ):
        scale = {"domain": [edges.min(), edges.max()], "nice": False, "zero": False}
        scale["reverse"] = axis == "y" and not picture.is_map and not picture.grid.latitude
        ticks = {"format": ".6~g", "tickCount": 6} if picture.is_map else None
        channels[axis] = quantity(start, title, scale=scale, axis=ticks)
        channels[f"{axis}2"] = {"field": end}
    legend = (
        {"type": "gradient", "format": ".3~g", "gradientLength": 130, "tickCount": 5}
        if has_legend
        else None
    )
    color = quantity(
        "x",
        picture.grid.units and as_key(printable(picture.grid.units)),
        scale={"scheme": "redblue", "reverse": True, "domain": domain},
    )
    middle = (number(f"(datum.{a} + datum.{b}) / 2") for a, b in sides)
    naming = tooltip(" + ', ' + ".join(middle), ("'value'", number("datum.x")))
    # The outline, in the cell's own colour, closes the seams between cells.
    mark = {"type": "rect", "strokeWidth": 0.6}
    channels |= {"fill": color | {"legend": legend}, "stroke": color | {"legend": None}}
    cells = layer(mark, naming, **channels, tooltip=category("tip"))
    return group(dataset, [], cells) | {"view": {"fill": "#c8c8c8"}}


def _series(dataset: str, time_title: Any, title: Any) -> Spec:
    x = quantity("x", scale={"zero": False, "nice": False})
    x["axis"] = {"title": time_title, "format": ".7~g", "tickCount": 6, "labelOverlap": "greedy"}
    y = quantity("y", axis={"title": title, "format": ".6~g", "tickCount": 5})
    naming = tooltip("datum.name", ("'score'", number("datum.y")))
    line = layer({"type": "line", "color": BLUE, "strokeWidth": 1.2}, x=x, y=y)
    spots = layer(
        {"type": "point", "opacity": 0}, naming, name="points", x=x, y=y, tooltip=category("tip")
    )
    return group(dataset, [], line, spots)
