"""Two quantitative axes that can be zoomed, and what any chart may draw between them.

The parameters `across` and `up` are each an `Axis`. `zoom` holds the ranges in view, or is None.
"""

from typing import Any, TypedDict

from prinax.charts.chart import WIDTH, Chart
from prinax.charts.marks import (
    INK,
    Spec,
    calculate,
    category,
    expr,
    layer,
    number,
    once,
    quantity,
    ranking,
    title_from,
    totals,
    where,
)
from prinax.charts.placing import NAME_SIZE, NAMES_SUFFIX

#: Beyond this many points, those that would lie on each other are drawn as one.
MOST_POINTS = 3000
_CELL_PIXELS = 4.5
IN_VIEW = where("inrange(datum.x, xDomain) && inrange(datum.y, yDomain)")
#: What a tooltip says of a point's place.
PLACE = ("across.name", number("datum.x")), ("up.name", number("datum.y"))
#: The darkness of a mark that stands for `stack` points.
STACK_OPACITY = "min(0.45 + 0.17 * log(datum.stack), 1)"


class Axis(TypedDict):
    name: str
    title: str
    loading_title: str
    #: The column of the points' coordinates that it shows.
    column: int
    #: The least and the greatest of them.
    range: list[float]
    deviation: float
    is_component: bool


def new_axis(name: str, title: str, deviation: float = 1.0, is_component: bool = True) -> Axis:
    """An axis that has yet to be given its column and its range."""
    return Axis(
        name=name,
        title=title,
        loading_title=f"Loading on {title}",
        column=0,
        range=[],
        deviation=float(deviation) or 1.0,
        is_component=is_component,
    )


class Plane:
    def __init__(self, scale_type: str = "linear") -> None:
        self._scale_type = scale_type

    def chart(
        self, title: str, layers: list[Spec], domains: tuple[str, str], headings: str, caption: str
    ) -> Chart:
        """`domains` are expressions for the ranges that are in view before any zoom."""
        chart = Chart.of(title, layers, WIDTH, headings, caption).given(zoom=None).with_aspect(1)
        x, y = domains
        return chart.deriving(xDomain=f"zoom ? zoom.x : {x}", yDomain=f"zoom ? zoom.y : {y}")

    def at(self) -> Spec:
        """The channels that put a record at its x and y."""
        return {"x": self._channel("x", "across"), "y": self._channel("y", "up")}

    def rule(self, axis: str, value: str, **style: Any) -> Spec:
        """A line across the plane, where the axis has this value."""
        mark = {"type": "rule", "clip": True, **style}
        steps = *calculate(**{axis: value}), where(f"isValid(datum.{axis})")
        return layer(mark, *steps, **{axis: self.at()[axis]})

    def cross(self) -> Spec:
        return once(*(self.rule(axis, "0", color="#d0d0d0") for axis in "xy"))

    def names(self, of: str, first: str, most: str, *steps: Spec, color: str = INK) -> Spec:
        """The names of the layer `of`, for the `most` records with the largest field `first`."""
        mark = {"type": "text", "fontSize": NAME_SIZE, "color": color, "align": "left"}
        ranked = *steps, ranking(first), where(f"datum.rank <= {most}")
        text = {"text": category("short"), "order": quantity("rank")}
        return layer(mark, *ranked, name=of + NAMES_SUFFIX, **self.at(), **text)

    def _channel(self, field: str, axis: str) -> Spec:
        scale = {"type": self._scale_type, "domain": expr(f"{field}Domain"), "nice": False}
        ticks = {"title": title_from(f"{axis}.title"), "tickCount": 6, "format": ".7~g"}
        ticks |= {"labelOverlap": "greedy", "labelSeparation": 4, "labelFlush": False}
        return quantity(field, scale=scale | {"zero": False}, axis=ticks)


def padded(extent: str) -> str:
    """An expression for a range with a margin at each end."""
    margin = f"(0.06 * span({extent}) || 1)"
    return f"[{extent}[0] - {margin}, {extent}[1] + {margin}]"


def stacking(apart: str = "''") -> list[Spec]:
    """Steps that keep one point at random from each small square, with their number as `stack`.

    Points are stacked only with those that have the same value of `apart`.
    """
    column, row = (f"floor(scale('{axis}', datum.{axis}) / {_CELL_PIXELS})" for axis in "xy")
    return [
        *calculate(cell=f"{column} + ' ' + {row} + ' ' + ({apart})"),
        totals("joinaggregate", "cell", stack=("sum", "weight"), drawn=("max", "lot")),
        where("datum.lot === datum.drawn"),
    ]


#: A step that gives each record a fixed `lot` from 0 to 1, whatever the order of the table.
DRAWING_LOTS = calculate(lot="datum.id * 0.6180339887498949 % 1")
