"""Why a row is odd: column by column, or along its spectrum."""

from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, spans
from prinax._util.words import counted, printable
from prinax.analysis.batch import Check
from prinax.analysis.tables import Analysis
from prinax.charts.chart import Chart
from prinax.charts.marks import (
    BLUE,
    INK,
    ORANGE,
    Spec,
    calculate,
    category,
    group,
    layer,
    number,
    quantity,
    records,
    tooltip,
)
from prinax.charts.points import name_fields
from prinax.charts.spectrum import Spectrum, peaks
from prinax.charts.subject import Subject
from prinax.matrix.selected import select
from prinax.model.model import Model

_MOST_BARS, _MOST_LINE_POINTS = 12, 420


def explain(model: Model | Analysis, data: Any = None, *, row: int | str) -> Chart:
    """One row's values beside what the components expect, in the columns that make it odd.

    `row` is its name in the tables, or its position from 0.
    """
    explainer = Explainer(Subject(model, data))
    judged = explainer.subject.judged
    position = judged._position(row)
    cells = {
        field: values[0] for field, values in explainer.cells(judged, np.array([position])).items()
    }
    name, is_by_q = printable(str(judged._ids[position])), cells.pop("is_by_q")
    columns = records(**explainer.columns(cells.pop("column")), **cells)
    chart = explainer.define().given(rowName=name, distance="Q" if is_by_q else "T²")
    return chart.showing(columns=columns).drawn_from(judged.files)


class Explainer:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.model = subject, subject.judged.model
        self.spectrum = Spectrum.of(self.model)
        self.width = min(_MOST_LINE_POINTS if self.spectrum else _MOST_BARS, self.model.n_features)

    def cells(self, analysis: Analysis, rows: Array) -> dict[str, Array]:
        """Each row's telling columns, with their shares and their distances from the mean."""
        model, check, parts = self.model, Check(analysis), []
        for span in spans(0, len(rows), tuning.BATCH_ENTRIES // model.n_features + 1):
            observed, shares = analysis._standardized_at(rows[span]), check._blame_at(rows[span])
            expected = observed @ model.components.T * model.resolved @ model.components
            if self.spectrum:
                columns = peaks(shares, self.width)
            else:
                columns = np.argsort(-shares, axis=1, kind="stable")[:, : self.width]
            is_imputed = _imputed(analysis, rows[span])
            wholes = shares, observed * model.scale, expected * model.scale, is_imputed
            parts.append([columns, *(np.take_along_axis(each, columns, 1) for each in wholes)])
        fields = "column", "share", "observed", "expected", "is_imputed"
        joined = map(np.concatenate, zip(*parts, strict=True))
        return dict(zip(fields, joined, strict=True)) | {"is_by_q": check.is_by_q[rows]}

    def columns(self, columns: Array) -> dict[str, Any]:
        """What is known of these columns, in the prepared units."""
        model = self.model
        deviations = (self.subject.deviations * model.scale)[columns]
        known: dict[str, Any] = name_fields(model._variable_names[at] for at in columns)
        known |= {"mean": model.mean[columns], "deviation": np.where(deviations, deviations, 1)}
        return known | {"position": self.spectrum.positions[columns] if self.spectrum else columns}

    def define(self) -> Chart:
        """The parameters `rowName` and `distance` say whose T² or Q is explained."""
        naming = tooltip(
            "datum.name",
            (
                "(datum.is_imputed ? 'imputed value' : 'value')",
                number("datum.mean + datum.observed"),
            ),
            ("'expected'", number("datum.mean + datum.expected")),
            ("'mean'", number("datum.mean")),
            ("'share of ' + distance", "format(datum.share, '.1%')"),
        )
        kept = counted(self.model.n_components, "component")
        height: Any
        if self.spectrum:
            layers, height = self._along(self.spectrum.title), 240
            caption = f"'Blue: ' + rowName + ' less the mean. Orange: what is left after {kept}.'"
        else:
            layers, height = self._by_column(), {"step": 22}
            caption = f"'Bars: the values of ' + rowName + '. Ticks: its fit by {kept}. '"
            caption += " + 'In brackets: the column’s share of its ' + distance + '.'"
        headings = "{name: 'variable', mean: 'mean', observed: 'value less the mean', "
        headings += "expected: 'expected less the mean', share: 'share of ' + distance}"
        layers = [group("columns", [naming], *layers)]
        return Chart.of("How the row differs", layers, height, headings, caption)

    def _by_column(self) -> list[Spec]:
        steps = calculate(
            part="datum.is_imputed ? 'imputed' : format(datum.share, '.0%')",
            text="datum.short + ' (' + datum.part + ')'",
            bar="datum.observed / datum.deviation",
            tick="datum.expected / datum.deviation",
        )
        y = category("text", title=None, sort=None, axis={"labelLimit": 0})
        x = quantity("bar", "Standard deviations from the mean", axis={"tickCount": 6})
        bars = layer({"type": "bar", "color": BLUE}, x=x, y=y, tooltip=category("tip"))
        ticks = layer(
            {"type": "tick", "color": INK, "thickness": 2.5, "opacity": 1},
            x=x | {"field": "tick"},
            y=y,
        )
        return [group(None, steps, bars, ticks)]

    def _along(self, title: str) -> list[Spec]:
        x = quantity("position", title, scale={"zero": False, "nice": False})
        x["axis"] = {"format": ".7~g", "tickCount": 6}
        y = quantity("observed", "Difference", axis={"format": ".6~g", "tickCount": 5})
        left = y | {"field": "left"}
        return [
            layer({"type": "line", "color": BLUE, "strokeWidth": 1.3}, x=x, y=y),
            layer(
                {"type": "line", "color": ORANGE, "strokeWidth": 1.3},
                *calculate(left="datum.observed - datum.expected"),
                x=x,
                y=left,
            ),
            layer({"type": "point", "opacity": 0}, x=x, y=y, tooltip=category("tip")),
        ]


def _imputed(analysis: Analysis, rows: Array) -> Array:
    """1 for each cell of these rows that was missing. The positions are in order."""
    if (incomplete := analysis.rows.incomplete) is None:
        return np.zeros((len(rows), analysis.model.n_features), int)
    return np.isnan(select(incomplete, rows, None).read(slice(0, len(rows))).dense()).astype(int)
