"""From eigenvectors of ZZᵀ to axes: Zᵀu / σ, made orthonormal from the largest down."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array
from prinax.matrix.base import BlockPlan
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseMatrix
from prinax.solvers.spectrum import Spectrum
from prinax.standardize.standardized import Standardized

#: A σ under this share of the largest is rounding, and gives no direction.
_NULL = {FLOAT32: 1e-6, FLOAT64: 1e-13}
#: A tenth of what the contract allows, so such axes need not be made orthonormal.
_NEGLIGIBLE_OVERLAP = 1e-11
_FEW_NULL = 4


def lift(A: Standardized, spectrum: Spectrum, rank: int) -> tuple[Array, Array | None]:
    """The axes, p x k, for a spectrum of ZZᵀ. With them Z · axes, if that is σu to rounding."""
    k = spectrum.vectors.shape[1]
    sigmas = np.sqrt(np.maximum(spectrum.values[:k], 0))
    is_null = (sigmas <= _NULL[A.dtype] * sigmas[0]) | (np.arange(k) >= rank)
    axes = A.times(spectrum.vectors / np.where(is_null, np.inf, sigmas), order="F")
    # Two axes overlap by no more than the residual of either over the smaller of their values.
    errors = np.maximum(spectrum.residuals[:k], spectrum.value_errors[:k])[~is_null]
    overlap = (errors / sigmas[~is_null] ** 2).max()
    if overlap > _NEGLIGIBLE_OVERLAP or is_null.sum() > _FEW_NULL or A.dtype != FLOAT64:
        return completed(axes, is_null), None
    for column in np.flatnonzero(is_null):
        noise = np.random.default_rng(column).random(len(axes)) - 0.5
        for _round in range(2):
            noise -= axes @ (noise @ axes)
        axes[:, column] = noise / np.linalg.norm(noise)
    return axes, spectrum.vectors * np.where(is_null, 0, sigmas)


def completed(axes: Array, is_null: Array) -> Array:
    """Orthonormal axes. A null one, which has no variance, is any direction that the rest leave."""
    for column in np.flatnonzero(is_null):
        noise = np.random.default_rng(column).random(len(axes)) - 0.5
        axes[:, column] = noise * (12 / len(axes)) ** 0.5
    if axes.size > tuning.SMALL_AXES_ENTRIES and _orthonormalize_in_place(axes):
        return axes
    return np.asarray(np.linalg.qr(axes)[0])


def _orthonormalize_in_place(axes: Array) -> bool:
    """Cholesky QR, which needs no copy. False if the columns are too far from independent."""
    matrix, identity = DenseMatrix(axes), np.eye(axes.shape[1])
    plan = BlockPlan(max(tuning.CACHED_ENTRIES // axes.shape[1], tuning.LEAST_AXES_ROWS))

    def combine(span: slice, block: Block) -> None:
        axes[span] = (inverse @ block.dense().T).T

    for _round in range(3):
        cross = Standardized(matrix).cross_product().matrix
        if np.abs(cross - identity).max() <= (1e-12 if axes.dtype == FLOAT64 else 1e-6):
            return True
        try:
            inverse = np.linalg.inv(np.linalg.cholesky(cross))
        except np.linalg.LinAlgError:
            return False
        matrix.collect(combine, plan)
        if np.abs(inverse).sum(axis=1).max() < 10:
            return True
    return False
