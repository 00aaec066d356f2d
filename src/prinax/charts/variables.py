"""Charts of the variables."""

import re
from collections.abc import Sequence

import numpy as np

from prinax._util.arrays import Array
from prinax.analysis.tables import Analysis
from prinax.charts import marks
from prinax.charts.chart import Chart
from prinax.charts.marks import BLUE, GREY, ORANGE, category, layer, quantity, records, tooltips
from prinax.charts.plane import Plane, padded_domains
from prinax.model.model import Model
from prinax.options import check_choice

_MOST_BARS, _MOST_LINE_POINTS = 30, 3000
_LOADING = quantity("loading", "Loading", axis={"format": ".6~g"})
_HOVER = tooltips("variable", "loading")


def correlation_circle(model: Model | Analysis, components: tuple[int, int] = (1, 2)) -> Chart:
    """Each variable's correlations with two components. One near the circle is shown in full."""
    analysis = marks.as_analysis(model)
    model = analysis.model
    pair = marks.checked_components(components, model.n_components)
    plane = Plane(np.array([[-1.15, 1.15]] * 2), [marks.axis_title(model, at) for at in pair])
    angles = np.linspace(0, 2 * np.pi, 97)
    outline = records(x=np.cos(angles), y=np.sin(angles), step=np.arange(97))
    line = {"type": "line", "color": GREY, "strokeWidth": 1}
    circle = layer(outline, line, **plane.at(), order={"field": "step"})
    shown = slice(model._preparation.n_numeric or None)  # levels have a chart of their own
    arrows = plane.arrows(analysis.correlations.values[shown, pair], model._variable_names[shown])
    subtitle = "A long arrow is a variable that these two components show well."
    layers = [plane.cross(), circle, *arrows]
    return plane.chart("Correlation circle", layers, subtitle).drawn_from(analysis.files)


def levels(model: Model | Analysis, components: tuple[int, int] = (1, 2)) -> Chart:
    """Each level of the categorical columns, at the mean scores of the rows that have it."""
    analysis = marks.as_analysis(model)
    model, centres = analysis.model, analysis.level_centres
    pair = marks.checked_components(components, model.n_components)
    points = centres.values[:, pair]
    plane = Plane(padded_domains(points), [marks.axis_title(model, at) for at in pair])
    layers = [plane.cross(), *plane.levels(points, [*centres.index], level_ranks(model, pair))]
    subtitle = "Each lies at the mean of its rows. Levels that go together lie together."
    return plane.chart("Levels", layers, subtitle).drawn_from(analysis.files)


def level_ranks(model: Model, pair: list[int]) -> Array:
    """How much each level gives to two components."""
    return np.asarray(np.square(model.components[pair, model._preparation.n_numeric :]).sum(axis=0))


def loadings(model: Model | Analysis, component: int = 1, kind: str | None = None) -> Chart:
    """One component's loadings. `kind` is "bars" or "line"; a spectrum gets a line by default."""
    analysis = marks.as_analysis(model)
    model = analysis.model
    (at,) = marks.checked_components([component], model.n_components)
    values = model.components[at] * model.standard_deviations[at]
    positions, title = _spectrum_positions(model), f"Loadings of {marks.axis_title(model, at)}"
    kind = kind or ("bars" if positions is None else "line")
    check_choice("kind", kind, ("bars", "line"))
    if kind == "bars":
        return _bars(title, values, model._variable_names).drawn_from(analysis.files)
    positions = np.arange(1, len(values) + 1) if positions is None else positions
    return _line(title, values, model._variable_names, positions).drawn_from(analysis.files)


def _bars(title: str, values: Array, names: Sequence[str]) -> Chart:
    shown = np.argsort(-np.abs(values), kind="stable")[:_MOST_BARS]
    colors = np.where(values[shown] < 0, ORANGE, BLUE)
    rows = records(variable=[names[at] for at in shown], loading=values[shown], color=colors)
    y, color = category("variable", sort=None, title=None), category("color", scale=None)
    bars = layer(rows, {"type": "bar"}, x=_LOADING, y=y, color=color, tooltip=_HOVER)
    subtitle = f"The {_MOST_BARS} largest of {len(values):,}." * (len(values) > _MOST_BARS)
    return Chart.of(title, [bars], 340, 18 * len(shown), subtitle)


def _line(title: str, values: Array, names: Sequence[str], positions: Array) -> Chart:
    step = -(-len(values) // _MOST_LINE_POINTS)
    runs = np.pad(np.abs(values), (0, -len(values) % step)).reshape(-1, step)
    shown = np.arange(len(runs)) * step + runs.argmax(axis=1)  # thinning keeps the peaks
    variables = [names[at] for at in shown]
    rows = records(position=positions[shown], loading=values[shown], variable=variables)
    x = quantity("position", "Variable", scale={"zero": False, "nice": False})
    mark = {"type": "line", "color": BLUE, "strokeWidth": 1.5}
    return Chart.of(title, [layer(rows, mark, x=x, y=_LOADING, tooltip=_HOVER)], 440, 260)


def _spectrum_positions(model: Model) -> Array | None:
    """Many names that are rising or falling numbers, such as "900 nm", are places in a spectrum."""
    found = [re.fullmatch(r"\D*?(\d+(?:\.\d+)?)\D*", name) for name in model._variable_names]
    if len(found) <= _MOST_BARS or not all(found):
        return None
    positions = np.array([float(match[1]) for match in found if match])
    steps = np.diff(positions)
    is_ordered = (steps > 0).all() or (steps < 0).all()
    is_smooth = np.abs(np.diff(model.components[0])).mean() < 0.5 * model.components[0].std()
    is_counted = positions[0] <= 1 and (steps == 1).all()  # such as gene1, gene2
    return positions if is_ordered and (is_smooth or not is_counted) else None
