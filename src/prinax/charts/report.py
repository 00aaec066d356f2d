"""One offline page: a summary in plain language, then the charts."""

from html import escape
from importlib.resources import files
from itertools import combinations
from os import PathLike
from typing import Any

import numpy as np

from prinax.analysis.choosing import Choices, compare_rules
from prinax.analysis.tables import Analysis
from prinax.charts import variables, variance
from prinax.charts.chart import Chart, chart_format, page, script_json
from prinax.charts.cloud import Coloring
from prinax.charts.rows import RowCharts
from prinax.charts.story import tell
from prinax.core import fit_complete
from prinax.model import Model
from prinax.options import Wanted
from prinax.settings import Settings
from prinax.sources.recognize import is_paths
from prinax.standardize.measure import Treatment
from prinax.storage.atomic import atomic_write, check_outputs
from prinax.text import printable

_CHARTED_COMPONENTS, _MOST_COLORINGS = 5, 6
_RULES_WORK = 3e10  # multiply-adds that comparing the rules for k may take


def report(
    model: Model,
    data: Any,
    path: str | PathLike[str],
    *,
    title: str = "Principal component analysis",
    **options: Any,
) -> None:
    """Write one HTML page about the model and these rows, which needs no network.

    The options are those of `Analysis`, such as `label` for columns to colour by. The page holds
    the charted rows' IDs, labels and scores.
    """
    chart_format(path, (".html", ".htm"))
    check_outputs([path], data if is_paths(data) else [])
    given = Analysis(model, data, **options)
    whole, choices = _whole_spectrum(given)
    count, why_k = _explained_count(given.model, choices)
    analysis = given
    if count < model.n_components:
        analysis = Analysis(
            given.model.leading(count), given.rows, level=given.level, fitted=given.fitted
        )
    colorings = _colorings(analysis)
    charted = min(int(model.resolved.sum()), _CHARTED_COMPONENTS)
    charts = _all_charts(given, analysis, whole, charted, colorings)
    body = _summary(title, tell(analysis, colorings, why_k)) + _figures(charted, colorings, choices)
    assets = files(__package__)
    script = (
        f"const charts = {script_json(_with_shared_tables(charts))};"
        f"\n{(assets / 'report.js').read_text()}"
    )
    with atomic_write(path) as file:
        file.write(
            page(
                title, f"<main>{body}</main>", script, (assets / "report.css").read_text()
            ).encode()
        )


def _whole_spectrum(analysis: Analysis) -> tuple[Model, Choices | None]:
    """Every component, and the rules for k, where these are the fitted rows and that is quick."""
    model, rows = analysis.model, analysis.rows
    side = min(rows.shape)
    if side * side * (max(rows.shape) + 30 * side) > _RULES_WORK or not analysis.fitted:
        return model, None
    whole = model
    if model.n_components < side:
        treatment = Treatment(model.centered, model.scaled, model.ddof)
        whole = fit_complete(rows, Wanted(), Settings(treatment))
        if not np.allclose(whole.scale, model.scale, rtol=1e-4, atol=0):  # the columns had weights
            return model, None
    return whole, compare_rules(whole, rows)


def _explained_count(model: Model, choices: Choices | None) -> tuple[int, str]:
    """With every component kept no row has a residual, so the page explains fewer."""
    if (
        model.n_components < min(model.n_samples - model.centered, model.n_features)
        or model.n_components <= 2
    ):
        return model.n_components, ""
    count, basis = model.truncate(0.9).n_components, "a share of 90%"
    if choices is not None:
        count, basis = choices["parallel"] or 0, "parallel analysis"
    shown = min(max(count, 2), model.n_components - 1)
    return (
        shown,
        f"The model has all {model.n_components:,}. This page uses {shown}; "
        f"{basis} asks for {count}.",
    )


def _colorings(analysis: Analysis) -> list[Coloring]:
    found = []
    for name in analysis.rows.labels:
        coloring = Coloring.of(*analysis.rows.label(name))
        if coloring.groups is None or 1 < len(coloring.groups) < len(coloring.values):
            found.append(coloring)
        if len(found) == _MOST_COLORINGS:
            break
    return found


def _all_charts(
    given: Analysis, analysis: Analysis, whole: Model, count: int, colorings: list[Coloring]
) -> dict[str, Chart]:
    """Every chart that the controls can ask for, by figure, pair and colouring."""
    in_plane, apart = RowCharts(given, count, colorings), RowCharts(analysis, 1, colorings)
    charts = {"scree": variance.scree(whole), "error": variance.error_curve(whole)}
    charts |= {f"loadings {n}": variables.loadings(given, n) for n in range(1, count + 1)}
    pairs = list(combinations(range(1, count + 1), 2))
    charts |= {f"circle {x} {y}": variables.correlation_circle(given, (x, y)) for x, y in pairs}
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
            layers.append(
                {**layer, "data": tables.setdefault(id(values), (len(tables), values))[0]}
            )
        specs[key] = {**chart.spec, "layer": layers}
    return {"specs": specs, "tables": [values for _number, values in tables.values()]}


def _text(text: str) -> str:
    return escape(printable(text))


def _summary(title: str, sections: list[tuple[str, list[str]]]) -> str:
    items = "".join(
        f"<dt>{heading}</dt><dd><ul>"
        f"{''.join(f'<li>{_text(line)}</li>' for line in lines)}</ul></dd>"
        for heading, lines in sections
    )
    return f"<h1>{_text(title)}</h1><dl>{items}</dl>"


def _figures(count: int, colorings: list[Coloring], choices: Choices | None) -> str:
    def menu(name: str, label: str, options: list[tuple[Any, str]]) -> str:
        listed = "".join(
            f'<option value="{value}">{_text(text)}</option>' for value, text in options
        )
        return f'<label>{label} <select id="{name}">{listed}</select></label>'

    def grid(*names: str) -> str:
        return (
            f'<div class="grid">{"".join(f"<figure id={name}></figure>" for name in names)}</div>'
        )

    pairs = [(f"{x} {y}", f"PC{x} and PC{y}") for x, y in combinations(range(1, count + 1), 2)]
    colors = [*((at, coloring.name) for at, coloring in enumerate(colorings)), ("none", "nothing")]
    controls = menu("pair", "Components", pairs or [("1 1", "PC1")]) + menu(
        "color", "Colour by", colors
    )
    figures = (
        ("scores", "biplot", "circle", "distances", "across", "up")
        if pairs
        else ("distances", "across")
    )
    rules = ""
    if choices is not None:
        rows = "".join(
            f"<tr><td>{'</td><td>'.join(map(_text, row))}</td></tr>" for row in choices.rows()
        )
        rules = (
            "<table><tr><th>Rule</th><th>k</th><th>Kept</th><th>What it keeps</th></tr>"
            f"{rows}</table>"
        )
    return (
        f"<section><h2>Rows and variables</h2><nav>{controls}<span>Hover over a point for its "
        "name.</span></nav>"
        f"{grid(*figures)}</section><h2>How many components</h2>{grid('scree', 'error')}{rules}"
    )
