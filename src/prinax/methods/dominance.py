"""Saying so when one row or one column holds nearly all of a fit's variance.

Either one would give PC1 at least as large a share, so most fits end at one comparison.
"""

import math
import re
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, quiet
from prinax._util.words import naming_rows
from prinax.io.dataset import Dataset
from prinax.io.names import name_says
from prinax.messages import advice, option
from prinax.methods.raw_counts import raw_counts_note
from prinax.model.model import Model
from prinax.standardize.factor import Summarized
from prinax.standardize.small import small_values
from prinax.standardize.standardized import Standardized

_NEARLY_ALL = 0.9
_FEWEST_ROWS = 8  # among fewer, one row often holds that much by chance
_SAMPLED_RUNS, _RUN_ROWS = 8, 32
_NAMED_KINDS = {"id": "an ID or a code", "label": "a code", "time": "a date"}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")


def noting_dominance(model: Model, rows: Dataset) -> Model:
    """The model of these rows, with a note if their totals, a row or a column dominate it."""
    if model._preparation.reference:  # every variant has the same spread, and is no count
        return model
    if note := raw_counts_note(model, rows):  # then one deep row or large column is no surprise
        return model._noting(note)
    if (model.singular_values.item(0) / model.total_norm) ** 2 < _NEARLY_ALL:
        return model
    # One wrong cell makes its column dominate too, and then scaling would only hide it.
    if _may_have_dominant_row(model, rows):
        model = replace(model, info=replace(model.info, passes=model.info.passes + 1))
        if note := _row_note(model, rows):
            return model._noting(note)
    note = _column_note(model, rows)
    return model._noting(note) if note else model


def _may_have_dominant_row(model: Model, rows: Dataset) -> bool:
    """A test that is far cheaper than a pass, and that ordinary data fails."""
    if model.n_samples < _FEWEST_ROWS or isinstance(rows.matrix, Summarized):
        return False
    values = small_values(rows.matrix, tuning.SHORTCUT_ENTRIES)
    if values is None or rows.weights is not None or not model.centered:
        return _sample_lies_near_mean(model, rows)
    # The square of such a row's distance from the rest, along PC1, is over 80% of the total.
    along = values.dot(model.components[0] / model.scale)
    reach = along.item(along.argmax()) - along.item(along.argmin())
    return bool(reach > 0.89 * model.total_norm)


@quiet
def _sample_lies_near_mean(model: Model, rows: Dataset) -> bool:
    """Beside such a row the others have a tenth of the average squared distance to the mean."""
    matrix, length = rows.matrix, model.n_samples
    is_quick = matrix.is_local and not matrix.against_grain and matrix.granule == 1
    runs = _SAMPLED_RUNS if is_quick else 1
    size = min(_RUN_ROWS * _SAMPLED_RUNS, max(length // 16, _FEWEST_ROWS)) // runs
    starts = (length * run // runs for run in range(runs))
    samples = (rows.take_rows(slice(start, start + size)) for start in starts)
    shares = np.sort(np.concatenate([_shares(model, sample) for sample in samples]))
    return bool(shares[:-1].mean() * length < 0.3)  # the largest may be that row's own


@quiet
def _shares(model: Model, rows: Dataset) -> Array:
    """Each row's part of the total sum of squares."""
    matrix = rows.matrix
    squares = matrix.fetch(model._projection.distances(matrix, model._whitening))[:, 0]
    weights = 1 if rows.weights is None else rows.weights
    return np.asarray(squares / model.total_norm / model.total_norm * weights)


def _row_note(model: Model, rows: Dataset) -> str | None:
    shares = _shares(model, rows)
    row = int(shares.argmax())
    pull = (1 if rows.weights is None else rows.weights[row]) / model.total_weight
    if pull > 1 / _FEWEST_ROWS:
        return None
    # The share that would go with the row, which also pulls the mean away from the others.
    share = shares[row] / (1 - pull * model.centered)
    if not _NEARLY_ALL <= share < math.inf:
        return None
    cells = Standardized(rows.matrix, model._columns).explicit(slice(row, row + 1))[0]
    column, part = _largest(np.abs(cells).tolist())
    is_one_cell = part >= _NEARLY_ALL and model.n_features > 1
    return (
        f"Nearly all the variance ({min(share, 1):.1%}) comes from "
        + naming_rows([row], rows.row_name)
        + (f", in column {rows.column_name(column)}" if is_one_cell else "")
        + advice(". Check that row, and if it does not belong, leave it out with {exclude_rows}.")
    )


def _column_note(model: Model, rows: Dataset) -> str | None:
    # PC1 has such a column's direction, to within 20 degrees.
    axis = model.components[0]
    if model.scaled or len(axis) == 1 or axis.item(axis.argmax()) < 0.94:
        return None
    column, share = _largest((model._columns.spread / model.scale).tolist())
    if share < _NEARLY_ALL:
        return None
    found = (
        f"Column {rows.column_name(column)} alone holds {share:.1%} of the variance, so PC1 "
        "mostly repeats it. "
    )
    if (kind := _kind_of_non_measurement(model, rows, column)) is None:
        return found + advice("If the columns have different units, use {scale=True}.")
    named = option(exclude=[rows.names[column]]) if rows.names and rows.is_named else None
    return found + f"It looks like {kind}: leave it out with " + (named or option("exclude")) + "."


def _largest(sizes: list[float]) -> tuple[int, float]:
    """The place of the largest, and its share of the sum of squares."""
    largest = max(sizes)
    return sizes.index(largest), (largest / math.hypot(*sizes)) ** 2


def _kind_of_non_measurement(model: Model, rows: Dataset, column: int) -> str | None:
    """What the column looks like, by its name, its spread and its first values."""
    if rows.names and rows.is_named and (says := name_says(rows.names[column])) in _NAMED_KINDS:
        return _NAMED_KINDS[says]
    if (length := model.n_samples) < _FEWEST_ROWS:
        return None
    if math.isclose(model._columns.spread[column], math.sqrt((length**2 - 1) / 12), rel_tol=1e-6):
        return "a count of the rows"  # consecutive numbers have this spread, in any order
    matrix = rows.matrix
    if isinstance(matrix, Summarized) or not matrix.is_local or matrix.against_grain:
        return None
    first = matrix.read(slice(0, min(length, _RUN_ROWS))).take(None, np.array([column]))
    values = first.dense()[:, 0].tolist()
    if any(value % 1 for value in values):
        return None
    if all(_COMPACT_DATE.fullmatch(str(int(value))) for value in values):
        return "a date"
    steps = np.diff(values)
    if steps.min() > 0 and re.fullmatch(r"1\d{9}(\d{3}){0,3}", str(int(values[0]))):
        return "a time stamp"
    return "a count of the rows" if steps.min() > 0 and np.mean(steps == 1) >= 0.75 else None
