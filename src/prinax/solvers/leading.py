"""Only the wanted eigenpairs of a formed cross product, where that is quicker than all of them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType
from prinax._util.threads import own_threads
from prinax.matrix import costs
from prinax.solvers.budget import krylov_seconds
from prinax.solvers.krylov import krylov
from prinax.solvers.lapack import leading_eigenvectors, pairs_in_span
from prinax.solvers.operators import MatrixOperator
from prinax.solvers.rounding import Estimate, with_errors
from prinax.solvers.spectrum import Request, Spectrum, TooCostlyError
from prinax.standardize.cross_product import CrossProduct


def eigensolve_seconds(size: int, n_components: int | None, dtype: DType) -> float:
    """The expected time to solve a formed cross product, by the quickest way."""
    return min(_direct_seconds(size, n_components, dtype), _iteration_seconds(size, n_components))


def leading(cross: CrossProduct, request: Request) -> Estimate | None:
    """The wanted pairs, or None if all are as quick to find."""
    size, k, dtype = len(cross.matrix), request.n_components, request.contract.precision
    direct = _direct_seconds(size, k, dtype)
    if _iteration_seconds(size, k) < 0.9 * direct:
        with suppress(TooCostlyError):
            found = krylov(MatrixOperator(cross.matrix), request, direct)
            return _estimate(found, request, is_flat=found.discarded_size > 0.8 * found.values[-1])
    if k is None or direct == costs.eigh_seconds(size):
        return None
    return _estimate(_by_reduction(cross.matrix, _with_spares(k, size), dtype), request, False)


def _iteration_seconds(size: int, n_components: int | None) -> float:
    one_pass = MatrixOperator.seconds_for(size)
    expected = n_components or costs.TYPICAL_SHARE_COUNT
    return krylov_seconds(size, FLOAT64, expected, MatrixOperator.width, one_pass)


def _direct_seconds(size: int, n_components: int | None, dtype: DType) -> float:
    whole = costs.eigh_seconds(size)
    if n_components is None or size < tuning.PARTIAL_EIGH_SIZE:
        return whole
    reducing, each = (0.2, 1.8) if dtype == FLOAT32 else (0.4, 2.8)
    most = tuning.PARTIAL_EIGH_SHARES[dtype != FLOAT32]
    share = _with_spares(n_components, size) / size
    return whole * (reducing + each * share if share < most else 1)


def _with_spares(n_components: int, size: int) -> int:
    """A few more pairs show the gap below the last wanted one."""
    return min(n_components + max(n_components // 16, 8), size)


def _by_reduction(matrix: Array, count: int, dtype: DType) -> Spectrum:
    """LAPACK finds the vectors in `dtype`. Their values and residuals are measured in float64."""
    basis = leading_eigenvectors(matrix, count, dtype)
    images = matrix @ basis
    with own_threads(needed=True):  # SciPy's threads are still spinning, and would stall NumPy's
        values, turn = pairs_in_span(basis, basis.T @ images)
        vectors = basis @ turn
        residuals = np.linalg.norm(images @ turn - vectors * values, axis=0)
    gaps = np.maximum(values - values[-1], np.maximum(residuals, np.finfo(float).tiny))
    errors = residuals**2 / gaps + 8 * EPSILON[FLOAT64] * values[0]  # Kato and Temple
    rest = np.trace(matrix) - values.sum()
    squares = np.einsum("ij,ij->", matrix, matrix) - values @ values
    size = float(np.clip(squares / rest, rest / len(matrix), values[-1])) if rest > 0 else 0.0
    return Spectrum(values, vectors, errors, residuals, discarded_size=size)


def _estimate(found: Spectrum, request: Request, is_flat: bool) -> Estimate:
    def estimate(cross: CrossProduct) -> Spectrum:
        pairs = found.values, found.vectors
        spectrum = with_errors(cross, request, pairs, found.value_errors, is_flat)
        k = spectrum.vectors.shape[1]
        residuals = spectrum.residuals + (found.residuals - found.value_errors)[:k]
        # Spare values join the discarded ones.
        spares, rest = found.values[k:], max(request.total - found.values.sum(), 0)
        size = (spares @ spares + found.discarded_size * rest) / (spares.sum() + rest or 1)
        values = spectrum.values[:k]
        return replace(spectrum, values=values, residuals=residuals, discarded_size=size)

    return estimate
