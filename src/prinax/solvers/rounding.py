"""How far the rounding of a formed cross product may have moved its eigenpairs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array
from prinax.solvers.lapack import Pairs
from prinax.solvers.spectrum import Request, Spectrum
from prinax.standardize.cross_product import CrossProduct, Dither
from prinax.standardize.standardized import Standardized

#: Eigenpairs that have been found, with their errors under a cross product's `rounding`.
Estimate = Callable[[CrossProduct], Spectrum]

# The rounding of an entry, in ε, that no measurement may talk down. Continuous data has about 1.
_LEAST_ROUNDING = 16
# Rounding errors, in their usual size, that the estimate for one eigenvalue allows for.
_MARGIN = 8
# Standard deviations of a random error that are allowed for. By Hoeffding's inequality, one value
# in 100,000 could be further off if every rounding had its greatest variance; few have.
_DEVIATIONS = 5


def with_errors(
    cross: CrossProduct, request: Request, pairs: Pairs, noise: Array | float, is_flat: bool = False
) -> Spectrum:
    """The wanted pairs, with the rounding of the matrix added to the eigensolver's `noise`."""
    values, vectors = pairs
    n_components = request.wanted(values) or len(values)
    vectors = vectors[:, :n_components]
    unit, scales = cross.rounding, rounding_scales(cross, vectors)
    noise = noise if isinstance(noise, float) else noise[:n_components]
    clusters = _cluster_sizes(values, unit * scales, len(vectors), is_flat)
    # Equal columns round alike, so their errors add up to a share of the value itself.
    errors = unit * np.maximum(scales * np.sqrt(clusters), values[:n_components]) + noise
    residuals = unit / _MARGIN * np.sqrt(scales * cross.magnitude.sum()) + noise
    if cross.dither is not None:
        kept = values[:n_components]
        deviations, more = dither_errors(cross.dither, cross.magnitude, kept, vectors)
        clusters = _cluster_sizes(values, 1.5 * deviations, len(vectors), is_flat)
        errors += deviations * (_DEVIATIONS + 1.5 * np.sqrt(clusters - 1))
        residuals += more
    return Spectrum(np.maximum(values, 0), vectors, errors, residuals)


def rounding_scales(cross: CrossProduct, vectors: Array) -> Array:
    """What the rounding along each vector is in proportion to."""
    own = np.einsum("i,ij,ij->j", cross.magnitude, vectors, vectors)
    return np.asarray(own + np.einsum("i,ij->j", cross.bias, vectors) ** 2)


def _cluster_sizes(values: Array, errors: Array, size: int, is_flat: bool) -> Array:
    """How many values lie close enough to each wanted one for rounding to mix them.

    Errors in the entries shift a cluster of m values by about √m times one error. Where `values`
    stops early, a cluster that reaches its end may go on to fill the spectrum.
    """
    wanted, reach, rising = values[: len(errors)], errors * size**0.5, values[::-1]
    counts = rising.searchsorted(wanted + reach, "right") - rising.searchsorted(wanted - reach)
    is_open = (len(values) < size) & (wanted - reach <= values[-1]) & ((counts > 1) | is_flat)
    return np.where(is_open, size, np.maximum(counts, 1))


def dither_errors(dither: Dither, magnitude: Array, values: Array, vectors: Array) -> Pairs:
    """The standard deviation of each value's error, and the size of its residual, at most.

    With errors E in the rows, a value moves by 2 (Zv)·(Ev), and its residual is ZᵀEv + EᵀZv.
    The diagonal is exact, so it lacks its part of these, which may have cancelled the other parts.
    """
    shares = np.square(vectors)
    along = (dither.variances @ shares).max(axis=0)
    diagonal = (magnitude * dither.variances.max(axis=0)) @ np.square(shares)
    squares = np.maximum(values, 0) + np.square(dither.offsets @ vectors).sum(axis=0)
    squares += dither.n_rows * along  # the errors' products with each other
    across = dither.variances.sum(axis=1).max()
    residuals = np.sqrt(squares * across + magnitude.sum() * along)
    return 2 * np.sqrt(squares * along + diagonal), residuals


def with_measured_rounding(
    A: Standardized, cross: CrossProduct, request: Request, estimate: Estimate
) -> CrossProduct:
    """Measure float32's rounding in a float64 pass, where the worst case alone fails the contract.

    Only data that repeats its values comes near the worst case.
    """
    least = _LEAST_ROUNDING * EPSILON[FLOAT32]
    if A.dtype != FLOAT32 or A.size < tuning.MEASURED_ROUNDING_SIZE or cross.rounding <= least:
        return cross
    spectrum = estimate(cross)
    at_best = replace(cross, rounding=least)
    if request.is_met_by(spectrum) or not request.is_met_by(estimate(at_best)):
        return cross
    probes = spectrum.vectors[:, request.probed(spectrum.vectors.shape[1])]
    errors = replace(A, dtype=FLOAT64).normal_times(probes) - cross.matrix @ probes
    scales = np.maximum(rounding_scales(cross, probes), np.finfo(float).tiny)
    along = np.abs(np.einsum("ij,ij->j", probes, errors)) / scales
    typical = np.linalg.norm(errors, axis=0) / np.sqrt(scales * cross.magnitude.sum())
    measured = max(least, 3 * along.max(), _MARGIN * typical.max())
    return replace(cross, rounding=min(cross.rounding, measured))
