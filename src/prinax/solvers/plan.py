"""Choosing a route: a pure function of the data's shape, density and dtype, k, and memory."""

import math
from dataclasses import dataclass, replace

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, DType, line_width, result_dtype
from prinax._util.memory import memory_limit
from prinax._util.progress import Progress
from prinax._util.words import format_bytes
from prinax.errors import InputError, MemoryLimitError
from prinax.matrix import costs
from prinax.matrix.base import Matrix
from prinax.messages import advice
from prinax.solvers.budget import krylov_seconds, least_capacity
from prinax.solvers.leading import eigensolve_seconds
from prinax.standardize.standardized import Standardized

#: See `Standardized.max_deferred_mean`. A Krylov run checks whether it could afford this.
_MAX_DEFERRED_MEAN = {FLOAT32: 64.0, FLOAT64: 1000.0}


@dataclass(frozen=True)
class Route:
    """One way to solve: a solver, on Z or on Zᵀ, in a precision, with its expected costs."""

    solver: str
    by_columns: bool
    dtype: DType
    compiled: bool
    seconds: float
    bytes: int
    max_deferred_mean: float = 0.0
    #: See `Standardized.may_round`.
    rounds: bool = False


@dataclass(frozen=True)
class Plan:
    """`route` first. If it is an iteration that turns out slow, `fallback` takes over."""

    route: Route
    reason: str
    #: The most bytes that any route may take.
    memory: int
    fallback: Route | None = None

    @property
    def needs_cross(self) -> bool:
        """Whether the first pass should form ZᵀZ as it goes."""
        return self.route.solver == "covariance"

    def raw_rows(self, matrix: Matrix, progress: Progress) -> Standardized:
        """The rows, not yet centred or scaled, for passes in this plan's precision and memory."""
        allowance = min(costs.allowance(matrix), self.memory)
        return Standardized(
            matrix,
            dtype=self.route.dtype,
            progress=progress,
            allowance=allowance,
            may_round=self.route.rounds,
            compiled=self.route.compiled,
        )


def choose_plan(
    matrix: Matrix, n_components: int | None, solver: str, budget: int | str | None
) -> Plan:
    """`n_components` is None for a share of variance. `budget` is the `memory` option."""
    memory = memory_limit(budget, _most_bytes(matrix, solver))
    n_components = n_components and min(n_components, *matrix.shape)
    n, p = matrix.shape
    if solver != "auto":
        plan = Plan(route_for(solver, matrix, n_components), "requested", memory)
    else:
        plan = _quickest(matrix, n_components, memory)
    if memory < tuning.KERNEL_BYTES:
        plan = replace(plan, route=replace(plan.route, compiled=False))
    if plan.route.bytes <= memory:
        return plan
    wanted = "a share of the variance" if n_components is None else f"{n_components:,} components"
    other = "" if solver == "auto" else advice(", use {solver='auto'}")
    raise MemoryLimitError(
        f"Finding {wanted} of {n:,} x {p:,} data with the {plan.route.solver} solver needs about "
        f"{format_bytes(plan.route.bytes)}, and {format_bytes(memory)} is available. "
        + advice("Ask for fewer components with {n_components}")
        + other
        + ", or allow more memory."
    )


def _quickest(matrix: Matrix, n_components: int | None, memory: int) -> Plan:
    n, p = matrix.shape
    by_columns = n < p and matrix.transposed() is not None
    direct = route_for("gram" if by_columns else "covariance", matrix, n_components)
    side = n if by_columns else p
    formed = f"forming the {side:,} x {side:,} matrix"
    if side <= tuning.NEVER_ITERATE_SIZE:
        return Plan(direct, f"{formed} is cheap", memory)
    iterative = route_for("krylov", matrix, n_components)
    is_few = n_components is None or n_components < 0.05 * min(n, p)
    is_roomy = direct.bytes <= memory and not (is_few and direct.bytes > costs.allowance(matrix))
    if not is_roomy and iterative.bytes < direct.bytes:
        fallback = direct if n_components is None and direct.bytes <= memory else None
        reason = f"{formed} would take {format_bytes(direct.bytes)}"
        return Plan(iterative, reason, memory, fallback)
    # An iteration's time is a guess, and more so for a share. What it spends in vain is lost.
    # Products in 16 bits gain most from newer processors, so they are harder to beat.
    margin = 0.75 if direct.rounds and costs.may_round(matrix) else 0.9
    if not (is_few or matrix.sparse or direct.dtype == FLOAT32):
        margin = 0.65  # many components may reach noise, whose last digits come slowly
    if iterative.seconds < (0.3 if n_components is None else margin) * direct.seconds:
        return Plan(iterative, f"iterating should be quicker than {formed}", memory, direct)
    return Plan(direct, f"{formed} should be quicker than iterating", memory)


def suits_own_threads(matrix: Matrix) -> bool:
    """Long passes around a small eigenproblem, which would not repay waking BLAS's threads."""
    is_narrow = min(matrix.shape) <= tuning.QUICK_EIGH_SIZE
    return is_narrow and matrix.entries >= tuning.THREADED_DENSE_ENTRIES


def _most_bytes(matrix: Matrix, solver: str) -> int:
    """More than any route for this solver could need."""
    n, p = matrix.shape
    if solver in ("covariance", "gram"):
        return 100 * max(n, p) ** 2
    return 100 * min(n, p) ** 2 + 25 * n * p


def route_for(solver: str, matrix: Matrix, n_components: int | None) -> Route:
    n, p = matrix.shape
    is_single = result_dtype(matrix.dtype) == FLOAT32 and matrix.entries >= tuning.FLOAT32_ENTRIES
    is_single &= not matrix.always_double
    dtype = FLOAT32 if is_single else FLOAT64
    if solver == "covariance":
        return _formed(solver, matrix, False, n_components, dtype)
    transposed = matrix.transposed()
    if solver == "gram":
        if transposed is None:
            raise InputError(
                advice("{solver='gram'} reads the data by columns, which this input does not allow")
                + advice(". Use {solver='auto'}.")
            )
        return _formed(solver, transposed, True, n_components, dtype)
    sides = [(matrix, False)] + ([(transposed, True)] if transposed else [])
    if solver == "krylov":
        routes = [_iterative(side, by_columns, n_components, dtype) for side, by_columns in sides]
        if matrix.sparse and all(route.seconds < math.inf for route in routes):
            return min(routes, key=lambda route: (route.seconds, route.bytes))
        return routes[-1 if n < p else 0]
    side, by_columns = sides[-1 if n < p else 0]
    size = side.shape[1]
    vectors = 10 * min(n, p) if solver == "svd" else 2 * (n_components or 1)
    needed = 8 * size * vectors + _result_bytes(side, by_columns, n_components, FLOAT64)
    return Route(solver, by_columns, FLOAT64, False, math.inf, needed)


def _formed(
    solver: str, side: Matrix, by_columns: bool, n_components: int | None, dtype: DType
) -> Route:
    size = side.shape[1]
    # The small variances of narrow data would need a second pass, which costs more than float64.
    if side.sparse or (size < tuning.MEASURED_ROUNDING_SIZE and (n_components or size) > size // 4):
        dtype = FLOAT64
    solving = eigensolve_seconds(size, n_components, result_dtype(side.dtype))
    seconds = costs.cross_seconds(side, dtype) + solving
    is_corrected = not by_columns and costs.repays_correcting(side, n_components)
    if is_corrected:
        exact_pass = costs.pass_seconds(
            side, dtype, costs.corrected_pairs(n_components or 0), False
        )
        seconds = min(seconds, 0.35 * (seconds - solving) + exact_pass + solving)
    if by_columns:
        seconds += costs.moments_seconds(side) + _lift_seconds(side, n_components, dtype, False)
    is_few = (n_components or 0) <= tuning.ROUNDED_SHARE_OF_COMPONENTS * size
    rounds = is_corrected or (dtype == FLOAT32 and is_few)
    # The sum and one block's product, or LAPACK's copy, result and workspace.
    matrices = 10 + dtype.itemsize if solving < costs.eigh_seconds(size) else 40
    needed = matrices * size * size + _result_bytes(side, by_columns, n_components, dtype)
    return Route(solver, by_columns, dtype, False, seconds, needed, rounds=rounds)


def _iterative(side: Matrix, by_columns: bool, n_components: int | None, dtype: DType) -> Route:
    size, expected = side.shape[1], n_components or costs.TYPICAL_SHARE_COUNT
    width = costs.block_width(side, dtype, expected)
    portable = costs.pass_seconds(side, dtype, width, False) - side.fetch_seconds
    compiled = costs.krylov_steps(expected, width) * portable >= tuning.COMPILED_SECONDS
    compiled |= side.sparse and side.entries >= tuning.COMPILED_SPARSE_ENTRIES
    compiled &= side.is_local and (side.sparse or width == line_width(dtype))
    one_pass = costs.pass_seconds(side, dtype, width, compiled) * (1.2 if side.against_grain else 1)
    one_pass *= 1.3 if side.sparse else 1  # counts have flatter spectra, which take more steps
    seconds = costs.moments_seconds(side) + krylov_seconds(size, dtype, expected, width, one_pass)
    if by_columns:
        seconds += _lift_seconds(side, n_components, dtype, compiled)
    vectors = min(least_capacity(expected, width) + 8 * width, 4 * size)
    needed = vectors * size * dtype.itemsize + _result_bytes(side, by_columns, n_components, dtype)
    return Route("krylov", by_columns, dtype, compiled, seconds, needed, _MAX_DEFERRED_MEAN[dtype])


def _lift_seconds(side: Matrix, n_components: int | None, dtype: DType, compiled: bool) -> float:
    width = max(n_components or costs.TYPICAL_SHARE_COUNT, 16)
    return costs.pass_seconds(side, dtype, width, compiled) / 2


def _result_bytes(side: Matrix, by_columns: bool, n_components: int | None, dtype: DType) -> int:
    return side.shape[0 if by_columns else 1] * (n_components or 1) * dtype.itemsize
