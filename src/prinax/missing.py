"""Data with gaps: leaving rows or columns out, or filling the gaps by regularised iterative PCA."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prinax.arrays import FLOAT64, Array, spans
from prinax.core import counted_rows, fit_complete, suits_own_threads
from prinax.dataset import Dataset
from prinax.errors import ConvergenceError, InputError
from prinax.gaps import Gaps, without_gappy_rows
from prinax.model import Model
from prinax.options import Wanted
from prinax.settings import Settings
from prinax.standardize.columns import Columns
from prinax.standardize.view import View
from prinax.text import counted, listing, numbered
from prinax.threads import own_threads

MAX_ITERATIONS = 2000
_TOLERANCE = 1e-8  # of each column's spread
_HISTORY = 5


def fit_with_gaps(
    dataset: Dataset, gaps: Gaps, wanted: Wanted, settings: Settings, missing: str
) -> tuple[Model, Dataset]:
    """The model, and the complete data that it was fitted on."""
    if missing == "impute":
        return _fit_imputed(dataset, gaps, wanted, settings)
    if missing == "drop":
        complete = without_gappy_rows(dataset, gaps)
    else:
        complete, kept = _without_gappy_columns(dataset, gaps)
        if (weights := settings.treatment.column_weights) is not None:
            treatment = replace(settings.treatment, column_weights=weights[kept])
            settings = replace(settings, treatment=treatment)
    return fit_complete(complete, wanted, settings), complete


def _without_gappy_columns(dataset: Dataset, gaps: Gaps) -> tuple[Dataset, list[int]]:
    width = dataset.shape[1]
    gappy = np.unique(gaps.columns)
    if len(gappy) == width:
        raise InputError(
            "Every column has a missing value. Use missing='drop' or missing='impute'."
        )
    names = listing(gappy, dataset.column_name)
    note = f"Dropped {len(gappy):,} of {width:,} columns, for missing values: {names}."
    if dataset.names is None:  # names that say where each column stood let `transform` find them
        dataset = replace(dataset, names=numbered("V", width), has_header=False)
    kept = np.setdiff1d(np.arange(width), gappy).tolist()
    return dataset.take_columns(kept).noting(note), kept


def _fit_imputed(
    dataset: Dataset, gaps: Gaps, wanted: Wanted, settings: Settings, rank: int | None = None
) -> tuple[Model, Dataset]:
    """Josse and Husson (2012): refit, and refill from a reconstruction whose axes are shrunk."""
    if dataset.source.sparse or not dataset.source.is_local:
        raise InputError(
            "missing='impute' needs dense data in memory or in files, not sparse, Dask or device "
            "arrays. Use missing='drop', or convert the data."
        )
    plain = replace(settings, whiten=False, treatment=replace(settings.treatment, ddof=0))

    def fit_filled(values: Array, count: Wanted) -> tuple[Model, Dataset]:
        filled = replace(dataset, source=gaps.filled(dataset.source, values, FLOAT64))
        return fit_complete(filled, count, plain), filled

    means = _observed_means(dataset, gaps)[gaps.columns]
    rank = rank or _imputation_rank(dataset, wanted, lambda count: fit_filled(means, count)[0])
    first = fit_filled(means, Wanted(rank + 1))[0]
    units = np.maximum(first.columns.spread, np.abs(first.mean) * 1e-6 + 1e-300)[gaps.columns]
    shrinkage, rows = np.zeros(rank), max(counted_rows(dataset), rank + 2)

    def refill(steps: Array) -> Array:
        model, filled = fit_filled(means + steps * units, Wanted(rank + 1))
        shrinkage[:] = _shrinkage(model, rows)
        scores = model.codec.encode(filled.source)[:, :rank] * shrinkage
        axes = np.ascontiguousarray(model.components[:rank].T * model.scale[:, None])
        rebuilt = model.mean[gaps.columns] - means
        for span in spans(0, len(means), 2**14):
            pairs = scores.take(gaps.rows[span], axis=0), axes.take(gaps.columns[span], axis=0)
            rebuilt[span] += np.einsum("ij,ij->i", *pairs)
        return np.asarray(rebuilt / units)

    with own_threads(needed=suits_own_threads(dataset.source)):
        steps, iterations = _fixed_point(refill, len(means))
    note = (
        f"Imputed {counted(len(means), 'missing cell')} from {counted(rank, 'component')}, "
        f"in {counted(iterations, 'iteration')}."
    )
    source = gaps.filled(dataset.source, means + steps * units, dataset.source.dtype)
    complete = replace(dataset, source=source).noting(note)
    model = fit_complete(complete, wanted, settings)
    if model.n_components < rank:  # the gaps' own noise had made a share seem to need more
        return _fit_imputed(dataset, gaps, wanted, settings, model.n_components)
    return _with_shrinkage(model, shrinkage), complete


def _with_shrinkage(model: Model, shrinkage: Array) -> Model:
    """The model, set to fill the gaps of new rows as it filled those of its own."""
    count = model.n_components
    return replace(model, shrinkage=np.pad(shrinkage, (0, count))[:count])


def _observed_means(dataset: Dataset, gaps: Gaps) -> Array:
    n, p = dataset.shape
    weights = np.ones(n) if dataset.weights is None else dataset.weights
    seen = np.count_nonzero(weights) - np.bincount(gaps.columns, weights[gaps.rows] > 0, p)
    if not seen.all():
        names = listing(np.flatnonzero(seen == 0), dataset.column_name)
        raise InputError(f"There is no value to impute from in column {names}. Leave it out.")
    observed = weights.sum() - np.bincount(gaps.columns, weights[gaps.rows], p)

    def mean_with(fill: Array) -> Array:
        source = gaps.filled(dataset.source, fill[gaps.columns], FLOAT64)
        about_fill = Columns.about(fill, np.zeros(p), scale=np.ones(p), spread=np.zeros(p))
        sums = View(source, about_fill).transposed_times(weights[:, None])[:, 0]
        return np.asarray(fill + sums / observed)

    return mean_with(mean_with(np.zeros(p)))  # the second round makes a constant column exact


def _imputation_rank(dataset: Dataset, wanted: Wanted, fit: Callable[[Wanted], Model]) -> int:
    """The count asked for. Otherwise, that of the share, or of variances above the average."""
    most = min(dataset.shape[0] - 2, dataset.shape[1] - 1)
    if most < 1:
        raise InputError("Imputing needs at least 3 rows and 2 columns. Use missing='drop'.")
    if wanted.count is not None and wanted.count <= most:
        return wanted.count
    if wanted.is_partial_share:
        return min(fit(wanted).n_components, most)
    shares = fit(Wanted()).explained_variance_ratio
    return min(max(int(np.count_nonzero(shares > 1 / len(shares))), 1), most)


def _shrinkage(model: Model, rows: int) -> Array:
    """(λ − σ²) / λ for all but the last component, where σ² estimates the noise."""
    n, p = max(model.total_weight, rows), model.n_features
    rank = model.n_components - 1
    shares = model.explained_variance_ratio
    discarded = model.relative_error + shares[rank]
    noise = min(n * p / min(p, n - 1) * discarded / ((n - 1 - rank) * (p - rank)), shares[rank])
    return np.asarray((shares[:rank] - noise) / np.maximum(shares[:rank], 1e-300))


def _fixed_point(step: Callable[[Array], Array], size: int) -> tuple[Array, int]:
    """Iterate from zero with Anderson's acceleration, which starts afresh when it overshoots."""
    point, last = np.zeros(size), np.inf
    images: list[Array] = []
    changes: list[Array] = []
    for iteration in range(1, MAX_ITERATIONS + 1):
        image = step(point)
        change = image - point
        if np.abs(change).max() <= _TOLERANCE:
            return image, iteration
        kept = _HISTORY if (length := float(np.linalg.norm(change))) < last else 1
        images, changes, last = [*images, image][-kept:], [*changes, change][-kept:], length
        turns = np.diff(changes, axis=0)
        mix = np.linalg.lstsq(turns @ turns.T, turns @ change, rcond=1e-12)[0]
        point = image - mix @ np.diff(images, axis=0)
    raise ConvergenceError(
        f"The imputed values still moved by {np.abs(change).max():.1e} of a standard deviation "
        f"after {MAX_ITERATIONS:,} iterations. Use fewer components, or drop the emptiest columns."
    )
