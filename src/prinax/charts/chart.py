"""A chart: one Vega-Lite definition, and the ways to show and save it.

A definition does its own geometry, from named datasets and parameters. So the report can show
other components or labels by changing those, with no second way to draw anything.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from prinax._util.files import atomic_write, check_destination, check_not_read
from prinax.charts.marks import INK, Records, Spec, expr
from prinax.charts.page.document import chart_page
from prinax.charts.placing import with_names_placed
from prinax.errors import InputError

FORMATS = (".png", ".svg", ".pdf", ".html")
WIDTH = 360
_PIXELS_PER_INCH = 300
_TEXT = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"}
THEME = {
    "aria": False,
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": INK},
    "axis": {**_TEXT, "grid": False, "domainColor": INK, "tickColor": INK, "titlePadding": 8},
    "legend": {**_TEXT, "symbolLimit": 0, "labelLimit": 0, "titleLimit": 240},
}
#: Vega wraps no text, so this breaks the caption into lines that are as wide as the plot.
_CAPTION_LINES = (
    "split(trim(replace(caption, regexp('(.{1,' + floor((width + 40) / 5.8) + '})( |$)', 'g'), "
    "'$1\\n')), '\\n')"
)
_UNPLACED = "(nUnplaced ? ' Names left out for lack of room: ' + nUnplaced + '.' : '')"


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A figure that shows in a notebook, and saves as PNG, SVG, PDF or HTML."""

    definition: Spec
    #: The files that it was drawn from, which `save` will not replace.
    files: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, title: str, layers: list[Spec], height: Any, headings: str, caption: str = "''"
    ) -> Chart:
        """`headings` and `caption` are expressions: the CSV's columns, and what follows `notes`."""
        words = {"fontSize": 12, "fontWeight": "normal", "color": "#444444", "offset": 10}
        below = {"text": expr(_CAPTION_LINES), "orient": "bottom", "anchor": "start", **words}
        own = {"usermeta": {"title": title}, "title": below, "width": WIDTH, "height": height}
        own |= {"resolve": {"legend": {"stroke": "independent"}}, "config": THEME}
        chart = cls(own | {"params": [], "datasets": {}, "layer": layers})
        derived = {"headings": headings, "caption": f"trim(notes + {caption} + {_UNPLACED})"}
        return chart.given(notes="", nUnplaced=0).deriving(**derived)

    def given(self, **values: Any) -> Chart:
        """With these values of its parameters."""
        kept = [each for each in self.definition["params"] if each["name"] not in values]
        return self._with(params=[{"name": n, "value": v} for n, v in values.items()] + kept)

    def deriving(self, **expressions: str) -> Chart:
        """With parameters that follow from the others."""
        added = [{"name": name, "expr": text} for name, text in expressions.items()]
        return self._with(params=self.definition["params"] + added)

    def showing(self, **datasets: Records) -> Chart:
        return self._with(datasets=self.definition["datasets"] | datasets)

    def with_aspect(self, aspect: float) -> Chart:
        """With a height that is always this share of its width."""
        usermeta = self.definition["usermeta"] | {"aspect": aspect}
        return self._with(height=round(WIDTH * aspect), usermeta=usermeta)

    def side_by_side(self, panels: list[Spec], n_across: int) -> Chart:
        """With these panels, each of which has its own scales, in place of its layers."""
        unused = ("layer", "width", "height", "resolve")
        kept = {name: part for name, part in self.definition.items() if name not in unused}
        resolve = {"scale": {"fill": "independent", "stroke": "independent"}}
        laid_out = kept | {"concat": panels, "columns": n_across, "resolve": resolve}
        return replace(self, definition=laid_out).given(width=n_across * panels[0]["width"])

    def drawn_from(self, files: tuple[str, ...]) -> Chart:
        return replace(self, files=files)

    @cached_property
    def spec(self) -> Spec:
        """Vega-Lite, which `altair.Chart.from_dict` takes for further changes."""
        if "layer" not in self.definition:
            return self.definition
        values = {each["name"]: each.get("value") for each in self.definition["params"]}
        layers = _with_titles_written(self.definition["layer"], values)
        return with_names_placed(self.definition | {"layer": layers})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the format that the extension names, atomically."""
        check_not_read(path, self.files)
        content = self.render(chart_format(path))
        with atomic_write(path) as file:
            file.write(content)

    def render(self, suffix: str) -> bytes:
        import vl_convert

        if suffix == ".html":
            return chart_page(self.definition).encode()
        if suffix == ".svg":
            return str(vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])).encode()
        if suffix == ".pdf":
            return bytes(vl_convert.vegalite_to_pdf(self.spec, allowed_base_urls=[]))
        return bytes(
            vl_convert.vegalite_to_png(self.spec, ppi=_PIXELS_PER_INCH, allowed_base_urls=[])
        )

    def _with(self, **parts: Any) -> Chart:
        return replace(self, definition=self.definition | parts)

    def _repr_svg_(self) -> str:
        return self.render(".svg").decode()

    def __repr__(self) -> str:
        return "<prinax chart: .save('chart.png') writes it>"


def chart_format(path: str | PathLike[str], formats: tuple[str, ...] = FORMATS) -> str:
    check_destination(path)
    if (suffix := Path(path).suffix.lower()) not in formats:
        endings = ", ".join(formats)
        raise InputError(f"Cannot tell how to write {path}. End its name with {endings}.")
    return suffix


def _with_titles_written(part: Any, values: dict[str, Any]) -> Any:
    """Titles such as `across.title` as plain text, since Altair takes no expression there."""
    if isinstance(part, list):
        return [_with_titles_written(each, values) for each in part]
    if not isinstance(part, dict):
        return part
    written = {key: _with_titles_written(each, values) for key, each in part.items()}
    if isinstance(title := part.get("title"), dict):
        parameter, member = title["signal"].split(".")
        written["title"] = values[parameter][member]
    return written
