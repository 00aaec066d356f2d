"""What is known about each column, and so how it is standardised."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prinax._util.arrays import Array

# Beyond this many deviations from zero, a mean is subtracted before multiplying, not after.
FAR_DEVIATIONS = 4.0

#: The fields of `ColumnStatistics`, in the order that files store them.
PER_COLUMN = ("mean", "mean_remainder", "scale", "spread")


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """A standardised value is `(x - mean - mean_remainder) / scale`.

    The mean comes in two parts, since one float64 cannot hold that of nanosecond timestamps
    to the last tick. `spread` is the root mean square of `x - mean`.
    """

    mean: Array
    mean_remainder: Array
    scale: Array
    spread: Array

    @classmethod
    def about(cls, origin: Array, offset: Array, scale: Array, spread: Array) -> ColumnStatistics:
        """Columns whose mean is `origin + offset`, to the last digit of both."""
        mean = origin + offset
        return cls(mean, (origin - mean) + offset, scale, spread)

    @cached_property
    def far(self) -> Array:
        """Which columns have a mean so large that it must be subtracted before multiplying."""
        return np.asarray(np.abs(self.mean) / FAR_DEVIATIONS > self.spread)

    def ldexp(self, exponents: Array, scaled: Array) -> ColumnStatistics:
        """The same columns in units that differ by powers of two. `scaled` ones have a scale."""
        return ColumnStatistics(
            np.ldexp(self.mean, exponents),
            np.ldexp(self.mean_remainder, exponents),
            np.ldexp(self.scale, exponents * scaled),
            np.ldexp(self.spread, exponents),
        )
