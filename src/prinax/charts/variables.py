"""Charts of the variables."""

import re

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.arrays import Array
from prinax.charts.chart import Chart
from prinax.charts.marks import (
    BLUE,
    GREY,
    ORANGE,
    Plane,
    as_analysis,
    axis_title,
    checked_components,
    layer,
    records,
    tips,
)
from prinax.model import Model

_MOST_BARS, _MOST_LINE_POINTS = 30, 3000


def correlation_circle(model: Model | Analysis, components: tuple[int, int] = (1, 2)) -> Chart:
    """Each variable's correlations with two components. One near the circle is shown in full."""
    analysis = as_analysis(model)
    pair = checked_components(components, analysis.model.n_components)
    plane = Plane(np.array([[-1.15, 1.15]] * 2), [axis_title(analysis.model, at) for at in pair])
    angles = np.linspace(0, 2 * np.pi, 97)
    outline = records(x=np.cos(angles), y=np.sin(angles), step=np.arange(97))
    circle = layer(
        outline,
        {"type": "line", "color": GREY, "strokeWidth": 1},
        **plane.at(),
        order={"field": "step"},
    )
    arrows = plane.arrows(analysis.correlations.values[:, pair], analysis.model.variable_names)
    subtitle = "A long arrow is a variable that these two components show well."
    return Chart.of(
        "Correlation circle", [plane.cross(), circle, *arrows], plane.width, plane.height, subtitle
    )


def loadings(model: Model | Analysis, component: int = 1, kind: str | None = None) -> Chart:
    """One component's loadings. `kind` is "bars" or "line"; a spectrum gets a line by default."""
    model = as_analysis(model).model
    (at,) = checked_components([component], model.n_components)
    values = model.components[at] * model.standard_deviations[at]
    positions, title = _spectrum_positions(model), f"Loadings of {axis_title(model, at)}"
    size = {
        "field": "loading",
        "type": "quantitative",
        "title": "Loading",
        "axis": {"format": ".6~g"},
    }
    if kind == "line" or (kind is None and positions is not None):
        positions = np.arange(1, len(values) + 1) if positions is None else positions
        step = -(-len(values) // _MOST_LINE_POINTS)
        runs = np.pad(np.abs(values), (0, -len(values) % step)).reshape(-1, step)
        shown = np.arange(len(runs)) * step + runs.argmax(axis=1)  # thinning keeps the peaks
        rows = records(
            position=positions[shown],
            loading=values[shown],
            variable=[model.variable_names[c] for c in shown],
        )
        x = {
            "field": "position",
            "type": "quantitative",
            "title": "Variable",
            "scale": {"zero": False, "nice": False},
        }
        line = layer(
            rows,
            {"type": "line", "color": BLUE, "strokeWidth": 1.5},
            x=x,
            y=size,
            tooltip=tips("variable", "loading"),
        )
        return Chart.of(title, [line], 440, 260)
    shown = np.argsort(-np.abs(values), kind="stable")[:_MOST_BARS]
    names = [model.variable_names[column] for column in shown]
    rows = records(
        variable=names, loading=values[shown], color=np.where(values[shown] < 0, ORANGE, BLUE)
    )
    y = {"field": "variable", "type": "nominal", "sort": None, "title": None}
    color = {"field": "color", "type": "nominal", "scale": None}
    bars = layer(
        rows, {"type": "bar"}, x=size, y=y, color=color, tooltip=tips("variable", "loading")
    )
    subtitle = f"The {_MOST_BARS} largest of {len(values):,}." * (len(values) > _MOST_BARS)
    return Chart.of(title, [bars], 340, 18 * len(shown), subtitle)


def _spectrum_positions(model: Model) -> Array | None:
    """Many names that are rising or falling numbers, such as "900 nm", are places in a spectrum."""
    found = [re.fullmatch(r"\D*?(\d+(?:\.\d+)?)\D*", name) for name in model.variable_names]
    if len(found) <= _MOST_BARS or not all(found):
        return None
    positions = np.array([float(match[1]) for match in found if match])
    steps = np.diff(positions)
    is_smooth = np.abs(np.diff(model.components[0])).mean() < 0.5 * model.components[0].std()
    is_counted = positions[0] <= 1 and (steps == 1).all()  # such as gene1, gene2
    return (
        positions
        if ((steps > 0).all() or (steps < 0).all()) and (is_smooth or not is_counted)
        else None
    )
