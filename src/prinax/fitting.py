"""`fit`, the one way in from any data to a model, and what is a short step from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prinax.analysis.tables import Analysis
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.recognize import kind_of
from prinax.io.request import PLAIN_REQUEST, ReadRequest
from prinax.methods.missing import Imputed, fit_with_missing, require_room_to_impute
from prinax.methods.options import SETTING_NAMES, Settings, checked_settings
from prinax.methods.pca import fit_complete
from prinax.methods.rules import Choices, apply_rule, compare_rules
from prinax.methods.streams import summarize
from prinax.methods.summary import Summary
from prinax.model.components import ComponentChoice, parse_components
from prinax.model.model import Model
from prinax.options import check_choice
from prinax.prep.missing import MISSING_CHOICES, find_missing
from prinax.standardize.extremes import NonFiniteError

_MISSING_REMEDY = (
    "Use missing='drop' to leave out the rows with gaps, or missing='impute' to fill them in. "
    "missing='drop-columns' leaves out their columns."
)


def fit(
    data: Any,
    n_components: int | float | str | None = None,
    *,
    center: bool = True,
    scale: bool = False,
    whiten: bool = False,
    ddof: float = 1,
    sample_weight: Any = None,
    column_weight: Any = None,
    missing: str = "error",
    solver: str = "auto",
    tol: float | None = None,
    memory: int | str | None = None,
    progress: bool = False,
    **reading: Any,
) -> Model:
    """Find the principal components of `data`, whose rows are observations.

    Parameters
    ----------
    data
        An array, a pandas or polars frame, a SciPy sparse matrix, paths, an iterable of blocks of
        rows, a Dask collection, an array on a device, a `Summary`, or what `read` returns. It is
        never changed or copied whole.
    n_components
        A count, a share of the variance (0 < share <= 1.0), None for all, or a rule: "kaiser",
        "parallel", "gavish-donoho", "mle" or "cv".
    center
        Subtract each column's mean.
    scale
        Divide each column by its standard deviation. A constant column is left as it is.
    whiten
        Give each score unit variance. This changes the scores only.
    ddof
        Variances divide by n − ddof.
    sample_weight
        A weight for each row, or the name of a column of them. Weights count as repeated rows.
    column_weight
        A positive weight for each column's variance, applied after any scaling. It may be a dict
        or a Series, by name or by position in the table from 0.
    missing
        What to do about NaN: "error", "drop" (rows), "drop-columns" or "impute".
    solver
        "auto", "covariance", "gram", "svd", "krylov" or "power".
    tol
        The relative error to allow in each σ, for those who want less than the default of 1e-8
        (1e-5 for float32).
    memory
        The working memory to stay within, in bytes or as text such as "2GB". By default, what the
        machine or the container has free.
    progress
        Show a bar on standard error once a fit has run for half a second.
    **reading
        The options of `read`, such as `columns`, `exclude`, `label` and `transpose`.

    Raises
    ------
    InputError
        If the data or an argument has no answer. The message names the cause and the remedy.
    ConvergenceError
        If the solver cannot reach the accuracy contract.
    MemoryLimitError
        If the job cannot fit in memory.

    Examples
    --------
    >>> fit([[0, 0], [1, 2], [2, 4.5]], 1).explained_variance_ratio.round(3)
    array([0.999])
    """
    model, _complete = fit_and_keep(
        data,
        n_components,
        center=center,
        scale=scale,
        whiten=whiten,
        ddof=ddof,
        sample_weight=sample_weight,
        column_weight=column_weight,
        missing=missing,
        solver=solver,
        tol=tol,
        memory=memory,
        progress=progress,
        **reading,
    )
    return model


def impute(data: Any, n_components: int | float | None = None, **options: Any) -> Any:
    """The measurements of `data` with their gaps filled, as `fit(missing="impute")` fills them.

    The options are those of `fit`. A frame comes back as a frame, anything else as an array.
    """
    complete = fit_and_keep(data, n_components, missing="impute", **options)[1]
    if isinstance(complete, Imputed):
        complete = complete.every_row or complete
    return complete.like_input(np.array(complete.to_numpy()), complete.names)


def fit_and_keep(
    data: Any,
    n_components: int | float | str | None = None,
    *,
    sample_weight: Any = None,
    missing: str = "error",
    **options: Any,
) -> tuple[Model, Dataset]:
    """`fit`, which also gives the complete data that the model was fitted on."""
    chosen = {name: options.pop(name) for name in SETTING_NAMES if name in options}
    by_name = chosen.pop("column_weight") if hasattr(chosen.get("column_weight"), "keys") else None
    wanted, settings = parse_components(n_components), checked_settings(**chosen)
    check_choice("missing", missing, MISSING_CHOICES)
    if isinstance(sample_weight, str):
        options["weights"], sample_weight = sample_weight, None
    is_plain = not options and type(data) is np.ndarray
    reading = (
        PLAIN_REQUEST
        if is_plain
        else ReadRequest.from_keywords({"memory": settings.memory, **options})
    )
    needs_rows = missing in ("impute", "drop-columns") or wanted.rule == "cv"
    outline = None
    if not is_plain and kind_of(data) == "stream" and not needs_rows:
        (data, outline), sample_weight = summarize(data, reading, sample_weight, missing), None
    if isinstance(data, Summary):
        if sample_weight is not None:
            raise InputError("A summary no longer has its rows. Give weights to Summary.update.")
        outline = outline or data.outline()
        if by_name is not None:
            chosen["column_weight"] = _in_column_order(by_name, outline)
        return _with_origin(data.solve(n_components, **chosen), outline)
    dataset = as_dataset(data, reading).weighted(sample_weight)
    if by_name is not None:
        chosen["column_weight"] = _in_column_order(by_name, dataset)
        settings = checked_settings(**chosen)
    try:
        if wanted.rule is None:
            return _with_origin(*_fit_dataset(dataset, wanted, settings, missing))
        return _with_origin(*_fit_by_rule(dataset, wanted.rule, settings, missing))
    finally:
        settings.progress.close()


def _with_origin(model: Model, dataset: Dataset) -> tuple[Model, Dataset]:
    """The model, told which files and which unnamed columns it was fitted on."""
    if dataset.placement is not None or dataset.files:
        model = replace(model, placement=dataset.placement, files=dataset.files)
    return model, dataset


def _in_column_order(weights: Any, dataset: Dataset) -> list[Any]:
    """Weights from a dict or a pandas Series. A column that it lacks has a weight of 1."""
    from prinax.io.header import Header

    keys, values = list(weights.keys()), [weight for _key, weight in weights.items()]
    used: Sequence[int | None] = range(dataset.shape[1])
    if dataset.placement is not None:
        table, used = Header(None, dataset.placement.width or 0), dataset.placement.positions
    elif dataset.names is None:
        table = Header(None, len(used))
    else:
        names = dataset.column_order or dataset.names
        table = Header(names, len(names))
        used = table.match(dataset.names)
    columns = table.keyed(keys, "column_weight", is_ordered=kind_of(weights) == "series")
    given = dict(zip(columns, values, strict=True))
    if unused := set(given).difference(used):
        if keys == columns == list(range(len(used))):  # numbered as a list of weights would be
            return values
        raise InputError(f"column_weight names {table.listed(unused)}, which the fit does not use.")
    return [1 if column is None else given.get(column, 1) for column in used]


def _fit_by_rule(
    dataset: Dataset, rule: str, settings: Settings, missing: str
) -> tuple[Model, Dataset]:
    whole, complete = _fit_dataset(dataset, ComponentChoice(), settings, missing)
    model = apply_rule(rule, whole, complete)
    if whole.shrinkage is None or not whole.shrinkage[model.n_components :].any():
        return model, complete
    # The gaps were filled from more components than the rule keeps.
    refitted, complete = _fit_dataset(
        dataset, ComponentChoice(model.n_components), settings, missing
    )
    return refitted.noting(model.info.notes[-1]), complete


def _fit_dataset(
    dataset: Dataset, wanted: ComponentChoice, settings: Settings, missing: str
) -> tuple[Model, Dataset]:
    may_be_missing = missing != "error" and dataset.matrix.dtype.kind == "f"
    if may_be_missing and missing == "impute":
        require_room_to_impute(dataset, wanted, settings.memory)
    gaps = find_missing(dataset, settings.progress) if may_be_missing else None
    try:
        if gaps is not None and len(gaps.rows):
            return fit_with_missing(dataset, gaps, wanted, settings, missing)
        return fit_complete(dataset, wanted, settings), dataset
    except NonFiniteError as error:
        raise dataset.explain(error, _MISSING_REMEDY) from None


def analyze(model: Model, data: Any = None, **options: Any) -> Analysis:
    """Correlations, contributions, cos², odd rows and more. `Analysis` lists the options."""
    return Analysis(model, data, **options)


def choose_k(data: Any, share: float = 0.9, **options: Any) -> Choices:
    """What every rule for the number of components says. The options are those of `fit`."""
    return compare_rules(*fit_and_keep(data, None, **options), share)
