"""The scatter ZᵀZ, for a method that needs many products with it and a few of its blocks."""

from dataclasses import dataclass, replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array
from prinax._util.progress import Progress
from prinax.matrix import costs
from prinax.matrix.base import Matrix
from prinax.matrix.selected import select
from prinax.standardize.columns import PER_COLUMN, ColumnStatistics
from prinax.standardize.first_pass import Standardization, first_pass
from prinax.standardize.standardized import Standardized


@dataclass(frozen=True, eq=False)
class Scatter:
    """ZᵀZ over its trace, so that a variance is a share. Unless formed, each use is a pass."""

    Z: Standardized
    #: Each column's sum of squares in Z.
    squares: Array
    formed: Array | None

    @property
    def diagonal(self) -> Array:
        return np.asarray(self.squares / self.squares.sum())

    def times(self, vectors: Array) -> Array:
        """The product with each row of `vectors`, as rows."""
        used = np.flatnonzero(vectors.any(axis=0))
        if self.formed is None:
            products = self.Z.normal_times(np.ascontiguousarray(vectors.T)).T
        elif 2 * len(used) < len(self.formed):
            products = vectors[:, used] @ self.formed[used]
        else:
            products = vectors @ self.formed
        return np.ascontiguousarray(products / self.squares.sum())

    def block(self, columns: Array) -> Array:
        """The entries among these columns."""
        if self.formed is not None:
            return np.asarray(self.formed[np.ix_(columns, columns)] / self.squares.sum())
        Z = self.Z
        kept = ColumnStatistics(*(getattr(Z.columns, name)[columns] for name in PER_COLUMN))
        narrow = replace(Z, matrix=select(Z.matrix, None, columns), columns=kept)
        return np.asarray(narrow.cross_product().matrix / self.squares.sum())


def scatter_of(
    matrix: Matrix, how: Standardization, passes: int, width: int, memory: int, progress: Progress
) -> Scatter:
    """It is formed if it has room, and that is quicker than `passes` with `width` vectors each."""
    X = matrix.for_many_passes()
    allowance = min(costs.allowance(X), memory)
    is_large = X.sparse and X.is_local and X.entries >= tuning.COMPILED_SPARSE_ENTRIES
    compiled = is_large and memory >= tuning.KERNEL_BYTES
    iterating = passes * costs.pass_seconds(X, FLOAT64, width, compiled)
    forms = 16 * X.shape[1] ** 2 <= allowance and costs.cross_seconds(X, FLOAT64) < iterating
    raw = Standardized(X, progress=progress, allowance=allowance, compiled=compiled and not forms)
    Z, measured = first_pass(raw, how, with_cross=forms)
    formed = (measured.cross or Z.cross_product()).matrix if forms else None
    return Scatter(Z, measured.squares, formed)
