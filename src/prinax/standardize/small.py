"""Standardising a table so small that calls, not arithmetic, are what take the time."""

import numpy as np

from prinax.arrays import FLOAT64, Array
from prinax.sources.base import Source
from prinax.sources.memory import ArraySource
from prinax.standardize.columns import Columns


def small_floats(source: Source, most_entries: int) -> Array | None:
    """The values of a small array, if float64 holds them exactly."""
    if type(source) is not ArraySource or source.values.size > most_entries:
        return None
    values = source.values
    is_exact = values.itemsize < 8 or values.dtype == FLOAT64
    if is_exact or (values.dtype.kind != "f" and np.abs(values).max(initial=0) < 2**53):
        return values.astype(FLOAT64, copy=False)
    return None


def small_cross(values: Array, scale: bool, ddof: float) -> tuple[Array, Columns] | None:
    """ZᵀZ of centred rows, or None if a column is constant, extreme or not finite."""
    length, width = values.shape
    centred = values - values[0]
    offset = np.add.reduce(centred) / length
    centred -= offset
    cross = centred.T @ centred
    squares = cross.diagonal()
    if not all(1e-100 < square < 1e100 for square in squares.tolist()):
        return None
    mean, spread = values[0] + offset, np.sqrt(squares / length)
    divisors = spread * (length / (length - ddof)) ** 0.5 if scale else np.ones(width)
    if scale:
        cross = cross / divisors / divisors[:, None]
    return cross, Columns(mean, (values[0] - mean) + offset, divisors, spread)


def small_scores(values: Array, columns: Columns, panel: Array) -> Array:
    standardized = values - columns.mean
    standardized -= columns.mean_remainder
    standardized /= columns.scale
    scores: Array = standardized @ panel
    return scores
