"""Layers that draw variables as arrows, and the levels of categorical columns as diamonds."""

from prinax.charts.marks import (
    BROWN,
    ORANGE,
    Spec,
    calculate,
    category,
    expr,
    group,
    layer,
    quantity,
    ranking,
    tooltip,
    totals,
    where,
)
from prinax.charts.plane import DRAWING_LOTS, IN_VIEW, PLACE, STACK_OPACITY, Plane, stacking

MOST_ARROWS, _MOST_LEVELS_NAMED = 20, 40
_IS_ARROW = f"datum.length && datum.rank <= {MOST_ARROWS}"
_NAMING = tooltip("datum.name", *PLACE)


def correlations(plane: Plane, band: int) -> Spec:
    """The longest variables in view as arrows, and all the others as dots."""
    dot = {
        "type": "circle",
        "size": 22,
        "color": "#999999",
        "opacity": expr(f"0.8 * {STACK_OPACITY}"),
    }
    others = where(f"!({_IS_ARROW})"), *DRAWING_LOTS, *stacking(), _NAMING
    dots = layer(dot, *others, name="dots", **plane.at(), tooltip=category("tip"))
    longest = group(None, [where(_IS_ARROW), _NAMING], *_arrows(plane))
    return group("variables", [IN_VIEW, *_ranked(band)], dots, longest)


def loadings(plane: Plane, band: int) -> Spec:
    """The longest variables, all stretched alike to fill most of the parameter `reach`."""
    steps = [*_ranked(band), where(_IS_ARROW), _NAMING]
    steps.append(totals("joinaggregate", None, longest=("max", "length")))
    steps += calculate(**{a: f"0.75 * reach * datum.{a} / (datum.longest || 1)" for a in "xy"})
    return group("variables", steps, *_arrows(plane))


def levels(plane: Plane, moving: list[Spec] | None = None) -> Spec:
    """Each level at the mean of its rows. Those that give most to the components are named."""
    parts = (
        f"pow(datum.{a} / pow({axis}.deviation, 2), 2)"
        for a, axis in (("x", "across"), ("y", "up"))
    )
    steps = [_NAMING, *calculate(gives=f"datum.share * ({' + '.join(parts)})"), *(moving or ())]
    mark = {"type": "point", "shape": "diamond", "filled": True, "size": 70, "color": ORANGE}
    diamonds = layer(
        mark | {"opacity": 0.9}, name="diamonds", **plane.at(), tooltip=category("tip")
    )
    names = plane.names("diamonds", "gives", str(_MOST_LEVELS_NAMED), color=BROWN)
    return group("levels", [*steps, IN_VIEW], diamonds, names)


def _ranked(band: int) -> list[Spec]:
    """Steps that rank by length. One with a longer one within `band` places counts as 0."""
    steps = calculate(length="hypot(datum.x, datum.y)")
    if band:
        steps.append(
            {"window": [{"op": "max", "field": "length", "as": "peak"}], "frame": [-band, band]}
        )
        steps += calculate(length="datum.length < datum.peak ? 0 : datum.length")
    return [*steps, ranking("length")]


def _arrows(plane: Plane) -> list[Spec]:
    shaft = {"type": "rule", "color": ORANGE, "opacity": 0.7, "clip": True}
    head = {"type": "point", "shape": "triangle", "filled": True, "size": 45, "color": ORANGE}
    turning = calculate(angle="atan2(datum.x, datum.y) * 180 / PI")
    style = {"angle": quantity("angle", scale=None), "tooltip": category("tip")}
    return [
        layer(shaft, name="shafts", **plane.at(), x2={"datum": 0}, y2={"datum": 0}),
        layer(head | {"opacity": 1}, IN_VIEW, *turning, name="heads", **plane.at(), **style),
        plane.names("heads", "length", str(MOST_ARROWS), IN_VIEW, color=BROWN),
    ]
