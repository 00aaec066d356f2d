"""How large T² and Q get for ordinary rows, from a model alone."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType, result_dtype
from prinax.analysis.left_out import left_out_distances
from prinax.errors import InputError
from prinax.model.model import Model

#: How often clean rows have one among them that is called an outlier.
CHANCE = 0.01
_SIMULATED_LEVELS = (0.8, 0.98)  # beyond the second, draws are too few to give a quantile
_SIMULATION_ERROR = 0.05


class Limits(NamedTuple):
    t2: float
    q: float


def limits(model: Model, level: float, fitted: bool, dtype: DType = FLOAT64) -> Limits:
    """The T² and Q that Gaussian rows stay below with probability `level`.

    Infinity means no test. `dtype` is that of the rows, whose rounding must not make them odd.
    """
    if not 0 < level < 1:
        raise InputError(f"level={level!r} must be between 0 and 1, such as 0.95.")
    k = int(model.resolved.sum())
    if _degrees(model) <= k:
        return Limits(math.inf, math.inf)
    t2 = _textbook_t2(model, fitted, level)
    if k == model.n_features:
        return Limits(t2, math.inf)
    rounding = _rounding(model, dtype)
    left = model.relative_error + float(model.explained_variance_ratio[~model.resolved].sum())
    if left < 1e-24 or not model.resolved.all() or _discarded(model) < 1:
        # The fitted rows lie in the components' span, so any row that leaves it is odd.
        axes_error = 1e-10 if model.components.dtype == FLOAT32 else 1e-16
        return Limits(t2, max(rounding, max(axes_error, 30 * left) * model.total_variance))
    t2, q = (t2, _fitted_q(model, level)) if fitted else _new_row_limits(model, level)
    return Limits(t2, max(q * _far_tail_factor(model, level), rounding))


def chance_level(n_tests: int) -> float:
    """The level for each test at which they all pass but for `CHANCE`, by Šidák's rule."""
    return float((1 - CHANCE) ** (1 / n_tests))


def _degrees(model: Model) -> float:
    return model._effective_rows - model.centered


def _discarded(model: Model) -> int:
    """The directions beyond the components in which the columns can vary."""
    return model._dimensions - model.n_components


def _rounding(model: Model, dtype: DType) -> float:
    """The Q that rounding the rows or the axes can give by itself."""
    columns = model._columns
    epsilon = max(EPSILON[result_dtype(each)] for each in (dtype, model.components.dtype))
    errors = 4 * epsilon * np.hypot(columns.mean, columns.spread) / columns.scale
    with np.errstate(over="ignore", under="ignore"):
        return float(np.square(errors).sum())


def _t2_unit(model: Model, fitted: bool) -> float:
    """The factor that turns a Beta or F quantile into a T².

    It allows for the variances' divisor, and for the mean lying nearer to a fitted row than to a
    new one.
    """
    n = model._effective_rows
    return (1 - model.ddof / model.total_weight) * (n + model.centered * (-1 if fitted else 1))


def _textbook_t2(model: Model, fitted: bool, level: float) -> float:
    """A fitted row follows a Beta law. A new row follows F, if the components stand out clearly."""
    from scipy.special import betaincinv, fdtri

    k, degrees, unit = int(model.resolved.sum()), _degrees(model), _t2_unit(model, fitted)
    if fitted:
        return float(unit * betaincinv(k / 2, (degrees - k) / 2, level))
    return float(unit * k / (degrees - k + 1) * fdtri(k, degrees - k + 1, level))


def _fitted_q(model: Model, level: float) -> float:
    """Box's scaled χ², which unlike Jackson and Mudholkar's limit holds for any spectrum."""
    from scipy.special import chdtri

    dimensions = 1 / (_unevenness(model) + model.n_components / model._effective_rows**2)
    return float(model.reconstruction_error / dimensions * chdtri(dimensions, 1 - level))


def _unevenness(model: Model) -> float:
    """Σλ² / (Σλ)² of the true discarded spectrum. A sample's is larger, by about 1 / spare."""
    seen, spare = 1 / model.residual_dimensions, _degrees(model) - model.n_components
    return max((spare * seen - 1) / max(spare + 1 - 2 * seen, 1), 1 / _discarded(model))


def _far_tail_factor(model: Model, level: float) -> float:
    """How much farther Q reaches than a scaled χ², whose tail is too short for uneven spectra.

    The far tail follows the largest discarded eigenvalues, which a model does not store. So they
    are taken to be as large as the unevenness and the last component allow, and the rest equal.
    """
    from scipy.special import chdtri

    start, unevenness, count = _SIMULATED_LEVELS[1], _unevenness(model), _discarded(model)
    variance = unevenness / count - 1 / count**2
    if level <= start or variance < 1e-9 / count**2:
        return 1.0
    last = float(model.explained_variance_ratio[-1]) / model.relative_error
    rise = min(math.sqrt(variance * (count - 1)), max(last - 1 / count, math.sqrt(variance)))
    share = variance / (variance + rise * rise)
    values = np.maximum([1 / count + rise, 1 / count - variance / rise], 0)
    chances = 1 - np.array([start, level])
    quantiles = _weighted_chi2(values, count * np.array([share, 1 - share]), chances)
    near, far = quantiles / chdtri(1 / unevenness, chances)
    return max(float(far / near), 1.0)


def _weighted_chi2(values: Array, counts: Array, chances: Array) -> Array:
    """The upper quantiles of Σ value · χ²(count), by a saddlepoint approximation."""
    from scipy.special import log_ndtr

    slopes = 1 / (1 + np.geomspace(1e4, 1e-3, 300)) / (2 * values.max())
    factors = 1 - 2 * np.outer(slopes, values)
    quantiles = values / factors @ counts
    w = np.sqrt(2 * slopes * quantiles + np.log(factors) @ counts)
    u = slopes * np.sqrt(2 * np.square(values / factors) @ counts)
    return np.asarray(np.interp(-np.log(chances), -log_ndtr(-w - np.log(u / w) / w), quantiles))


def _new_row_limits(model: Model, level: float) -> Limits:
    """Simulate the limits for new rows.

    The axes lean towards the fitted rows, so a new row has less within them, and more beyond.
    """
    from scipy.special import fdtri

    n, degrees = model._effective_rows, _degrees(model)
    spare, dimensions = degrees - model.n_components, model.residual_dimensions
    seen, with_row = (min(_discarded(model), math.ceil(spare) + extra) for extra in (0, 1))
    kept = model.explained_variance_ratio.astype(float) / model.relative_error * seen / with_row
    # In a wide table one more row adds an eigenvalue, and spreads them all a little more.
    unevenness = (seen / dimensions - 1) * with_row / seen
    t2s, qs, clear = left_out_distances(kept, with_row / (1 + unevenness), with_row, degrees + 1)
    if model.scaled and degrees > 2:
        # A column whose spread came out small by chance is magnified in new rows, as in a t law.
        # That also lengthens the tails, by powers that were found by simulation.
        typical = float(np.median(qs))
        inflation = degrees / (degrees - 2 * _own_share(model, typical))
        t2s, qs = t2s * inflation**2, typical * inflation * (qs / typical) ** inflation
    textbook = partial(_textbook_t2, model, False)
    # The clear draws follow the textbook's law, so the ratio is free of most of the draws' luck.
    ratio = _quantile(t2s, level, textbook) / _quantile(clear, level, textbook)
    t2 = textbook(level) * (1 if abs(ratio - 1) < _SIMULATION_ERROR else ratio)
    q = _quantile(qs, level, partial(fdtri, dimensions, dimensions * spare))
    return Limits(t2, q * (n + model.centered) * model.reconstruction_error)


def _own_share(model: Model, typical_q: float) -> float:
    """The share of a column's variance that is its own, in the columns that make up Q."""
    norms = model._columns.spread / model.scale * model.total_weight**0.5
    shown = np.square(model.components.T * model.singular_values).sum(axis=1)
    left = np.maximum(np.square(norms) - shown, 1e-300)[norms > 0]
    fitted = np.average(left / np.square(norms[norms > 0]), weights=left)
    return min(float(fitted) * typical_q * _degrees(model), 1)


def _quantile(draws: Array, level: float, law: Callable[[float], float]) -> float:
    """A quantile of the draws, whose far tail is taken to have the shape of `law`."""
    low, high = _SIMULATED_LEVELS
    if level <= high:
        return float(np.quantile(draws, level))
    start, end = np.quantile(draws, _SIMULATED_LEVELS)
    return float(end + (end - start) * (law(level) - law(high)) / (law(high) - law(low)))
