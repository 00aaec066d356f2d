"""Fitting data with gaps: leaving rows or columns out, or filling the gaps in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax._util.memory import memory_limit, require_memory
from prinax._util.threads import own_threads
from prinax._util.words import counted, listing, numbered
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import BlockPlan, Blocks
from prinax.methods.imputation import Imputation, observed_means
from prinax.methods.options import Settings
from prinax.methods.pca import fit_complete, suits_own_threads
from prinax.model.components import ComponentChoice
from prinax.model.model import Model
from prinax.prep.missing import (
    MissingCells,
    count_missing,
    without_empty_rows,
    without_incomplete_rows,
)

_BYTES_PER_MISSING_CELL = 200  # its place, its value, and the iteration's history of it


@dataclass(frozen=True, eq=False)
class Imputed(Dataset):
    """The fitted rows. `every_row` also has those with no values, at the columns' means."""

    every_row: Dataset | None = None


def require_room_to_impute(
    dataset: Dataset, wanted: ComponentChoice, memory: int | str | None
) -> None:
    """Refuse a job that is too large, before even the gaps' places are kept."""
    matrix = dataset.matrix
    if matrix.sparse or not matrix.is_local:  # any gap in these is refused for another cause
        return
    for_scores = 24 * matrix.shape[0] * (min(wanted.count or 2, matrix.shape[1]) + 1)
    at_worst = for_scores + _BYTES_PER_MISSING_CELL * matrix.entries
    if at_worst > memory_limit(memory, at_worst) and (count := count_missing(matrix)):
        what = f"Imputing {counted(count, 'missing cell')}"
        remedy = "Allow that much memory, fit on fewer rows, or use missing='drop'."
        require_memory(for_scores + _BYTES_PER_MISSING_CELL * count, memory, what, remedy)


def fit_with_missing(
    dataset: Dataset, gaps: MissingCells, wanted: ComponentChoice, settings: Settings, missing: str
) -> tuple[Model, Dataset]:
    """The model, and the complete data that it was fitted on."""
    if missing == "impute":
        return _fit_imputed(dataset, gaps, wanted, settings)
    if missing == "drop":
        complete = without_incomplete_rows(dataset, gaps)
    else:
        complete, kept = _without_incomplete_columns(dataset, gaps)
        if (weights := settings.standardization.column_weights) is not None:
            standardization = replace(settings.standardization, column_weights=weights[kept])
            settings = replace(settings, standardization=standardization)
    return fit_complete(complete, wanted, settings), complete


def _without_incomplete_columns(dataset: Dataset, gaps: MissingCells) -> tuple[Dataset, list[int]]:
    width = dataset.shape[1]
    gappy = np.unique(gaps.columns)
    if len(gappy) == width:
        raise InputError(
            "Every column has a missing value. Use missing='drop' or missing='impute'."
        )
    names = listing(gappy, dataset.column_name)
    note = f"Dropped {len(gappy):,} of {width:,} columns, for missing values: {names}."
    if dataset.names is None:  # names that say where each column stood let `transform` find them
        dataset = replace(dataset, names=numbered("V", width), has_header=False)
    kept = np.setdiff1d(np.arange(width), gappy).tolist()
    return dataset.take_columns(kept).noting(note), kept


def _fit_imputed(
    dataset: Dataset, gaps: MissingCells, wanted: ComponentChoice, settings: Settings
) -> tuple[Model, Dataset]:
    if dataset.matrix.sparse or not dataset.matrix.is_local:
        raise InputError(
            "missing='impute' needs dense data in memory or in files, not sparse, Dask or device "
            "arrays. Use missing='drop', or convert the data."
        )
    used, left = without_empty_rows(dataset, gaps)
    model, complete, values = _fit_filled(used, left, wanted, settings)
    if used is dataset:
        return model, complete
    filled = observed_means(dataset, gaps)[gaps.columns]
    filled[np.bincount(gaps.rows)[gaps.rows] < dataset.shape[1]] = values
    matrix = gaps.filled(dataset.matrix, filled, dataset.matrix.dtype, settings.memory)
    return model, Imputed(**vars(complete), every_row=replace(dataset, matrix=matrix))


def _fit_filled(
    dataset: Dataset,
    gaps: MissingCells,
    wanted: ComponentChoice,
    settings: Settings,
    rank: int | None = None,
) -> tuple[Model, Dataset, Array]:
    """The model, the completed data, and the values in its gaps."""
    if not len(gaps.rows):
        model = fit_complete(dataset, wanted, settings)
        return replace(model, shrinkage=model.fill_shrinkage()), dataset, np.zeros(0)
    imputation = Imputation(dataset, gaps, settings)
    rank = rank or _imputation_rank(
        dataset, wanted, lambda count: imputation.fit_filled(imputation.means, count)[0]
    )
    with own_threads(needed=suits_own_threads(dataset.matrix)):
        values = imputation.solve(rank)
    note = (
        f"Imputed {counted(len(values), 'missing cell')} from {counted(rank, 'component')}, "
        f"in {counted(imputation.iterations, 'iteration')}."
    )
    matrix = gaps.filled(dataset.matrix, values, dataset.matrix.dtype, settings.memory)
    complete = replace(dataset, matrix=matrix).noting(note, *_range_notes(dataset, gaps, values))
    model = fit_complete(complete, wanted, settings)
    if model.n_components < rank:  # the gaps' own noise had made a share seem to need more
        return _fit_filled(dataset, gaps, wanted, settings, model.n_components)
    # The model fills the gaps of new rows as it filled those of its own.
    shrinkage = np.pad(imputation.shrinkage, (0, model.n_components - rank))
    return replace(model, shrinkage=shrinkage), complete, values


def _range_notes(dataset: Dataset, gaps: MissingCells, values: Array) -> list[str]:
    """A note on the imputed values that lie outside what their column holds, if any do."""

    def ends(blocks: Blocks) -> list[Array]:
        cells = (block.dense() for _span, block in blocks)
        found = np.full((2, dataset.shape[1]), np.nan)
        for part in cells:
            found[0] = np.fmin(found[0], np.fmin.reduce(part))
            found[1] = np.fmax(found[1], np.fmax.reduce(part))
        return list(found)

    seen = dataset.matrix.reduce(
        ends, list.__add__, BlockPlan(dataset.matrix.rows_holding(tuning.CACHED_ENTRIES))
    )
    least, greatest = np.fmin.reduce(seen), np.fmax.reduce(seen)
    rounding = 1e-12 * np.maximum(np.abs(least), np.abs(greatest))
    is_low = values < (least - rounding)[gaps.columns]
    is_outside = is_low | (values > (greatest + rounding)[gaps.columns])
    if not (count := int(is_outside.sum())):
        return []
    names = listing(np.unique(gaps.columns[is_outside]), dataset.column_name)
    note = f"Outside their column's range: {counted(count, 'imputed value')}, in columns {names}."
    if negative := int(((values[is_low] < 0) & (least[gaps.columns[is_low]] >= 0)).sum()):
        note += (
            f" That includes {counted(negative, 'negative value')} in columns that had none; "
            "logarithms may suit such data better."
        )
    return [note]


def _imputation_rank(
    dataset: Dataset, wanted: ComponentChoice, fit: Callable[[ComponentChoice], Model]
) -> int:
    """The count asked for. Otherwise, that of the share, or of variances above the average."""
    most = min(dataset.shape[0] - 2, dataset.shape[1] - 1)
    if most < 1:
        raise InputError("Imputing needs at least 3 rows and 2 columns. Use missing='drop'.")
    if wanted.count is not None and wanted.count <= most:
        return wanted.count
    if wanted.is_partial_share:
        return min(fit(wanted).n_components, most)
    shares = fit(ComponentChoice()).explained_variance_ratio
    return min(max(int(np.count_nonzero(shares > 1 / len(shares))), 1), most)
