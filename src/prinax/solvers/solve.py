"""Following a plan: run its route, move to a more careful one if need be, and return axes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import FLOAT32, FLOAT64, Array, row_bands
from prinax._util.words import format_bytes
from prinax.errors import MemoryLimitError
from prinax.solvers.covariance import covariance, remeasured
from prinax.solvers.dual import completed, lift
from prinax.solvers.krylov import krylov
from prinax.solvers.operators import NormalOperator
from prinax.solvers.plan import Plan, Route, route_for
from prinax.solvers.power import power
from prinax.solvers.spectrum import Request, Spectrum, TooCoarseError, TooCostlyError
from prinax.solvers.svd import svd
from prinax.standardize.cross_product import CrossProduct
from prinax.standardize.distances import residual_sums
from prinax.standardize.first_pass import FirstPass
from prinax.standardize.standardized import Standardized

_HEAVY_COLUMNS = 64
# Below this share of the total, a remainder found by subtraction may have under two right digits.
_DROWNED = {FLOAT32: 1e-3, FLOAT64: 1e-9}


class Solution(NamedTuple):
    """The leading eigenpairs of ZᵀZ, what they leave, and how they were found."""

    values: Array
    #: p x k.
    axes: Array
    #: False for a pair beyond the numerical rank.
    resolved: Array
    #: The sum of all the eigenvalues, and that of the discarded ones.
    total: float
    leftover: float
    #: (Σλ)² / Σλ² of the discarded eigenvalues.
    leftover_dimensions: float
    solver: str
    reason: str
    accuracy: float
    residual: float
    #: Z · axes, where a route by columns has it to full accuracy already.
    scores: Array | None = None


def solve(Z: Standardized, plan: Plan, request: Request, measured: FirstPass) -> Solution:
    """Run the plan's route, and then more careful ones until an answer meets the contract."""
    route, reasons, cross = plan.route, [plan.reason], measured.cross
    while True:
        oriented = _oriented(Z, route)
        try:
            spectrum = _run(route.solver, oriented, request, plan, cross)
            break
        except TooCostlyError:
            assert plan.fallback is not None
            route = plan.fallback
            if route.solver == "covariance" and route.dtype == Z.dtype:
                cross = measured.form_cross(route.rounds)
            reasons.append(f"the iteration was converging slowly, so {route.solver} took over")
        except (TooCoarseError, np.linalg.LinAlgError) as error:
            if route.solver == "svd":
                raise
            route, cross = _more_careful(route, oriented, Z, request, plan.memory), None
            reasons.append(f"{error}, so {route.solver} ran with more care")
    scores = None
    if route.by_columns:
        axes, scores = lift(replace(oriented, max_deferred_mean=0), spectrum, request.rank)
        spectrum = replace(spectrum, vectors=axes)
    by_rows = replace(Z, dtype=oriented.dtype)
    leftover, dimensions = _leftover(by_rows, spectrum, request, measured.squares)
    reason = "; ".join([*reasons, *spectrum.notes])
    spectrum = _padded(spectrum, request.returned)
    k = spectrum.vectors.shape[1]
    values, errors = np.maximum(spectrum.values[:k], 0), spectrum.value_errors[:k]
    values[request.rank :] = 0
    resolved = _are_resolved(values, errors, spectrum.vectors, measured, request.stored_rounding)
    accuracy = float((errors[resolved] / values[resolved]).max() / 2)
    return Solution(
        values=values,
        axes=spectrum.vectors,
        resolved=resolved,
        total=request.total,
        leftover=leftover,
        leftover_dimensions=float(min(max(dimensions, 1), len(spectrum.vectors))),
        solver=route.solver,
        reason=reason,
        accuracy=max(accuracy, measured.scale_rounding),
        residual=float(spectrum.residuals[:k].max() / values[0]),
        scores=scores if Z.root_weights is None else None,
    )


def _padded(spectrum: Spectrum, n_components: int) -> Spectrum:
    """With null axes up to `n_components`."""
    found = spectrum.vectors.shape[1]
    if found >= n_components:
        return spectrum
    extra = (0, n_components - found)
    axes = completed(np.pad(spectrum.vectors, ((0, 0), extra)), np.arange(n_components) >= found)
    parts = spectrum.values, spectrum.value_errors, spectrum.residuals
    values, errors, residuals = (np.pad(part[:found], extra) for part in parts)
    return Spectrum(values, axes, errors, residuals)


def _are_resolved(
    values: Array, errors: Array, axes: Array, measured: FirstPass, stored_rounding: float
) -> Array:
    """The numerical rank: which values stand above the solver's errors and the data's rounding."""
    sigmas, columns = np.sqrt(values), measured.columns
    resolved: Array = (values > errors) & (sigmas > 1e-13 * sigmas[0])
    if stored_rounding:
        # The singular value that rounding the data to its dtype would give each axis by itself.
        sizes = np.hypot(columns.mean, columns.spread) * measured.varying / columns.scale
        largest = sizes.max() or 1.0
        squares = np.square(sizes / largest)
        shares = np.concatenate([np.square(band) @ squares for band in row_bands(axes.T)])
        noise = stored_rounding * largest * measured.weight**0.5 * np.sqrt(shares)
        resolved &= sigmas * measured.unit > noise
    resolved[0] = True
    return resolved


def _oriented(Z: Standardized, route: Route) -> Standardized:
    dtype = FLOAT64 if FLOAT64 in (Z.dtype, route.dtype) else FLOAT32
    compiled, deferred = route.compiled, route.max_deferred_mean
    if (dtype, compiled, deferred) != (Z.dtype, Z.compiled, Z.max_deferred_mean):
        Z = replace(Z, dtype=dtype, compiled=compiled, max_deferred_mean=deferred)
    oriented = Z.transposed() if route.by_columns else Z
    assert oriented is not None
    return oriented


def _run(
    solver: str, A: Standardized, request: Request, plan: Plan, cross: CrossProduct | None
) -> Spectrum:
    """The eigenpairs of AᵀA, where A is Z, or Zᵀ on a route by columns."""
    if solver in ("covariance", "gram"):
        return covariance(A, request, cross or A.cross_product())
    if solver == "svd":
        return svd(A, request)
    operator = NormalOperator(A, request.n_components or 1)
    if solver == "power":
        return power(operator, request)
    spectrum = krylov(operator, request, plan.fallback.seconds if plan.fallback else math.inf)
    is_settled = A.dtype == FLOAT32 or request.is_met_by(spectrum)
    return spectrum if is_settled else remeasured(A, request, spectrum)


def _more_careful(
    route: Route, failed: Standardized, Z: Standardized, request: Request, memory: int
) -> Route:
    if failed.dtype == FLOAT32 or failed.deferred_mean_square:
        deferred = route.max_deferred_mean if failed.dtype == FLOAT32 else 0
        return replace(route, dtype=FLOAT64, max_deferred_mean=deferred)
    careful = route_for("svd", Z.matrix, request.n_components)
    if careful.bytes > memory:
        raise MemoryLimitError(
            f"The smallest variances need the svd solver, which takes about "
            f"{format_bytes(careful.bytes)}. Ask for fewer components, or allow more memory."
        )
    return careful


def _leftover(
    Z: Standardized, spectrum: Spectrum, request: Request, squares: Array
) -> tuple[float, float]:
    """The discarded sum of squares, and the number of dimensions that it fills.

    As a difference it can drown in the rounding of the total, and is then measured in a pass.
    """
    n_components = spectrum.vectors.shape[1]
    if n_components >= request.rank:
        return 0.0, 1.0
    kept, rest = spectrum.values[:n_components], np.maximum(spectrum.values[n_components:], 0)
    is_whole = len(spectrum.values) >= request.rank
    leftover = rest[: request.rank - n_components].sum() if is_whole else request.total - kept.sum()
    size = rest @ rest / rest.sum() if rest.any() else spectrum.discarded_size
    if leftover <= _DROWNED[Z.dtype] * request.total:
        axes = spectrum.vectors.astype(FLOAT64, copy=False)
        heavy = np.argsort(squares)[-_HEAVY_COLUMNS:]
        if not Z.matrix.sparse or squares[heavy].sum() < 0.999 * request.total:
            return _measured_leftover(Z, axes)
        # A few columns hold nearly everything. Measuring only those keeps the rest sparse.
        remainder = -axes @ axes[heavy].T
        remainder[heavy, np.arange(len(heavy))] += 1
        by_column = np.maximum(squares - np.square(axes) @ kept, 0)
        by_column[heavy] = replace(Z, dtype=FLOAT64).rotated_cross(remainder).diagonal()
        leftover = by_column.sum()
    return float(leftover), float(leftover / size) if size else 1.0


def _measured_leftover(Z: Standardized, axes: Array) -> tuple[float, float]:
    total, squares = residual_sums(Z, np.linalg.qr(axes)[0])
    # Squared distances in d dimensions have a variance of 2 / d times their squared mean.
    spread = squares - total**2 / Z.weight
    return total, 2 * total**2 / Z.weight / spread if spread > 0 else math.inf
