"""Regularised iterative PCA (Josse and Husson 2012): refit, and refill from shrunk components."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, spans
from prinax._util.progress import Progress
from prinax._util.words import listing
from prinax.errors import ConvergenceError, InputError
from prinax.io.dataset import Dataset
from prinax.methods.fixed_point import accelerated
from prinax.methods.pca import pca
from prinax.model.components import ComponentChoice
from prinax.model.model import Model
from prinax.options import FitOptions
from prinax.prep.missing import MissingCells
from prinax.prep.prepared import Prepared
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.missing import equal_groups, own_reconstruction
from prinax.standardize.standardized import Standardized

MAX_ITERATIONS = 2000
_TOLERANCE = 1e-8  # of each column's spread
# Values that the data hardly determines can drift for ever, by less than matters to the model.
_PATIENCE, _DRIFT = 100, 1e-4
_QUICK_RATE, _QUICK_TOLERANCE = 0.7, 1e-6
_FAR_BETTER = 0.8  # of the residual's norm


class Imputation:
    """The iteration. Its unknowns are offsets from the columns' means, in their spreads."""

    def __init__(
        self, dataset: Prepared, missing: MissingCells, options: FitOptions, progress: Progress
    ) -> None:
        self.dataset, self.missing, self.tolerance = dataset, missing, options["tol"] or _TOLERANCE
        self.options, self.progress = options | {"whiten": False, "tol": None, "ddof": 0}, progress
        self.means = observed_means(dataset, missing)[missing.columns]
        self.iterations, self.shrinkage = 0, np.zeros(0)

    def fit_filled(self, values: Array, wanted: ComponentChoice) -> tuple[Model, Dataset]:
        matrix = self.missing.filled(self.dataset.matrix, values, FLOAT64, self.options["memory"])
        filled = replace(self.dataset, matrix=matrix)
        return pca(filled, wanted, self.options, self.progress).model, filled

    def solve(self, rank: int) -> Array:
        """The values that equal their own reconstruction from `rank` components."""
        self.iterations = 0
        offsets = self._by_refilling(rank)
        if offsets is None:
            offsets = self._by_alternating(rank)
        return np.asarray(self.means + offsets * self._units)

    def _by_refilling(self, rank: int) -> Array | None:
        """Cheap steps, which suit scattered missing cells. None, as soon as they prove slow."""
        steps = accelerated(lambda at: self._refilled(at, rank)[0], np.zeros(len(self.means)))
        for number, (offsets, moved) in enumerate(islice(steps, MAX_ITERATIONS)):
            self.iterations += 1
            if moved <= min(self.tolerance, _QUICK_TOLERANCE):
                return offsets
            if number == 0:
                first = moved
            if moved > first * _QUICK_RATE ** (number - 4):
                break
        return None

    def _by_alternating(self, rank: int) -> Array:
        """The end that refilling heads for, unless another fits the observed cells far better.

        Where columns start late, the later components can stick at fitting the filled-in means.
        They do not if they join a few at a time.
        """
        means = staged = np.zeros(len(self.means))
        for count in np.unique(np.geomspace(1, rank, 8).round().astype(int)).repeat(3):
            staged = self._alternated(staged, int(count))
        staged_noise = self._noise(staged, rank)
        with suppress(ConvergenceError):
            direct = self._settled(means, rank)
            if staged_noise >= _FAR_BETTER * self._noise(direct, rank):
                return direct
        return self._settled(staged, rank)

    def _alternated(self, offsets: Array, rank: int) -> Array:
        """A step that settles each row's missing cells and then each column's exactly."""
        self.iterations += 1
        return self._columns_settled(self._rows_settled(offsets, rank), rank)

    def _noise(self, offsets: Array, rank: int) -> float:
        """What the components leave unexplained, in a unit that scaling does not shrink."""
        model = self.fit_filled(self.means + offsets * self._units, ComponentChoice(rank))[0]
        return float(model.residual_norm * np.exp(np.log(model.scale).mean()))

    def _settled(self, start: Array, rank: int) -> Array:
        steps = islice(accelerated(lambda at: self._alternated(at, rank), start), MAX_ITERATIONS)
        for number, (offsets, moved) in enumerate(steps):
            if moved <= max(self.tolerance, _DRIFT * (number >= _PATIENCE)):
                return offsets
        raise ConvergenceError(
            f"The imputed values still moved by {moved:.1e} of a standard deviation after "
            f"{MAX_ITERATIONS:,} iterations. Use fewer components, drop the emptiest columns, or "
            "allow that much with tol."
        )

    def _refilled(self, offsets: Array, rank: int) -> tuple[Array, Model, Array]:
        """The missing cells' reconstruction by a new fit, with that fit and its scores."""
        missing, values = self.missing, self.means + offsets * self._units
        model, filled = self.fit_filled(values, ComponentChoice(rank + 1))
        self.shrinkage = _shrinkage(model, max(self.dataset.weighted_rows, rank + 2))
        scores = np.ascontiguousarray(model._projection.encode(filled.matrix)[:, :rank])
        axes = model.components[:rank].T * model.scale[:, None] * self.shrinkage
        axes = np.ascontiguousarray(axes)
        rebuilt = model.mean[missing.columns] - self.means
        for span in spans(0, len(rebuilt), tuning.REBUILT_CELLS):
            pairs = scores.take(missing.rows[span], 0), axes.take(missing.columns[span], 0)
            rebuilt[span] += np.einsum("ij,ij->i", *pairs)
        return rebuilt / self._units, model, scores

    def _rows_settled(self, offsets: Array, rank: int) -> Array:
        """Where refilling would end if the axes stayed as they are."""
        refilled, model, _scores = self._refilled(offsets, rank)
        roots, columns = model.components[:rank].T * np.sqrt(self.shrinkage), self.missing.columns
        for cells in equal_groups(self.missing.rows, rank):
            units = self._units[cells] / model.scale[columns[cells]]
            change, lacking = (refilled[cells] - offsets[cells]) * units, roots[columns[cells]]
            refilled[cells] = offsets[cells] + own_reconstruction(change, lacking, lacking) / units
        return refilled

    def _columns_settled(self, offsets: Array, rank: int) -> Array:
        """Where refilling would end if the scores stayed as they are."""
        refilled, model, scores = self._refilled(offsets, rank)
        rows, weights = self.missing.rows, self.dataset.weights
        scores *= model._whitening[:rank] * np.sqrt(self.shrinkage)
        roots = np.column_stack([np.full(len(scores), float(model.centered)), scores])
        roots /= model.total_weight**0.5
        for cells in equal_groups(self.missing.columns, rank):
            change, lacking = refilled[cells] - offsets[cells], roots[rows[cells]]
            weighted = lacking if weights is None else lacking * weights[rows[cells], None]
            refilled[cells] = offsets[cells] + own_reconstruction(change, lacking, weighted)
        return refilled

    @cached_property
    def _units(self) -> Array:
        columns = self.fit_filled(self.means, ComponentChoice(1))[0]._columns
        units = np.maximum(columns.spread, np.abs(columns.mean) * 1e-6 + 1e-300)
        return np.asarray(units[self.missing.columns])


def observed_means(dataset: Dataset, missing: MissingCells) -> Array:
    n, p = dataset.shape
    weights = np.ones(n) if dataset.weights is None else dataset.weights
    seen = np.count_nonzero(weights) - np.bincount(missing.columns, weights[missing.rows] > 0, p)
    if not seen.all():
        names = listing(np.flatnonzero(seen == 0), dataset.column_name)
        raise InputError(f"There is no value to impute from in column {names}. Leave it out.")
    observed = weights.sum() - np.bincount(missing.columns, weights[missing.rows], p)

    def mean_with(fill: Array) -> Array:
        matrix = missing.filled(dataset.matrix, fill[missing.columns], FLOAT64)
        about_fill = ColumnStatistics.about(fill, np.zeros(p), scale=np.ones(p), spread=np.zeros(p))
        sums = Standardized(matrix, about_fill).transposed_times(weights[:, None])[:, 0]
        return np.asarray(fill + sums / observed)

    return mean_with(mean_with(np.zeros(p)))  # the second round makes a constant column exact


def _shrinkage(model: Model, rows: int) -> Array:
    """(λ − σ²) / λ for all but the last component, where σ² estimates the noise."""
    n, p = max(model.total_weight, rows), model.n_features
    rank = model.n_components - 1
    shares = model.explained_variance_ratio
    discarded = model.relative_error + shares[rank]
    noise = min(n * p / min(p, n - 1) * discarded / ((n - 1 - rank) * (p - rank)), shares[rank])
    signal = (shares[:rank] - noise) / np.maximum(shares[:rank], 1e-300)
    return np.asarray(signal).clip(0, 1 - 1e-10)
