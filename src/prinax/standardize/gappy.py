"""Filling a new row's gaps from the cells that it has."""

import numpy as np

from prinax.arrays import FLOAT64, Array, spans
from prinax.standardize.columns import Columns


def fill_gaps(values: Array, columns: Columns, axes: Array, shrinkage: Array) -> Array:
    """A copy in which each gap equals its own shrunk reconstruction, z = VΦVᵀz.

    That is its expected value under probabilistic PCA. A row with no cells gets the mean.
    """
    filled = values.astype(FLOAT64)
    is_gap = np.isnan(filled)
    filled[is_gap] = 0
    roots = axes[:, shrinkage > 0] * np.sqrt(shrinkage[shrinkage > 0])
    counts, rank = is_gap.sum(axis=1), roots.shape[1]
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for span in spans(0, len(alike), max(2**20 // (count * max(rank, 1)), 1)):
            rows = alike[span]
            places = np.nonzero(is_gap[rows])[1].reshape(-1, count)
            known = np.where(is_gap[rows], 0, (filled[rows] - columns.mean) / columns.scale)
            known[np.isinf(known)] = 0  # such a row keeps its infinity, and is refused later
            codes, lacking = (known @ roots)[..., None], roots[places]
            if count <= rank:  # either system gives the answer, so solve the smaller
                gaps = np.linalg.solve(np.eye(count) - lacking @ lacking.mT, lacking @ codes)
            else:
                gaps = lacking @ np.linalg.solve(np.eye(rank) - lacking.mT @ lacking, codes)
            deviations = gaps[..., 0] * columns.scale[places]
            filled[rows[:, None], places] = columns.mean[places] + deviations
    return filled
