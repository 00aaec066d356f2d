"""Rows reduced to their weight, their mean and a square root of their scatter.

A root keeps the small variances that a sum of cross products loses, and a stream cannot be read
again to find them.
"""

from dataclasses import dataclass

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, DType
from prinax.errors import InputError
from prinax.matrix import blocking
from prinax.matrix.base import Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.summation import stacked_factor
from prinax.standardize import extremes
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.moments import Moments, measure_rows
from prinax.standardize.standardized import Standardized

# Above this least eigenvalue of a batch's correlations, Cholesky keeps nine digits of every σ.
_WELL_CONDITIONED = 1e-5


@dataclass(frozen=True, eq=False)
class Factored:
    """The mean is `origin + offset`, and the scatter about it is `rootᵀ · root`."""

    weight: float
    origin: Array
    offset: Array
    root: Array

    def merge(self, other: Factored) -> Factored:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        step = (other.origin - self.origin) + (other.offset - self.offset)
        between = step[None] * (self.weight / weight * other.weight) ** 0.5
        root = _compact(self.root, other.root, between)
        return Factored(weight, self.origin, self.offset + step * (other.weight / weight), root)

    def reordered(self, order: list[int] | slice) -> Factored:
        return Factored(self.weight, self.origin[order], self.offset[order], self.root[:, order])

    def canonical(self) -> Factored:
        """The same summary, in numbers that depend on the mean and the scatter alone.

        As it is built, the origin may be one of the rows, and the root may hold centred rows: a
        short batch is its own root, and a QR passes a row through at each constant column.
        A pivoted QR takes such columns last.
        """
        from scipy.linalg import qr

        triangle, order = qr(self.root, mode="r", pivoting=True, check_finite=False)
        triangle = triangle[: min(self.root.shape)]
        triangle *= np.where(triangle.diagonal() < 0, -1, 1)[:, None]
        mean = self.origin + self.offset
        remainder = (self.origin - mean) + self.offset
        return Factored(self.weight, mean, remainder, triangle[:, np.argsort(order)])


class Summarized(Matrix):
    """Rows that are gone. A fit runs on the root of their scatter, which has the same ZᵀZ."""

    def __init__(self, factored: Factored, n_samples: int, dtype: DType) -> None:
        self.factored, self.shape, self.dtype = factored, (n_samples, len(factored.origin)), dtype

    def read(self, span: slice) -> Block:
        raise InputError(
            "A summary no longer has its rows, which this needs. Fit the rows themselves."
        )

    def for_many_passes(self) -> Root:
        return Root(self.factored)


class Root(DenseMatrix):
    def __init__(self, factored: Factored) -> None:
        super().__init__(factored.root)
        self.factored = factored


def factor_rows(matrix: Matrix, weights: Array | None) -> Factored:
    """The rows' weight, mean and root. Raises `NonFiniteError` if a value is not finite."""
    n_samples, n_features = matrix.shape
    is_tall = n_samples > 2 * n_features
    block_plan = blocking.cross_plan(matrix, FLOAT64, tuning.PASS_ALLOWANCE_BYTES, None)
    moments = measure_rows(matrix, weights, FLOAT64, block_plan, with_scatter=is_tall)
    if not np.isfinite(moments.magnitude + moments.offset).all():
        extremes.require_finite(matrix)
    root = _cholesky_root(moments)
    if root is None:
        variances = np.nan_to_num(moments.squares.clip(min=0) / (moments.weight or 1), posinf=0)
        scale, spread = np.ones(n_features), np.sqrt(variances)
        columns = ColumnStatistics.about(moments.origin, moments.offset, scale, spread)
        Z = Standardized(matrix, columns, None if weights is None else np.sqrt(weights))
        is_short = n_samples <= n_features  # and so is its own root
        root = Z.explicit(slice(0, n_samples)).copy() if is_short else Z.triangular_factor()
    return Factored(moments.weight, moments.origin, moments.offset, root)


def _cholesky_root(moments: Moments) -> Array | None:
    """The quick root, for a batch whose cross product has lost nothing."""
    varying = moments.varying
    is_constant = (moments.magnitude == 0) & (moments.offset == 0)
    is_safe = (moments.magnitude > 1e-100) & (moments.magnitude < 1e100)
    if moments.scatter is None or not (varying.any() and (is_safe & varying | is_constant).all()):
        return None
    norms = np.sqrt(moments.squares[varying])
    correlations = moments.scatter[np.ix_(varying, varying)] / norms / norms[:, None]
    margin = _WELL_CONDITIONED * moments.magnitude[varying] / moments.squares[varying]
    try:
        np.linalg.cholesky(correlations - np.diag(margin))
    except np.linalg.LinAlgError:
        return None
    root = np.zeros((len(norms), len(varying)))
    root[:, varying] = np.linalg.cholesky(correlations).T * norms
    return root


def _compact(*parts: Array) -> Array:
    """One root for several. A QR gains nothing until there are more rows than columns."""
    is_tall = sum(map(len, parts)) > parts[0].shape[1]
    return stacked_factor(*parts) if is_tall else np.concatenate(parts)
