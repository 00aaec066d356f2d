"""Block Lanczos with full reorthogonalisation and thick restarts, stopped by its residuals.

It finds the algebraically largest eigenvalues of a symmetric operator S. Each step multiplies a
block of vectors by S and adds what is new in the image to an orthonormal basis V. The eigenpairs
of the small matrix VᵀSV, its Ritz pairs, approach those of S.

Rounding limits one run to values within about seven digits of its largest, so where more are
wanted, the large ones are locked and a new run starts in the space that they leave.
`stopping` decides when a run is done, and `budget` when to leave the job to a direct solver.
"""

import math

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, Array
from prinax._util.threads import own_threads
from prinax.errors import ConvergenceError
from prinax.messages import advice
from prinax.solvers import stopping
from prinax.solvers.basis import Basis
from prinax.solvers.budget import TimeBudget, least_capacity, roomy_capacity
from prinax.solvers.operators import Operator
from prinax.solvers.spectrum import Request, Spectrum, discarded_size
from prinax.solvers.stopping import RitzPairs

_MAX_RESTARTS = 300


def krylov(operator: Operator, request: Request, seconds: float = math.inf) -> Spectrum:
    """The leading eigenpairs. Raises `TooCostlyError` if they would take over `seconds` more."""
    is_long = operator.seconds > tuning.OWN_THREADS_SECONDS
    with own_threads(needed=is_long and operator.runs_own_threads):
        spectrum = _Lanczos(operator, request, seconds, operator.width).solve()
        if stopping.may_hide_copies(spectrum.values, operator.width, request):
            # A block finds no more copies of an eigenvalue than it has columns.
            width = -(-len(spectrum.values) // operator.width) * operator.width
            del spectrum  # its memory is needed
            note = "widened the block for a repeated eigenvalue"
            spectrum = _Lanczos(operator, request, seconds, width).solve(notes=(note,))
        if operator.dtype == FLOAT32:
            return stopping.with_float32_rounding(operator, request, spectrum)
        return spectrum


class _Lanczos:
    """The basis holds the locked vectors, and behind them the active ones of the current run."""

    def __init__(self, operator: Operator, request: Request, seconds: float, width: int) -> None:
        self.operator, self.request, self.width = operator, request, width
        self.budget = TimeBudget(operator, request, width, seconds)
        self.basis = Basis(operator.size, operator.dtype, operator.compiled)
        self.values = self.errors = self.residuals = np.zeros(0)  # of the locked vectors
        self.couplings: Array  # the operator between the locked vectors and the active ones
        self.probe: tuple[Array, Array]  # the first, random block of a run, and its image

    def solve(self, notes: tuple[str, ...] = ()) -> Spectrum:
        while not (ritz := self._run()).is_last_run:
            self._lock(ritz)
        self._lock(ritz)
        order = np.argsort(-self.values, kind="stable")
        order = order[: self.request.wanted(self.values[order])]
        vectors = self.basis.vectors.take(order, axis=1)
        errors = self.errors[order], self.residuals[order]
        rest = discarded_size(*self.probe, vectors)
        return Spectrum(self.values[order], vectors, *errors, notes, rest)

    def _run(self) -> RitzPairs:
        """Iterate in the space that the locked vectors leave, until the Ritz pairs converge."""
        basis, budget, width, n_locked = self.basis, self.budget, self.width, len(self.values)
        n_components = self.request.n_components or 0  # unknown while a share of variance decides
        if self._would_fill_space(max(n_components - n_locked, 1)):
            return self._take_whole_space()
        first_check = (0 if n_locked else n_components) + stopping.SPARE_BLOCKS * width
        capacity = self._capacity((n_components or width) - n_locked)
        basis.reserve(n_locked + capacity)
        block = basis.random_block(width)
        projected, self.couplings = np.zeros((0, 0)), np.zeros((n_locked, 0))
        recent, restarts = n_locked, 0
        while restarts <= _MAX_RESTARTS:
            # One step: multiply, orthogonalise, and border VᵀSV with the overlaps.
            basis.append(block)
            image = self.operator.times(block)
            if not len(projected):
                self.probe = block, image
            block, overlaps, link = basis.orthonormalize(image, recent)
            projected = _bordered(projected, overlaps[n_locked:])
            self.couplings = np.hstack([self.couplings, overlaps[:n_locked]])
            recent, n_active = basis.count - width, len(projected)
            budget.count_step(n_active)

            is_full = n_active + width > capacity
            if not (is_full or (n_active >= first_check and budget.is_check_due(n_active))):
                continue
            budget.count_check()
            ritz = self._assess(projected, link)
            if ritz.shortfall <= 1:
                return ritz
            budget.require_time(ritz, self.values)
            if not is_full:
                continue

            if self._capacity(ritz.needed) >= capacity + width:  # more pairs are needed by now
                capacity = self._capacity(ritz.needed)
                basis.reserve(n_locked + capacity)
            elif self._would_fill_space(ritz.needed):
                return self._take_whole_space()
            else:
                projected, recent, restarts = self._restart(ritz), n_locked, restarts + 1
        raise ConvergenceError(
            f"The Krylov solver did not converge in {_MAX_RESTARTS} restarts, because the "
            "variances near the last component are almost equal. "
            + advice("Use {solver='auto'}, or a larger {tol}.")
        )

    def _restart(self, ritz: RitzPairs) -> Array:
        """Keep the needed Ritz vectors and the best third of the rest. Returns their VᵀSV."""
        n_active = len(ritz.values)
        spare = max((n_active - ritz.needed) // 3, self.width)
        kept = slice(min(ritz.needed + spare, n_active - self.width))
        self.basis.rotate(len(self.values), ritz.rotation[:, kept])
        self.couplings = self.couplings @ ritz.rotation[:, kept]
        return np.diag(ritz.values[kept])

    def _lock(self, ritz: RitzPairs) -> None:
        """Add the converged pairs to the locked ones, and drop the other active vectors."""
        kept = slice(ritz.needed)
        self.basis.rotate(len(self.values), ritz.rotation[:, kept])
        # A locked vector's rounding leaks some of its large value into the small ones.
        leaks = np.square(self.couplings @ ritz.rotation[:, kept]).T
        leaked = leaks @ (1 / np.maximum(self.values, abs(ritz.values[0]) + stopping.TINY))
        self.values = np.concatenate([self.values, ritz.values[kept] - leaked])
        self.errors = np.concatenate([self.errors, ritz.errors[kept]])
        self.residuals = np.concatenate([self.residuals, ritz.residuals[kept]])

    def _would_fill_space(self, needed: int) -> bool:
        return least_capacity(needed, self.width) + self.width >= self.basis.size - len(self.values)

    def _take_whole_space(self) -> RitzPairs:
        """Take all that the locked vectors leave as one block, which needs no iteration."""
        basis, n_locked = self.basis, len(self.values)
        basis.count = n_locked
        basis.reserve(basis.size)
        whole = np.linalg.qr(basis.vectors[:, :n_locked], mode="complete")[0]
        block = whole[:, n_locked:].astype(basis.dtype)
        basis.append(block)
        self.probe = block, self.operator.times(block)
        self.couplings, projected = np.vsplit(basis.vectors.T @ self.probe[1], [n_locked])
        return self._assess((projected + projected.T) / 2, np.zeros((1, 1)))

    def _assess(self, projected: Array, link: Array) -> RitzPairs:
        locked = self.values
        return stopping.assess(self.operator, self.request, self.width, locked, projected, link)

    def _capacity(self, needed: int) -> int:
        """How many active vectors to hold: plenty, if the operator's allowance has room."""
        basis, n_locked, width = self.basis, len(self.values), self.width
        needed = max(needed, 1)
        # The result is copied out of the basis, and a step holds a few blocks.
        affordable = self.operator.allowance // (basis.size * basis.dtype.itemsize)
        affordable = int(0.9 * affordable) - n_locked - needed - 8 * width
        capacity = min(roomy_capacity(needed, width), affordable)
        return min(max(capacity, least_capacity(needed, width)), basis.size - n_locked - width)


def _bordered(projected: Array, columns: Array) -> Array:
    """The symmetric matrix with these columns added."""
    old = len(projected)
    grown = np.empty((len(columns), len(columns)))
    grown[:old, :old] = projected
    grown[old:] = columns.T
    grown[:, old:] = columns
    grown[old:, old:] = (columns[old:] + columns[old:].T) / 2
    return grown
