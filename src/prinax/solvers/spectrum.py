"""What a solver is asked for, and what it gives back."""

import math
from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array
from prinax.solvers.contract import Contract

_SHARE_SLACK = 1 - 1e-12


@dataclass(frozen=True)
class Spectrum:
    """Eigenpairs of AᵀA, largest first, with estimates of their errors.

    `vectors` has a column for each wanted pair; `values` may go on to the end of the spectrum.
    """

    values: Array
    vectors: Array
    value_errors: Array
    residuals: Array
    notes: tuple[str, ...] = ()
    #: Where `values` stops early, an estimate of Σλ² / Σλ over the rest.
    discarded_size: float = 0.0


def discarded_size(probes: Array, images: Array, vectors: Array) -> float:
    """Hutchinson's estimate of Σλ² / Σλ beyond `vectors`, from the images of random probes."""
    rest = images - vectors @ (vectors.T @ images.astype(vectors.dtype))
    return float(np.vdot(rest, rest)) / (abs(float(np.vdot(rest, probes))) or math.inf)


def probed_positions(count: int) -> Array:
    """Up to eight of `count` pairs, from the first to the last, on which to measure rounding."""
    return np.unique(np.geomspace(1, count, 8).round().astype(int) - 1)


@dataclass(frozen=True)
class Request:
    """`count` eigenpairs, or the fewest that hold `share` of `total`, which is the trace.

    Eigenvalues beyond `rank` are zero by the shape of the data alone.
    """

    count: int | None
    share: float | None
    total: float
    rank: int
    contract: Contract

    def wanted(self, values: Array) -> int | None:
        """How many of these leading values are wanted, or None if they are too few."""
        if self.count is not None:
            return self.count if len(values) >= self.count else None
        assert self.share is not None
        reached = np.cumsum(values) >= self.share * self.total * _SHARE_SLACK
        if reached.any():
            return min(int(reached.argmax()) + 1, self.rank)
        return self.rank if len(values) >= self.rank else None

    def shortfall(
        self, values: Array, value_errors: Array, residuals: Array, largest: float
    ) -> Array:
        """Each pair's error over its limit: above 1, the pair breaks the contract."""
        ratio: Array = np.maximum(
            value_errors / self.contract.value_limit(values, largest),
            residuals / self.contract.residual_limit(values, largest),
        )
        return ratio

    def is_met_by(self, spectrum: Spectrum) -> bool:
        checked = slice(min(spectrum.vectors.shape[1], self.rank))
        values = spectrum.values
        errors = spectrum.value_errors[checked], spectrum.residuals[checked]
        return bool(self.shortfall(values[checked], *errors, values[0]).max() <= 1)


class TooCostlyError(Exception):
    """An iteration would take longer than the direct route."""


class TooCoarseError(Exception):
    """This route's rounding errors are larger than the contract allows."""
