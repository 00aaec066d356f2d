"""Minka's evidence for each number of components."""

import math

import numpy as np

from prinax._util.arrays import Array


def minka(variances: Array, n_samples: float) -> int:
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
