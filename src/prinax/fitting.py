"""`fit`: from data to a model."""

from typing import Any

import numpy as np

from prinax import costs
from prinax.arrays import FLOAT32, Array, DType, result_dtype, spans
from prinax.contract import contract_for
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.inputs import as_dataset, checked_weights
from prinax.info import FitInfo
from prinax.model import Model
from prinax.options import Wanted, check_settings, memory_limit, parse_wanted
from prinax.plan import make_plan
from prinax.progress import Progress
from prinax.rules import minka
from prinax.solve import Solution, padded, solve
from prinax.solvers.spectrum import Target
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.measure import Statistics, Treatment, standardize
from prinax.standardize.view import View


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
    limit = memory_limit(memory, n * p)
    plan = make_plan(source, count, solver, limit)
    tracker = Progress(progress)
    allowance = min(costs.allowance(source), limit)
    bare = View(source, dtype=plan.route.dtype, progress=tracker, allowance=allowance)
    try:
        view, statistics = standardize(bare, weights, treatment, plan.route.solver == "covariance")
        rank = min(counted_rows - treatment.center, p)
        contract = contract_for(source.dtype, tol)
        target = Target(count, wanted.share, float(statistics.squares.sum()), rank, contract)
        solution = padded(solve(view, plan, target, statistics.squares, limit), wanted.count or 1)
    except NonFiniteError as error:
        raise dataset.explain(error, "Remove such rows, or fill them in.") from None
    finally:
        tracker.close()
    model = _assemble(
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


def _assemble(
    dataset: Dataset,
    statistics: Statistics,
    solution: Solution,
    target: Target,
    treatment: Treatment,
    whiten: bool,
    passes: int,
) -> Model:
    spectrum, stored = solution.spectrum, dataset.source.dtype
    dtype = result_dtype(stored)
    components = np.ascontiguousarray(spectrum.vectors.T, dtype)
    count = len(components)
    _orient(components, 1e-5 if dtype == FLOAT32 else 1e-9)
    values = np.maximum(spectrum.values[:count], 0)
    values[target.rank :] = 0
    sigmas, errors = np.sqrt(values), spectrum.value_errors[:count]
    noise = _storage_noise(components, statistics, stored)
    resolved = (values > errors) & (sigmas > 1e-13 * sigmas[0]) & (sigmas * statistics.unit > noise)
    resolved[0] = True
    constant = np.flatnonzero(~statistics.varying).tolist()
    info = FitInfo(
        solver=solution.solver,
        reason=solution.reason,
        passes=passes,
        accuracy=float((errors[resolved] / values[resolved]).max() / 2),
        residual=float(spectrum.residuals[:count].max() / values[0]),
        constant_columns=tuple(dataset.names[i] for i in constant)
        if dataset.names
        else tuple(constant),
        notes=dataset.notes,
    )
    return Model(
        components=components,
        singular_values=sigmas * statistics.unit,
        resolved=resolved,
        total_norm=target.total**0.5 * statistics.unit,
        residual_norm=solution.leftover**0.5 * statistics.unit,
        columns=statistics.columns,
        n_samples=dataset.source.shape[0],
        total_weight=statistics.weight,
        ddof=treatment.ddof,
        centered=treatment.center,
        scaled=treatment.scale,
        whiten=whiten,
        feature_names=dataset.names,
        info=info,
    )


def _bands(components: Array) -> list[slice]:
    return spans(0, len(components), max(2**18 // components.shape[1], 1))


def _orient(components: Array, tie: float) -> None:
    """Make each axis's largest entry positive. Entries within `tie` of it yield to the first."""
    for band in _bands(components):
        axes = components[band]
        sizes = np.abs(axes)
        leaders = (sizes >= (1 - tie) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        axes *= np.sign(axes[np.arange(len(axes)), leaders])[:, None]


def _storage_noise(components: Array, statistics: Statistics, stored: DType) -> Array | float:
    """The singular value that rounding the data to its dtype would give each axis by itself."""
    if stored.kind != "f":
        return 0.0
    columns = statistics.columns
    sizes = np.hypot(columns.mean, columns.spread) * statistics.varying / columns.scale
    largest = sizes.max() or 1.0
    squares = np.square(sizes / largest)
    shares = np.concatenate([np.square(components[band]) @ squares for band in _bands(components)])
    rounding = min(2 * float(np.finfo(stored).eps), 1e-3)
    noise: Array = rounding * largest * statistics.weight**0.5 * np.sqrt(shares)
    return noise
