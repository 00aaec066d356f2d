"""Charts of the rows."""

from functools import cached_property
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.analysis.tables import Analysis
from prinax.charts.chart import Chart
from prinax.charts.cloud import Cloud
from prinax.charts.coloring import Coloring
from prinax.charts.marks import ORANGE, as_analysis, axis_title, checked_components, records
from prinax.charts.plane import Plane, padded_domains
from prinax.charts.variables import level_ranks
from prinax.model.model import Model

_ALL_NAMED, _ODDEST_NAMED = 50, 5


def scores(
    model: Model | Analysis,
    data: Any = None,
    components: tuple[int, int] = (1, 2),
    color: Any = None,
    ellipses: bool = True,
) -> Chart:
    """The rows on two components, numbered from 1.

    `color` is the name of a label or a variable, or a value for each row. Groups get an ellipse
    that holds 95% of a Gaussian with their mean and covariance.
    """
    charts, coloring = _charts(model, data, components, color)
    return charts.scores(components, coloring, ellipses)


def biplot(
    model: Model | Analysis,
    data: Any = None,
    components: tuple[int, int] = (1, 2),
    color: Any = None,
) -> Chart:
    """The rows' standardised scores with the variables' loadings as arrows."""
    charts, coloring = _charts(model, data, components, color)
    return charts.biplot(components, coloring)


def distances(model: Model | Analysis, data: Any = None, color: Any = None) -> Chart:
    """Hotelling's T² against the residual Q, with their limits."""
    charts, coloring = _charts(model, data, (1,), color)
    return charts.distances(coloring)


def _charts(
    model: Model | Analysis, data: Any, components: tuple[int, ...], color: Any
) -> tuple[RowCharts, int | None]:
    analysis = as_analysis(model, data)
    n_components = max(checked_components(components, analysis.model.n_components)) + 1
    colorings = [] if color is None else [Coloring.of(*analysis.all_rows.label(color))]
    return RowCharts(analysis, n_components, colorings), 0 if colorings else None


def scatter(
    title: str,
    cloud: Cloud,
    pair: list[int],
    titles: list[str],
    coloring: int | None,
    ellipses: bool = True,
    same_units: bool = False,
) -> Chart:
    domains = padded_domains(cloud.coordinates[cloud.shown][:, pair])
    if same_units:
        reach = np.ptp(domains, axis=1).max() / 2
        domains = np.add.outer(domains.mean(axis=1), [-reach, reach])
    plane = Plane(domains, titles)
    named = _ALL_NAMED if len(cloud.coordinates) <= _ALL_NAMED else _ODDEST_NAMED
    layers = [plane.cross(), *cloud.layers(plane, pair, coloring, ellipses, named)]
    return plane.chart(title, layers, cloud.caption(coloring))


class RowCharts:
    """Charts of the leading components, which share their work, as a report's do."""

    def __init__(self, analysis: Analysis, n_components: int, colorings: list[Coloring]) -> None:
        self.analysis, self.n_components, self.colorings = analysis, n_components, colorings
        self.rows = analysis.all_rows

    def scores(
        self, components: tuple[int, int], coloring: int | None, ellipses: bool = True
    ) -> Chart:
        pair = [number - 1 for number in components]
        titles = [axis_title(self.analysis.model, at) for at in pair]
        chart = scatter("Scores", self._plain, pair, titles, coloring, ellipses)
        return chart.drawn_from(self.analysis.files)

    def biplot(self, components: tuple[int, int], coloring: int | None) -> Chart:
        model, cloud = self.analysis.model, self._whitened
        pair = [number - 1 for number in components]
        reach = 1.1 * np.abs(cloud.coordinates[cloud.shown][:, pair]).max()
        plane = Plane(np.array([[-reach, reach]] * 2), [axis_title(model, at) for at in pair])
        ends = model.components[pair].T * (model.singular_values[pair] / model.singular_values[0])
        layers = [plane.cross(), *cloud.layers(plane, pair, coloring, False, 0)]
        usual = "Rows in standard deviations. Each variable grows along its arrow."
        if len(ends := ends[: model._preparation.n_numeric]):
            lengthened = ends * (0.72 * reach / (np.abs(ends).max() or 1))
            layers += plane.arrows(lengthened, model._variable_names)
        if model.levels:
            centres = self.analysis.level_centres
            points = (centres.values * model._whitening)[:, pair]
            layers += plane.levels(points, [*centres.index], level_ranks(model, pair))
            usual = "Rows in standard deviations. A diamond is the mean of a level's rows."
        subtitle = cloud.caption(coloring) or usual
        return plane.chart("Biplot", layers, subtitle).drawn_from(self.analysis.files)

    def distances(self, coloring: int | None) -> Chart:
        analysis, cloud = self.analysis, self._distances
        limits, prefix = np.array(analysis.limits), "√" * self._shows_roots
        limits = np.sqrt(limits) if self._shows_roots else limits
        top = 1.08 * np.fmax(cloud.coordinates.max(axis=0), np.nan_to_num(limits, posinf=1e-12))
        within = f"{prefix}T²: far out within {analysis.model.n_components} components"
        titles = [within, f"{prefix}Q: unlike any mix of them"]
        plane = Plane(np.column_stack([[0, 0], top]), titles)
        (t2, q), (right, up) = limits, top
        lines = records(x=[t2, 0], y=[0, q], x2=[t2, right], y2=[up, q])
        lines = [line for line, limit in zip(lines, limits, strict=True) if np.isfinite(limit)]
        rules = plane.rules(lines, color=ORANGE, strokeDash=[5, 4])
        named = min(int(np.count_nonzero(self._oddness > 1)), 12)
        whose = "fitted rows' " if analysis.projected else ""
        subtitle = f"Dashed: the {whose}{analysis.level:.0%} limits. {cloud.caption(coloring)}"
        layers = [*cloud.layers(plane, [0, 1], coloring, False, named), rules]
        return plane.chart("Odd rows", layers, subtitle.strip()).drawn_from(analysis.files)

    @cached_property
    def _shows_roots(self) -> bool:
        """Whether to plot √T² and √Q, because one row lies so far out that it hides the rest."""
        return bool(self._oddness.max() > 8)

    @cached_property
    def _oddness(self) -> Array:
        return self.analysis.for_all_rows(lambda part: part.oddness)

    @cached_property
    def _scores(self) -> Array:
        scores = self.analysis.for_all_rows(lambda part: part.leading_scores(self.n_components))
        return scores.astype(float, copy=False)

    @cached_property
    def _plain(self) -> Cloud:
        return self._cloud(self._scores)

    @cached_property
    def _whitened(self) -> Cloud:
        whitened = self._scores * self.analysis.model._whitening[: self.n_components]
        return self._cloud(whitened)

    @cached_property
    def _distances(self) -> Cloud:
        squares = self.analysis.for_all_rows(lambda part: part.distances.values)
        coordinates = np.sqrt(squares) if self._shows_roots else squares
        return self._cloud(coordinates, self._oddness)

    def _cloud(self, coordinates: Array, oddness: Array | None = None) -> Cloud:
        rows = self.rows
        return Cloud(coordinates, rows.row_names, self.colorings, oddness, rows.is_projected)
