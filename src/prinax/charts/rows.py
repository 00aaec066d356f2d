"""Charts of the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted
from prinax.analysis.limits import chance_level
from prinax.analysis.tables import Analysis
from prinax.charts import scatter
from prinax.charts.arrows import MOST_ARROWS
from prinax.charts.chart import Chart
from prinax.charts.cloud import Cloud, Role
from prinax.charts.coloring import Coloring
from prinax.charts.marks import plain
from prinax.charts.plane import new_axis
from prinax.charts.scatter import Variant
from prinax.charts.subject import Subject, positions, times_of
from prinax.charts.variables import Variables, band_of
from prinax.io.dataset import Dataset
from prinax.model.model import Model

_ORDER = new_axis("order", "Order in the table", is_component=False)
#: The cloud's last two columns are T² and Q.
DISTANCES = (-2, -1)
#: A row that is this many times beyond its limit would squeeze the others into a corner.
_FAR_OUT = 8


def scores(
    model: Model | Analysis,
    data: Any = None,
    components: tuple[int, ...] | None = None,
    color: Any = None,
    ellipses: bool = True,
    *,
    shape: Any = None,
    names: str | None = None,
) -> Chart:
    """The rows on two components.

    Parameters
    ----------
    components
        Their numbers, from 1; by default the first two. One alone is drawn against the rows' order.
    color, shape
        The name of a label or a variable, or a value for each row. Shapes need groups.
    ellipses
        Whether each group gets one that holds 95% of a Gaussian with its mean and covariance.
    names
        Which rows are named: "all", "odd" or "none". By default all of up to 50, or the outliers.
    """
    subject = Subject(model, data)
    pair = _chosen(components, subject.model.n_components)
    chart = _drawn(subject, scatter.scores, pair, color, shape, names)
    return chart.given(ellipses=ellipses)


def biplot(
    model: Model | Analysis,
    data: Any = None,
    components: tuple[int, int] = (1, 2),
    color: Any = None,
    *,
    shape: Any = None,
    names: str | None = None,
) -> Chart:
    """The rows' standardised scores with the variables' loadings as arrows.

    The options are those of `scores`, but no row is named by default.
    """
    subject = Subject(model, data)
    pair = positions(components, subject.model.n_components, (2,))
    variables = Variables(subject, max(pair) + 1)
    chart = _drawn(subject, partial(define_biplot, subject), pair, color, shape, names)
    return chart.showing(
        variables=variables.arrows(variables.loadings, pair), levels=variables.levels.records(pair)
    )


def distances(
    model: Model | Analysis,
    data: Any = None,
    color: Any = None,
    *,
    shape: Any = None,
    names: str | None = None,
) -> Chart:
    """Hotelling's T² against the residual Q, with their limits. The options are `scores`'s."""
    subject = Subject(model, data)
    return _drawn(subject, partial(define_distances, subject), DISTANCES, color, shape, names)


def scaling_chart(
    rows: Dataset,
    coordinates: Array,
    titles: list[tuple[str, str]],
    components: tuple[int, ...] | None,
    color: Any,
    shape: Any,
    names: str | None,
) -> Chart:
    """The points of MDS. One is odd if a Gaussian in all the axes would seldom lie so far out."""
    from scipy.special import chdtri

    length, n_axes = coordinates.shape
    pair, colorings = _chosen(components, n_axes), _colorings(rows, color, shape)
    units = np.hypot.reduce(coordinates, axis=0) / length**0.5
    squares = np.square(coordinates / np.where(units > 0, units, 1)).sum(axis=1)
    limits = chdtri(n_axes, [0.05, 1 - chance_level(length)])
    cloud = Cloud(
        columns=[*coordinates.T, np.arange(1.0, length + 1)],
        bare_axes=[*(new_axis(*t, u) for t, u in zip(titles, units, strict=True)), _ORDER],
        n_components=n_axes,
        names=rows.row_names,
        id_name=rows.id_name,
        colorings=[*filter(None, colorings)],
        oddness=squares / limits[0],
        grades=np.searchsorted(limits, squares),
        roles=np.zeros(length, int),
    )
    define = partial(scatter.scores, same_units=len(pair) == 2)
    return cloud.filling(define, _columns(pair, n_axes), *colorings, names).drawn_from(rows.files)


def cloud_of(
    subject: Subject, n_components: int, colorings: list[Coloring], is_aside: Array | None = None
) -> Cloud:
    """The columns are the leading scores, the rows' order, T² and Q."""
    analysis, judged, rows = subject.analysis, subject.judged, subject.analysis.all_rows
    leading = analysis.for_all_rows(lambda part: part.leading_scores(n_components))
    squares = judged.for_all_rows(lambda part: part.distances.values)
    grades = judged.for_all_rows(lambda part: part._grades)
    if subject.model.robust:
        is_aside = analysis.for_all_rows(lambda part: ~part.is_in_bulk)
    if subject.model.levels:  # the limits hold only for measurements
        grades = np.zeros_like(grades)
    roles = np.zeros(len(grades), int) if is_aside is None else is_aside * Role.SET_ASIDE
    if rows.is_projected is not None:
        roles[rows.is_projected] = Role.PROJECTED
    within = f"T²: far out within {counted(judged.model.n_components, 'component')}"
    titles = ("T²", within), ("Q", "Q: unlike any mix of them")
    ringed = "outliers of" if rows.is_set_aside is None else "set aside by"
    times = times_of(rows)
    order = new_axis("time", times.title, is_component=False) if times else _ORDER
    others = [order, *(new_axis(*each, is_component=False) for each in titles)]
    return Cloud(
        columns=[
            *leading.T,
            times.values if times else np.arange(1.0, len(grades) + 1),
            *squares.T,
        ],
        bare_axes=[*map(subject.axis, range(n_components)), *others],
        n_components=n_components,
        names=rows.row_names,
        id_name=rows.id_name,
        colorings=colorings,
        oddness=judged.for_all_rows(lambda part: part.oddness),
        grades=grades,
        roles=roles,
        aside_note=f" Dashed rings: {ringed} the robust fit." * subject.model.robust,
    )


def define_biplot(subject: Subject, variant: Variant) -> Chart:
    n_numeric, note = subject.model._preparation.n_numeric, ""
    if band := band_of(subject.model):
        note = " Each arrow is the peak of a band of the spectrum."
    elif n_numeric > MOST_ARROWS:
        note = f" The arrows are the {MOST_ARROWS} longest of {n_numeric:,} variables."
    note += " Each variable grows along its arrow." * bool(n_numeric)
    note += " A diamond is the mean of a level’s rows." * bool(subject.model.levels)
    return scatter.biplot(variant, band).given(arrowsNote=note)


def define_distances(subject: Subject, variant: Variant) -> Chart:
    judged = subject.judged
    limits = [*map(plain, np.column_stack([judged.limits, judged.chance_limits]))]
    whose = "fitted rows’ " if judged.projected else ""
    notes = f"Dashed lines: the {whose}{judged.level:.0%} limits. Solid lines: what chance allows "
    notes += f"among {counted(len(judged.oddness), 'row')}."
    if np.isinf(judged.limits).all():
        notes = "There are too few rows for this many components to set limits."
    if subject.model.levels:
        limits, notes = [[None, None]] * 2, "A rare level is enough to put a row far out."
    shows_roots = judged.for_all_rows(lambda part: part.oddness).max() > _FAR_OUT
    return scatter.distances(variant, shows_roots).given(limits=limits, notes=notes)


def _drawn(
    subject: Subject,
    define: Callable[[Variant], Chart],
    pair: Sequence[int],
    color: Any,
    shape: Any,
    names: str | None,
) -> Chart:
    colorings = _colorings(subject.analysis.all_rows, color, shape)
    n_components = max(*pair, 0) + 1
    cloud = cloud_of(subject, n_components, [*filter(None, colorings)])
    chart = cloud.filling(define, _columns(pair, n_components), *colorings, names)
    return chart.drawn_from(subject.files)


def _chosen(components: tuple[int, ...] | None, n_components: int) -> list[int]:
    wanted = (1, 2)[:n_components] if components is None else components
    return positions(wanted, n_components, (1, 2))


def _columns(pair: Sequence[int], order_column: int) -> Sequence[int]:
    return pair if len(pair) == 2 else [order_column, pair[0]]


def _colorings(rows: Dataset, color: Any, shape: Any) -> tuple[Coloring | None, Coloring | None]:
    first, second = (
        None if each is None else Coloring.among(rows, each) for each in (color, shape)
    )
    return first, second
