"""Fitting complete data: plan, measure, solve, assemble."""

import numpy as np

from prinax._util.memory import memory_limit
from prinax._util.options import Wanted
from prinax._util.threads import own_threads
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix import costs
from prinax.matrix.base import Source
from prinax.methods.assemble import assemble
from prinax.methods.options import Settings
from prinax.methods.shortcut import fit_small
from prinax.model.model import Model
from prinax.solvers.contract import contract_for
from prinax.solvers.plan import Plan, make_plan, most_bytes
from prinax.solvers.solve import padded, solve
from prinax.solvers.spectrum import Target
from prinax.standardize.first_pass import Statistics, Treatment, standardize
from prinax.standardize.standardized import View


def fit_complete(dataset: Dataset, wanted: Wanted, settings: Settings) -> Model:
    """Raises `NonFiniteError` if the data has a gap. A rule for k gets every component."""
    source, weights, treatment = dataset.source, dataset.weights, settings.treatment
    count = checked_count(dataset, wanted, treatment)
    if settings.solver == "auto" and weights is None:
        small = fit_small(dataset, count or min(source.shape), settings)
        if small is not None:
            return small if wanted.share is None else small.truncate(wanted.share)
    source = source.for_many_passes()
    memory = memory_limit(settings.memory, most_bytes(source, settings.solver))
    plan = make_plan(source, count, settings.solver, memory)
    allowance, progress = min(costs.allowance(source), memory), settings.progress
    bare = View(source, dtype=plan.route.dtype, progress=progress, allowance=allowance)
    with own_threads(needed=suits_own_threads(source)):
        view, statistics = standardize(bare, weights, treatment, plan.route.solver == "covariance")
        return fit_view(dataset, view, statistics, plan, wanted, settings, memory)


def suits_own_threads(source: Source) -> bool:
    """Long passes around a small eigenproblem, which would not repay waking BLAS's threads."""
    return min(source.shape) <= 400 and source.entries >= 2**21


def fit_view(
    dataset: Dataset,
    view: View,
    statistics: Statistics,
    plan: Plan,
    wanted: Wanted,
    settings: Settings,
    memory: int,
) -> Model:
    """The model of `dataset`, from any view that has the same cross product."""
    treatment = settings.treatment
    count = checked_count(dataset, wanted, treatment)  # a lazy source knows its length by now
    rank = min(counted_rows(dataset) - treatment.center, *view.source.shape)
    contract = contract_for(dataset.source.dtype, settings.tol)
    count = count and min(count, *view.source.shape)
    target = Target(count, wanted.share, float(statistics.squares.sum()), rank, contract)
    solution = solve(view, plan, target, statistics.squares, memory)
    solution = padded(solution, wanted.count or (min(dataset.shape) if count else 1))
    passes = view.progress.passes if view.progress else 1
    model = assemble(dataset, statistics, solution, target, treatment, settings.whiten, passes)
    return model.truncate(1.0) if wanted.share == 1 else model


def counted_rows(dataset: Dataset) -> int:
    return dataset.shape[0] if dataset.weights is None else int(np.count_nonzero(dataset.weights))


def checked_count(dataset: Dataset, wanted: Wanted, treatment: Treatment) -> int | None:
    """How many components the solver is to find, or None if a share decides."""
    (n, p), weights, rows = dataset.shape, dataset.weights, counted_rows(dataset)
    needed = 2 if treatment.center or treatment.scale else 1
    needed = max(needed, int(treatment.ddof) + 1) if weights is None else needed
    if rows < needed:
        which = "" if weights is None else " with a weight above zero"
        raise InputError(
            f"The data has {counted(rows, 'row')}{which}, and variance needs at least {needed}. "
            "Rows are observations: add more, or transpose the data if they are in its columns."
        )
    if treatment.column_weights is not None and len(treatment.column_weights) != p:
        raise InputError(f"column_weight needs one number for each of the {p:,} columns.")
    most = min(n if weights is None else max(n, int(min(weights.sum(), p))), p)
    if (wanted.count or 0) > most:
        raise InputError(
            f"n_components={wanted.count} is impossible: the data has {counted(n, 'row')} and "
            f"{counted(p, 'column')}. Choose from 1 to {most}."
        )
    return None if wanted.is_partial_share else min(wanted.count or p, n)
