"""Rotating loadings so that each variable belongs to few components."""

from dataclasses import dataclass, replace

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import ConvergenceError, InputError
from prinax.model.model import Model
from prinax.model.table import Table

_MAX_ITERATIONS = 20_000


@dataclass(frozen=True, eq=False)
class Rotation:
    """`loadings` is the model's loadings times `matrix`, the largest first, with positive sums.

    `correlations` holds those of the rotated components with one another.
    """

    loadings: Table
    matrix: Array
    correlations: Table

    def rotate_scores(self, whitened: Array) -> Array:
        """The rotated components' scores, from those of the model with `whiten=True`."""
        return np.asarray(np.asarray(whitened) @ np.linalg.inv(self.matrix).T)


def varimax(model: Model, normalize: bool = True) -> Rotation:
    """Kaiser's orthogonal rotation. With `normalize`, every variable counts equally."""
    return _ordered(model, _varimax_matrix(_relative_loadings(model), normalize))


def promax(model: Model, power: float = 4) -> Rotation:
    """Hendrickson and White's oblique rotation: varimax, then towards its loadings to a power."""
    loadings = _relative_loadings(model)
    matrix = _varimax_matrix(loadings, True)
    rotated = loadings @ matrix
    tilt = np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** (power - 1), rcond=None)[0]
    tilt *= np.linalg.norm(np.linalg.inv(tilt), axis=1)
    return _ordered(model, matrix @ tilt)


def _relative_loadings(model: Model) -> Array:
    if not model.resolved.all():
        rank = int(model.resolved.argmin())
        raise InputError(
            f"Only {rank} components have any variance to rotate. Use model.truncate({rank})."
        )
    return np.asarray(model.components.T * (model.singular_values / model.singular_values[0]))


def _varimax_matrix(loadings: Array, normalize: bool) -> Array:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    loadings = loadings / np.where(lengths > 1e-12, lengths, np.inf) if normalize else loadings
    matrix: Array = np.eye(loadings.shape[1])
    for _ in range(_MAX_ITERATIONS):
        rotated = loadings @ matrix
        squares = np.square(rotated)
        gradient = loadings.T @ (rotated * (squares - squares.mean(axis=0)))
        # A pull towards the last rotation keeps the steps from swinging about the answer.
        pull = matrix * (np.linalg.norm(gradient, 2) / 4 + 1e-12)
        left, _sizes, right = np.linalg.svd(gradient + pull)
        matrix, last = left @ right, matrix
        if np.abs(matrix - last).max() <= 1e-10:
            return np.asarray(matrix)
    raise ConvergenceError("Varimax did not converge. Rotate fewer components: model.truncate(k).")


def _ordered(model: Model, matrix: Array) -> Rotation:
    rotated = _relative_loadings(model) @ matrix
    signs = np.where(rotated.sum(axis=0) < 0, -1, 1)
    matrix = (matrix * signs)[:, np.argsort(-np.square(rotated).sum(axis=0))]
    names = [f"RC{number + 1}" for number in range(len(matrix))]
    loadings = replace(model.loadings, values=model.loadings.values @ matrix, columns=names)
    correlations = Table(np.linalg.inv(matrix.T @ matrix), names, names, "component", model._files)
    return Rotation(loadings, matrix, correlations)
