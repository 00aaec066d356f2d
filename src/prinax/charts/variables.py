"""Charts of the variables."""

from functools import cached_property

import numpy as np

from prinax._util.arrays import Array
from prinax.analysis.tables import Analysis
from prinax.charts import arrows
from prinax.charts.chart import Chart
from prinax.charts.marks import (
    BLUE,
    GREY,
    ORANGE,
    Records,
    as_key,
    calculate,
    category,
    group,
    layer,
    number,
    quantity,
    ranking,
    title_from,
    tooltip,
    where,
)
from prinax.charts.plane import Plane, padded
from prinax.charts.points import Points, name_fields, sample
from prinax.charts.spectrum import Spectrum, peaks
from prinax.charts.subject import Subject, positions
from prinax.model.model import Model
from prinax.options import check_choice

_MOST_BARS, _MOST_LINE_POINTS = 25, 2000
_CIRCLE_STEPS = 48


def correlation_circle(model: Model | Analysis, components: tuple[int, int] = (1, 2)) -> Chart:
    """Each variable's correlations with two components. One near the circle is shown in full."""
    variables, pair = _on(model, components, 2)
    shown = variables.arrows(variables.correlations, pair)
    return variables.on_axes(variables.define_circle(), pair).showing(variables=shown)


def levels(model: Model | Analysis, components: tuple[int, int] = (1, 2)) -> Chart:
    """Each level of the categorical columns, at the mean scores of the rows that have it."""
    variables, pair = _on(model, components, 2)
    chart = variables.on_axes(variables.define_levels(), pair)
    return chart.showing(levels=variables.levels.records(pair))


def loadings(model: Model | Analysis, component: int = 1, kind: str | None = None) -> Chart:
    """One component's loadings. `kind` is "bars" or "line"; a spectrum gets a line by default."""
    variables, (at,) = _on(model, (component,), 1)
    chart = variables.on_axes(variables.define_loadings(kind), [at, at])
    return chart.showing(variables=variables.loadings.records([at, at]))


def _on(
    model: Model | Analysis, numbers: tuple[int, ...], count: int
) -> tuple[Variables, list[int]]:
    subject = Subject(model)
    chosen = positions(numbers, subject.model.n_components, (count,))
    return Variables(subject, max(chosen) + 1), chosen


def band_of(model: Model) -> int:
    """How many neighbours on each side one arrow stands for: none, but in a spectrum."""
    return min(model.n_features, _MOST_LINE_POINTS) // 25 if Spectrum.of(model) else 0


class Variables:
    """The variables as points on the leading components, and the charts that draw them."""

    def __init__(self, subject: Subject, n_components: int) -> None:
        self.subject, self.model = subject, subject.model
        self._leading = Analysis(subject.model._leading(n_components))
        self.spectrum = Spectrum.of(self.model)

    @cached_property
    def correlations(self) -> Points:
        kept, weights = self._sample
        names = name_fields(self.model._variable_names[at] for at in kept)
        fields = {"id": kept, "weight": weights, "name": names["name"]}
        fields["short"] = [*map(as_key, names["short"])]
        fields["position"] = self.spectrum.positions[kept] if self.spectrum else kept + 1
        return Points(self._correlations[kept], fields)

    @property
    def deviations(self) -> Array:
        """What turns each one's correlations into loadings."""
        return np.asarray(self.subject.deviations[self._sample[0]])

    @property
    def loadings(self) -> Points:
        return Points(
            self.correlations.coordinates * self.deviations[:, None], self.correlations.fields
        )

    @property
    def n_arrows(self) -> int:
        """How many of the points are numeric columns. The rest are levels."""
        return int(np.count_nonzero(self._sample[0] < self.model._preparation.n_numeric))

    def arrows(self, points: Points, pair: list[int]) -> Records:
        return points.records(pair)[: self.n_arrows]

    @cached_property
    def levels(self) -> Points:
        model = self._leading.model
        if not model.levels:
            return Points(np.zeros((0, model.n_components)), {})
        centres = self._leading.level_centres
        shares = model.mean[model._preparation.n_numeric :]
        return Points(centres.values, {"share": shares, **name_fields(centres.index)})

    def on_axes(self, chart: Chart, pair: list[int]) -> Chart:
        across, up = map(self.subject.axis, pair)
        return chart.given(across=across, up=up).drawn_from(self.subject.files)

    def define_circle(self) -> Chart:
        band = band_of(self.model)
        plane, turn = Plane(), f"2 * PI * datum.step / {_CIRCLE_STEPS}"
        line = {"type": "line", "interpolate": "cardinal-closed", "clip": True}
        line |= {"color": GREY, "strokeWidth": 1}
        around = calculate(x=f"cos({turn})", y=f"sin({turn})")
        circle = layer(line, *around, **plane.at(), order=quantity("step"))
        circle["data"] = {"sequence": {"start": 0, "stop": _CIRCLE_STEPS, "as": "step"}}
        layers, domain = [plane.cross(), circle, arrows.correlations(plane, band)], "[-1.2, 1.2]"
        notes = "A long arrow is a variable that these two components show well."
        if band:
            notes += " Each arrow is the peak of a band of the spectrum, and the rest are dots."
        elif (n_numeric := self.model._preparation.n_numeric) > arrows.MOST_ARROWS:
            notes += f" The {arrows.MOST_ARROWS} longest of {n_numeric:,} are arrows, and the rest "
            notes += "are dots, darker where many lie on each other." + self._sample_note
        chart = plane.chart("Correlation circle", layers, (domain, domain), _HEADINGS, "''")
        return chart.given(notes=notes)

    def define_levels(self) -> Chart:
        plane, centres = Plane(), self._leading.level_centres.values
        x, y = (padded(f"ranges[{axis}.column]") for axis in ("across", "up"))
        chart = plane.chart(
            "Levels", [plane.cross(), arrows.levels(plane)], (x, y), _HEADINGS, "''"
        )
        return chart.given(
            ranges=np.column_stack([centres.min(axis=0), centres.max(axis=0)]).tolist(),
            notes="Each level lies at the mean of its rows. Levels that go together lie together.",
        )

    def define_loadings(self, kind: str | None = None) -> Chart:
        """The component is the parameter `across`."""
        kind = kind or ("line" if self.spectrum else "bars")
        check_choice("kind", kind, ("bars", "line"))
        loading = quantity(
            "x", axis={"title": title_from("across.loading_title"), "format": ".6~g"}
        )
        loading["axis"] |= {"tickCount": 5, "labelOverlap": "greedy", "labelSeparation": 4}
        naming, width = (
            tooltip("datum.name", ("'loading'", number("datum.x"))),
            self.model.n_features,
        )
        headings, hover = "{name: 'variable', x: across.name}", category("tip")
        if kind == "line":
            title = self.spectrum.title if self.spectrum else "Column, in the table’s order"
            x = quantity("position", title, scale={"zero": False, "nice": False})
            x["axis"] = {"format": ".7~g", "tickCount": 6}
            line = layer({"type": "line", "color": BLUE, "strokeWidth": 1.5}, x=x, y=loading)
            spots = layer({"type": "point", "opacity": 0}, naming, x=x, y=loading, tooltip=hover)
            zero = {
                "data": {"values": [{}]},
                **layer({"type": "rule", "color": "#d0d0d0"}, y={"datum": 0}),
            }
            chart = Chart.of("Loadings", [zero, group("variables", [], line, spots)], 220, headings)
            return chart.given(notes=self._sample_note)
        steps = [
            *calculate(size="abs(datum.x)"),
            ranking("size"),
            where(f"datum.rank <= {_MOST_BARS}"),
        ]
        y = category("short", title=None, sort={"field": "rank"}, axis={"labelLimit": 0})
        color = {"condition": {"test": "datum.x < 0", "value": ORANGE}, "value": BLUE}
        bars = layer({"type": "bar"}, naming, x=loading, y=y, color=color, tooltip=hover)
        chart = Chart.of("Loadings", [group("variables", steps, bars)], {"step": 17}, headings)
        return chart.given(notes=f"The {_MOST_BARS} largest of {width:,}." * (width > _MOST_BARS))

    @cached_property
    def _correlations(self) -> Array:
        return self._leading.correlations.values

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        values, deviations = self._correlations, self.subject.deviations
        if self.spectrum and len(values) > _MOST_LINE_POINTS:
            kept = np.unique(peaks(values.T * deviations, _MOST_LINE_POINTS))
            return kept, np.full(len(kept), len(values) / len(kept))
        sizes = (np.abs(column) * unit for column in values.T for unit in (1, deviations))
        return sample(values.shape, ((each, 4 * _MOST_BARS) for each in sizes))

    @property
    def _sample_note(self) -> str:
        count, width = len(self._sample[0]), self.model.n_features
        return f" {count:,} columns, with the extreme ones, stand for all {width:,}." * (
            count < width
        )


_HEADINGS = "{name: 'variable', x: across.name, y: up.name}"
