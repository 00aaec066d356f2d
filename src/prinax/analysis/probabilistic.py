"""The Gaussian that a model stands for (Tipping and Bishop 1999), in the data's own units.

It has the fitted variance along each axis, and the noise variance in every other direction.
Whitening changes the scores only, so it plays no part here.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT64, Array
from prinax.model.model import Model


def covariance(model: Model) -> Array:
    matrix = _with_spectrum(model, model.explained_variance, model.noise_variance)
    return np.asarray(matrix * np.outer(model.scale, model.scale))


def precision(model: Model) -> Array:
    variances, noise = _positive_variances(model)
    matrix = _with_spectrum(model, 1 / variances, 1 / noise if _has_noise(model) else 0)
    return np.asarray(matrix / np.outer(model.scale, model.scale))


def log_likelihood(model: Model, data: Any) -> Array:
    variances, noise = _positive_variances(model)
    distances: Array = np.square(replace(model, whiten=False).transform(data)) @ (1 / variances)
    log_determinant = np.log(variances).sum() + 2 * np.log(model.scale).sum()
    if _has_noise(model):
        distances += model.row_errors(data) / noise
        log_determinant += (model.n_features - model.n_components) * math.log(noise)
    return -(distances + float(log_determinant) + model.n_features * math.log(2 * math.pi)) / 2


def _has_noise(model: Model) -> bool:
    return model.n_components < model.n_features


def _positive_variances(model: Model) -> tuple[Array, float]:
    """A direction with no variance gets a tiny one, so that a singular model has a density."""
    floor = EPSILON[FLOAT64] * model.total_variance
    noise = model.noise_variance if model.relative_error > 1e-26 else floor
    return np.where(model.resolved, model.explained_variance, floor), noise


def _with_spectrum(model: Model, along_axes: Array, elsewhere: float) -> Array:
    axes = model.components.astype(FLOAT64, copy=False)
    matrix: Array = axes.T * (along_axes - elsewhere) @ axes
    matrix[np.diag_indices_from(matrix)] += elsewhere
    return matrix
