"""Filling the missing cells of a row or a column from the cells that it has."""

from collections.abc import Iterator

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, spans
from prinax.standardize.columns import ColumnStatistics


def fill_missing(values: Array, columns: ColumnStatistics, axes: Array, shrinkage: Array) -> Array:
    """A copy in which each missing cell equals its own shrunk reconstruction, z = VΦVᵀz.

    That is its expected value under probabilistic PCA. A row with no cells stays empty.
    """
    filled = values.astype(FLOAT64)
    is_missing = np.isnan(filled)
    filled[is_missing] = 0
    roots = axes[:, shrinkage > 0] * np.sqrt(shrinkage[shrinkage > 0])
    counts, rank = is_missing.sum(axis=1), roots.shape[1]
    is_empty = counts == values.shape[1]
    filled[is_empty] = np.nan
    for n_missing in np.unique(counts[(counts > 0) & ~is_empty]).tolist():
        alike = np.flatnonzero(counts == n_missing)
        at_once = max(tuning.SCANNED_ENTRIES // (n_missing * max(rank, 1)), 1)
        for span in spans(0, len(alike), at_once):
            rows = alike[span]
            places = np.nonzero(is_missing[rows])[1].reshape(-1, n_missing)
            known = np.where(is_missing[rows], 0, (filled[rows] - columns.mean) / columns.scale)
            known[np.isinf(known)] = 0  # such a row keeps its infinity, and is refused later
            lacking = roots[places]
            rebuilt = (lacking @ (known @ roots)[..., None])[..., 0]
            deviations = own_reconstruction(rebuilt, lacking, lacking) * columns.scale[places]
            filled[rows[:, None], places] = columns.mean[places] + deviations
    return filled


def own_reconstruction(start: Array, left: Array, right: Array) -> Array:
    """For each of a stack of small systems, the x that equals start + left · rightᵀ · x."""
    n_missing, rank = left.shape[1:]
    if n_missing <= rank:  # either system gives the answer, so solve the smaller
        return np.linalg.solve(np.eye(n_missing) - left @ right.mT, start[..., None])[..., 0]
    codes = np.linalg.solve(np.eye(rank) - right.mT @ left, right.mT @ start[..., None])
    return np.asarray(start + (left @ codes)[..., 0])


def equal_groups(owners: Array, rank: int) -> Iterator[Array]:
    """Positions in `owners`, a row for each owner, in small stacks of rows of equal length."""
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    starts = np.cumsum(counts) - counts
    for n_missing in np.unique(counts[counts > 0]).tolist():
        alike = starts[counts == n_missing]
        for span in spans(0, len(alike), max(tuning.CACHED_ENTRIES // (n_missing * rank), 1)):
            yield order[alike[span, None] + np.arange(n_missing)]
