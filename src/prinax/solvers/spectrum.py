"""What a solver is asked for, and what it gives back."""

import math
from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array
from prinax.solvers.contract import Contract

# A share counts as reached if only rounding keeps the sum below it.
_SHARE_ROUNDING = 1 - 1e-12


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


def fewest_holding(share: float | None, values: Array, total: float) -> int | None:
    """How many leading values hold this share of the total, or None if all of them fall short."""
    assert share is not None
    reached = np.cumsum(values) >= share * total * _SHARE_ROUNDING
    return int(reached.argmax()) + 1 if reached.any() else None


@dataclass(frozen=True)
class Request:
    """`n_components` eigenpairs, or the fewest that hold `share` of `total`, which is the trace.

    Eigenvalues beyond `rank` are zero by the shape of the data alone.
    """

    n_components: int | None
    share: float | None
    total: float
    rank: int
    contract: Contract
    #: Null axes are added up to this many: weights can stand for more rows than the data has.
    returned: int = 1
    #: The relative error that the data has from being stored in its dtype.
    stored_rounding: float = 0.0

    def wanted(self, values: Array) -> int | None:
        """How many of these leading values are wanted, or None if they are too few."""
        if self.n_components is not None:
            return self.n_components if len(values) >= self.n_components else None
        if fewest := fewest_holding(self.share, values, self.total):
            return min(fewest, self.rank)
        return self.rank if len(values) >= self.rank else None

    def probed(self, n_found: int) -> Array:
        """Up to eight pairs, from the first to the last, on which to measure rounding."""
        return np.unique(np.geomspace(1, min(n_found, self.rank), 8).round().astype(int) - 1)

    def shortfall(
        self, values: Array, value_errors: Array, residuals: Array, largest: float
    ) -> Array:
        """Each pair's error over its limit: above 1, the pair breaks the contract."""
        of_values = value_errors / self.contract.value_limit(values, largest)
        of_residuals = residuals / self.contract.residual_limit(values, largest)
        return np.asarray(np.maximum(of_values, of_residuals))

    def is_met_by(self, spectrum: Spectrum) -> bool:
        checked = slice(min(spectrum.vectors.shape[1], self.rank))
        values = spectrum.values
        errors = spectrum.value_errors[checked], spectrum.residuals[checked]
        return bool(self.shortfall(values[checked], *errors, values[0]).max() <= 1)


class TooCostlyError(Exception):
    """An iteration would take longer than the direct route."""


class TooCoarseError(Exception):
    """This route's rounding errors are larger than the contract allows."""
