"""What a Krylov iteration may spend: the size of its basis, and its time by the cost model.

No clock is read, so the same call takes the same route everywhere.
"""

import math

from prinax._util.arrays import EPSILON, Array, DType
from prinax.matrix import costs
from prinax.solvers.operators import Operator
from prinax.solvers.spectrum import Request, TooCostlyError
from prinax.solvers.stopping import RitzPairs

#: Steps run for up to this many times the cost of a check before the next check is made.
_STEPS_PER_CHECK = 4
#: Lanczos speeds up as it goes, so the rest takes this share of what its pace so far suggests.
_ACCELERATION = 0.7
#: The iteration gives up after this many times its budget, whatever it expects of the rest.
_OVERRUN = 2
#: The eigenvalues of pure noise reach at most this many times their mean (Marchenko and Pastur).
_NOISE_EDGE = 4


def least_capacity(n_components: int, width: int) -> int:
    """The smallest basis in which restarts still make progress, for blocks of `width` vectors."""
    return n_components + max(n_components // 2, 4 * width)


def roomy_capacity(n_components: int, width: int) -> int:
    """A basis that holds a typical iteration without a restart."""
    return n_components + max(2 * n_components, 20 * width)


def krylov_seconds(
    size: int, dtype: DType, n_components: int, width: int, one_pass: float
) -> float:
    """The expected time for a typical spectrum, if one product takes `one_pass` seconds."""
    steps = costs.krylov_steps(n_components, width)
    basis = min(steps * width, roomy_capacity(n_components, width))
    if basis + width >= size:
        return math.inf
    checks = 4 * costs.eigh_seconds(basis) + 2.5e-11 * size * basis * n_components
    return steps * (one_pass + costs.step_seconds(size, dtype, width, basis // 2)) + checks


class TimeBudget:
    """Says when to check for convergence, and when a direct solver would finish sooner."""

    def __init__(self, operator: Operator, request: Request, width: int, seconds: float) -> None:
        self.operator, self.request, self.width, self.seconds = operator, request, width, seconds
        self.spent = self.since_check = 0.0
        self.until_converged = math.inf
        self._last_check: tuple[float, float] | None = None

    def count_step(self, n_active: int) -> None:
        self.since_check += self._step_seconds(n_active)

    def is_check_due(self, n_active: int) -> bool:
        check = costs.eigh_seconds(n_active)
        return self.since_check >= min(max(self.until_converged, check), _STEPS_PER_CHECK * check)

    def count_check(self) -> None:
        self.spent, self.since_check = self.spent + self.since_check, 0.0

    def require_time(self, ritz: RitzPairs, locked: Array) -> None:
        """Raise `TooCostlyError` if finishing is expected to take longer than the budget."""
        self._expect_convergence(ritz)
        if self.seconds == math.inf:
            return
        if ritz.shortfall == math.inf:
            remaining = self._seconds_to_share(ritz, locked)
        else:
            remaining = max(self._seconds_by_gap(ritz), self._seconds_in_noise(ritz, locked))
        if remaining > self.seconds or self.spent > _OVERRUN * self.seconds:
            raise TooCostlyError

    def _expect_convergence(self, ritz: RitzPairs) -> None:
        """Time the next check by the gap, or by the progress since the last if that is quicker."""
        left = math.log(ritz.shortfall)
        self.until_converged = self._seconds_by_gap(ritz) if left < math.inf else 0.0
        self.until_converged = self.until_converged or math.inf
        if self._last_check and left < self._last_check[0] < math.inf:
            pace = (self.spent - self._last_check[1]) / (self._last_check[0] - left)
            self.until_converged = min(self.until_converged, _ACCELERATION * left * pace)
        self._last_check = left, self.spent

    def _seconds_to_share(self, ritz: RitzPairs, locked: Array) -> float:
        """The share of variance is not in reach. No further value is larger than a middling one."""
        values, request, operator = ritz.values, self.request, self.operator
        lacking = (request.share or 0) * request.total - locked.sum() - values.sum()
        n_components = ritz.needed + int(lacking / max(values[ritz.needed // 2], 1e-9 * values[0]))
        size, dtype, one_pass = operator.size, operator.dtype, operator.seconds
        return krylov_seconds(size, dtype, n_components, self.width, one_pass) - self.spent

    def _seconds_by_gap(self, ritz: RitzPairs) -> float:
        """Kaniel and Paige: each step gains a factor that the gap beyond the block decides."""
        values, last = ritz.values, ritz.needed - 1
        if len(values) < ritz.needed + 4 * self.width:  # too early to see the gap
            return 0.0
        beyond = max(values[last + self.width], EPSILON[self.operator.dtype] * values[0])
        rate = math.acosh(1 + 2 * max(values[last] / beyond - 1, 1e-12))
        return math.log(ritz.shortfall) / (2 * rate) * self._step_seconds(len(values))

    def _seconds_in_noise(self, ritz: RitzPairs, locked: Array) -> float:
        """The time that a flat spectrum takes, if the last wanted value is within pure noise.

        Early Ritz values are far apart, and so their gaps hide how slow it will be.
        """
        values, needed = ritz.values, ritz.needed
        if len(values) < 2 * needed + 2 * self.width:  # the values are still rising
            return 0.0
        leftover = self.request.total - locked.sum() - values[:needed].sum()
        if values[needed - 1] * (self.operator.size - needed) >= _NOISE_EDGE * leftover:
            return 0.0
        steps = costs.flat_krylov_steps(needed, self.width)
        return steps * self._step_seconds(len(values)) - self.spent

    def _step_seconds(self, n_active: int) -> float:
        operator = self.operator
        one_pass = operator.seconds * self.width / operator.width
        return one_pass + costs.step_seconds(operator.size, operator.dtype, self.width, n_active)
