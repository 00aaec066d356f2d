"""Classical multidimensional scaling: PCA from distances alone."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from prinax.arrays import FLOAT64, Array, quiet
from prinax.contract import Contract
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.inputs import as_dataset, has_names
from prinax.labelled import Table
from prinax.relatives.centring import DoubleCentred, embed
from prinax.relatives.distances import Measure, check_values, metric_on, read_distances
from prinax.solvers.krylov import krylov
from prinax.solvers.spectrum import Target
from prinax.sources.base import Cut
from prinax.standardize.extremes import NonFiniteError, require_finite
from prinax.tables.reading import Reading
from prinax.text import counted, numbered

_WHOLE_SPECTRUM_POINTS = 2000


def mds(
    distances: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    memory: int | str | None = None,
    **reading: Any,
) -> "Scaling":
    """Place points so that their distances match the given ones (classical MDS, or PCoA).

    Parameters
    ----------
    distances
        A square or condensed matrix of distances: an array, a frame or a path. With `metric`, the
        measurements themselves.
    metric
        A metric of `scipy.spatial.distance.cdist`, such as "braycurtis".
    memory
        The most to spend on keeping squared distances between passes. 1 GB by default.
    **reading
        The options of `read`.
    """
    if metric in (None, "precomputed"):
        matrix, dataset = read_distances(distances, reading)
        return Scaling(dataset, matrix, None, n_components, memory)
    dataset = as_dataset(distances, Reading(**reading))
    points = _finite_rows(dataset)
    return Scaling(dataset, points, metric_on(points, metric), n_components, memory)


def _finite_rows(dataset: Dataset) -> Array:
    try:
        require_finite(dataset.source, Cut(dataset.source.rows_holding(2**20)))
    except NonFiniteError as error:
        raise dataset.explain(error, "Remove such rows, or fill them in.") from None
    return np.array(dataset.to_numpy(), FLOAT64, order="C")


class Scaling:
    """The result of `mds`. It prints as a table.

    Attributes
    ----------
    coordinates
        n x k. An axis whose eigenvalue is not positive has zeros.
    eigenvalues
        The k algebraically largest, of −HD²H/2.
    ids, labels
        The points' names, and any columns that described them.
    """

    def __init__(
        self,
        dataset: Dataset,
        rows: Array,
        measure: Measure | None,
        count: int,
        memory: int | str | None,
    ) -> None:
        size = dataset.shape[0]
        if not (isinstance(count, int | np.integer) and 1 <= count < size):
            raise InputError(
                f"n_components={count!r} is impossible for {counted(size, 'point')}. "
                f"Choose from 1 to {size - 1}."
            )
        self.dataset, self._measure = dataset, measure
        self.ids, self.labels = dataset.ids, dataset.labels
        farthest = np.nan_to_num(self._distances(rows[:1], slice(None)).max(), posinf=1)
        self._unit = 2.0 ** math.frexp(farthest)[1]  # in which the squares stay within range
        self._operator = DoubleCentred(
            lambda first, second: self._similarities(rows[first], second), size, memory
        )
        self._embedding = embed(self._operator, count)
        self.coordinates = self._embedding.coordinates * self._unit
        self.eigenvalues = self._squared_units(self._embedding.values)
        self.axis_names = numbered("MDS", count)

    @property
    def table(self) -> Table:
        """The coordinates with the points' names."""
        ids = np.arange(len(self.coordinates)) if self.ids is None else self.ids
        return Table(
            self.coordinates, ids, self.axis_names, self.dataset.id_name, self.dataset.files
        )

    @property
    def is_small(self) -> bool:
        """Whether the whole spectrum is quick enough to find without being asked."""
        return len(self.coordinates) <= _WHOLE_SPECTRUM_POINTS

    @property
    def all_eigenvalues(self) -> Array:
        """The whole spectrum. This and the next two take a full eigendecomposition, once."""
        return self._squared_units(self._spectrum)

    @property
    def negative_eigenvalues(self) -> Array:
        """Any of these means that no points in a Euclidean space have exactly these distances."""
        return self._squared_units(self._spectrum[self._spectrum < -1e-10 * self._spectrum[0]])

    @property
    def goodness_of_fit(self) -> tuple[float, float]:
        """The kept eigenvalues' share of all the sizes, and of the positive ones."""
        kept, spectrum = np.maximum(self._embedding.values, 0).sum(), self._spectrum
        return float(kept / np.abs(spectrum).sum()), float(kept / spectrum[spectrum > 0].sum())

    @property
    def explained_variance_ratio(self) -> Array:
        """Each eigenvalue over the sum of all of them, negative ones included."""
        return np.asarray(self._embedding.values / -self._embedding.column_means.sum())

    @cached_property
    def least_eigenvalue(self) -> float:
        """The most negative eigenvalue, to within a thousandth of the largest."""
        if self.is_small:
            return float(self.negative_eigenvalues.min(initial=0))
        top = self._embedding.values[0]
        mirrored = self._operator.mirrored(top)
        target = Target(1, None, 0.0, mirrored.size, Contract(5e-4, 1e-6, 1e-3, 1e-6))
        least = top - krylov(mirrored, target).values[0]
        return float(self._squared_units(least)) if least < -1e-10 * top else 0.0

    def transform(self, new: Any, **reading: Any) -> Array:
        """Place new points by their distances to the fitted ones or, with a metric, their rows."""
        fitted = self.dataset
        if isinstance(new, np.ndarray | list) and not has_names(new):
            new = np.atleast_2d(new)
        matched = Reading(expected=fitted.names, placement=fitted.placement, **reading)
        rows = as_dataset(new, matched.with_totals())
        if rows.shape[1] != fitted.shape[1]:
            raise InputError(
                f"The new points have {counted(rows.shape[1], 'column')}, and need "
                f"{fitted.shape[1]:,}."
            )
        values = _finite_rows(rows)
        if self._measure is None:
            check_values(values, rows)
        placed = self._embedding.place(lambda span: self._similarities(values[span]), len(values))
        return placed * self._unit

    def chart(self, components: tuple[int, int] = (1, 2), color: Any = None) -> Any:
        """The chart of `prinax.charts.scores`. `color` is a label's name, or its values."""
        from prinax.charts.cloud import Cloud
        from prinax.charts.coloring import Coloring
        from prinax.charts.marks import checked_components
        from prinax.charts.rows import scatter

        pair = checked_components(components, len(self.axis_names))
        shares = self.explained_variance_ratio
        colorings = [] if color is None else [Coloring.of(*self.dataset.label(color))]
        cloud = Cloud(self.coordinates, self.table.index, colorings)
        titles = [f"{self.axis_names[at]} ({shares[at]:.1%})" for at in pair]
        coloring = 0 if colorings else None
        return scatter("Classical MDS", cloud, pair, titles, coloring, same_units=True)

    def __repr__(self) -> str:
        values = np.column_stack([self.eigenvalues, self.explained_variance_ratio])
        table = Table(values, self.axis_names, ("eigenvalue", "share"), "")
        lines = [f"Classical MDS of {counted(len(self.coordinates), 'point')}", "", repr(table), ""]
        negatives = "Negative eigenvalues"
        if self.is_small:
            sizes, positive = self.goodness_of_fit
            shares = f"{sizes:.4f} of all eigenvalues' sizes, {positive:.4f} of the positive ones"
            lines.append(f"Goodness of fit: {shares}.")
            negatives = counted(len(self.negative_eigenvalues), "negative eigenvalue")
        if least := self.least_eigenvalue:
            lines.append(f"{negatives}, down to {least:.4g}: the distances are not Euclidean.")
        else:
            lines.append("No negative eigenvalue was found.")
        return "\n".join(lines)

    @cached_property
    def _spectrum(self) -> Array:
        return np.linalg.eigvalsh(self._operator.matrix())[::-1]

    def _distances(self, rows: Array, columns: slice) -> Array:
        """Without a measure, the rows hold their distances already."""
        return rows[:, columns] if self._measure is None else self._measure(rows, columns)

    def _similarities(self, rows: Array, columns: slice = slice(None)) -> Array:
        values = np.divide(self._distances(rows, columns), self._unit * 2**0.5, dtype=FLOAT64)
        return np.asarray(np.negative(np.square(values, out=values), out=values))

    @quiet
    def _squared_units(self, values: Any) -> Array:
        return np.asarray(values * self._unit * self._unit)
