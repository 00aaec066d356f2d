"""A formed cross product, with what is known of its rounding errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import Array


class Dither(NamedTuple):
    """The errors of values that were rounded at random. They are independent, with a mean of 0."""

    #: For each run of rows and each column, the most that an error's variance can be.
    variances: Array
    #: For each worker, how far its rows were from centred, times the root of their weight.
    offsets: Array
    n_rows: int

    @staticmethod
    def joined(first: Dither | None, second: Dither | None) -> Dither | None:
        if first is None or second is None:
            return first or second
        variances, offsets = map(np.concatenate, zip(first[:2], second[:2], strict=True))
        return Dither(variances, offsets, first.n_rows + second.n_rows)


@dataclass(frozen=True, eq=False)
class CrossProduct:
    """AᵀA, with what its rounding errors are in proportion to.

    `magnitude` is the diagonal as it was summed; `bias` is the part of its root that all rows
    shared, whose errors add up instead of cancelling. `rounding` is the most that an entry may be
    off, as a share of those.
    """

    matrix: Array
    magnitude: Array
    bias: Array
    rounding: float
    dither: Dither | None = None


def scaled_cross(cross: CrossProduct, factor: Array | None) -> CrossProduct:
    """The cross product of the matrix with each column times its factor. Reuses the matrix."""
    if factor is None:
        return cross
    matrix, is_used = cross.matrix, factor != 0
    if not is_used.all():  # a row of weight 0 may have overflowed
        matrix[~is_used] = matrix[:, ~is_used] = 0
    matrix *= factor
    matrix *= factor[:, None]
    magnitude, bias = (np.where(is_used, part, 0) for part in (cross.magnitude, cross.bias))
    if dither := cross.dither:
        dither = Dither(dither.variances * factor**2, dither.offsets * factor, dither.n_rows)
    return replace(cross, magnitude=magnitude * factor**2, bias=bias * factor, dither=dither)
