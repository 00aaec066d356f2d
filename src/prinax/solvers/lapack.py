"""Dense decompositions of small matrices, largest value first."""

from collections.abc import Callable

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType
from prinax._util.threads import interruptible, own_threads

#: Values, and their vectors as columns.
Pairs = tuple[Array, Array]


def _run[T](call: Callable[[], T], size: int) -> T:
    return interruptible(call) if size >= tuning.INTERRUPTIBLE_SIZE else call()


def eigenpairs(symmetric: Array) -> Pairs:
    """All eigenvalues, and their eigenvectors as columns."""
    values, vectors = _run(lambda: np.linalg.eigh(symmetric), len(symmetric))
    return values[::-1], vectors[:, ::-1]


def leading_eigenvectors(symmetric: Array, count: int, dtype: DType) -> Array:
    """Those of the `count` largest values of a cross product, found in `dtype`, in float64."""
    from scipy.linalg import eigh

    size = len(symmetric)
    scaled = np.multiply(symmetric, 1 / symmetric.diagonal().max(), np.empty((size, size), dtype))
    wanted = {
        "subset_by_index": (size - count, size - 1),
        "overwrite_a": True,
        "check_finite": False,
    }
    with own_threads(needed=size < tuning.THREADED_REDUCTION_SIZE):
        return np.asarray(_run(lambda: eigh(scaled.T, **wanted), size)[1], np.float64)


def pairs_in_span(basis: Array, projected: Array) -> Pairs:
    """Rayleigh-Ritz: the values of `projected` = basisᵀ S basis, and the turn onto their vectors.

    The basis need only be nearly orthonormal; `basis @ turn` is so exactly.
    """
    inverse = np.linalg.inv(np.linalg.cholesky(basis.T @ basis))
    values, turn = eigenpairs(inverse @ ((projected + projected.T) / 2) @ inverse.T)
    return values, inverse.T @ turn


def right_singular_pairs(factor: Array, complete: bool = False) -> Pairs:
    """Singular values and right vectors. Taking the largest columns first keeps small values."""
    order = np.argsort(-np.abs(factor).max(axis=0), kind="stable")
    ordered = factor[:, order]
    try:
        _, sigmas, rows = _run(lambda: np.linalg.svd(ordered, complete), min(ordered.shape))
    except np.linalg.LinAlgError:
        from scipy.linalg import svd

        _, sigmas, rows = svd(ordered, complete, lapack_driver="gesvd")
    return sigmas, rows.T[np.argsort(order)]


def graded_eigenpairs(cross: Array) -> Pairs:
    """Eigenpairs of a cross product whose columns differ greatly in size.

    `eigh` errs by ε·λ₁ in every value. Equilibrating, taking a square root and decomposing
    that errs by ε·σ₁ in every σ, which is far less for the small ones.
    """
    norms = np.sqrt(np.maximum(cross.diagonal(), 0))
    divisors = np.where(norms > 0, norms, 1)
    values, vectors = eigenpairs(cross / divisors / divisors[:, None])
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * norms
    sigmas, vectors = right_singular_pairs(root)
    return sigmas**2, vectors
