"""`fit`, the one way in from any data to a model, and what is a short step from it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from prinax._util.progress import Progress
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.inputs import as_dataset
from prinax.io.projected import fitted_rows, marking_projected
from prinax.io.recognize import kind_of
from prinax.io.request import ReadRequest
from prinax.messages import advice
from prinax.methods.assembly import Fit
from prinax.methods.dispatch import fit_prepared
from prinax.methods.dominance import noting_dominance
from prinax.methods.rules import Choices, compare_rules
from prinax.methods.streams import summarize
from prinax.methods.summary import Summary
from prinax.model.components import ComponentChoice, parse_components
from prinax.model.model import Model
from prinax.options import (
    FitOptions,
    Missing,
    NComponents,
    NewRowOptions,
    checked_fit_options,
    spelling_out,
)
from prinax.prep.grids import on_grid
from prinax.prep.prepared import Prepared, prepare
from prinax.prep.step_names import parse_steps, refuse_learning
from prinax.standardize.extremes import NonFiniteError

if TYPE_CHECKING:
    from prinax.model.sparse_loadings import SparseLoadings

_MISSING_REMEDY = advice(
    "Use {missing='drop'} to leave out the rows with missing cells, or {missing='impute'} to "
    "fill them in. {missing='drop-columns'} leaves out their columns."
)


@spelling_out(FitOptions)
def fit(data: Any, n_components: NComponents = None, **options: Unpack[FitOptions]) -> Model:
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
    **options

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
    return fit_with_rows(data, n_components, options).model


def fit_with_rows(
    data: Any, n_components: Any, given: FitOptions, missing_remedy: str = _MISSING_REMEDY
) -> Fit:
    """`fit`, which also gives the rows as they were fitted: read, prepare, and run the method."""
    wanted, options = parse_components(n_components), checked_fit_options(given)
    return _fit_dataset(_read(data, wanted, options), wanted, options, missing_remedy)


def _fit_dataset(
    dataset: Dataset, wanted: ComponentChoice, options: FitOptions, missing_remedy: str
) -> Fit:
    with closing(Progress(options["progress"])) as progress:
        if options["robust"]:
            from prinax.methods.robust import prepared_bulk

            prepared = prepared_bulk(fitted_rows(dataset), wanted.count, options, progress)
        else:
            prepared = prepare(fitted_rows(dataset), wanted.count, options, progress)
        if prepared.preparation.categories:
            options = options | {"scale": True}
        try:
            model, rows, scores = fit_prepared(prepared, wanted, options, progress)
        except NonFiniteError as error:
            raise prepared.explain(error, missing_remedy) from None
    return Fit(noting_dominance(model, rows), rows, scores)


def _read(data: Any, wanted: ComponentChoice, options: FitOptions) -> Dataset:
    """The rows with their weights. A stream is read once into a summary, if that is enough."""
    weights = options["sample_weight"]
    if isinstance(data, Summary):
        return data._as_dataset(options)
    request = ReadRequest.from_options(options)
    needs_rows = options["missing"] in ("impute", "drop-columns") or wanted.rule == "cv"
    needs_rows |= options["exclude_rows"] is not None or options["project"] is not None
    needs_rows |= request.categorical is not None
    needs_rows |= options["robust"]
    if kind_of(data) == "stream" and not needs_rows:
        steps = parse_steps(options["prep"])
        if isinstance(data, Iterator):
            remedy = "Pass it through prinax.read, which keeps it on disk"
            refuse_learning(steps, "this stream can be read only once", remedy)
        if not any(step.learns for step in steps):
            return summarize(data, request, options)
    return marking_projected(as_dataset(data, request), options["project"]).weighted(weights)


def all_rows(fitted: Fit, table: Dataset, missing: Missing) -> Prepared:
    """The fitted rows and any that were projected or set aside, prepared and in their order."""
    is_scored_apart = fitted.model.robust or table.variants  # a poor sample is not scored as fitted
    if table.is_projected is None and not is_scored_apart:
        return fitted.rows
    options: NewRowOptions = {}
    if missing == "drop" or (missing == "impute" and not table.matrix.sparse):
        options["missing"] = missing
    rows = fitted.model._prepare(options, table, drops_empty=True)
    assert isinstance(rows, Prepared)
    if not fitted.model.robust:
        return rows
    every, kept = (each.places.find(np.arange(each.shape[0])) for each in (rows, fitted.rows))
    used = set(kept.tolist())
    is_aside = np.array([place not in used for place in every.tolist()])
    return replace(
        rows, is_set_aside=is_aside if rows.is_projected is None else is_aside & ~rows.is_projected
    )


def impute(
    data: Any, n_components: int | float | None = None, **options: Unpack[FitOptions]
) -> Any:
    """The measurements of `data` with missing cells filled, as `fit(missing="impute")` fills them.

    The options are those of `fit`. A frame or a grid comes back as one, anything else as an array.
    A row with no values gets the columns' means. With `prep`, the values are the prepared ones.
    """
    if options.setdefault("missing", "impute") != "impute":
        raise InputError("impute always fills in the missing cells. To drop them, use fit.")
    wanted, options = parse_components(n_components), checked_fit_options(options)
    dataset = _read(data, wanted, options)
    fitted = _fit_dataset(dataset, wanted, options, _MISSING_REMEDY)
    rows = all_rows(fitted, dataset, "impute")
    dataset = on_grid(dataset, grid) if (grid := rows.preparation.grid) else dataset
    filled, dataset = rows.prepared_values(), rows.preparation.replay(dataset, False, imputes=True)
    if len(filled) < dataset.shape[0]:
        complete, filled = filled, np.array(dataset.to_numpy())
        is_empty = np.isnan(filled).all(axis=1)
        means = np.average(fitted.rows.prepared_values(), 0, fitted.rows.weights)
        filled[~is_empty], filled[is_empty] = complete, means
    if dataset.grid:
        return fitted.model._shaped(filled, dataset)
    return dataset.like_input(filled, dataset.names)


@spelling_out(FitOptions)
def sparse_loadings(
    data: Any,
    n_components: NComponents = None,
    *,
    nonzeros: int | Sequence[int],
    **options: Unpack[FitOptions],
) -> "SparseLoadings":  # noqa: UP037 (inspect.signature would look the name up)
    """Find components that each use only a few columns, and so can be read and named.

    Parameters
    ----------
    data
        Anything that `fit` takes.
    n_components
        A count. A share or a rule gives as many as dense PCA would keep. It may be left out if
        `nonzeros` is a list.
    nonzeros
        How many columns a component may use: one number for all, or one for each.
    **options

    Examples
    --------
    >>> sparse_loadings([[0, 0, 1], [1, 2, 0], [2, 4.5, 1]], 1, nonzeros=2).components.round(2)
    array([[0.4 , 0.91, 0.  ]])
    """
    from prinax.methods.sparse_pca import parse_nonzeros, sparse_pca

    counts, n_components = parse_nonzeros(nonzeros, n_components)
    fitted = fit_with_rows(data, n_components, options)
    return sparse_pca(fitted, counts, checked_fit_options(options))


def choose_k(data: Any, share: float = 0.9, **options: Unpack[FitOptions]) -> Choices:
    """What every rule for the number of components says. The options are those of `fit`."""
    return compare_rules(*fit_with_rows(data, None, options)[:2], share)
