"""Classical multidimensional scaling: PCA from distances alone."""

import math
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, quiet
from prinax._util.limits import MDS_POINTS
from prinax._util.progress import Progress
from prinax._util.words import counted, numbered
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.recognize import has_names
from prinax.io.request import ReadRequest
from prinax.messages import advice, bad_option
from prinax.methods.mds.centring import DoubleCentred, embed, negative_sum
from prinax.methods.mds.distances import check_values, read_distances
from prinax.methods.mds.metric import Metric, finite_rows
from prinax.model.table import Table
from prinax.options import PrepOptions, ReadOptions, spelling_out
from prinax.prep.chain import Chain
from prinax.prep.learning import learn
from prinax.prep.step_names import parse_steps
from prinax.prep.stepped import stepped
from prinax.solvers.contract import Contract
from prinax.solvers.krylov import krylov
from prinax.solvers.spectrum import Request


@spelling_out(PrepOptions)
def mds(
    distances: Any, n_components: int = 2, *, metric: Any = None, **options: Unpack[PrepOptions]
) -> "Scaling":  # noqa: UP037 (`spelling_out` reads this before the class exists)
    """Place points so that their distances match the given ones (classical MDS, or PCoA).

    Here `memory` is the most to spend on keeping squared distances between passes, 1 GB by default.

    Parameters
    ----------
    distances
        A square or condensed matrix of distances: an array, a frame or a path. With `metric`, the
        measurements themselves.
    metric
        A metric of `scipy.spatial.distance.cdist`, such as "braycurtis". A boolean one, such as
        "dice", takes counts as presence and absence.
    **options
    """
    memory, steps = options.pop("memory", None), parse_steps(options.pop("prep", None))
    if metric in (None, "precomputed"):
        if steps:
            raise InputError(
                advice("{prep} prepares measurements, not distances. Give a {metric}.")
            )
        matrix, dataset = read_distances(distances, options)
        return Scaling(dataset, matrix, n_components, memory)
    dataset = as_dataset(distances, ReadRequest.from_keywords(options))
    remedy = "Use a sample, and place the other rows with transform. PCA has no such limit."
    MDS_POINTS.check(dataset.matrix.exact_length(), "The data", remedy)
    chain = learn(Chain(dataset.shape[1]), steps, dataset, Progress())
    measure = Metric(metric, stepped(dataset, chain))
    dataset = dataset.noting(*(step.describe() for step in chain.steps))
    if measure.is_boolean:
        dataset = dataset.noting(f"The {measure.name} metric takes any value above 0 as present.")
    return Scaling(dataset, measure, n_components, memory, chain)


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
    prep
        The steps that prepared the measurements, as they would be typed.
    notes
        What was understood about the input, and which rows and columns were used.
    """

    def __init__(
        self,
        dataset: Dataset,
        distances: Array | Metric,
        n_components: int,
        memory: int | str | None,
        chain: Chain | None = None,
    ) -> None:
        size = dataset.shape[0]
        if not (isinstance(n_components, int | np.integer) and 1 <= n_components < size):
            complaint = f"is impossible for {counted(size, 'point')}. Choose from 1 to {size - 1}."
            raise bad_option("n_components", n_components, complaint)
        self.dataset, self._given = dataset, distances
        self._chain = chain or Chain(dataset.shape[1])
        self.prep = self._chain.text
        self.ids, self.labels = dataset.ids, dataset.labels
        self.notes = (*dataset.notes, dataset.use_note)
        farthest = self._distances(slice(0, 1), slice(0, size)).max()
        self._unit = 2.0 ** math.frexp(farthest)[1]  # keeps the squares within range
        self._operator = DoubleCentred(self._entries, size, memory)
        self._embedding = embed(self._operator, n_components)
        self.coordinates = self._embedding.coordinates * self._unit
        self.eigenvalues = self._in_original_units(self._embedding.values)
        self.axis_names = numbered("MDS", n_components)

    @property
    def table(self) -> Table:
        """The coordinates with the points' names."""
        ids = self.dataset.row_names()
        return Table(
            self.coordinates, ids, self.axis_names, self.dataset.id_name, self.dataset.files
        )

    @property
    def is_small(self) -> bool:
        """Whether the whole spectrum is quick enough to find without being asked."""
        return len(self.coordinates) <= tuning.WHOLE_SPECTRUM_POINTS and self._operator.matrix_fits

    @property
    def all_eigenvalues(self) -> Array:
        """The whole spectrum. This and the next two take a full eigendecomposition, once."""
        return self._in_original_units(self._spectrum)

    @property
    def negative_eigenvalues(self) -> Array:
        """Any of these means that no points in a Euclidean space have exactly these distances."""
        return self._in_original_units(self._spectrum[self._spectrum < -1e-10 * self._spectrum[0]])

    @property
    def goodness_of_fit(self) -> tuple[float, float]:
        """The kept eigenvalues' share of all the sizes, and of the positive ones."""
        kept, spectrum = np.maximum(self._embedding.values, 0).sum(), self._spectrum
        return float(kept / np.abs(spectrum).sum()), float(kept / spectrum[spectrum > 0].sum())

    @property
    def explained_variance_ratio(self) -> Array:
        """Each axis's share of the positive eigenvalues, whose sum may be an estimate."""
        kept = self._embedding.values * self._embedding.is_positive
        trace = -self._embedding.column_means.sum()
        return np.asarray(kept / max(trace - self._negative_sum, kept.sum()))

    @property
    def shares_are_estimated(self) -> bool:
        """True for many points whose distances are not Euclidean."""
        return not self.is_small and self._negative_sum < 0

    @cached_property
    def least_eigenvalue(self) -> float:
        """The most negative eigenvalue, to within a thousandth of the largest."""
        if self.is_small:
            return float(self.negative_eigenvalues.min(initial=0))
        top = self._embedding.values[0]
        mirrored = self._operator.mirrored(top)
        request = Request(1, None, 0.0, mirrored.size, Contract(5e-4, 1e-6, 1e-3, 1e-6))
        least = top - krylov(mirrored, request).values[0]
        return float(self._in_original_units(least)) if least < -1e-10 * top else 0.0

    def transform(self, new: Any, **options: Unpack[ReadOptions]) -> Array:
        """Place new points by their distances to the fitted ones or, with a metric, their rows."""
        fitted = self.dataset
        if isinstance(new, np.ndarray | list) and not has_names(new):
            new = np.atleast_2d(new)
        matched = ReadRequest.from_keywords(
            options | {"keep_totals": True},
            expected=fitted.names,
            placement=fitted.placement,
            new_rows=True,
        )
        rows = as_dataset(new, matched)
        if rows.shape[1] != fitted.shape[1]:
            found = counted(rows.shape[1], "column")
            raise InputError(f"The new points have {found}, and need {fitted.shape[1]:,}.")
        given, every = self._given, slice(0, fitted.shape[0])
        if isinstance(given, Metric):
            values = given.points_of(rows := stepped(rows, self._chain))
        else:
            check_values(values := finite_rows(rows), rows)

        def similarities(span: slice) -> Array:
            if isinstance(given, Metric):
                return self._similarities(given.distances(values[span], rows, span, every))
            return self._similarities(values[span])

        return self._embedding.place(similarities, len(values)) * self._unit

    def chart(
        self,
        components: tuple[int, ...] | None = None,
        color: Any = None,
        ellipses: bool = True,
        *,
        shape: Any = None,
        names: str | None = None,
    ) -> Any:
        """The chart of `prinax.charts.scores`, with the same units on both axes."""
        from prinax.charts.rows import scaling_chart

        about, shares = "about " * self.shares_are_estimated, self.explained_variance_ratio
        pairs = zip(self.axis_names, shares, strict=True)
        titles = [(name, f"{name} ({about}{share:.1%})") for name, share in pairs]
        metric = self._given.name if isinstance(self._given, Metric) else "the given"
        chart = scaling_chart(
            self.dataset, self.coordinates, titles, components, color, shape, names
        )
        return chart.given(notes=f"Classical MDS of {metric} distances.", ellipses=ellipses)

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
        if least or self.shares_are_estimated:
            estimate = ", which is an estimate" * self.shares_are_estimated
            lines.append(f"Shares are of the sum of the positive eigenvalues{estimate}.")
        return "\n".join(lines)

    @cached_property
    def _negative_sum(self) -> float:
        if isinstance(self._given, Metric) and self._given.name == "euclidean":
            return 0.0
        if self.is_small:
            return float(self._spectrum.clip(max=0).sum())
        return negative_sum(self._operator)

    @cached_property
    def _spectrum(self) -> Array:
        return np.linalg.eigvalsh(self._operator.matrix())[::-1]

    def _entries(self, rows: slice, columns: slice) -> Array:
        return self._similarities(self._distances(rows, columns))

    def _distances(self, rows: slice, columns: slice) -> Array:
        if isinstance(self._given, Metric):
            return self._given.among_fitted(rows, columns)
        return self._given[rows, columns]

    def _similarities(self, distances: Array) -> Array:
        """−D²/2, in squared units."""
        values = np.divide(distances, self._unit * 2**0.5, dtype=FLOAT64)
        return np.asarray(np.negative(np.square(values, out=values), out=values))

    @quiet
    def _in_original_units(self, values: Any) -> Array:
        return np.asarray(values * self._unit * self._unit)
