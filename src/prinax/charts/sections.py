"""The report's HTML: the summary, the controls, and a place for each chart."""

from collections.abc import Iterable
from html import escape
from itertools import combinations
from typing import Any

from prinax._util.words import printable
from prinax.charts.coloring import Coloring
from prinax.charts.story import Section
from prinax.methods.rules import Choices


def summary(title: str, sections: list[Section]) -> str:
    items = (f"<dt>{name}</dt><dd><ul>{_each('li', lines)}</ul></dd>" for name, lines in sections)
    return f"{_each('h1', [title])}<dl>{''.join(items)}</dl>"


def rows_and_variables(n_components: int, colorings: list[Coloring]) -> str:
    pairs = [
        (f"{x} {y}", f"PC{x} and PC{y}") for x, y in combinations(range(1, n_components + 1), 2)
    ]
    colors = [*((at, coloring.name) for at, coloring in enumerate(colorings)), ("none", "nothing")]
    controls = _menu("pair", "Components", pairs or [("1 1", "PC1")])
    controls += _menu("color", "Colour by", colors)
    figures = "scores biplot circle distances across up" if pairs else "distances across"
    return (
        f"<section><h2>Rows and variables</h2><nav>{controls}"
        f"<span>Hover over a point for its name.</span></nav>{_grid(figures.split())}</section>"
    )


def how_many(choices: Choices | None) -> str:
    table = ""
    if choices is not None:
        header = _each("th", ["Rule", "k", "Kept", "What it keeps"])
        rows = "".join(f"<tr>{_each('td', row)}</tr>" for row in choices.rows())
        table = f"<table><tr>{header}</tr>{rows}</table>"
    return f"<h2>How many components</h2>{_grid(['scree', 'error'])}{table}"


def _each(tag: str, texts: Iterable[str], attributes: str = "") -> str:
    """An element for each text, which stays text."""
    return "".join(f"<{tag}{attributes}>{escape(printable(text))}</{tag}>" for text in texts)


def _menu(name: str, label: str, options: list[tuple[Any, str]]) -> str:
    listed = "".join(_each("option", [text], f' value="{value}"') for value, text in options)
    return f'<label>{label} <select id="{name}">{listed}</select></label>'


def _grid(names: list[str]) -> str:
    figures = "".join(f'<figure id="{name}"></figure>' for name in names)
    return f'<div class="grid">{figures}</div>'
