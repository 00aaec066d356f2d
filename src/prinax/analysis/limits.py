"""How large T² and Q get for ordinary rows, from a model alone."""

import math
from typing import NamedTuple

from prinax.errors import InputError
from prinax.model import Model


class Limits(NamedTuple):
    t2: float
    q: float


def limits(model: Model, level: float, fitted: bool) -> Limits:
    """Gaussian rows stay below each limit with probability `level`. Infinity means no test."""
    if not 0 < level < 1:
        raise InputError(f"level={level!r} must be between 0 and 1, such as 0.95.")
    n = max(model.total_weight, model.n_samples)
    k = int(model.resolved.sum())
    if n - k <= 1:
        return Limits(math.inf, math.inf)
    return Limits(_t2_limit(model, n, k, level, fitted), _q_limit(model, n, k, level, fitted))


def _t2_limit(model: Model, n: float, k: int, level: float, fitted: bool) -> float:
    """A fitted row helped to make the model, so it follows a Beta law; a new row follows F."""
    from scipy.special import betaincinv, fdtri

    divisor = n * (1 - model.ddof / model.total_weight)
    if fitted:
        return float(divisor * (n - 1) / n * betaincinv(k / 2, (n - k - 1) / 2, level))
    return float(divisor * k * (n + 1) / (n * (n - k)) * fdtri(k, n - k, level))


def _q_limit(model: Model, n: float, k: int, level: float, fitted: bool) -> float:
    """Box's scaled χ², which unlike Jackson and Mudholkar's limit holds for any spectrum."""
    from scipy.special import chdtri

    spare, degrees = model.n_features - k, n - 1 - k
    if not spare:
        return math.inf
    if model.relative_error < 1e-24:  # the fitted rows lie in the plane, to within rounding
        return 1e-16 * model.total_variance
    # A sample spectrum is more uneven than the true one, by about 1 / degrees.
    seen = 1 / model.residual_dimensions
    unevenness = (degrees * seen - 1) / max(degrees + 1 - 2 * seen, 1)
    dimensions = 1 / (max(unevenness, 1 / spare) + k / n**2)
    mean = model.reconstruction_error
    if not fitted:  # the axes lean towards the fitted rows, and away from new ones
        mean *= (n + 1) / degrees * (n - 2) / max(degrees - 1, 1)
    return float(mean / dimensions * chdtri(dimensions, 1 - level))
