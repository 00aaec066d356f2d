"""A chart: one Vega-Lite definition, and the ways to show and save it."""

import json
from dataclasses import dataclass, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from prinax._util.cache import cached
from prinax._util.files import atomic_write, check_destination, check_not_read
from prinax.errors import InputError

Spec = dict[str, Any]

FORMATS = (".png", ".svg", ".pdf", ".html")
# The page may run its own scripts, and may fetch nothing.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data:"
)
_CONFIG = {
    "aria": False,
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": "#cccccc"},
    "axis": {
        "gridColor": "#eeeeee",
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {"labelFontSize": 11, "titleFontSize": 12, "symbolLimit": 0, "labelLimit": 220},
    "title": {"anchor": "start", "fontSize": 14, "subtitleColor": "#555555"},
}


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """`spec` is Vega-Lite, which `altair.Chart.from_dict` takes for further changes."""

    spec: Spec
    #: The files that it was drawn from, which `save` will not replace.
    files: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, title: str, layers: list[Spec], width: int, height: int, subtitle: str = ""
    ) -> Chart:
        heading = {"text": title, "subtitle": subtitle} if subtitle else title
        own = {"title": heading, "width": width, "height": height, "layer": layers}
        return cls(own | {"config": _CONFIG, "resolve": {"legend": {"stroke": "independent"}}})

    def drawn_from(self, files: tuple[str, ...]) -> Chart:
        return replace(self, files=files)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the format that the extension names, atomically."""
        check_not_read(path, self.files)
        content = self.render(chart_format(path))
        with atomic_write(path) as file:
            file.write(content)

    def render(self, suffix: str) -> bytes:
        import vl_convert

        if suffix == ".html":
            script = f"vegaEmbed('#chart', {script_json(self.spec)}, {{actions: false}});"
            return page("PCA chart", '<div id="chart"></div>', script).encode()
        if suffix == ".svg":
            return str(vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])).encode()
        if suffix == ".pdf":
            return bytes(vl_convert.vegalite_to_pdf(self.spec, allowed_base_urls=[]))
        return bytes(vl_convert.vegalite_to_png(self.spec, scale=2, allowed_base_urls=[]))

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


def script_json(value: Any) -> str:
    """JSON that can stand inside a script element whatever text it holds."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def page(title: str, body: str, script: str, style: str = "") -> str:
    import vl_convert

    name = f"vega-{vl_convert.__version__}"  # bundling it takes a second
    library = cached(name, lambda: vl_convert.javascript_bundle().encode()).decode()
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><link rel="icon" '
        'href="data:,">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body>{body}\n"
        f"<script>{library}</script>\n<script>{script}</script></body></html>\n"
    )
