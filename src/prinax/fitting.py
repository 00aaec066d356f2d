"""`fit`: from data to a model."""

from typing import Any

import numpy as np

from prinax import costs
from prinax.assemble import assemble
from prinax.contract import contract_for
from prinax.errors import InputError
from prinax.inputs import as_dataset, checked_weights
from prinax.model import Model
from prinax.options import Wanted, check_settings, memory_limit, parse_wanted
from prinax.plan import make_plan
from prinax.progress import Progress
from prinax.rules import minka
from prinax.shortcut import fit_small
from prinax.solve import padded, solve
from prinax.solvers.spectrum import Target
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.measure import Treatment, standardize
from prinax.standardize.view import View
from prinax.threads import own_threads


def fit(
    data: Any,
    n_components: int | float | str | None = None,
    *,
    center: bool = True,
    scale: bool = False,
    whiten: bool = False,
    ddof: float = 1,
    sample_weight: Any = None,
    solver: str = "auto",
    tol: float | None = None,
    memory: int | str | None = None,
    progress: bool = False,
) -> Model:
    """Find the principal components of `data`, whose rows are observations."""
    check_settings(solver, ddof, tol, center=center, scale=scale, whiten=whiten)
    dataset = as_dataset(data)
    source = dataset.source
    n, p = source.shape
    weights = (
        None if sample_weight is None else checked_weights(sample_weight, n, "sample_weight", "row")
    )
    treatment = Treatment(bool(center), bool(scale), float(ddof))
    counted_rows = n if weights is None else int(np.count_nonzero(weights))
    _check_rows(counted_rows, treatment, weights is not None)
    most = min(n if weights is None else max(n, int(min(weights.sum(), p))), p)
    wanted = parse_wanted(n_components, most, f"the data has {n:,} rows and {p:,} columns")
    is_partial_share = wanted.share is not None and wanted.share < 1
    count = None if is_partial_share else min(wanted.count or p, n)
    if solver == "auto" and weights is None:
        small = fit_small(dataset, count or min(n, p), treatment, bool(whiten))
        if small is not None:
            return _apply_rule(small, wanted) if count else small.truncate(wanted.share or 1.0)
    limit = memory_limit(memory, n * p)
    plan = make_plan(source, count, solver, limit)
    tracker = Progress(progress)
    allowance = min(costs.allowance(source), limit)
    bare = View(source, dtype=plan.route.dtype, progress=tracker, allowance=allowance)
    rank, contract = min(counted_rows - treatment.center, p), contract_for(source.dtype, tol)
    try:
        # Waking BLAS's threads for a small eigenproblem costs more than the eigenproblem.
        with own_threads(needed=min(n, p) <= 400 and source.entries >= 2**21):
            with_cross = plan.route.solver == "covariance"
            view, statistics = standardize(bare, weights, treatment, with_cross)
            target = Target(count, wanted.share, float(statistics.squares.sum()), rank, contract)
            solution = padded(solve(view, plan, target, statistics.squares, limit), wanted.count or 1)
    except NonFiniteError as error:
        raise dataset.explain(error, "Remove such rows, or fill them in.") from None
    finally:
        tracker.close()
    model = assemble(
        dataset, statistics, solution, target, treatment, bool(whiten), tracker.passes
    )
    return _apply_rule(model, wanted)


def _check_rows(count: int, treatment: Treatment, weighted: bool) -> None:
    if count < (2 if treatment.center or treatment.scale else 1) or (
        not weighted and count <= treatment.ddof
    ):
        rows = f"{count} row{'s' * (count != 1)}" + " with a weight above 0" * weighted
        needed = max(2, int(treatment.ddof) + 1)
        raise InputError(
            f"The data has {rows}, and variance needs at least {needed}. Rows are observations: "
            "add more, or transpose the data if they are in its columns."
        )


def _apply_rule(model: Model, wanted: Wanted) -> Model:
    if wanted.rule is not None:
        if model.n_samples < model.n_features:
            raise InputError("n_components='mle' needs at least as many rows as columns.")
        variances = np.sort(model.explained_variance_ratio * model.resolved)[::-1]
        return model.truncate(minka(variances, model.total_weight))
    return model.truncate(1.0) if wanted.share == 1 else model


