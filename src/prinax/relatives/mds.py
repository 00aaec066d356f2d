"""Classical multidimensional scaling: PCA from distances alone."""

import copy
import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from prinax.arrays import FLOAT64, Array, quiet
from prinax.contract import Contract
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.inputs import as_dataset, has_names
from prinax.labelled import Table
from prinax.relatives.centring import DoubleCentred, embed
from prinax.relatives.distances import check_values, read_distances
from prinax.solvers.krylov import krylov
from prinax.solvers.spectrum import Target
from prinax.sources.base import Cut
from prinax.standardize.extremes import NonFiniteError, require_finite
from prinax.tables.reading import Reading
from prinax.text import counted

#: Up to this many points, the whole spectrum is quick enough to find without being asked.
WHOLE_SPECTRUM_POINTS = 2000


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
        return Scaling(
            dataset, lambda rows, columns: matrix[rows, columns], None, n_components, memory
        )
    dataset = as_dataset(distances, Reading(**reading))
    points = _finite_rows(dataset)
    measure = partial(_distances_to, points, metric, _metric_options(metric, points))
    return Scaling(
        dataset, lambda rows, columns: measure(points[rows], columns), measure, n_components, memory
    )


def _finite_rows(dataset: Dataset) -> Array:
    try:
        require_finite(dataset.source, Cut(dataset.source.rows_holding(2**20)))
    except NonFiniteError as error:
        raise dataset.explain(error, "Remove such rows, or fill them in.") from None
    return np.array(dataset.to_numpy(), FLOAT64, order="C")


def _metric_options(metric: Any, points: Array) -> dict[str, Array]:
    """SciPy would estimate these anew from each pair of blocks."""
    name = str(metric).lower()
    if name in ("seuclidean", "se", "s"):
        return {"V": points.var(axis=0, ddof=1)}
    return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(points.T)))} if name.startswith("mah") else {}


def _distances_to(
    points: Array, metric: Any, options: dict[str, Array], rows: Array, columns: slice
) -> Array:
    from scipy.spatial.distance import cdist

    try:
        return np.asarray(cdist(rows, points[columns], metric, **options))
    except ValueError as error:
        raise InputError(
            f"metric={metric!r} cannot be used: {error}. Name one of scipy's cdist."
        ) from None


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
        distances: Callable[[slice, slice], Array],
        measure: Callable[[Array, slice], Array] | None,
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
        # In this unit the squares stay within range.
        self._unit = (
            2.0
            ** math.frexp(np.nan_to_num(distances(slice(0, 1), slice(0, size)).max(), posinf=1))[1]
        )
        self._operator = DoubleCentred(
            lambda rows, columns: self._similarities(distances(rows, columns)), size, memory
        )
        self._embedding = embed(self._operator, count)
        self.coordinates = self._embedding.coordinates * self._unit
        self.eigenvalues = self._squared_units(self._embedding.values)
        self.axis_names = tuple(f"MDS{number + 1}" for number in range(count))

    @property
    def table(self) -> Table:
        """The coordinates with the points' names."""
        ids = np.arange(len(self.coordinates)) if self.ids is None else self.ids
        return Table(self.coordinates, ids, self.axis_names, self.dataset.id_name)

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
        if len(self.coordinates) <= WHOLE_SPECTRUM_POINTS:
            return float(self.negative_eigenvalues.min(initial=0))
        top = self._embedding.values[0]
        mirrored = copy.copy(self._operator)
        mirrored.times = lambda panel: top * panel - self._operator.times(panel)  # type: ignore[method-assign]
        target = Target(1, None, 0.0, mirrored.size, Contract(5e-4, 1e-6, 1e-3, 1e-6))
        least = top - krylov(mirrored, target).values[0]
        return float(self._squared_units(least)) if least < -1e-10 * top else 0.0

    def transform(self, new: Any, **reading: Any) -> Array:
        """Place new points by their distances to the fitted ones or, with a metric, their rows."""
        fitted = self.dataset
        new = (
            np.atleast_2d(new) if isinstance(new, np.ndarray | list) and not has_names(new) else new
        )
        rows = as_dataset(new, Reading(expected=fitted.names, **reading).with_totals())
        if rows.shape[1] != fitted.shape[1]:
            raise InputError(
                f"The new points have {counted(rows.shape[1], 'column')}, and need "
                f"{fitted.shape[1]:,}."
            )
        values, measure = _finite_rows(rows), self._measure
        if measure is None:
            check_values(values, rows)

        def entries(span: slice) -> Array:
            return self._similarities(
                values[span] if measure is None else measure(values[span], slice(None))
            )

        return self._embedding.place(entries, len(values)) * self._unit

    def chart(self, components: tuple[int, int] = (1, 2), color: Any = None) -> Any:
        """The chart of `prinax.charts.scores`. `color` is a label's name, or its values."""
        from prinax.charts.cloud import Cloud, Coloring
        from prinax.charts.marks import checked_components
        from prinax.charts.rows import scatter

        pair, shares = (
            checked_components(components, len(self.axis_names)),
            self.explained_variance_ratio,
        )
        colorings = [] if color is None else [Coloring.of(*self.dataset.label(color))]
        cloud = Cloud(self.coordinates, self.table.index, colorings)
        titles = [f"{self.axis_names[at]} ({shares[at]:.1%})" for at in pair]
        return scatter(
            "Classical MDS", cloud, pair, titles, 0 if colorings else None, same_units=True
        )

    def __repr__(self) -> str:
        size = len(self.coordinates)
        values = np.column_stack([self.eigenvalues, self.explained_variance_ratio])
        lines = [
            f"Classical MDS of {counted(size, 'point')}",
            "",
            repr(Table(values, self.axis_names, ("eigenvalue", "share"), "")),
            "",
        ]
        if size <= WHOLE_SPECTRUM_POINTS:
            sizes, positive = self.goodness_of_fit
            lines.append(
                "Goodness of fit: "
                f"{sizes:.4f} of all eigenvalues' sizes, {positive:.4f} of the positive ones."
            )
        if self.least_eigenvalue:
            count = (
                f"{counted(len(self.negative_eigenvalues), 'negative eigenvalue')}"
                if size <= WHOLE_SPECTRUM_POINTS
                else "Negative eigenvalues"
            )
            lines.append(
                f"{count}, down to {self.least_eigenvalue:.4g}: the distances are not Euclidean."
            )
        else:
            lines.append("No negative eigenvalue was found.")
        return "\n".join(lines)

    @cached_property
    def _spectrum(self) -> Array:
        return np.linalg.eigvalsh(self._operator.matrix())[::-1]

    def _similarities(self, distances: Array) -> Array:
        values = np.divide(distances, self._unit * 2**0.5, dtype=FLOAT64)
        return np.asarray(np.negative(np.square(values, out=values), out=values))

    @quiet
    def _squared_units(self, values: Any) -> Array:
        return np.asarray(values * self._unit * self._unit)
