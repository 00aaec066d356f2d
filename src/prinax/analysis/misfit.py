"""Whether a batch of new rows lies far from a model, judged from a sample of them."""

import numpy as np

from prinax._util.arrays import FLOAT64, Array, result_dtype
from prinax.analysis.limits import limits
from prinax.io.dataset import Dataset
from prinax.model.model import Model

# By Markov's inequality, at most a tenth of any rows have ten times their mean Q. So a quarter
# beyond ten times the limit is no accident, however long the data's tails.
_FAR, _SHARE = 10, 0.25
_RUNS, _RUN_ROWS, _RUN_ENTRIES = 16, 64, 2**16


def misfit_note(model: Model, rows: Dataset) -> str | None:
    """A warning if much of a sample has a Q far beyond the limit. No cell is missing."""
    if model._preparation.reference:  # matching the alleles has checked more than a sample could
        return None
    errors = _sampled_errors(model, rows)
    is_double = model.components.dtype == result_dtype(rows.matrix.dtype) == FLOAT64
    rounding = (1e-16 if is_double else 1e-10) * model.total_variance
    # The limit needs SciPy, so it is worked out only where the fitted rows' mean Q is far exceeded.
    if np.mean(errors > _FAR * max(model.reconstruction_error, rounding)) < _SHARE:
        return None
    limit = max(limits(model, 0.95, False, rows.matrix.dtype).q, rounding)
    far = errors[errors > _FAR * limit]
    if len(far) < _SHARE * len(errors):
        return None
    return (
        f"Warning: the batch does not fit the model. In {len(far) / len(errors):.0%} of the rows "
        f"checked, Q (the squared distance from the components) is about "
        f"{np.median(far) / limit:,.0f} times its 95% limit, so their scores may mislead. "
        "Check the columns' units and order."
    )


def _sampled_errors(model: Model, rows: Dataset) -> Array:
    """The Q of evenly spaced runs of rows, which are cheap to read from any storage."""
    length = rows.matrix.exact_length()
    run = min(_RUN_ROWS, rows.matrix.rows_holding(_RUN_ENTRIES))
    if length <= _RUNS * run:
        return _q(model, rows)
    starts = np.linspace(0, length - run, _RUNS).astype(int).tolist()
    samples = (rows.take_rows(slice(start, start + run)) for start in starts)
    return np.concatenate([_q(model, sample) for sample in samples])


def _q(model: Model, rows: Dataset) -> Array:
    """Unlike `row_errors`, this counts what lies along components that have no variance."""
    return rows.matrix.fetch(model._projection.distances(rows.matrix, model._whitening))[:, 1]
