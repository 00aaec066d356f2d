"""When a Krylov iteration may stop: its Ritz pairs, and how far they are from the contract."""

import math
from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array
from prinax.solvers.lapack import eigenpairs
from prinax.solvers.operators import Operator
from prinax.solvers.spectrum import Request, Spectrum, TooCoarseError

#: A positive number that is still positive when it is squared.
TINY = np.finfo(float).tiny ** 0.5

#: The iteration's errors get one part in this many of the contract's limits; so does rounding.
_SAFETY = 2
#: A residual bounds the distance to some eigenvalue. Only below this share of the Ritz value
#: does it say to which,
_TELLING_RESIDUAL = 0.01
#: or below this share of the least variance that the contract tells from zero.
_NEGLIGIBLE_RESIDUAL = 0.1
#: Blocks that the basis holds beyond the wanted pairs, so that no larger value is still to come.
SPARE_BLOCKS = 2
#: With a first residual under this share of its value, the spectrum's range is known.
_SETTLED_RESIDUAL = 1e-3
#: The least residual that float64 can reach, in ε times the largest value.
_ATTAINABLE_RESIDUAL = 8
#: float32 moves a value by this many ε of the largest, over the root of the operator's size,
#: and never by less than the floor.
_FLOAT32_NOISE, _FLOAT32_NOISE_FLOOR = 3, 0.05
#: A run that rounding cuts short locks the values above this share of its largest.
_LOCKED_RANGE = 1e-2
#: Values count as copies within this many times the residual's limit, or within this share.
_COPY_RESIDUALS, _COPY_SHARE = 10, 1e-4
#: Rounding is measured on a few pairs. The others may have this many times as much.
_UNPROBED_MARGIN = 3


@dataclass(frozen=True)
class RitzPairs:
    """The best approximations within a basis: the vectors are `basis @ rotation`.

    This run must finish the first `needed`. It has done so once `shortfall`, their worst error
    over its limit, is at most 1. That is infinite while the values hold too little variance.
    """

    values: Array
    rotation: Array
    residuals: Array
    errors: Array
    needed: int
    shortfall: float = math.inf
    is_last_run: bool = True


def assess(
    operator: Operator, request: Request, width: int, locked: Array, projected: Array, link: Array
) -> RitzPairs:
    """The Ritz pairs of `projected`, judged against the contract.

    `locked` holds the values of earlier runs. `link` is the operator between the basis's last
    block of `width` vectors and the next, which is all that the residuals depend on.
    """
    values, rotation = eigenpairs(projected)
    residuals = np.linalg.norm(link @ rotation[-len(link) :], axis=0)
    errors = residuals * np.minimum(1, residuals / _gaps(values, width // 2))  # Kato and Temple
    is_whole = len(values) + len(locked) == operator.size
    wanted = request.wanted(np.concatenate([locked, values]))
    if wanted is None and not is_whole:
        return RitzPairs(values, rotation, residuals, errors, len(values))
    needed = len(values) if wanted is None else max(wanted - len(locked), 1)

    # How far the iteration is from the contract.
    top = max(values[0], -values[-1])
    largest, contract = max(top, locked.max(initial=0)), request.contract
    checked = slice(max(min(needed, request.rank - len(locked)), 1))
    shortfalls = request.shortfall(values[checked], errors[checked], residuals[checked], largest)
    negligible = _NEGLIGIBLE_RESIDUAL * contract.sigma_floor**2 * largest
    telling = np.maximum(_TELLING_RESIDUAL * values[checked], negligible)
    shortfall = max(_SAFETY * shortfalls.max(), (residuals[checked] / telling).max())

    # Whether rounding lets it get there.
    limit, is_last_run = contract.value_limit(values[checked], largest)[-1], True
    magnitude = top**0.5 * max(largest, operator.cancelled) ** 0.5
    attainable = _ATTAINABLE_RESIDUAL * EPSILON[FLOAT64] * magnitude
    noise = attainable + operator.rounding * magnitude
    is_range_known = residuals[0] <= _SETTLED_RESIDUAL * top and len(values) > 2 * needed
    is_settled = shortfall <= 1 or is_range_known
    if operator.dtype == FLOAT32:
        in_epsilons = max(_FLOAT32_NOISE_FLOOR, _FLOAT32_NOISE / operator.size**0.5)
        if is_settled and limit < in_epsilons * EPSILON[FLOAT32] * top:
            raise TooCoarseError("float32 products were too coarse for the smaller variances")
    elif noise > limit / _SAFETY and operator.cancelled > largest:
        if is_settled:
            raise TooCoarseError("the mean was too large to subtract after multiplying")
    elif noise > limit / _SAFETY:  # finish the large values, and leave the rest to another run
        needed = max(int(np.count_nonzero(values[:needed] >= _LOCKED_RANGE * top)), 1)
        shortfall = residuals[:needed].max() / attainable
        is_last_run = wanted is not None and needed + len(locked) >= wanted

    if not is_whole and len(values) < needed + SPARE_BLOCKS * width:
        shortfall = max(shortfall, 2)  # too early to stop, however small the residuals
    residuals, errors = residuals + noise, errors + noise
    return RitzPairs(values, rotation, residuals, errors, needed, shortfall, is_last_run)


def may_hide_copies(values: Array, width: int, request: Request) -> bool:
    """Whether a block's worth of nearly equal values stands above the last wanted one."""
    if len(values) <= width:
        return False
    first, last, contract = values[: 1 - width], values[width - 1 :], request.contract
    are_copies = first - last <= max(_COPY_RESIDUALS * contract.residual, _COPY_SHARE) * first
    matters = first - values[-1] > contract.value_limit(first, values[0])
    return bool((are_copies & matters)[:-1].any())


def with_float32_rounding(operator: Operator, request: Request, spectrum: Spectrum) -> Spectrum:
    """Add float32's rounding to the errors. It depends on the data, so float64 measures it."""
    checked = min(len(spectrum.values), request.rank)
    probed = request.probed(checked)
    vectors = spectrum.vectors[:, probed].astype(np.float64)
    vectors /= np.linalg.norm(vectors, axis=0)
    values, products = spectrum.values[probed], operator.exact_times(vectors)
    rounding = np.abs(np.einsum("ij,ij->j", vectors, products) - values)
    residuals = np.linalg.norm(products - vectors * values, axis=0)
    if request.shortfall(values, _UNPROBED_MARGIN * rounding, residuals, values[0]).max() > 1:
        raise TooCoarseError("float32 products were too coarse for this data")
    shares = np.interp(np.arange(checked), probed, rounding / np.maximum(values, TINY))
    shares = _UNPROBED_MARGIN * shares + 2 * EPSILON[FLOAT32]
    spectrum.value_errors[:checked] += shares * abs(spectrum.values[:checked])
    spectrum.residuals[:checked] = np.maximum(spectrum.residuals[:checked], residuals.max())
    return spectrum


def _gaps(values: Array, reach: int) -> Array:
    """The distance to the values `reach` places away. A block resolves nearer ones together."""
    padded = np.concatenate([np.full(reach, np.inf), values, np.full(reach, values[-1])])
    above, below = padded[: -2 * reach] - values, values - padded[2 * reach :]
    return np.asarray(np.maximum(np.minimum(above, below), TINY))
