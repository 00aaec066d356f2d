"""Eigenpairs of the formed cross product: the covariance of tall data, the Gram matrix of wide.

Squaring is fast and loses small eigenvalues, so each answer is checked against an estimate of
its rounding errors, and repaired by the cheapest step that is enough.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array
from prinax.matrix import costs
from prinax.matrix.summation import CROSS_PRODUCT_TERMS, worst_rounding
from prinax.solvers.contract import contract_for
from prinax.solvers.correction import corrected
from prinax.solvers.lapack import Pairs, eigenpairs, graded_eigenpairs
from prinax.solvers.leading import leading
from prinax.solvers.rounding import rounding_scales, with_errors, with_measured_rounding
from prinax.solvers.spectrum import Request, Spectrum, TooCoarseError
from prinax.solvers.svd import singular_noise
from prinax.standardize.cross_product import CrossProduct
from prinax.standardize.standardized import Standardized

# How far the error estimates overstate the square of a typical error.
_OVERSTATEMENT = {FLOAT32: 16, FLOAT64: 2}
# Columns whose sums of squares differ by more than this gain from being equilibrated.
_GRADED_RANGE = 1e4


def covariance(A: Standardized, request: Request, cross: CrossProduct) -> Spectrum:
    """Solve by the cross product, with as many repairs as its rounding errors call for."""
    if cross.dither is not None:
        if request.is_met_by(spectrum := _from_rounded(A, request, cross)):
            return spectrum
        spectrum = covariance(A, request, A.cross_product())
        return replace(spectrum, notes=("16-bit products were too coarse", *spectrum.notes))
    if (few := leading(cross, request)) is not None:
        cross = with_measured_rounding(A, cross, request, few)
        if request.is_met_by(spectrum := few(cross)):
            return spectrum
    pairs, noise = _every_pair(cross)
    whole = partial(with_errors, request=request, pairs=pairs, noise=noise)
    if few is None:
        cross = with_measured_rounding(A, cross, request, whole)
    if request.is_met_by(spectrum := whole(cross)):
        return spectrum
    if A.size > tuning.QUICK_EIGH_SIZE and request.is_met_by(whole(cross, noise=0.0)):
        with suppress(TooCoarseError):  # only the eigensolver's own noise was in the way
            return _refined(A, cross, request, pairs, noise, from_matrix=True)
    diagonal = cross.matrix.diagonal()
    is_graded = diagonal.max() > _GRADED_RANGE * diagonal.min()
    if is_graded and costs.eigh_seconds(A.size) < costs.cross_seconds(A.matrix, FLOAT64):
        finer = graded_eigenpairs(cross.matrix)
        graded = with_errors(cross, request, finer, singular_noise(finer[0]))
        if request.is_met_by(graded):
            return replace(graded, notes=("equilibrated columns of very different sizes",))
    return _refined(A, cross, request, pairs, noise, from_matrix=False)


def _every_pair(cross: CrossProduct) -> tuple[Pairs, float]:
    """With the error that the eigensolver may make in any value."""
    values, _vectors = pairs = eigenpairs(cross.matrix)
    return pairs, float((4 + 0.25 * len(values) ** 0.5) * EPSILON[FLOAT64] * values[0])


def _from_rounded(A: Standardized, request: Request, cross: CrossProduct) -> Spectrum:
    """The pairs of a cross product of 16-bit values. For float64, they are then corrected."""
    k, rough = request.n_components, request
    if is_corrected := A.dtype == FLOAT64 and k is not None:
        count = costs.corrected_pairs(k or 0)
        rough = replace(request, n_components=count, contract=contract_for(FLOAT32, None))
    few = leading(cross, rough)
    spectrum = few(cross) if few else with_errors(cross, rough, *_every_pair(cross))
    if not (is_corrected and k):
        return spectrum
    rest = spectrum.values[count:]
    size = rest @ rest / rest.sum() if rest.any() else spectrum.discarded_size
    return corrected(A, cross, replace(spectrum, discarded_size=size), k)


def _refined(
    A: Standardized,
    cross: CrossProduct,
    request: Request,
    pairs: Pairs,
    noise: float,
    from_matrix: bool,
) -> Spectrum:
    """Find the small variances again by themselves: from the matrix, or in a pass over the data."""
    values, vectors = pairs
    size = len(values)
    whole = with_errors(cross, replace(request, n_components=size), pairs, noise)
    entry_errors = cross.rounding * rounding_scales(cross, vectors) + noise
    head = _trusted_head(whole, request, entry_errors, _OVERSTATEMENT[A.dtype])
    if (A.dtype == FLOAT32 or from_matrix) and head < 2 * size // 3:
        raise TooCoarseError("float32 products were too coarse for the smaller variances")
    tail = vectors[:, head:]
    if from_matrix:
        tail_values, turn = graded_eigenpairs(tail.T @ (cross.matrix @ tail))
        own = replace(request, n_components=size - head)
        rounding = with_errors(cross, own, (tail_values, tail @ turn), 0.0).value_errors
    else:
        tail_values, turn, rounding = _pairs_within(A, tail)
    values = np.concatenate([whole.values[:head], tail_values])
    vectors = np.hstack([vectors[:, :head], tail @ turn])
    errors = np.concatenate([whole.value_errors[:head], rounding + singular_noise(values)[head:]])
    residuals = np.concatenate([whole.residuals[:head], whole.residuals[head:] @ np.square(turn)])
    order = np.argsort(-values, kind="stable")
    wanted = order[: request.wanted(values[order]) or size]
    how = "by themselves" if from_matrix else "in a second pass"
    notes = (f"measured the {size - head} smallest variances again {how}",)
    spectrum = Spectrum(values[order], vectors[:, wanted], errors[wanted], residuals[wanted], notes)
    if not request.is_met_by(spectrum):
        raise TooCoarseError("the cross product was too coarse for the smaller variances")
    return spectrum


def remeasured(A: Standardized, request: Request, spectrum: Spectrum) -> Spectrum:
    """Measure the variances along an iteration's axes again, so small ones keep their digits."""
    values, turn, rounding = _pairs_within(A, spectrum.vectors)
    was_right = spectrum.value_errors <= request.contract.value_limit(values, values[0])
    errors = rounding + singular_noise(values) + was_right * spectrum.value_errors
    vectors = spectrum.vectors @ turn
    notes = *spectrum.notes, "measured the variances again in one more pass"
    return replace(spectrum, values=values, vectors=vectors, value_errors=errors, notes=notes)


def _pairs_within(A: Standardized, basis: Array) -> tuple[Array, Array, Array]:
    """The eigenvalues within a basis, its turn onto their vectors, and their rounding errors."""
    rotated = replace(A, dtype=FLOAT64).rotated_cross(basis)
    values, turn = graded_eigenpairs(rotated)
    unit = worst_rounding(CROSS_PRODUCT_TERMS[FLOAT64], FLOAT64)
    return values, turn, unit * (rotated.diagonal() @ np.square(turn))


def _trusted_head(
    whole: Spectrum, request: Request, entry_errors: Array, overstatement: float
) -> int:
    """How many leading pairs are right, and leak too little into the rest to spoil them."""
    values, errors, largest = whole.values, whole.value_errors, whole.values[0]
    last = min(request.wanted(values) or len(values), request.rank) - 1
    limit = request.contract.value_limit(np.maximum(values[[last]] - errors[last], 0), largest)[0]
    right = request.shortfall(values, errors, whole.residuals, largest) <= 1
    # Second-order perturbation: an error E between axes i and j moves λᵢ by E² / λⱼ.
    couplings = entry_errors * entry_errors[last:].max() / overstatement
    leak = np.cumsum(couplings / np.maximum(values, errors))
    return int(np.argmin(np.append((right & (leak <= limit / 2))[:-1], False)))
