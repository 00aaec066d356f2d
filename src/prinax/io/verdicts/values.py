"""Looking at some of a file's numbers, without a copy of the rest."""

from collections.abc import Sequence

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array
from prinax.matrix.base import BlockPlan, Blocks, Matrix


def picked(matrix: Matrix, columns: Sequence[int] | None, most_rows: int | None = None) -> Array:
    """These columns, whole or at evenly spaced rows, in float64."""
    step = -(-matrix.shape[0] // most_rows) if most_rows else 1
    chosen = slice(None) if columns is None else list(columns)

    def work(blocks: Blocks) -> list[Array]:
        parts = (block.dense()[-span.start % step :: step] for span, block in blocks)
        return [part[:, chosen].astype(FLOAT64) for part in parts]

    plan = BlockPlan(matrix.rows_holding(tuning.CACHED_ENTRIES))
    return np.concatenate(matrix.reduce(work, list.__add__, plan))


def are_whole(values: Array) -> Array:
    """For each column, whether it has numbers and none is a fraction."""
    with np.errstate(invalid="ignore"):
        return np.asarray(~(values % 1 > 0).any(axis=0) & np.isfinite(values).any(axis=0))


def is_sorted(values: Array) -> bool:
    """Whether nearly every step goes the same way."""
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= 0.95)


def is_even(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps[0] != 0 and np.abs(steps - steps[0]).max() <= 1e-6 * abs(steps[0]))


def column_range(matrix: Matrix) -> tuple[Array, Array]:
    """Each column's least and greatest number, or NaN if it has none."""

    def work(blocks: Blocks) -> list[Array]:
        ends = np.full((2, matrix.shape[1]), np.nan)
        for _span, block in blocks:
            np.fmin(ends[0], np.fmin.reduce(block.dense()), out=ends[0])
            np.fmax(ends[1], np.fmax.reduce(block.dense()), out=ends[1])
        return list(ends)

    ends = matrix.reduce(work, list.__add__, BlockPlan(matrix.rows_holding(tuning.CACHED_ENTRIES)))
    return np.fmin.reduce(ends), np.fmax.reduce(ends)
