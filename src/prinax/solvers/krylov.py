"""Block Lanczos with full reorthogonalisation and thick restarts, stopped by its residuals.

It finds the algebraically largest eigenvalues of a symmetric operator. Rounding limits one run
to values within about seven digits of its largest, so where more are wanted, the large ones are
locked and a new run starts in the space that they leave.
"""

import math
from dataclasses import dataclass

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType
from prinax._util.threads import own_threads
from prinax.errors import ConvergenceError
from prinax.matrix import costs
from prinax.messages import advice
from prinax.solvers.basis import Basis
from prinax.solvers.lapack import eigenpairs
from prinax.solvers.operators import Operator
from prinax.solvers.spectrum import (
    Request,
    Spectrum,
    TooCoarseError,
    TooCostlyError,
    discarded_size,
    probed_positions,
)

_MAX_RESTARTS = 300
_LOCKED_RANGE = 1e-2
_NOISE_STEPS = 8
_TINY = np.finfo(float).tiny ** 0.5


def krylov(operator: Operator, target: Request, budget: float = math.inf) -> Spectrum:
    """Raises `TooCostlyError` once the rest is expected to take over `budget` seconds."""
    with own_threads(
        needed=operator.seconds > tuning.OWN_THREADS_SECONDS and operator.runs_own_threads
    ):
        search = _Search(operator, target, budget, operator.width)
        spectrum = search.run()
        if _may_hide_copies(spectrum.values, operator.width, target):
            # A block finds no more copies of an eigenvalue than it has columns.
            width = -(-len(spectrum.values) // operator.width) * operator.width
            del search, spectrum
            spectrum = _Search(operator, target, budget, width, widened=True).run()
        return _checked(operator, target, spectrum) if operator.dtype == FLOAT32 else spectrum


def krylov_seconds(size: int, dtype: DType, count: int, width: int, one_pass: float) -> float:
    """The expected time for a typical spectrum."""
    steps = costs.krylov_steps(count, width)
    basis = min(steps * width, _roomy_capacity(count, width))
    if basis + width >= size:
        return math.inf
    checks = 4 * costs.eigh_seconds(basis) + 2.5e-11 * size * basis * count
    return steps * (one_pass + costs.step_seconds(size, dtype, width, basis // 2)) + checks


def least_capacity(count: int, width: int) -> int:
    return count + max(count // 2, 4 * width)


def _roomy_capacity(count: int, width: int) -> int:
    return count + max(2 * count, 20 * width)


@dataclass
class _Ritz:
    """The best approximations within the basis, and how many of them this run must finish."""

    values: Array
    rotation: Array
    residuals: Array
    errors: Array
    needed: int
    shortfall: float
    is_last_run: bool


class _Search:
    def __init__(
        self, operator: Operator, target: Request, budget: float, width: int, widened: bool = False
    ) -> None:
        self.operator, self.target, self.budget, self.width = operator, target, budget, width
        self.widened = widened
        self.basis = Basis(operator.size, operator.dtype, operator.compiled)
        self.values = self.errors = self.residuals = np.zeros(0)  # of the locked vectors
        self.couplings: Array  # the operator between the locked vectors and this run's
        self.spent = 0.0
        self.probe: tuple[Array, Array]  # the first, random block of a run, and its image

    def run(self) -> Spectrum:
        while True:
            ritz = self._converge()
            kept = slice(ritz.needed)
            self.basis.rotate(len(self.values), ritz.rotation[:, kept])
            # A locked vector's rounding leaks some of its large value into the small ones.
            leaks = np.square(self.couplings @ ritz.rotation[:, kept]).T
            leaked = leaks @ (1 / np.maximum(self.values, abs(ritz.values[0]) + _TINY))
            self.values = np.concatenate([self.values, ritz.values[kept] - leaked])
            self.errors = np.concatenate([self.errors, ritz.errors[kept]])
            self.residuals = np.concatenate([self.residuals, ritz.residuals[kept]])
            if ritz.is_last_run:
                break
        order = np.argsort(-self.values, kind="stable")
        order = order[: self.target.wanted(self.values[order])]
        notes = ("widened the block for a repeated eigenvalue",) if self.widened else ()
        vectors = self.basis.vectors.take(order, axis=1)
        errors = self.errors[order], self.residuals[order]
        rest = discarded_size(*self.probe, vectors)
        return Spectrum(self.values[order], vectors, *errors, notes, rest)

    def _converge(self) -> _Ritz:
        """One run, in the space that the locked vectors leave."""
        basis, locked, width = self.basis, len(self.values), self.width
        free = basis.size - locked
        capacity = self._capacity((self.target.count or width) - locked)
        if least_capacity(max((self.target.count or 0) - locked, 1), width) + width >= free:
            return self._exhaust()
        basis.reserve(locked + capacity)
        block = basis.random_block(width)
        projected, self.couplings = np.zeros((0, 0)), np.zeros((locked, 0))
        recent, restarts, unchecked = locked, 0, 0.0
        while restarts <= _MAX_RESTARTS:
            basis.append(block)
            image = self.operator.times(block)
            self.probe = self.probe if len(projected) else (block, image)
            block, overlaps, link = basis.orthonormalize(image, recent)
            projected = _bordered(projected, overlaps[locked:])
            self.couplings = np.hstack([self.couplings, overlaps[:locked]])
            recent, active = basis.count - width, len(projected)
            unchecked += self._step_seconds(active)
            is_full = active + width > capacity
            is_due = unchecked >= 6 * costs.eigh_seconds(active)
            if not is_full and not (is_due and active >= self._fewest_useful()):
                continue
            self.spent, unchecked = self.spent + unchecked, 0.0
            ritz = self._assess(projected, link)
            if ritz.shortfall <= 1:
                return ritz
            self._mind_budget(ritz)
            if not is_full:
                continue
            if self._capacity(ritz.needed) >= capacity + width:
                capacity = self._capacity(ritz.needed)
                basis.reserve(locked + capacity)
            elif least_capacity(ritz.needed, width) + width >= free:
                return self._exhaust()
            else:
                kept = min(ritz.needed + max((active - ritz.needed) // 3, width), active - width)
                basis.rotate(locked, ritz.rotation[:, :kept])
                self.couplings = self.couplings @ ritz.rotation[:, :kept]
                projected, recent, restarts = np.diag(ritz.values[:kept]), locked, restarts + 1
        raise ConvergenceError(
            f"The Krylov solver did not converge in {_MAX_RESTARTS} restarts, because the "
            "variances near the last component are almost equal. "
            + advice("Use {solver='auto'}, or a larger {tol}.")
        )

    def _exhaust(self) -> _Ritz:
        """Take all the space that is left as one block: the iteration would fill it anyway."""
        basis, locked = self.basis, len(self.values)
        basis.count = locked
        basis.reserve(basis.size)
        whole = np.linalg.qr(basis.vectors[:, :locked], mode="complete")[0]
        block = whole[:, locked:].astype(basis.dtype)
        basis.append(block)
        self.probe = block, self.operator.times(block)
        self.couplings, projected = np.vsplit(basis.vectors.T @ self.probe[1], [locked])
        return self._assess((projected + projected.T) / 2, np.zeros((1, 1)))

    def _assess(self, projected: Array, link: Array) -> _Ritz:
        values, rotation = eigenpairs(projected)
        residuals = np.linalg.norm(link @ rotation[-len(link) :], axis=0)
        errors = residuals * np.minimum(1, residuals / _gaps(values, self.width // 2))
        is_whole = len(values) + len(self.values) == self.basis.size
        target, top = self.target, max(values[0], -values[-1])
        largest = max(top, self.values.max(initial=0))
        wanted = target.wanted(np.concatenate([self.values, values]))
        if wanted is None and not is_whole:
            return _Ritz(values, rotation, residuals, errors, len(values), math.inf, True)
        needed = len(values) if wanted is None else max(wanted - len(self.values), 1)
        checked = slice(max(min(needed, target.rank - len(self.values)), 1))
        limit = target.contract.value_limit(values[checked], largest)[-1]
        shortfalls = target.shortfall(values[checked], errors[checked], residuals[checked], largest)
        # A residual bounds the distance to some eigenvalue; only a small one says to which.
        negligible = 0.1 * target.contract.sigma_floor**2 * largest
        vagueness = residuals[checked] / np.maximum(0.01 * values[checked], negligible)
        shortfall, is_last_run = max(2 * shortfalls.max(), vagueness.max()), True
        rounded = top**0.5 * max(largest, self.operator.cancelled) ** 0.5
        attainable = _NOISE_STEPS * EPSILON[FLOAT64] * rounded
        noise = attainable + self.operator.rounding * rounded
        is_settled = shortfall <= 1 or (residuals[0] <= 1e-3 * top and len(values) > 2 * needed)
        if self.basis.dtype == FLOAT32:
            if is_settled and limit < max(0.05, 3 / self.basis.size**0.5) * EPSILON[FLOAT32] * top:
                raise TooCoarseError("float32 products were too coarse for the smaller variances")
        elif noise > limit / 2 and self.operator.cancelled > largest:
            if is_settled:
                raise TooCoarseError("the mean was too large to subtract after multiplying")
        elif noise > limit / 2:
            needed = max(int(np.count_nonzero(values[:needed] >= _LOCKED_RANGE * top)), 1)
            shortfall = residuals[:needed].max() / attainable
            is_last_run = wanted is not None and needed + len(self.values) >= wanted
        if not is_whole and len(values) < needed + 2 * self.width:
            shortfall = max(shortfall, 2)
        return _Ritz(
            values, rotation, residuals + noise, errors + noise, needed, shortfall, is_last_run
        )

    def _mind_budget(self, ritz: _Ritz) -> None:
        if self.budget == math.inf:
            return
        values, needed, width, target = ritz.values, ritz.needed, self.width, self.target
        if ritz.shortfall == math.inf:
            # The share is not yet in reach, and no further value is larger than a middling one.
            missing = (target.share or 0) * target.total - self.values.sum() - values.sum()
            count = needed + int(missing / max(values[needed // 2], 1e-9 * values[0]))
            basis, one_pass = self.basis, self.operator.seconds
            rest = krylov_seconds(basis.size, basis.dtype, count, width, one_pass) - self.spent
        elif len(values) >= needed + 4 * width:
            # Kaniel-Paige: each step gains a factor that the gap beyond the block decides.
            beyond = max(values[needed - 1 + width], EPSILON[self.basis.dtype] * values[0])
            gain = math.acosh(1 + 2 * max(values[needed - 1] / beyond - 1, 1e-12))
            rest = math.log(ritz.shortfall) / (2 * gain) * self._step_seconds(len(values))
        else:
            rest = 0
        if ritz.shortfall < math.inf and self._is_in_noise(values, needed):
            # Early Ritz values are far apart, and so hide how slow a flat spectrum will be.
            steps = costs.flat_krylov_steps(needed, width)
            rest = max(rest, steps * self._step_seconds(len(values)) - self.spent)
        if rest > self.budget or self.spent > 2 * self.budget:
            raise TooCostlyError

    def _is_in_noise(self, values: Array, needed: int) -> bool:
        """Whether the last wanted value is within the range of pure noise: four times its mean."""
        leftover = self.target.total - self.values.sum() - values[:needed].sum()
        is_settled = len(values) >= 2 * needed + 2 * self.width
        return bool(is_settled and values[needed - 1] * (self.basis.size - needed) < 4 * leftover)

    def _step_seconds(self, active: int) -> float:
        one_pass = self.operator.seconds * self.width / self.operator.width
        return one_pass + costs.step_seconds(self.basis.size, self.basis.dtype, self.width, active)

    def _fewest_useful(self) -> int:
        return (0 if len(self.values) else self.target.count or 0) + 2 * self.width

    def _capacity(self, needed: int) -> int:
        basis, locked, width = self.basis, len(self.values), self.width
        needed = max(needed, 1)
        # The result is copied out of the basis, and a step holds a few blocks.
        affordable = self.operator.allowance // (basis.size * basis.dtype.itemsize)
        affordable = int(0.9 * affordable) - locked - needed - 8 * width
        capacity = min(_roomy_capacity(needed, width), affordable)
        return min(max(capacity, least_capacity(needed, width)), basis.size - locked - width)


def _bordered(projected: Array, columns: Array) -> Array:
    """The symmetric matrix with these columns added."""
    old = len(projected)
    grown = np.empty((len(columns), len(columns)))
    grown[:old, :old] = projected
    grown[old:] = columns.T
    grown[:, old:] = columns
    grown[old:, old:] = (columns[old:] + columns[old:].T) / 2
    return grown


def _gaps(values: Array, reach: int) -> Array:
    """The distance to the values `reach` places away. A block resolves nearer ones together."""
    padded = np.concatenate([np.full(reach, np.inf), values, np.full(reach, values[-1])])
    above, below = padded[: -2 * reach] - values, values - padded[2 * reach :]
    gaps: Array = np.maximum(np.minimum(above, below), _TINY)
    return gaps


def _may_hide_copies(values: Array, width: int, target: Request) -> bool:
    """Whether a block's worth of nearly equal values stands above the last wanted one."""
    if len(values) <= width:
        return False
    first, last = values[: 1 - width], values[width - 1 :]
    clustered = first - last <= max(10 * target.contract.residual, 1e-4) * first
    matters = first - values[-1] > target.contract.value_limit(first, values[0])
    return bool((clustered & matters)[:-1].any())


def _checked(operator: Operator, target: Request, spectrum: Spectrum) -> Spectrum:
    """Measure float32's rounding, which depends on the data, by one product in float64."""
    count = min(len(spectrum.values), target.rank)
    probed = probed_positions(count)
    vectors = spectrum.vectors[:, probed].astype(np.float64)
    vectors /= np.linalg.norm(vectors, axis=0)
    values, products = spectrum.values[probed], operator.exact_times(vectors)
    rounding = np.abs(np.einsum("ij,ij->j", vectors, products) - values)
    residuals = np.linalg.norm(products - vectors * values, axis=0)
    if target.shortfall(values, 3 * rounding, residuals, values[0]).max() > 1:
        raise TooCoarseError("float32 products were too coarse for this data")
    relative = 3 * np.interp(np.arange(count), probed, rounding / np.maximum(values, _TINY))
    spectrum.value_errors[:count] += (relative + 2 * EPSILON[FLOAT32]) * abs(
        spectrum.values[:count]
    )
    spectrum.residuals[:count] = np.maximum(spectrum.residuals[:count], residuals.max())
    return spectrum
