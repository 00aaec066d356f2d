"""The PCA of data with missing cells: how many components fill them, and what to say of it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax._util.progress import Progress
from prinax._util.threads import own_threads
from prinax._util.words import counted, listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.block import Block
from prinax.messages import advice
from prinax.methods.imputation import Imputation
from prinax.methods.pca import pca
from prinax.model.components import ComponentChoice
from prinax.model.model import Model
from prinax.options import FitOptions
from prinax.prep.missing import MissingCells
from prinax.prep.prepared import Prepared
from prinax.solvers.plan import suits_own_threads


def imputed_pca(
    data: Prepared, wanted: ComponentChoice, options: FitOptions, progress: Progress
) -> tuple[Model, Prepared]:
    """The model, and the completed rows."""
    missing, data = data.missing, replace(data, missing=None)
    assert missing is not None
    if not len(missing.rows):  # the only missing cells were in empty rows
        model = pca(data, wanted, options, progress).model
        return replace(model, shrinkage=model._fill_shrinkage()), data
    count, preparation = len(missing.rows), data.preparation
    if preparation.categories:
        count = preparation.categories.count_cells(missing.columns, preparation.n_numeric)
    imputation = Imputation(data, missing, options, progress)
    rank = _imputation_rank(data, wanted, lambda k: imputation.fit_filled(imputation.means, k)[0])
    while True:
        with own_threads(needed=suits_own_threads(data.matrix)):
            values = imputation.solve(rank)
        note = (
            f"Imputed {counted(count, 'missing cell')} from {counted(rank, 'component')}, "
            f"in {counted(imputation.iterations, 'iteration')}."
        )
        matrix = missing.filled(data.matrix, values, data.matrix.dtype, options["memory"])
        complete = replace(data, matrix=matrix, incomplete=data.matrix).noting(
            note, *_range_notes(data, missing, values)
        )
        model = pca(complete, wanted, options, progress).model
        if model.n_components >= rank:
            break
        rank = model.n_components  # the missing cells' own noise had made a share seem to need more
    # The model fills the missing cells of new rows as it filled those of its own.
    shrinkage = np.pad(imputation.shrinkage, (0, model.n_components - rank))
    return replace(model, shrinkage=shrinkage), complete


def _range_notes(dataset: Prepared, missing: MissingCells, values: Array) -> list[str]:
    """A note on the imputed values that lie outside what their column holds, if any do."""

    def ends(_span: slice, block: Block) -> tuple[Array, Array]:
        cells = block.dense()
        return np.fmin.reduce(cells).astype(float), np.fmax.reduce(cells).astype(float)

    plan = dataset.matrix.blocks_of(tuning.CACHED_ENTRIES)
    least, greatest = dataset.matrix.fold(
        ends, lambda a, b: (np.fmin(a[0], b[0]), np.fmax(a[1], b[1])), plan
    )
    rounding = 1e-12 * np.maximum(np.abs(least), np.abs(greatest))
    rounding[dataset.preparation.n_numeric :] = np.inf  # an indicator is no measurement
    is_low = values < (least - rounding)[missing.columns]
    is_outside = is_low | (values > (greatest + rounding)[missing.columns])
    if not (count := int(is_outside.sum())):
        return []
    names = listing(np.unique(missing.columns[is_outside]), dataset.column_name)
    note = f"Outside their column's range: {counted(count, 'imputed value')}, in columns {names}."
    if negative := int(((values[is_low] < 0) & (least[missing.columns[is_low]] >= 0)).sum()):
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
        raise InputError(
            "Imputing needs at least 3 rows and 2 columns. " + advice("Use {missing='drop'}.")
        )
    if wanted.count is not None and wanted.count <= most:
        return wanted.count
    if wanted.is_partial_share:
        return min(fit(wanted).n_components, most)
    shares = fit(ComponentChoice()).explained_variance_ratio
    return min(max(int(np.count_nonzero(shares > 1 / len(shares))), 1), most)
