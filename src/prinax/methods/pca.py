"""Fitting complete data: plan, measure, solve, assemble."""

import numpy as np

from prinax._util import tuning
from prinax._util.memory import memory_limit
from prinax._util.threads import own_threads
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix import costs
from prinax.matrix.base import Matrix
from prinax.methods.assemble import assemble
from prinax.methods.options import Settings
from prinax.methods.shortcut import fit_small
from prinax.model.components import ComponentChoice
from prinax.model.model import Model
from prinax.solvers.contract import contract_for
from prinax.solvers.plan import Plan, make_plan, most_bytes
from prinax.solvers.solve import padded, solve
from prinax.solvers.spectrum import Request
from prinax.standardize.first_pass import FirstPass, Standardization, standardize
from prinax.standardize.standardized import Standardized


def fit_complete(dataset: Dataset, wanted: ComponentChoice, settings: Settings) -> Model:
    """Raises `NonFiniteError` if the data has a gap. A rule for k gets every component."""
    matrix, weights, standardization = dataset.matrix, dataset.weights, settings.standardization
    count = checked_count(dataset, wanted, standardization)
    if settings.solver == "auto" and weights is None:
        small = fit_small(dataset, count or min(matrix.shape), settings)
        if small is not None:
            return small if wanted.share is None else small.truncate(wanted.share)
    matrix = matrix.for_many_passes()
    memory = memory_limit(settings.memory, most_bytes(matrix, settings.solver))
    plan = make_plan(matrix, count, settings.solver, memory)
    allowance, progress = min(costs.allowance(matrix), memory), settings.progress
    bare = Standardized(matrix, dtype=plan.route.dtype, progress=progress, allowance=allowance)
    with own_threads(needed=suits_own_threads(matrix)):
        view, statistics = standardize(
            bare, weights, standardization, plan.route.solver == "covariance"
        )
        return fit_view(dataset, view, statistics, plan, wanted, settings, memory)


def suits_own_threads(matrix: Matrix) -> bool:
    """Long passes around a small eigenproblem, which would not repay waking BLAS's threads."""
    return (
        min(matrix.shape) <= tuning.QUICK_EIGH_SIZE
        and matrix.entries >= tuning.THREADED_DENSE_ENTRIES
    )


def fit_view(
    dataset: Dataset,
    view: Standardized,
    statistics: FirstPass,
    plan: Plan,
    wanted: ComponentChoice,
    settings: Settings,
    memory: int,
) -> Model:
    """The model of `dataset`, from any view that has the same cross product."""
    standardization = settings.standardization
    count = checked_count(dataset, wanted, standardization)  # a lazy matrix knows its length by now
    rank = min(counted_rows(dataset) - standardization.center, *view.matrix.shape)
    contract = contract_for(dataset.matrix.dtype, settings.tol)
    count = count and min(count, *view.matrix.shape)
    target = Request(count, wanted.share, float(statistics.squares.sum()), rank, contract)
    solution = solve(view, plan, target, statistics.squares, memory)
    solution = padded(solution, wanted.count or (min(dataset.shape) if count else 1))
    passes = view.progress.passes if view.progress else 1
    model = assemble(
        dataset, statistics, solution, target, standardization, settings.whiten, passes
    )
    return model.truncate(1.0) if wanted.share == 1 else model


def counted_rows(dataset: Dataset) -> int:
    return dataset.shape[0] if dataset.weights is None else int(np.count_nonzero(dataset.weights))


def checked_count(
    dataset: Dataset, wanted: ComponentChoice, standardization: Standardization
) -> int | None:
    """How many components the solver is to find, or None if a share decides."""
    (n, p), weights, rows = dataset.shape, dataset.weights, counted_rows(dataset)
    needed = 2 if standardization.center or standardization.scale else 1
    needed = max(needed, int(standardization.ddof) + 1) if weights is None else needed
    if rows < needed:
        which = "" if weights is None else " with a weight above zero"
        raise InputError(
            f"The data has {counted(rows, 'row')}{which}, and variance needs at least {needed}. "
            "Rows are observations: add more, or transpose the data if they are in its columns."
        )
    if standardization.column_weights is not None and len(standardization.column_weights) != p:
        raise InputError(f"column_weight needs one number for each of the {p:,} columns.")
    most = min(n if weights is None else max(n, int(min(weights.sum(), p))), p)
    if (wanted.count or 0) > most:
        raise InputError(
            f"n_components={wanted.count} is impossible: the data has {counted(n, 'row')} and "
            f"{counted(p, 'column')}. Choose from 1 to {most}."
        )
    return None if wanted.is_partial_share else min(wanted.count or p, n)
