"""The flags that ask for a chart, and the chart that they ask for."""

from typing import Annotated, Any, NamedTuple

from typer import Context, Option

import prinax
from prinax.cli.options import file_option, option
from prinax.errors import InputError

_OF_ROWS = ("color", "shape", "names")
#: Each chart, by its function's name with hyphens, and the flags that apply to it.
KINDS = {
    "scores": (*_OF_ROWS, "pcs", "ellipses"),
    "biplot": (*_OF_ROWS, "pcs"),
    "distances": _OF_ROWS,
    "correlation-circle": ("pcs",),
    "levels": ("pcs",),
    "loadings": ("pcs",),
    "patterns": ("pcs",),
    "scree": (),
    "error-curve": (),
    "associations": (),
}

ChartFile = Annotated[str | None, file_option("Draw a chart: .png, .svg, .pdf or .html.")]
Kind = Annotated[str | None, option("KIND", f"Which chart: {', '.join(KINDS)}. Scores by default.")]
Color = Annotated[
    str | None, option("LABEL", "Colour by this label, or none. By default, the first that suits.")
]
Shape = Annotated[str | None, option("LABEL", "Give each group of this label a shape.")]
Pcs = Annotated[str | None, option("I,J", "The components to draw. 1,2 by default.")]
Names = Annotated[
    str | None,
    option("[all|odd|none]", "Which rows to name. By default all of up to 50, or the outliers."),
]
Ellipses = Annotated[
    bool | None, Option("--ellipses/--no-ellipses", help="A 95% ellipse for each group.")
]


class ChartRequest(NamedTuple):
    """The values of the flags of the same names."""

    chart: str | None
    chart_kind: str | None
    color: str | None
    shape: str | None
    pcs: str | None
    names: str | None
    ellipses: bool | None

    @classmethod
    def of(cls, context: Context) -> ChartRequest:
        """Refuse, before any work, a flag that would have no effect or that cannot be read."""
        from prinax.options import check_choice

        request = cls(*map(context.params.get, cls._fields))
        given = [name for name, value in request._asdict().items() if value is not None]
        if request.chart is None:
            if context.params.get("report"):
                given = [name for name in given if name not in ("color", "shape")]
            if given:
                raise InputError(f"--{given[0].replace('_', '-')} needs --chart FILE.")
            return request
        from prinax.charts.chart import chart_format
        from prinax.charts.scatter import NAMINGS

        chart_format(request.chart)
        check_choice("chart_kind", request.kind, tuple(KINDS))
        check_choice("names", request.names or "all", NAMINGS)
        for name in given:
            if name not in ("chart", "chart_kind", *KINDS[request.kind]):
                raise InputError(f"--{name} does not apply to the chart {request.kind}.")
        if not all(word.strip().isdecimal() for word in (request.pcs or "1").split(",")):
            raise InputError(
                f"--pcs takes the components' numbers, as in 1,2, not {request.pcs!r}."
            )
        return request

    @property
    def kind(self) -> str:
        return self.chart_kind or "scores"

    def draw(self, model: prinax.Model, rows: prinax.Dataset) -> prinax.charts.Chart:
        function: Any = getattr(prinax.charts, self.kind.replace("-", "_"))
        keywords = self.keywords(rows)
        if self.kind == "loadings" and keywords:
            component, *others = keywords.pop("components")
            if others:
                raise InputError("The chart loadings shows one component. Give one, as in --pcs 2.")
            keywords["component"] = component
        chart: prinax.charts.Chart = function(prinax.analyze(model, rows), **keywords)
        return chart

    def keywords(self, rows: prinax.Dataset) -> dict[str, Any]:
        """The flags as the library's arguments."""
        from prinax.charts.coloring import Coloring, first_to_show

        color = None if self.color == "none" and "none" not in rows.labels else self.color
        if self.color is None and "color" in KINDS[self.kind]:
            others = (name for name in rows.labels if name != self.shape)
            first = first_to_show([Coloring.among(rows, name) for name in others])
            color = first.label.name if first else self.shape
        components = self.pcs and tuple(map(int, self.pcs.split(",")))
        found = {"color": color, "shape": self.shape, "components": components}
        found |= {"names": self.names}
        return {
            name: v for name, v in (*found.items(), ("ellipses", self.ellipses)) if v is not None
        }
