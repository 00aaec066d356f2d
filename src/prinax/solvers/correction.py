"""float64's accuracy for a few eigenpairs, from a 16-bit cross product and one exact pass.

The pass multiplies the approximate vectors by ZᵀZ. Their residuals then give one step of Newton's
method, for which the approximate matrix is good enough: the error that is left is its square.
"""

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT64, Array
from prinax.solvers.lapack import pairs_in_span
from prinax.solvers.rounding import dither_errors
from prinax.solvers.spectrum import Spectrum
from prinax.standardize.cross_product import CrossProduct
from prinax.standardize.standardized import Standardized

#: The step's equations are solved until their residuals are this share of what they were.
_REDUCTION, _MOST_STEPS = 1e-4, 60
#: A step depends on the rounding errors that multiply it, so their product may be this much larger.
_DEPENDENCE = 4


def corrected(A: Standardized, cross: CrossProduct, rough: Spectrum, k: int) -> Spectrum:
    """The first `k` of the `rough` pairs, corrected. The others keep the gap below them wide."""
    assert cross.dither is not None
    images = A.normal_times(rough.vectors)
    values, turn = pairs_in_span(rough.vectors, rough.vectors.T @ images)
    basis, images = rough.vectors @ turn, images @ turn
    steps = np.zeros_like(basis)
    residuals = images[:, :k] - basis[:, :k] * values[:k]
    steps[:, :k] = _newton_steps(cross.matrix, basis, values[:k], residuals)

    moved, exact = cross.matrix @ steps, images.T @ steps
    projected = np.diag(values) + exact + exact.T + steps.T @ moved
    values, turn = pairs_in_span(basis + steps, projected)
    vectors, steps, moved = (basis + steps) @ turn[:, :k], steps @ turn[:, :k], moved @ turn[:, :k]
    seen = np.linalg.norm(images @ turn[:, :k] + moved - vectors * values[:k], axis=0)
    along = np.einsum("ij,ij->j", steps, moved)
    unseen = dither_errors(cross.dither, cross.magnitude, along, steps)[1]
    noise = (8 * EPSILON[FLOAT64] + A.product_rounding(len(values))) * values[0]
    sizes = seen + _DEPENDENCE * unseen
    errors = sizes**2 / np.maximum(values[:k] - values[-1], sizes + noise)
    errors += _DEPENDENCE * unseen * np.linalg.norm(steps, axis=0) + noise

    spares, rest = values[k:], max(np.trace(cross.matrix) - values.sum(), 0)
    size = (spares @ spares + rough.discarded_size * rest) / (spares.sum() + rest or 1)
    notes = ("corrected 16-bit products in one exact pass",)
    return Spectrum(values[:k], vectors, errors, sizes + noise, notes, size)


def _newton_steps(matrix: Array, basis: Array, values: Array, residuals: Array) -> Array:
    """Solve (λ − matrix) · step = residual beyond `basis`, by conjugate gradients for each λ."""
    steps, left = np.zeros_like(residuals), residuals.copy()
    directions, squares = left.copy(), np.square(left).sum(axis=0)
    goal, tiny = _REDUCTION**2 * squares, np.finfo(float).tiny
    for _ in range(_MOST_STEPS):
        if (squares <= goal).all():
            break
        images = directions * values - matrix @ directions
        images -= basis @ (basis.T @ images)
        curvatures = np.einsum("ij,ij->j", directions, images)
        lengths = np.divide(squares, curvatures, np.zeros(len(values)), where=curvatures > tiny)
        steps += directions * lengths
        left -= images * lengths
        before, squares = squares, np.square(left).sum(axis=0)
        directions = left + directions * (squares / np.maximum(before, tiny))
    return steps
