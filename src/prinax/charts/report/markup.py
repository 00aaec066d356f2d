"""The report's HTML. Its script finds the parts by their ids."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from prinax.charts.cloud import Cloud
from prinax.charts.coloring import SHAPES, Coloring
from prinax.charts.page.document import element
from prinax.charts.report.story import Section
from prinax.charts.scatter import NAMINGS
from prinax.methods.rules import Choices

_HOW_TO_USE = (
    "Click or tap a point to choose its row, and an entry of a legend to see that group alone. To "
    "zoom, pinch, use the buttons, or click a chart and turn the wheel. Drag to move about."
)


#: The labels that the page opens with, for colour and for shape.
Marking = tuple[Coloring | None, Coloring | None]


class Choice(NamedTuple):
    value: object
    text: str
    #: Why it cannot be chosen, if it cannot.
    obstacle: str = ""


def summary(title: str, sections: list[Section]) -> str:
    items = (f"<dt>{name}</dt><dd><ul>{_each('li', lines)}</ul></dd>" for name, lines in sections)
    return f"{element('h1', title)}<dl>{''.join(items)}</dl>"


def explorer(cloud: Cloud, charts: Container[str], hints: list[str], marking: Marking) -> str:
    """The menus, the charts of the rows and the variables, and the table."""
    maps = ["biplot"] * ("biplot plain" in charts)
    maps += [name for name in ("circle", "levels") if name in charts]
    for axis in ("across", "up"):
        maps += [axis, *[f"{axis}-series"] * ("series" in charts)]
    maps += ["heat"] * ("heat" in charts)
    why = _figures(["why"] * ("why" in charts))
    return (
        f"<section><h2>Rows and variables</h2>{element('p', _HOW_TO_USE, ' class="hint screen"')}"
        "<noscript>The charts need JavaScript.</noscript>"
        f'<nav aria-label="Charts">{_controls(cloud, marking)}</nav>'
        f"{_grid(['scores', 'distances'])}{_each('p', hints, ' class="hint"')}"
        '<div class="grid" id="chosen"><div id="about" hidden></div><p id="unchosen">Choose a row '
        f"in a chart, in the table or by its name, to see why it is odd.</p>{why}</div>"
        f"{_grid(maps)}<h2 id='rows-title'>The rows</h2>"
        '<div class="scrolling"><table id="rows" aria-labelledby="rows-title"><thead></thead>'
        '<tbody></tbody></table></div><p id="paging"></p></section>'
    )


def how_many(choices: Choices | None) -> str:
    table = ""
    if choices is not None:
        header = _each("th", ["Rule", "k", "Kept", "What it keeps"])
        rows = "".join(f"<tr>{_each('td', row)}</tr>" for row in choices.rows())
        table = f"<table><tr>{header}</tr>{rows}</table>"
    return f"<h2>How many components</h2>{_grid(['scree', 'error'])}{table}"


def methods(paragraph: str, command: str | None) -> str:
    typed = element("pre", command) if command else ""
    return f"<h2>For a methods section</h2>{element('p', paragraph)}{typed}"


def _controls(cloud: Cloud, marking: Marking) -> str:
    axes = [Choice(axis["column"], axis["name"]) for axis in cloud.axes[: cloud.n_components + 1]]
    x, y = (0, 1) if cloud.n_components > 1 else (1, 0)
    labels = list(enumerate(cloud.colorings))
    colors = [Choice(at, each.label.name, _why_no_color(each)) for at, each in labels]
    shapes = [Choice(at, each.label.name, _why_no_shape(each)) for at, each in labels]
    color, shape = ("" if each is None else cloud.colorings.index(each) for each in marking)
    nothing = Choice("", "nothing")
    namings = [Choice("", "auto"), *(Choice(word, word) for word in NAMINGS)]
    of_labels = [
        _menu("color", "Colour", [nothing, *colors], color),
        _menu("shape", "Shape", [nothing, *shapes], shape),
        _menu("only", "Show", [Choice("", "all rows")]),
        _menu("ellipses", "Ellipses", [Choice("on", "on"), Choice("off", "off")], "on"),
    ]
    return (
        f"<div>{_menu('x', 'Across', axes, x)}{_menu('y', 'Up', axes, y)}"
        f"{''.join(of_labels).replace('<label>', '<label>' if labels else '<label hidden>')}"
        f"{_menu('names', 'Names', namings)}"
        '</div><div><label>Find <input id="search" type="search" autocomplete="off" '
        'placeholder="a name or a label"></label><span id="matches"></span>'
        '<b id="status" role="status"></b><span id="chosen-tools" hidden>'
        '<button id="to-why">Why?</button> <button id="clear">Clear</button></span></div>'
    )


def _why_no_color(coloring: Coloring) -> str:
    if coloring.label.is_informative:
        return ""
    return "differs in every row" if coloring.n_groups > 1 else "does not vary"


def _why_no_shape(coloring: Coloring) -> str:
    too_many = f"over {len(SHAPES)} groups" if coloring.n_groups else "a number"
    return _why_no_color(coloring) or too_many * (not coloring.can_shape)


def _menu(name: str, title: str, choices: list[Choice], chosen: object = "") -> str:
    options = (
        element(
            "option",
            f"{text} ({obstacle})" if obstacle else text,
            f' value="{value}"{" selected" * (value == chosen)}{" disabled" * bool(obstacle)}',
        )
        for value, text, obstacle in choices
    )
    return (
        f'<label>{title} <select id="{name}" autocomplete="off">{"".join(options)}</select></label>'
    )


def _each(tag: str, texts: Iterable[str], attributes: str = "") -> str:
    return "".join(element(tag, text, attributes) for text in texts)


def _figures(names: list[str]) -> str:
    return "".join(f'<figure id="{name}"></figure>' for name in names)


def _grid(names: list[str]) -> str:
    return f'<div class="grid">{_figures(names)}</div>'
