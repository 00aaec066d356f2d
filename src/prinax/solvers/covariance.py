"""Eigenpairs of the formed cross product: the covariance of tall data, the Gram matrix of wide.

Squaring is fast and loses small eigenvalues, so each answer is checked against an estimate of
its rounding errors, and repaired by the cheapest step that is enough.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from prinax import costs
from prinax.arrays import EPSILON, FLOAT32, FLOAT64, Array
from prinax.solvers.krylov import krylov, krylov_seconds
from prinax.solvers.lapack import eigenpairs, graded_eigenpairs
from prinax.solvers.operators import MatrixOperator
from prinax.solvers.spectrum import Spectrum, Target, TooCoarseError, TooCostlyError
from prinax.solvers.svd import singular_noise
from prinax.standardize.view import CrossProduct, View

# An entry errs by about one ε on continuous data. It errs by up to about 16 on data with few
# distinct values, whose roundings all lean one way.
_ROUNDING_STEPS = 16
_GRADED_RANGE = 1e4


def covariance(view: View, target: Target) -> Spectrum:
    cross = view.cross_product()
    spectrum = _leading(cross, target)
    if spectrum is not None and target.is_met_by(spectrum):
        return spectrum
    values, vectors = eigenpairs(cross.matrix)
    noise = (4 + 0.25 * len(values) ** 0.5) * EPSILON[FLOAT64] * values[0]
    spectrum = _with_errors(cross, target, values, vectors, noise)
    if target.is_met_by(spectrum):
        return spectrum
    diagonal = cross.matrix.diagonal()
    is_graded = diagonal.max() > _GRADED_RANGE * diagonal.min()
    if is_graded and costs.eigh_seconds(view.size) < costs.cross_seconds(view.source, FLOAT64):
        pairs = graded_eigenpairs(cross.matrix)
        graded = _with_errors(cross, target, *pairs, singular_noise(pairs[0]))
        if target.is_met_by(graded):
            return replace(graded, notes=("equilibrated columns of very different sizes",))
    return _refined(view, cross, target, values, vectors, noise)


def eigensolve_seconds(size: int, count: int | None) -> float:
    return min(costs.eigh_seconds(size), _iteration_seconds(size, count))


def _iteration_seconds(size: int, count: int | None) -> float:
    one_pass = MatrixOperator.seconds_for(size)
    expected = count or costs.TYPICAL_SHARE_COUNT
    return krylov_seconds(size, FLOAT64, expected, MatrixOperator.width, one_pass)


def _leading(cross: CrossProduct, target: Target) -> Spectrum | None:
    """Only the wanted pairs, by Krylov iteration, if that is quicker than finding them all."""
    size = len(cross.matrix)
    budget = costs.eigh_seconds(size)
    if _iteration_seconds(size, target.count) < 0.7 * budget:
        with suppress(TooCostlyError):
            found = krylov(MatrixOperator(cross.matrix), target, budget)
            is_flat = found.discarded_size > 0.8 * found.values[-1]
            spectrum = _with_errors(
                cross, target, found.values, found.vectors, found.value_errors, is_flat
            )
            rounding = spectrum.residuals - found.value_errors
            return replace(
                spectrum, residuals=rounding + found.residuals, discarded_size=found.discarded_size
            )
    return None


def _with_errors(
    cross: CrossProduct,
    target: Target,
    values: Array,
    vectors: Array,
    noise: Array | float,
    flat_beyond: bool = False,
) -> Spectrum:
    """The wanted pairs, with the rounding of the matrix added to the eigensolver's `noise`."""
    count = target.wanted(values) or len(values)
    vectors = vectors[:, :count]
    unit = _ROUNDING_STEPS * EPSILON[cross.dtype]
    sizes = _sizes(cross, vectors)
    noise = noise if isinstance(noise, float) else noise[:count]
    clusters = _cluster_sizes(values, unit * sizes, len(vectors), flat_beyond)
    errors = unit * sizes * np.sqrt(clusters) + noise
    residuals = unit / 8 * np.sqrt(sizes * cross.magnitude.sum()) + noise
    return Spectrum(np.maximum(values, 0), vectors, errors, residuals)


def _sizes(cross: CrossProduct, vectors: Array) -> Array:
    """What the rounding along each vector is in proportion to."""
    own = np.einsum("i,ij,ij->j", cross.magnitude, vectors, vectors)
    return np.asarray(own + np.einsum("i,ij->j", cross.bias, vectors) ** 2)


def _cluster_sizes(values: Array, errors: Array, size: int, flat_beyond: bool) -> Array:
    """How many values lie close enough to each wanted one for rounding to mix them.

    Errors in the entries shift a cluster of m values by about √m times one error. Where `values`
    stops early, a cluster that reaches its end may go on to fill the spectrum.
    """
    wanted, reach, rising = values[: len(errors)], errors * size**0.5, values[::-1]
    counts = rising.searchsorted(wanted + reach, "right") - rising.searchsorted(wanted - reach)
    is_open = (len(values) < size) & (wanted - reach <= values[-1]) & ((counts > 1) | flat_beyond)
    return np.where(is_open, size, np.maximum(counts, 1))


def _refined(
    view: View, cross: CrossProduct, target: Target, values: Array, vectors: Array, noise: float
) -> Spectrum:
    """Measure the small variances again, in a pass over the data rotated onto their axes."""
    size = len(values)
    whole = _with_errors(cross, replace(target, count=size), values, vectors, noise)
    entry_errors = _ROUNDING_STEPS * EPSILON[cross.dtype] * _sizes(cross, vectors) + noise
    slack = _ROUNDING_STEPS if cross.dtype == FLOAT32 else 2
    head = _trusted_head(whole, target, entry_errors, slack)
    if cross.dtype == FLOAT32 and head < 2 * size // 3:
        raise TooCoarseError("float32 products were too coarse for the smaller variances")
    tail = vectors[:, head:]
    rotated = replace(view, dtype=FLOAT64).rotated_cross(tail)
    tail_values, turn = graded_eigenpairs(rotated)
    values = np.concatenate([whole.values[:head], tail_values])
    vectors = np.hstack([vectors[:, :head], tail @ turn])
    rounding = _ROUNDING_STEPS * EPSILON[FLOAT64] * (rotated.diagonal() @ np.square(turn))
    errors = np.concatenate([whole.value_errors[:head], rounding + singular_noise(values)[head:]])
    residuals = np.concatenate([whole.residuals[:head], whole.residuals[head:] @ np.square(turn)])
    order = np.argsort(-values, kind="stable")
    wanted = order[: target.wanted(values[order]) or size]
    note = f"measured the {size - head} smallest variances again in a second pass"
    spectrum = Spectrum(
        values[order], vectors[:, wanted], errors[wanted], residuals[wanted], (note,)
    )
    if not target.is_met_by(spectrum):
        raise TooCoarseError("the cross product was too coarse for the smaller variances")
    return spectrum


def _trusted_head(whole: Spectrum, target: Target, entry_errors: Array, slack: float) -> int:
    """How many leading pairs are right, and leak too little into the rest to spoil them.

    `slack` is how far the error estimates overstate the square of a typical error.
    """
    values, errors, largest = whole.values, whole.value_errors, whole.values[0]
    last = min(target.wanted(values) or len(values), target.rank) - 1
    limit = target.contract.value_limit(np.maximum(values[[last]] - errors[last], 0), largest)[0]
    right = target.shortfall(values, errors, whole.residuals, largest) <= 1
    # Second-order perturbation: an error E between axes i and j moves λᵢ by E² / λⱼ.
    couplings = entry_errors * entry_errors[last:].max() / slack
    leak = np.cumsum(couplings / np.maximum(values, errors))
    return int(np.argmin(np.append((right & (leak <= limit / 2))[:-1], False)))
