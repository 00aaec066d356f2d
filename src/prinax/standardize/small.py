"""Standardising a table so small that calls, not arithmetic, are what take the time."""

import numpy as np

from prinax._util.arrays import FLOAT64, Array, minus_row
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.summation import column_sums, cross_product
from prinax.standardize.columns import ColumnStatistics


def small_values(matrix: Matrix, most_entries: int) -> Array | None:
    """The values of a small array, if float64 holds them exactly."""
    if type(matrix) is not DenseMatrix or matrix.values.size > most_entries:
        return None
    values = matrix.values
    is_exact = values.itemsize < 8 or values.dtype == FLOAT64
    is_exact = is_exact or (values.dtype.kind != "f" and np.abs(values).max(initial=0) < 2**53)
    return values if is_exact else None


def small_cross(values: Array, scale: bool, ddof: float) -> tuple[Array, ColumnStatistics] | None:
    """ZᵀZ, or None if a column is constant, extreme or not finite, or the first rows are odd."""
    n_samples, n_features = values.shape
    origin = np.add.reduce(values[:4], dtype=FLOAT64) / min(n_samples, 4)
    shifted = minus_row(values.astype(FLOAT64), origin, in_place=True)
    sums = column_sums(shifted)
    offset, cross = sums / n_samples, cross_product(shifted)
    magnitudes = cross.diagonal().tolist()
    cross -= sums[:, None] * offset
    squares = cross.diagonal()
    if not all(
        1e-100 < magnitude < 8 * square < 1e100  # centring cancelled under one digit
        for magnitude, square in zip(magnitudes, squares.tolist(), strict=True)
    ):
        return None
    spread = np.sqrt(squares / n_samples)
    divisors = spread * (n_samples / (n_samples - ddof)) ** 0.5 if scale else np.ones(n_features)
    if scale:
        cross = cross / divisors / divisors[:, None]
    return cross, ColumnStatistics.about(origin, offset, divisors, spread)


def small_scores(values: Array, columns: ColumnStatistics, panel: Array) -> Array:
    """Z · panel, with Z formed."""
    standardized = values - columns.mean
    standardized -= columns.mean_remainder
    standardized /= columns.scale
    scores: Array = standardized @ panel
    return scores
