"""Saying so when the data is raw counts, and PC1 only tells how much was counted in each row.

The model's means rule out most fits at once. The rest are judged on a small sample of cells.
"""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, quiet
from prinax.io.dataset import Dataset
from prinax.matrix.base import Matrix
from prinax.messages import advice
from prinax.model.model import Model
from prinax.standardize.factor import Summarized
from prinax.standardize.small import small_values

_FEWEST_ROWS, _FEWEST_COLUMNS = 6, 20
_SAMPLED_RUNS, _RUN_ROWS, _SAMPLED_COLUMNS = 8, 8, 1024
_NOTE = advice(
    "The values look like raw counts, and PC1 mostly follows the rows' totals. If those only "
    "reflect how much was counted, use {prep='total,log1p'}. Bulk RNA-seq usually takes "
    "{prep='median-ratio,log2:1,top:500'}, and compositions {prep='clr:0.5'}."
)


def raw_counts_note(model: Model, rows: Dataset) -> str | None:
    means = model._columns.mean
    if len(means) < _FEWEST_COLUMNS or means.item(means.argmin()) < 0:
        return None
    if means.item(means.argmax()) * len(means) <= 3 * means.sum():  # `_is_uneven` would fail
        return None
    if model.prep or rows.grid or model.n_samples < _FEWEST_ROWS or not _can_sample(rows.matrix):
        return None
    values = small_values(rows.matrix, tuning.SHORTCUT_ENTRIES)
    if values is not None and values.item(0, means.argmax()) % 1:  # spares a small fit the rest
        return None
    return _NOTE if _is_uneven(means) and _follows_totals(model, rows.matrix) else None


def _can_sample(matrix: Matrix) -> bool:
    if isinstance(matrix, Summarized) or not matrix.is_local:
        return False
    return not matrix.against_grain or matrix.entries <= tuning.COUNTS_AGAINST_GRAIN_ENTRIES


def _is_uneven(means: Array) -> bool:
    """Whether a fifth of the columns hold 60% of the total, unlike pixels or ratings."""
    return bool(means @ _are_lesser(means) < 0.4 * means.sum())


def _are_lesser(means: Array) -> Array:
    """Which columns are not among the largest fifth."""
    last = len(means) - len(means) // 5 - 1
    return np.asarray(means <= np.partition(means, last)[last])


@quiet
def _follows_totals(model: Model, matrix: Matrix) -> bool:
    direction = model.components[0] / model.scale
    columns = _sampled_columns(np.abs(direction) * model._columns.spread)
    cells = np.vstack([matrix.read(run).take(None, columns).dense() for run in _runs(matrix)])
    if cells.min() < 0 or (cells.dtype.kind == "f" and (cells != np.rint(cells)).any()):
        return False
    tops = cells.max(axis=0)
    if np.count_nonzero(tops == tops.max()) > 2:  # a scale has a ceiling, and counts have none
        return False
    cells, means = cells.astype(float), model._columns.mean[columns]
    totals = cells.sum(axis=1)
    # One large column, such as an income, makes both PC1 and the totals, but not the lesser ones'.
    lesser_totals = cells @ _are_lesser(means)
    whole, lesser = np.abs(np.corrcoef([cells @ direction[columns], totals, lesser_totals])[0, 1:])
    return bool(whole > 0.8 and lesser > 0.6 and totals.std() > 0.1 * totals.mean())


def _sampled_columns(pulls: Array) -> Array:
    """The columns that move PC1 most, and as many others."""
    if len(pulls) <= 2 * _SAMPLED_COLUMNS:
        return np.arange(len(pulls))
    strongest = np.argpartition(pulls, -_SAMPLED_COLUMNS)[-_SAMPLED_COLUMNS:]
    return np.union1d(strongest, np.arange(0, len(pulls), len(pulls) // _SAMPLED_COLUMNS))


def _runs(matrix: Matrix) -> list[slice]:
    length, most = matrix.shape[0], _SAMPLED_RUNS * _RUN_ROWS
    if length <= most or matrix.against_grain or matrix.granule > 1:
        return [slice(0, min(length, most))]
    starts = (length * run // _SAMPLED_RUNS for run in range(_SAMPLED_RUNS))
    return [slice(start, start + _RUN_ROWS) for start in starts]
