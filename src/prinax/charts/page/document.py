"""One HTML file that holds its own scripts, and may fetch nothing."""

import json
from html import escape
from importlib.resources import files
from typing import Any

from prinax._util.cache import cached
from prinax._util.words import printable
from prinax.charts.marks import Spec

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
_FIGURE_SCRIPTS = ("dom.js", "saving.js", "zoom.js", "pointing.js", "figure.js")


def chart_page(definition: Spec) -> str:
    script = f"new Figure(document.querySelector('figure')).show({script_json(definition)});"
    return document(definition["usermeta"]["title"], '<figure class="alone"></figure>', script)


def document(title: str, body: str, script: str) -> str:
    """A page in which `script` can use the class `Figure`."""
    import vl_convert

    name = f"vega-{vl_convert.__version__}"  # bundling it takes a second
    library = cached(name, lambda: vl_convert.javascript_bundle().encode()).decode()
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><link rel="icon" '
        f'href="data:,">{element("title", title)}<style>{sources(__package__, "page.css")}</style>'
        f"</head>\n<body><main>{body}</main>\n<script>{library}</script>\n"
        f'<script type="module">{sources(__package__, *_FIGURE_SCRIPTS)}\n{script}</script>'
        "</body></html>\n"
    )


def sources(package: str, *names: str) -> str:
    return "\n".join(files(package).joinpath(name).read_text("utf-8") for name in names)


def element(tag: str, text: str, attributes: str = "") -> str:
    """An element whose text stays text."""
    return f"<{tag}{attributes}>{escape(printable(text))}</{tag}>"


def script_json(value: Any) -> str:
    """JSON that can stand inside a script element whatever text it holds."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
