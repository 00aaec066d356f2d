"""One offline page: a summary in plain language, then the charts."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from itertools import combinations
from os import PathLike
from typing import Any, Unpack

import numpy as np

from prinax._util.files import atomic_write, check_not_read, check_outputs
from prinax._util.memory import require_memory
from prinax._util.words import printable
from prinax.analysis.tables import Analysis, AnalysisOptions
from prinax.charts import variables, variance
from prinax.charts.chart import Chart, chart_format, page, script_json
from prinax.charts.coloring import Coloring
from prinax.charts.rows import RowCharts
from prinax.charts.story import Section, plain_summary
from prinax.fitting import fit
from prinax.io.dataset import Dataset
from prinax.io.recognize import kind_of
from prinax.messages import advice
from prinax.methods.rules import Choices, compare_rules
from prinax.model.model import Model

_CHARTED_COMPONENTS, _MOST_COLORINGS = 5, 6
_ASSETS = ("report.js", "report.css")
_RULES_BYTES = 250_000_000  # about the most that the whole spectrum and the rules take
_RULES_WORK = 3e10  # multiply-adds that comparing the rules for k may take


def report(
    model: Model,
    data: Any,
    path: str | PathLike[str],
    *,
    title: str = "Principal component analysis",
    **options: Unpack[AnalysisOptions],
) -> None:
    """Write one HTML page about the model and these rows, which needs no network.

    The options are those of `analyze`, such as `label` for columns to colour by. The page holds
    the charted rows' IDs, labels and scores.
    """
    chart_format(path, (".html", ".htm"))
    check_outputs([path], data if kind_of(data) == "paths" else [])
    given = Analysis(model, data, **options)
    check_not_read(path, given.files)
    length, width = given.all_rows.shape
    needed = length * (200 + 40 * model.n_components) + min(8 * length * width, _RULES_BYTES)
    remedy = advice("Raise {memory}, or report on a sample of the rows.")
    require_memory(needed, options.get("memory"), f"A report on {length:,} rows", remedy)
    whole, choices = _whole_spectrum(given)
    n_components, why_k = _explained_count(given.model, choices)
    analysis = given
    if n_components < model.n_components:
        fewer = given.model._leading(n_components)
        analysis = Analysis(fewer, given.all_rows, level=given.level, fitted=given.fitted)
    colorings = _colorings(analysis.all_rows)
    of_fitted = _colorings(analysis.rows) if analysis.projected else colorings
    charted = min(int(model.resolved.sum()), _CHARTED_COMPONENTS)
    charts = _all_charts(given, analysis, whole, charted, colorings)
    body = _summary(title, plain_summary(analysis, of_fitted, why_k))
    body += _rows_and_variables(charted, colorings, charts) + _how_many(choices)
    script, style = (files(__package__).joinpath(name).read_text("utf-8") for name in _ASSETS)
    script = f"const charts = {script_json(_with_shared_tables(charts))};\n{script}"
    with atomic_write(path) as file:
        file.write(page(title, f"<main>{body}</main>", script, style).encode())


def _whole_spectrum(analysis: Analysis) -> tuple[Model, Choices | None]:
    """Every component, and the rules for k, where these are the fitted rows and that is quick."""
    model, rows = analysis.model, analysis.rows
    side = min(rows.shape)
    if side * side * (max(rows.shape) + 30 * side) > _RULES_WORK or not analysis.fitted:
        return model, None
    whole = model
    if model.n_components < min(side, model.n_features - model._preparation.n_redundant):
        whole = fit(rows, center=model.centered, scale=model.scaled, ddof=model.ddof)
        if not np.allclose(whole.scale, model.scale, rtol=1e-4, atol=0):  # the columns had weights
            return model, None
    return whole, compare_rules(whole, rows)


def _explained_count(model: Model, choices: Choices | None) -> tuple[int, str]:
    """With every component kept no row has a residual, so the page explains fewer."""
    rank = min(model.n_samples - model.centered, model.n_features - model._preparation.n_redundant)
    if model.n_components < rank or model.n_components <= 2:
        return model.n_components, ""
    n_components, basis = model.truncate(0.9).n_components, "a share of 90%"
    if choices is not None:
        n_components, basis = choices["parallel"] or 0, "parallel analysis"
    shown = min(max(n_components, 2), model.n_components - 1)
    reason = f"This page uses {shown}; {basis} asks for {n_components}."
    return shown, f"The model has all {model.n_components:,}. {reason}"


def _colorings(rows: Dataset) -> list[Coloring]:
    found = []
    for name in rows.labels:
        coloring = Coloring.of(*rows.label(name))
        if coloring.groups is None or 1 < coloring.distinct < len(coloring.values):
            found.append(coloring)
        if len(found) == _MOST_COLORINGS:
            break
    return sorted(found, key=lambda coloring: coloring.is_merged)  # the page opens with the first


def _all_charts(
    given: Analysis, analysis: Analysis, whole: Model, n_components: int, colorings: list[Coloring]
) -> dict[str, Chart]:
    """Every chart that the controls can ask for, by figure, pair and colouring."""
    in_plane, apart = RowCharts(given, n_components, colorings), RowCharts(analysis, 1, colorings)
    charts = {"scree": variance.scree(whole), "error": variance.error_curve(whole)}
    charts |= {f"loadings {n}": variables.loadings(given, n) for n in range(1, n_components + 1)}
    pairs = list(combinations(range(1, n_components + 1), 2))
    for x, y in pairs:
        if given.model._preparation.n_numeric:
            charts[f"circle {x} {y}"] = variables.correlation_circle(given, (x, y))
        if given.model.levels:
            charts[f"levels {x} {y}"] = variables.levels(given, (x, y))
    for coloring in [None, *range(len(colorings))]:
        key = "none" if coloring is None else coloring
        charts[f"distances {key}"] = apart.distances(coloring)
        for x, y in pairs:
            charts[f"scores {x} {y} {key}"] = in_plane.scores((x, y), coloring)
            charts[f"biplot {x} {y} {key}"] = in_plane.biplot((x, y), coloring)
    return charts


def _with_shared_tables(charts: dict[str, Chart]) -> dict[str, Any]:
    """Many charts draw the same table, which the page should hold once."""
    tables: dict[int, Any] = {}
    specs = {}
    for key, chart in charts.items():
        layers = []
        for layer in chart.spec["layer"]:
            values = layer["data"]["values"]
            number, _values = tables.setdefault(id(values), (len(tables), values))
            layers.append({**layer, "data": number})
        specs[key] = {**chart.spec, "layer": layers}
    return {"specs": specs, "tables": [values for _number, values in tables.values()]}


def _summary(title: str, sections: list[Section]) -> str:
    items = (f"<dt>{name}</dt><dd><ul>{_each('li', lines)}</ul></dd>" for name, lines in sections)
    return f"{_each('h1', [title])}<dl>{''.join(items)}</dl>"


def _rows_and_variables(
    n_components: int, colorings: list[Coloring], charts: dict[str, Chart]
) -> str:
    numbers = range(1, n_components + 1)
    pairs = [(f"{x} {y}", f"PC{x} and PC{y}") for x, y in combinations(numbers, 2)]
    colors = [*((at, coloring.name) for at, coloring in enumerate(colorings)), ("none", "nothing")]
    controls = _menu("pair", "Components", pairs or [("1 1", "PC1")])
    controls += _menu("color", "Colour by", colors)
    maps = " ".join(name for name in ("circle", "levels") if f"{name} 1 2" in charts)
    figures = f"scores biplot {maps} distances across up" if pairs else "distances across"
    return (
        f"<section><h2>Rows and variables</h2><nav>{controls}"
        f"<span>Hover over a point for its name.</span></nav>{_grid(figures.split())}</section>"
    )


def _how_many(choices: Choices | None) -> str:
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
