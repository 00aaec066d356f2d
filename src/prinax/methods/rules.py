"""Rules for the number of components. Each takes a model that has all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, spans
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import BlockPlan, Blocks
from prinax.model.model import Model
from prinax.solvers.lapack import eigenpairs
from prinax.standardize.standardized import Standardized

_FOLDS = 7
_MOST_VALIDATED = 500


def choose_by_rule(rule: str, whole: Model, dataset: Dataset) -> tuple[int, str]:
    """The number of components to keep, and a note that says so."""
    k = _RULES[rule][0](whole, dataset)
    note = f"The {rule} rule chose k = {k}{'' if k else '; one component is kept anyway'}."
    return max(k, 1), note


@dataclass(frozen=True, repr=False)
class Choices:
    """What each rule says, side by side. `choices["kaiser"]` is a count, or None."""

    counts: dict[str, int | None]
    kept: dict[str, float | None]
    meanings: dict[str, str]

    def __getitem__(self, rule: str) -> int | None:
        return self.counts[rule]

    def rows(self) -> list[tuple[str, str, str, str]]:
        rows = []
        for rule, count in self.counts.items():
            k, kept = ("-", "-") if count is None else (str(count), f"{self.kept[rule]:.1%}")
            rows.append((rule, k, kept, self.meanings[rule]))
        return rows

    def __repr__(self) -> str:
        rows = [("rule", "k", "kept", ""), *self.rows()]
        return "\n".join(
            f"{rule:<14}{k:>4}{kept:>8}  {meaning}".rstrip() for rule, k, kept, meaning in rows
        )


def compare_rules(whole: Model, dataset: Dataset, share: float = 0.9) -> Choices:
    counts: dict[str, int | None] = {"share": whole.truncate(share).n_components}
    meanings = {"share": f"the fewest that keep {share:.0%} of the variance"}
    for rule, (choose, meaning) in _RULES.items():
        try:
            counts[rule], meanings[rule] = choose(whole, dataset), meaning
        except InputError as error:
            counts[rule], meanings[rule] = None, str(error)
    shares = [0.0, *whole.cumulative_variance_ratio.tolist()]
    kept = {rule: None if count is None else shares[count] for rule, count in counts.items()}
    return Choices(counts, kept, meanings)


def _shares(model: Model) -> Array:
    """The spectrum, without the zeros that centring and constant columns put at its end."""
    width = model.n_features - len(model.info.constant_columns) * model.centered
    width -= model._n_redundant
    shares = np.sort(model.explained_variance_ratio * model.resolved)[::-1]
    return shares[: max(min(_distinct_rows(model) - model.centered, width), 1)]


def _distinct_rows(model: Model) -> int:
    """At most this many rows have a weight above zero."""
    return min(model.n_samples, round(model._effective_rows))


def _kaiser(model: Model, _dataset: Dataset) -> int:
    return int(np.count_nonzero(_shares(model) * model._dimensions > 1 + 1e-9))


def _gavish_donoho(model: Model, _dataset: Dataset) -> int:
    """The optimal hard threshold for noise of unknown size (Gavish and Donoho 2014)."""
    sigmas = np.sqrt(_shares(model))
    width = model._dimensions
    aspect = len(sigmas) / max(round(model._effective_rows), width)
    factor = 0.56 * aspect**3 - 0.95 * aspect**2 + 1.82 * aspect + 1.43
    return int(np.count_nonzero(sigmas > factor * np.median(sigmas)))


def _minka(model: Model, _dataset: Dataset) -> int:
    if _distinct_rows(model) < model.n_features:
        raise InputError("The mle rule needs at least as many rows as columns. Use another rule.")
    return _most_evident(_shares(model), round(model._effective_rows))


def _most_evident(variances: Array, n_samples: float) -> int:
    """The k with the most evidence under probabilistic PCA (Minka 2000, equation 30).

    `variances` is the whole spectrum, with zeros beyond the numerical rank. A model with no
    noise left has unbounded evidence, so exactly low-rank data gets its rank.
    """
    size, rank = len(variances), int(np.count_nonzero(variances))
    if rank < size or size == 1:
        return rank
    values = variances / variances[0]
    ranks = np.arange(1, size)
    noise = np.cumsum(values[::-1])[::-1][1:] / (size - ranks)
    halves = (size - ranks + 1) / 2
    log_gammas = np.array([math.lgamma(half) for half in halves])
    prior = np.cumsum(log_gammas - halves * math.log(math.pi) - math.log(2))
    likelihood = -n_samples / 2 * (np.cumsum(np.log(values))[:-1] + (size - ranks) * np.log(noise))
    parameters = size * ranks - ranks * (ranks + 1) / 2
    evidence = (
        prior
        + likelihood
        + (parameters + ranks) / 2 * math.log(2 * math.pi / n_samples)
        - _log_curvature(values, noise) / 2
    )
    return int(np.argmax(evidence)) + 1


def _log_curvature(values: Array, noise: Array) -> Array:
    """log |A_Z| for each k, without its powers of n."""
    floor = np.finfo(float).eps  # equal variances would otherwise give log 0

    def log_sum(differences: Array) -> float:
        return float(np.log(np.maximum(differences, floor * floor)).sum())

    curvature, settled = np.empty(len(noise)), 0.0
    for last in range(len(noise)):
        settled += log_sum(values[last] - values[last + 1 :])
        settled += log_sum(1 / values[last] - 1 / values[:last])
        discarded = len(noise) - last
        curvature[last] = settled + discarded * log_sum(1 / noise[last] - 1 / values[: last + 1])
    return curvature


def parallel_analysis(model: Model, _dataset: Dataset | None = None) -> int:
    """Horn (1965): keep what beats the 95th percentile of unrelated columns of the same spread."""
    deviations = (model._columns.spread / model.scale)[model._columns.spread > 0]
    # Unrelated categorical columns give each of their dimensions the same variance.
    deviations = np.ones(model._dimensions) if model.levels else deviations / deviations.max()
    degrees, width = max(round(model._effective_rows) - model.centered, 1), len(deviations)
    random, side = np.random.default_rng(0), min(degrees, width)
    # Large spectra hardly vary from draw to draw, so they get few.
    draws = int(np.clip(1e9 / (side * side * (width + 4 * side) + 300 * side * width), 3, 200))
    null = [_null_shares(random, degrees, deviations) for _ in range(draws)]
    shares = _shares(model)[:side]
    return int(np.argmin(np.append(shares > np.quantile(null, 0.95, axis=0)[: len(shares)], False)))


def _null_shares(random: np.random.Generator, degrees: int, deviations: Array) -> Array:
    """The spectrum of noise whose columns have exactly these relative spreads."""
    width = len(deviations)
    cross = np.zeros((min(degrees, width),) * 2)
    at_once = width if degrees >= width else max(tuning.BATCH_ENTRIES // degrees, 1)
    for span in spans(0, width, at_once):
        noise = random.standard_normal((len(cross), span.stop - span.start))
        if degrees >= width:  # Bartlett's decomposition stands in for all the rows
            diagonal = np.sqrt(random.chisquare(degrees - np.arange(width)))
            noise = np.triu(noise, 1) + np.diag(diagonal)
        noise *= deviations[span] / np.linalg.norm(noise, axis=0)
        cross += noise @ noise.T
    return np.asarray(np.linalg.eigvalsh(cross)[::-1] / np.trace(cross))


def _cross_validation(model: Model, dataset: Dataset) -> int:
    """The k that best predicts each held-out cell from the other cells of its row.

    The axes are fitted without that row's fold. Leaving out one cell then has a closed form:
    its residual over one minus its column's leverage.
    """
    if model.levels:
        raise InputError("The cv rule cannot hide a level, which the others give away.")
    folds = _fold_crosses(model, dataset)
    axes, total = model.components.T.astype(float), folds.sum(axis=0)
    trained_rows = _distinct_rows(model) * (_FOLDS - 1) // _FOLDS - 1
    most = max(min(len(_shares(model)) - 1, trained_rows, _MOST_VALIDATED), 0)
    errors = np.zeros(most + 1)
    for held in folds:
        turn = eigenpairs(total - held)[1][:, :most]
        trained, seen, among = axes @ turn, axes @ held, turn.T @ held @ turn
        with_earlier = 2 * np.triu(among, 1) + np.diag(among.diagonal())
        steps = trained * (trained @ with_earlier - 2 * seen @ turn)
        residuals = np.cumsum(np.column_stack([np.einsum("ij,ij->i", seen, axes), steps]), axis=1)
        leverages = np.cumsum(np.pad(np.square(trained), ((0, 0), (1, 0))), axis=1)
        errors += (np.maximum(residuals, 0) / np.maximum(1 - leverages, 1e-6) ** 2).sum(axis=0)
    return int(np.argmax(errors <= errors.min() + 1e-10 * errors[0]))


def _fold_crosses(model: Model, dataset: Dataset) -> Array:
    """The cross product of the scores within each fold, in one pass."""
    matrix, count = dataset.matrix, model.n_components
    matrix.exact_length()
    root_weights = None if dataset.weights is None else np.sqrt(dataset.weights)
    Z = Standardized(matrix, model._columns, root_weights)
    multiply = Z.multiplier(model.components.T / model.total_norm)

    def work(blocks: Blocks) -> Array:
        crosses = np.zeros((_FOLDS, count, count))
        for span, block in blocks:
            scores = multiply(span, block).dense()
            # The golden ratio spreads rows over folds without falling in step with any period.
            folds = (np.arange(span.start, span.stop) * 0.6180339887498949 % 1 * _FOLDS).astype(int)
            for fold in range(_FOLDS):
                part = scores[folds == fold]
                crosses[fold] += part.T @ part
        return crosses

    rows = min(matrix.rows_holding(tuning.LARGE_ENTRIES), tuning.LARGE_ENTRIES // count + 1)
    return matrix.reduce(work, np.add, BlockPlan(rows))


_RULES: dict[str, tuple[Callable[[Model, Dataset], int], str]] = {
    "kaiser": (_kaiser, "more variance than the average column"),
    "parallel": (parallel_analysis, "more variance than unrelated columns would give"),
    "gavish-donoho": (_gavish_donoho, "above the best threshold for removing even noise"),
    "mle": (_minka, "the most evidence under probabilistic PCA (Minka)"),
    "cv": (_cross_validation, "predicts held-out cells best"),
}
