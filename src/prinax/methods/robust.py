"""Finding the rows that lie outside the bulk of the data, so that a PCA can leave them out.

A group of outliers pulls a component towards itself. So it shows in the leading scores of a PCA
in which no row is allowed to count for much, and scattered outliers show there or in its residuals.
"""

from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, quiet, result_dtype, spans
from prinax._util.progress import Progress
from prinax._util.words import counted, listing
from prinax.errors import InputError, NoVarianceError
from prinax.io.dataset import Dataset
from prinax.matrix.base import Matrix
from prinax.matrix.selected import select
from prinax.messages import Message, RowNames, advice
from prinax.methods.outlyingness import outside_bulk
from prinax.methods.pca import pca
from prinax.model.components import ComponentChoice
from prinax.options import FitOptions
from prinax.prep.prepared import Preparation, Prepared, prepare
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.projection import Projection

_FEWEST_ROWS = 8
#: The search has this many components beyond those that are wanted, for outliers to pull on,
_SPARE_COMPONENTS = 5
#: and at most this many, with this many rows for each.
_MOST_COMPONENTS, _ROWS_PER_COMPONENT = 30, 5
#: Outliers that filled all the spare components may have hidden others, so the search is repeated.
_MOST_SEARCHES = 4
#: Minus the logarithm of a chance of about one in a million.
_BEYOND_DOUBT = 14
#: A row this light is a million times too far out, and would round the others' distances away.
_GROSS_WEIGHT = 1e-12
#: A note names up to this many rows.
_NAMED_ROWS = 40
_MAD_PER_DEVIATION = 0.6744897501960817


def prepared_bulk(
    raw: Dataset, n_components: int | None, options: FitOptions, progress: Progress
) -> Prepared:
    """The prepared rows without the outlying ones, which no step has learned from either."""
    if raw.categorical:
        raise InputError(
            advice("{robust=True} judges rows by measurements, and a rare level is no outlier. ")
            + advice("Leave out {categorical} or {robust=True}.")
        )
    numbered = replace(raw, labels={"row": np.arange(raw.matrix.exact_length())})
    data = prepare(numbered, n_components, options, progress)
    if data.missing is not None:
        raise InputError(
            advice("{robust=True} cannot judge imputed cells, which the outliers would have set. ")
            + advice("Use {missing='drop'}, or fill them with {prep='half-min'}.")
        )
    try:
        is_outlying = outlying_rows(data, n_components, options, progress)
    except NonFiniteError as error:
        raise data.explain(error, advice("Use {missing='drop'}.")) from None
    rows, chain = data.labels["row"], data.preparation.chain
    note = _note(data, is_outlying)
    data = replace(data, labels={name: values[rows] for name, values in raw.labels.items()})
    if not is_outlying.any():
        return data.noting(note)
    if not (chain and any(step.learns for step in chain.steps)):
        return data.take_rows(np.flatnonzero(~is_outlying)).noting(note)
    bulk = raw.take_rows(np.setdiff1d(numbered.labels["row"], rows[is_outlying]))
    return prepare(bulk, n_components, options, progress).noting(note)


def _without_flags(data: Prepared) -> Prepared:
    """Without any few columns of zeros and ones, whose rarer value makes no row an outlier."""
    matrix = data.matrix
    if matrix.sparse or not matrix.is_local:
        return data

    def flags(part: Matrix) -> Array:
        plan = part.blocks_of(tuning.CACHED_ENTRIES)
        found = part.collect(lambda _, block: np.isin(block.dense(), (0, 1)).all(axis=0), plan)
        return np.flatnonzero(np.all(found, axis=0))

    likely = flags(select(matrix, slice(0, min(_FEWEST_ROWS, matrix.exact_length())), None))
    found = likely[flags(select(matrix, None, likely))] if len(likely) else likely
    if not 0 < len(found) <= data.shape[1] / 2:
        return data
    kept, weights = np.setdiff1d(np.arange(data.shape[1]), found), data.column_weights
    return Prepared.of(
        data.take_columns(kept.tolist()),
        Preparation(None, len(kept)),
        column_weights=None if weights is None else weights[kept],
    )


def _note(data: Prepared, is_outlying: Array) -> str:
    outlying, length = np.flatnonzero(is_outlying), data.weighted_rows
    if not len(outlying):
        return "The robust fit found no row outside the bulk."
    note = f"The robust fit set aside {len(outlying):,} of {length:,} rows, as outside the bulk"
    limit = " That is its limit, so outliers may remain, or the rows may fall into groups."
    names = Message(RowNames(": " + listing(outlying, data.row_name, _NAMED_ROWS), ""))
    return note + names + "." + limit * (4 * len(outlying) >= length)


def outlying_rows(
    data: Prepared, n_components: int | None, options: FitOptions, progress: Progress
) -> Array:
    """Whether each row lies outside the bulk, as up to a quarter may. Weights count as 0 or 1."""
    data, length = _without_flags(data), data.matrix.exact_length()
    is_counted = np.ones(length, bool) if data.weights is None else data.weights > 0
    if (count := int(is_counted.sum())) < _FEWEST_ROWS:
        raise InputError(
            f"The data has {counted(count, 'row')}, and it takes {_FEWEST_ROWS} to tell the bulk "
            + advice("from outliers. Fit without {robust=True}.")
        )
    order = _canonical_order(data.matrix)
    columns = _robust_columns(data, _spread_over(order[is_counted[order]], data.shape[1]), options)
    weights = _bounding_weights(data.matrix, columns, is_counted)
    fixed = replace(data, column_weights=np.square(columns.scale.min() / columns.scale))
    plain: FitOptions = options | {"center": True, "scale": False, "whiten": False, "ddof": 0}
    is_gross = is_counted & (weights < _GROSS_WEIGHT)
    is_left = is_counted & ~is_gross if 4 * is_gross.sum() <= count else is_counted
    for search in range(_MOST_SEARCHES):
        rows = np.flatnonzero(is_left)
        most = min(_MOST_COMPONENTS, len(rows) // _ROWS_PER_COMPONENT, data.shape[1])
        wanted = ComponentChoice(max(min((n_components or 5) + _SPARE_COMPONENTS, most), 1))
        try:
            scores, residuals = _leading(
                replace(fixed, weights=weights * is_left), wanted, plain, progress
            )
        except NoVarianceError:
            break
        ranks = np.cumsum(is_left) - 1
        sample = ranks[_spread_over(order[is_left[order]], 1)]
        excess = outside_bulk(scores[rows], None if residuals is None else residuals[rows], sample)
        room = -(-count // 4) - (count - len(rows))
        is_outside = excess > np.sort(excess)[-room - 1]
        if not is_outside.any():
            break
        is_last = residuals is None or search == _MOST_SEARCHES - 1  # or it saw every direction
        if excess.max() > _BEYOND_DOUBT and not is_last:  # the others are judged without these
            is_outside &= excess > _BEYOND_DOUBT
        is_left = is_left.copy()
        is_left[rows[is_outside]] = False
        if is_last:
            break
    return np.asarray(is_counted & ~is_left)


def _canonical_order(matrix: Matrix) -> Array:
    """The rows in an order that their values decide, so that shuffling them changes nothing."""
    width = matrix.shape[1]
    zeros, ones = np.zeros(width), np.ones(width)
    direction = np.random.default_rng(0).normal(size=(width, 1)) / width
    projection = Projection(ColumnStatistics(zeros, zeros, ones, ones), direction, None, zeros)
    return np.argsort(matrix.fetch(projection.encode(matrix))[:, 0], kind="stable")


def _spread_over(rows: Array, width: int) -> Array:
    """An evenly spaced sample, of fewer rows where they are long."""
    size = np.clip(tuning.ROBUST_SAMPLE_ENTRIES // width, *tuning.ROBUST_SAMPLE_ROWS)
    return rows if len(rows) <= size else rows[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]


@quiet
def _robust_columns(data: Prepared, sample: Array, options: FitOptions) -> ColumnStatistics:
    """Each column's median and, if the fit is scaled, its median absolute deviation."""
    rows, width = select(data.matrix, np.sort(sample), None), data.shape[1]
    medians, spreads = np.empty((2, width))
    for band in spans(0, width, max(tuning.BATCH_ENTRIES // len(sample), 1)):
        part = select(rows, None, np.arange(band.start, band.stop))
        blocks = part.collect(lambda _, block: block.dense(), part.blocks_of(tuning.LARGE_ENTRIES))
        values = np.ascontiguousarray(np.concatenate(blocks).T, FLOAT64)
        medians[band] = np.median(values, axis=1)
        sizes = np.abs(values - medians[band, None])
        typical = np.median(sizes, axis=1) / _MAD_PER_DEVIATION
        spreads[band] = np.where(
            typical > 0, typical, np.hypot.reduce(sizes, 1) / len(sample) ** 0.5
        )
    unit = spreads.max() or 1.0
    scale = np.where(spreads > 0, spreads, unit) if options["scale"] else np.full(width, unit)
    if data.column_weights is not None:
        scale /= np.sqrt(data.column_weights)
    return ColumnStatistics(medians, np.zeros(width), scale, spreads)


@quiet
def _bounding_weights(matrix: Matrix, columns: ColumnStatistics, is_counted: Array) -> Array:
    """Weights under which no row counts for more than a large ordinary one."""
    projection = Projection(columns, np.zeros((matrix.shape[1], 0)), None, columns.mean)
    squares = matrix.fetch(projection.distances(matrix, np.zeros(0)))[:, 0]
    bound = 2.5 * (np.quantile(squares[is_counted], 0.7, method="lower") or np.inf)
    return np.where(squares > bound, bound / squares, 1.0)


@quiet
def _leading(
    data: Prepared, wanted: ComponentChoice, options: FitOptions, progress: Progress
) -> tuple[Array, Array | None]:
    """The rows' scores, and their squared residuals unless those are only rounding."""
    model, matrix = pca(data, wanted, options, progress).model, data.matrix
    rounding = 1e-20 if result_dtype(matrix.dtype) == FLOAT64 else 1e-10
    model = model._leading(
        int((model.resolved & (model.explained_variance_ratio > rounding)).sum())
    )
    scores = matrix.fetch(model._projection.encode(matrix)) * model._whitening
    if model.relative_error < 100 * rounding:
        return scores, None
    residuals = matrix.fetch(model._projection.distances(matrix, model._whitening))[:, 1]
    assert data.weights is not None
    return scores, residuals / _residual_shares(scores, data.weights / model.total_weight)


def _residual_shares(whitened: Array, pulls: Array) -> Array:
    """The share of a row's noise that is left as its residual, as in a weighted regression.

    A row draws the components towards itself, and the other rows' noise draws them away.
    """
    design = np.column_stack([np.ones(len(whitened)), whitened])
    pulled = design * pulls[:, None]
    others = design @ (pulled.T @ pulled)
    return np.asarray(1 + np.einsum("ij,ij->i", others - 2 * pulled, design)).clip(min=1e-3)
