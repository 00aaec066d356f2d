"""The accuracy that every fit promises, as limits that a solver can check."""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, result_dtype


@dataclass(frozen=True)
class Contract:
    """Each limit is a share of the component's own size plus a floor, a share of the largest."""

    sigma: float
    sigma_floor: float
    residual: float
    residual_floor: float

    def value_limit(self, values: Array, largest: float) -> Array:
        """The error in each eigenvalue that keeps its square root within the contract."""
        sigmas = np.sqrt(np.maximum(values, 0))
        allowed = self.sigma * sigmas + self.sigma_floor * largest**0.5
        return np.asarray(np.maximum(1.5 * sigmas, allowed) * allowed)

    @property
    def precision(self) -> DType:
        """The narrowest floats whose rounding leaves room within these limits."""
        return FLOAT32 if self.residual_floor >= _SINGLE.residual_floor else FLOAT64

    def allows(self, error: float, value: float) -> bool:
        """Whether an eigenvalue may be this far off, even without the floor."""
        return error <= 1.5 * self.sigma * value

    def residual_limit(self, values: Array, largest: float) -> Array:
        """Half the promised residual: the rest is for rounding that the estimate cannot see."""
        limit: Array = 0.5 * (self.residual * np.maximum(values, 0) + self.residual_floor * largest)
        return limit


_DOUBLE = Contract(1e-8, 1e-13, 1e-6, 1e-12)
_SINGLE = Contract(1e-5, 1e-6, 1e-4, 1e-5)


def contract_for(stored: DType, tol: float | None) -> Contract:
    """`tol` is the relative error allowed in each σ. The other limits loosen in step."""
    base = _SINGLE if result_dtype(stored) == FLOAT32 else _DOUBLE
    if tol is None or tol <= base.sigma:
        return base
    tol = float(tol)
    factor = tol / base.sigma
    residual = min(base.residual * factor, tol**0.5)
    return Contract(tol, base.sigma_floor * factor, residual, base.residual_floor * factor**0.5)
