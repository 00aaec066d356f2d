"""The definitions of the charts of rows. `Cloud` gives them their dataset and parameters."""

from typing import NamedTuple

import numpy as np

from prinax.charts import arrows
from prinax.charts.chart import Chart
from prinax.charts.coloring import channels, group_colors
from prinax.charts.marks import (
    BLUE,
    INK,
    ORANGE,
    Spec,
    calculate,
    category,
    expr,
    group,
    layer,
    number,
    once,
    quantity,
    tooltip,
    totals,
    where,
)
from prinax.charts.plane import DRAWING_LOTS, IN_VIEW, PLACE, STACK_OPACITY, Plane, padded, stacking

#: An ellipse that reaches this many standard deviations holds 95% of a Gaussian in the plane.
ELLIPSE_RADIUS = float(np.sqrt(-2 * np.log(0.05)))
_ELLIPSE_STEPS = 48
#: By default every row is named when no more than this many are in view.
_ALL_NAMED = 50
_MOST_ODD_NAMED, _MOST_NAMED = 15, 1000
NAMINGS = ("all", "odd", "none")
_CHOSEN = "#e6007e"


class Variant(NamedTuple):
    """What changes a chart's layers, and not just its parameters."""

    #: "groups", "number" or None.
    coloring: str | None
    has_shape: bool
    is_dense: bool


def scores(variant: Variant, same_units: bool = False) -> Chart:
    """Rows on two axes, with an ellipse around each group."""
    plane, has_groups = Plane(), variant.coloring == "groups"
    x, y = (
        f"(hasEllipses ? coloring.reach[{axis}.column] : {axis}.range)" for axis in ("across", "up")
    )
    if same_units:
        half = f"max(span({x}), span({y})) / 2"
        x, y = (f"[lerp({e}, 0.5) - {half}, lerp({e}, 0.5) + {half}]" for e in (x, y))
    layers = [plane.cross(), _rows(plane, variant)]
    if has_groups:  # they go under the points, unless those would bury them
        layers.insert(1 + variant.is_dense, _ellipses(plane, variant.is_dense))
    said = "' Each ellipse holds 95% of a Gaussian with its group’s mean and covariance.'"
    caption = f"(hasEllipses ? {said} + coloring.outlines_note : '')"
    chart = _chart(plane, "Scores", layers, (padded(x), padded(y)), variant, caption)
    outlined = "length(coloring.outlined) && (coloring.outlines_all || isolated)"
    wanted = f"ellipses && across.is_component && up.is_component && {outlined}"
    return chart.given(ellipses=True).deriving(hasEllipses=wanted if has_groups else "false")


def biplot(variant: Variant, band: int) -> Chart:
    """Rows in standard deviations, under the datasets `variables` and `levels`."""
    plane = Plane()
    standard = calculate(x="datum.x / across.deviation", y="datum.y / up.deviation")
    place = [(name, number(f"datum.{axis}")) for (name, _), axis in zip(PLACE, "xy", strict=True)]
    rows = _rows(
        plane, variant, standard, [(f"{name} + ' (SD)'", text) for name, text in place], 0.5
    )
    layers = [plane.cross(), rows, arrows.loadings(plane, band), arrows.levels(plane, standard)]
    caption = "' Rows are in standard deviations.' + arrowsNote"
    chart = _chart(plane, "Biplot", layers, ("[-reach, reach]",) * 2, variant, caption)
    ends = (f"abs({a}.range[{end}]) / {a}.deviation" for a in ("across", "up") for end in (0, 1))
    return chart.deriving(reach=f"1.1 * max({', '.join(ends)})").given(namesRows=False)


def distances(variant: Variant, shows_roots: bool) -> Chart:
    """T² against Q, with the parameter `limits`: each one's usual and chance limit, or None."""
    plane = Plane("sqrt" if shows_roots else "linear")
    rules = [
        plane.rule(axis, f"limits[{at}][{grade}]", color=ORANGE, strokeDash=dashes)
        for at, axis in enumerate("xy")
        for grade, dashes in enumerate(([5, 4], [1, 0]))
    ]
    margin = 1.15 if shows_roots else 1.07
    x, y = (
        f"[0, {margin} * max({axis}.range[1], limits[{at}][0], limits[{at}][1]) || 1]"
        for at, axis in enumerate(("across", "up"))
    )
    caption = "' The axes are on a square-root scale.'" if shows_roots else "''"
    layers = [once(*rules), _rows(plane, variant)]
    return _chart(plane, "Odd rows", layers, (x, y), variant, caption)


def _chart(
    plane: Plane,
    title: str,
    layers: list[Spec],
    domains: tuple[str, str],
    variant: Variant,
    caption: str,
) -> Chart:
    headings = "name: idName, x: across.name, y: up.name"
    headings += ", colorText: coloring.name" * bool(variant.coloring)
    headings += ", shapeText: shaping.name" * variant.has_shape
    caption += " + asideNote + rowsNote" + " + coloring.note" * bool(variant.coloring)
    chart = plane.chart(title, layers, domains, f"{{{headings}}}", caption)
    unset = dict.fromkeys(("coloring", "shaping", "isolated", "chosen", "names"))
    return chart.given(**unset, namesRows=True, isLegendBelow=False)


_ISOLATING = where("!isolated || datum[isolated.by] === isolated.slot")


def _rows(
    plane: Plane,
    variant: Variant,
    moving: list[Spec] | None = None,
    place: list[tuple[str, str]] | None = None,
    opacity: float = 0.85,
) -> Spec:
    """The points, with the rings and the names that some of them have."""
    lines = [*(place or PLACE)]
    lines += [("coloring.name", "(datum.colorText || '(blank)')")] * bool(variant.coloring)
    lines += [("shaping.name", "(datum.shapeText || '(blank)')")] * variant.has_shape
    is_rare = "coloring.rare[datum.color]" if variant.coloring == "groups" else "false"
    mark: Spec = {"type": "point", "filled": True, "color": BLUE, "invalid": "show"}
    mark |= {"size": expr("pointSize"), "opacity": opacity}
    steps, title = [_ISOLATING, IN_VIEW, *DRAWING_LOTS], "datum.name"
    if variant.is_dense:
        # Rare groups and odd rows are stacked apart, so that the crowd cannot swallow them.
        steps += stacking(f"({is_rare} ? datum.color : '') + ' ' + datum.role + (datum.grade > 1)")
        mark["opacity"] = expr(f"{is_rare} || datum.grade > 1 ? 0.95 : {opacity} * {STACK_OPACITY}")
        mark |= {"stroke": INK, "strokeWidth": expr(f"{is_rare} ? 0.8 : 0")}
        mark["size"] = expr(f"pointSize * ({is_rare} ? 2 : 1)")
        title += " + (datum.stack > 1 ? ' and ' + format(datum.stack - 1, ',.0f') + ' more' : '')"
    steps += [*calculate(height=f"datum.lot + ({is_rare} ? 1 : 0)"), tooltip(title, *lines)]
    style = channels(*variant)
    style |= {"tooltip": category("tip"), "order": quantity("height")}
    ring = {"type": "point", "color": INK, "strokeWidth": 1, "size": expr("3.5 * pointSize")}
    chosen = {"type": "point", "color": _CHOSEN, "strokeWidth": 2.5, "size": 300, "opacity": 1}
    in_view = [
        layer(ring, where("datum.role === 1"), name="projected", **plane.at()),
        layer(
            ring | {"strokeDash": [2, 2]},
            where("asideNote && datum.role === 2"),
            name="aside",
            **plane.at(),
        ),
        layer(mark, name="points", **plane.at(), **style),
        _names(plane),
    ]
    marked = layer(chosen, where("datum.id === chosen"), IN_VIEW, name="chosen", **plane.at())
    return group("rows", moving or [], group(None, steps, *in_view), marked)


def _names(plane: Plane) -> Spec:
    """`names` is one of `NAMINGS`. By default a few rows all have theirs, or else outliers."""
    names_all = f"(names === 'all' || !names && datum.nInView <= {_ALL_NAMED})"
    is_named = f"{names_all} || datum.grade > (names === 'odd' ? 0 : 1)"
    return plane.names(
        "points",
        "oddness",
        f"({names_all} ? {_MOST_NAMED} : {_MOST_ODD_NAMED})",
        where("names ? names !== 'none' : namesRows"),
        totals("joinaggregate", None, nInView=("count", "id")),
        where(is_named),
    )


def _ellipses(plane: Plane, is_dense: bool) -> Spec:
    """Each group's mean and covariance, in the axes' deviations, and then its outline."""
    u, v = "(datum.x / across.deviation)", "(datum.y / up.deviation)"
    terms = {"n": "1", "u": u, "v": v, "uu": f"{u} * {u}", "vv": f"{v} * {v}", "uv": f"{u} * {v}"}
    weighted = {name: f"datum.weight * {term}" for name, term in terms.items()}

    def covariance(a: str, b: str) -> str:
        return f"(datum.{a}{b} - datum.{a} * datum.{b} / datum.n) / (datum.n - 1)"

    circle = {"cosine": "cos", "sine": "sin"}
    turn = f"2 * PI * datum.step / {_ELLIPSE_STEPS}"
    steps = [
        where("hasEllipses && datum.role === 0 && indexof(coloring.outlined, datum.color) >= 0"),
        _ISOLATING,
        *calculate(**weighted),
        totals("aggregate", "color", **{name: ("sum", name) for name in terms}),
        # The Cholesky factor of the covariance, which takes a circle to the ellipse.
        *calculate(
            l11=f"sqrt(max({covariance('u', 'u')}, 0))",
            l21=f"datum.l11 && {covariance('u', 'v')} / datum.l11",
            l22=f"sqrt(max({covariance('v', 'v')} - datum.l21 * datum.l21, 0))",
            step=f"sequence({_ELLIPSE_STEPS})",
        ),
        {"flatten": ["step"]},
        *calculate(**{name: f"{ELLIPSE_RADIUS} * {way}({turn})" for name, way in circle.items()}),
        *calculate(
            x="across.deviation * (datum.u / datum.n + datum.l11 * datum.cosine)",
            y="up.deviation * (datum.v / datum.n + datum.l21 * datum.cosine"
            " + datum.l22 * datum.sine)",
        ),
    ]
    mark = {"type": "line", "interpolate": "cardinal-closed", "strokeWidth": 1.3, "clip": True}
    path = {**plane.at(), "order": quantity("step"), "detail": category("color")}
    edge = [layer(mark | {"strokeWidth": 3.5, "color": "white"}, **path)] * is_dense
    return group("rows", steps, *edge, layer(mark, name="ellipses", **path, stroke=group_colors()))
