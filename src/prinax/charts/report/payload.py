"""The data and the chart definitions that the page's script works from."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import printable
from prinax.charts import scatter
from prinax.charts.chart import Chart
from prinax.charts.cloud import Cloud, Role
from prinax.charts.coloring import Coloring
from prinax.charts.explanation import Explainer
from prinax.charts.maps import define_pattern, define_series
from prinax.charts.marks import plain
from prinax.charts.picture import Picture, has_picture
from prinax.charts.points import Points, largest
from prinax.charts.rows import define_biplot, define_distances
from prinax.charts.scatter import Variant
from prinax.charts.subject import Subject
from prinax.charts.variables import Variables

#: Rows are explained, the oddest first, until that takes this many cells on the page,
_EXPLAINED_CELLS = 60_000
#: or this many cells of the data.
_EXPLAINED_WORK = 20_000_000
#: The most cells in one map, and in all of them.
_PICTURE_CELLS, _PICTURE_NUMBERS = 17_000, 500_000


def payload(subject: Subject, cloud: Cloud, fixed: dict[str, Chart]) -> dict[str, Any]:
    """`fixed` are the charts that no menu changes."""
    of_columns = _pictures if has_picture(subject.model) else _variables
    (charts, columns), explainer = of_columns(subject, cloud), Explainer(subject)
    charts |= fixed | _row_charts(subject, cloud)
    explained, unexplained = None, "There are too few rows to say which columns make it so."
    if np.isfinite(subject.judged.limits).any():
        charts["why"], explained = explainer.define(), _explained(explainer, cloud)
        unexplained = (
            f"The page holds the columns of the {len(explained['rows']):,} oddest rows only."
        )
    no_match = "No row matches."
    if len(cloud.kept) < len(cloud.oddness):
        no_match = f"None of the {len(cloud.kept):,} rows that this page holds matches."
    return {
        "charts": {name: chart.definition for name, chart in charts.items()},
        "axes": cloud.axes,
        "rows": _packed_points(cloud.points),
        "id_name": printable(cloud.id_name),
        "labels": [_label(cloud, coloring) for coloring in cloud.colorings],
        **columns,
        "limits": plain(subject.judged.limits),
        "level": f"{subject.judged.level:.0%}",
        "explained": explained,
        "unexplained": unexplained,
        "no_match": no_match,
        "aside_word": ", set aside" if subject.model.robust else ", outside the bulk",
    }


def _variables(subject: Subject, cloud: Cloud) -> tuple[dict[str, Chart], dict[str, Any]]:
    """The charts of a table's columns, and their data."""
    variables = Variables(subject, cloud.n_components)
    charts = {"loadings": variables.define_loadings()}
    if cloud.n_components > 1 and variables.n_arrows:
        charts["circle"] = variables.define_circle()
    if cloud.n_components > 1 and subject.model.levels:
        charts["levels"] = variables.define_levels()
    return charts, {
        "variables": _packed_points(variables.correlations),
        "deviations": _packed(variables.deviations),
        "n_arrows": variables.n_arrows,
        "levels": _packed_points(variables.levels),
    }


def _pictures(subject: Subject, cloud: Cloud) -> tuple[dict[str, Chart], dict[str, Any]]:
    """The same for a grid."""
    most_cells = min(_PICTURE_CELLS, _PICTURE_NUMBERS // cloud.n_components)
    picture = Picture(subject.model, [*range(cloud.n_components)], most_cells)
    charts = {"pattern": define_pattern(picture)}
    if subject.times:
        charts["series"] = define_series()
    return charts, {"cells": _packed_points(picture.points)}


def _row_charts(subject: Subject, cloud: Cloud) -> dict[str, Chart]:
    """A definition for each chart and each kind of marking that the menus can ask for."""
    defines: dict[str, Callable[[Variant], Chart]] = {"scores": scatter.scores}
    defines["distances"] = partial(define_distances, subject)
    if cloud.n_components > 1 and not has_picture(subject.model):
        defines["biplot"] = partial(define_biplot, subject)
    kinds = {None, *(coloring.kind for coloring in cloud.colorings)}
    shapings = {False, *(coloring.can_shape for coloring in cloud.colorings)}
    charts = {}
    for name, kind, has_shape in product(defines, sorted(kinds, key=str), shapings):
        chart = cloud.defined(defines[name], Variant(kind, has_shape, cloud.is_dense))
        if name == "distances" and not subject.model.robust and Role.SET_ASIDE in cloud.roles:
            chart = chart.given(asideNote=" Dashed rings: outside the bulk, by a robust fit.")
        charts[f"{name} {kind or 'plain'}{' shaped' * has_shape}"] = chart
    return charts


def _label(cloud: Cloud, coloring: Coloring) -> dict[str, Any]:
    texts = np.array(coloring.texts(cloud.kept), object)
    _, firsts, codes = np.unique(texts, return_index=True, return_inverse=True)
    values = coloring.values[cloud.kept[firsts]].tolist()
    return {
        "name": printable(coloring.label.name),
        "is_number": coloring.kind == "number",
        "texts": texts[firsts].tolist(),
        "values": [None if np.isnan(value) else value for value in values],
        "codes": codes.tolist(),
        "parameter": cloud.parameter(coloring) if coloring.label.is_informative else None,
    }


def _explained(explainer: Explainer, cloud: Cloud) -> dict[str, Any]:
    judged, kept = explainer.subject.judged, cloud.kept
    count = min(_EXPLAINED_CELLS // explainer.width, _EXPLAINED_WORK // judged.model.n_features)
    is_aside = cloud.roles[kept] == Role.SET_ASIDE
    chosen = np.sort(largest(cloud.oddness[kept] + is_aside, max(count, 20)))
    is_projected = cloud.roles == Role.PROJECTED
    rows, parts = [], []
    for analysis, is_own in ((judged, ~is_projected), (judged.projected, is_projected)):
        if analysis is not None and len(own := chosen[is_own[kept[chosen]]]):
            rows += own.tolist()
            parts.append(explainer.cells(analysis, np.cumsum(is_own)[kept[own]] - 1))
    cells = {field: np.concatenate([part[field].ravel() for part in parts]) for field in parts[0]}
    columns, column = np.unique(cells.pop("column"), return_inverse=True)
    return {
        "rows": rows,
        "width": len(column) // len(rows),
        "is_by_q": cells.pop("is_by_q").astype(int).tolist(),
        "column": column.tolist(),
        "cells": {field: _packed(values) for field, values in cells.items()},
        "columns": _packed_fields(explainer.columns(columns)),
    }


def _packed_points(points: Points) -> dict[str, Any]:
    return {
        "coordinates": [*map(_packed, points.coordinates.T)],
        "fields": _packed_fields(points.fields),
    }


def _packed_fields(fields: dict[str, Any]) -> dict[str, Any]:
    is_short = fields.get("short") == fields.get("name")
    return {
        name: _packed(each) for name, each in fields.items() if not (name == "short" and is_short)
    }


def _packed(values: Array | list[str]) -> Any:
    """Floats as the bytes of float32, in a unit that keeps them within its range."""
    if isinstance(values, list) or values.dtype.kind != "f":
        return plain(values) if isinstance(values, np.ndarray) else values
    finite = np.nan_to_num(values.astype(float))
    unit = 2.0 ** (np.frexp(np.abs(finite).max(initial=0))[1] - 1).item()
    return {"unit": unit, "float32": b64encode((finite / unit).astype("<f4").tobytes()).decode()}
