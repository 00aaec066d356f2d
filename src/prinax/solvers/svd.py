"""Blockwise QR, then an SVD of the triangular factor. Nothing is squared."""

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT64, Array
from prinax.solvers.lapack import right_singular_pairs
from prinax.solvers.spectrum import Request, Spectrum
from prinax.standardize.standardized import Standardized


def svd(A: Standardized, request: Request) -> Spectrum:
    """With A = QR, the eigenpairs of AᵀA are R's right singular vectors, with λ = σ²."""
    sigmas, vectors = right_singular_pairs(A.triangular_factor())
    values = sigmas**2
    n_components = request.wanted(values) or len(values)
    errors = singular_noise(values)
    return Spectrum(values, vectors[:, :n_components], errors, np.full(len(values), errors[0]))


def singular_noise(values: Array) -> Array:
    """The eigenvalue errors of a backward stable SVD, which errs by some ε·σ₁ in each σ."""
    error = (64 + 0.5 * len(values) ** 0.5) * EPSILON[FLOAT64] * values[0] ** 0.5
    return np.asarray(error * (2 * np.sqrt(np.maximum(values, 0)) + error))
