"""`compress`: choose a scheme on a sample, then write and measure every row."""

import math
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from prinax.compression.archive import Archive
from prinax.compression.design import Designer, lossless_scheme, plain_scheme
from prinax.compression.job import Job
from prinax.compression.search import just_within
from prinax.core import fit_complete
from prinax.dataset import Dataset
from prinax.errors import InputError, NoVarianceError
from prinax.inputs import as_dataset
from prinax.model import Model
from prinax.options import Wanted, parse_wanted
from prinax.progress import Progress
from prinax.settings import Settings
from prinax.sources.base import Cut
from prinax.sources.recognize import is_paths
from prinax.standardize.extremes import NonFiniteError, require_finite
from prinax.standardize.measure import Treatment
from prinax.storage.atomic import atomic_write, check_outputs
from prinax.tables.reading import Reading
from prinax.text import format_bytes, listing, parse_bytes

_DEFAULT_KEEP = 0.98
_FINEST_ERROR = 1e-28  # as a share of the variance; anything finer is stored losslessly
_MARGIN = 1e-4  # for a reader whose BLAS rounds in another order


def compress(
    data: Any,
    path: str | PathLike[str],
    keep: float | None = None,
    *,
    rmse: float | None = None,
    size: int | str | None = None,
    n_components: int | None = None,
    scale: bool = False,
    memory: int | str | None = None,
    progress: bool = False,
    **reading: Any,
) -> Archive:
    """Store `data` in one small file that meets one target, measured on the rows that come back.

    Parameters
    ----------
    data
        Anything that `fit` takes. An array may have any shape; its first axis is the rows.
    keep
        The share of the variance to keep. With no target at all, 0.98.
    rmse
        The root-mean-square error to allow in a cell.
    size
        The most that the file may take, in bytes or as text such as "2MB".
    n_components
        Store exactly this many float scores for each row, with no quantisation.
    scale
        Apply the target in standardised units, so that small-valued columns are not sacrificed.
    memory, progress, **reading
        As in `fit`.

    Returns
    -------
    Archive
        The file, open. It prints its size, its ratio, k and the error reached.
    """
    _check_target(keep, rmse, size, n_components)
    check_outputs([path], data if is_paths(data) else [])
    dataset = _as_rows(data, Reading(memory=memory, **reading))
    tracker = Progress(progress)
    try:
        settings = Settings(Treatment(scale=scale), memory=memory, progress=tracker)
        loss = (
            None
            if keep is None and (rmse, size, n_components) != (None,) * 3
            else 1 - (keep or _DEFAULT_KEEP)
        )
        model = _fit(dataset, settings, n_components, loss)
        with atomic_write(path) as file:
            job = Job(dataset, model, file, tracker)
            if model is not None and n_components is not None:
                job.write(plain_scheme(model, dataset.source.dtype))
            elif size is not None:
                _meet_size(job, parse_bytes(size, "size"))
            else:
                _meet_error(
                    job, (min(rmse / job.unit, 1e9) ** 2 if rmse else 0) if loss is None else loss
                )
    finally:
        tracker.close()
    return Archive(path)


def _check_target(keep: Any, rmse: Any, size: Any, n_components: Any) -> None:
    if sum(target is not None for target in (keep, rmse, size, n_components)) > 1:
        raise InputError("Give only one target: keep, rmse, size or n_components.")
    if keep is not None and not (isinstance(keep, Real) and 0 < float(keep) <= 1):
        raise InputError(f"keep={keep!r} must be a share above 0 and up to 1, such as 0.98.")
    if rmse is not None and not (isinstance(rmse, Real) and float(rmse) >= 0):
        raise InputError(f"rmse={rmse!r} must be a number that is not negative.")
    if size is not None:
        parse_bytes(size, "size")
    if n_components is not None and parse_wanted(n_components).count is None:
        raise InputError(f"n_components={n_components!r} must be a count. For a share, use keep.")


def _as_rows(data: Any, reading: Reading) -> Dataset:
    if isinstance(data, np.ndarray) and data.ndim not in (0, 2):
        flat = data.reshape(len(data), math.prod(data.shape[1:]))
        data = replace(as_dataset(flat), row_shape=data.shape[1:])
    dataset = as_dataset(data, reading)
    if dataset.totals:  # dropping them would lose data, and keeping them would swamp the variance
        raise InputError(
            f"The table ends with totals ({listing(dataset.totals)}), which would distort the "
            "target. Remove them, or store them as rows with --keep-totals."
        )
    if not dataset.source.exact_length():
        raise InputError("The data has no rows, so there is nothing to compress.")
    return dataset


def _fit(
    dataset: Dataset, settings: Settings, count: int | None, loss: float | None
) -> Model | None:
    """None for data with no variance, which has no axes and is stored losslessly."""
    is_large = min(dataset.shape) > 2000 and loss is not None and loss > 1e-6
    wanted = Wanted(share=1 - loss / 8) if is_large and loss else Wanted(count)
    try:
        if dataset.shape[0] == 1:
            return require_finite(dataset.source, Cut(1))  # type: ignore[func-returns-value]
        return fit_complete(replace(dataset, weights=None), wanted, settings)
    except NoVarianceError:
        return None
    except NonFiniteError as error:
        raise dataset.explain(
            error, "Fill it in first, as prinax.impute or `prinax fit --completed` does."
        ) from None


def _log_ratio(value: float, limit: float) -> float:
    return -math.inf if value <= 0 else math.log(value / limit) if value < math.inf else 1e3


def _designer(job: Job, sample: Job) -> Designer:
    assert job.model is not None
    return Designer(job.model, sample.dataset.to_numpy(), job.dataset.source.dtype)


def _meet_error(job: Job, loss: float) -> None:
    """`loss` is the share of the variance that may be lost."""
    found = None
    if job.model is not None and loss >= _FINEST_ERROR:
        sample, limit = job.sampled(), loss * (1 - _MARGIN)
        designer = _designer(job, sample)

        def excess(trial: Job, log_step: float) -> float:
            scheme = designer.scheme(math.exp(min(max(log_step, -36), 30)))
            outcome = trial.write(scheme)
            expected = outcome.loss
            if trial is not job:  # aim a little low, so that the full pass is seldom repeated
                expected = max(expected - designer.sample_bias(scheme.count), expected / 2)
                expected += min(2 * outcome.doubt, 0.03 * expected)
            ratio = _log_ratio(expected, limit)
            return ratio if ratio > 0 or scheme.count else 0  # the mean alone is enough

        found = math.log(designer.step_for(loss))
        if sample is not job:
            found = just_within(lambda x: excess(sample, x), found, 1.4, 0.01, 5) or found
        found = just_within(
            lambda x: excess(job, x), found, 1.4, *((0.01, 8) if sample is job else (0.06, 3))
        )
    if found is None:
        if job.dataset.rounded:
            raise InputError(
                f"{listing(job.dataset.rounded)} cannot be stored exactly beside floats: "
                "it has whole "
                "numbers beyond 2^53. Name it as a label, which is lossless."
            )
        job.write(lossless_scheme(job.dataset.shape[1], job.dataset.source.dtype))


def _meet_size(job: Job, size: int) -> None:
    (n, p), dtype = job.dataset.shape, job.dataset.source.dtype
    sizes = []
    if job.model is None or size >= 0.5 * n * p * dtype.itemsize:
        sizes.append(job.write(lossless_scheme(p, dtype)).size)
        if sizes[0] <= size:
            return
    if job.model is not None:
        sample = job.sampled()
        designer = _designer(job, sample)

        def excess(trial: Job, log_step: float) -> float:
            outcome = trial.write(designer.scheme(math.exp(min(max(log_step, -30), 30))))
            total = (
                outcome.fixed_bytes
                + (outcome.size - outcome.fixed_bytes) * n / trial.dataset.shape[0]
            )
            sizes.extend([outcome.size] * (trial is job))
            ratio = _log_ratio(total, size if trial is job else 0.99 * size)
            return ratio if ratio > 0 or outcome.loss else 0  # more bytes could not lower the error

        found = -8 * math.log(2) * size / (n * p)
        if sample is not job:
            found = just_within(lambda x: excess(sample, x), found, -1, 0.01, 7) or found
        if (
            just_within(
                lambda x: excess(job, x), found, -1, *((0.01, 10) if sample is job else (0.04, 3))
            )
            is not None
        ):
            return
    raise InputError(
        f"size={size} is too small: the means, names and labels alone take "
        f"{format_bytes(min(sizes))}. Allow at least {min(sizes) + 16} bytes."
    )
