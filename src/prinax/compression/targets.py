"""Meeting a target: search for the step on a sample, then write and measure every row."""

import math
from collections.abc import Callable, Sequence

from prinax._util.words import format_bytes, listing
from prinax.compression.design import Designer, lossless_scheme
from prinax.compression.job import Job, Outcome
from prinax.compression.parts import Part, allowed_errors
from prinax.compression.row_design import RowDesign, design_rows
from prinax.compression.scheme import Scheme
from prinax.errors import InputError
from prinax.messages import bad_option

_FINEST_ERROR = 1e-28  # as a share of the variance; anything finer is stored losslessly
_MARGIN = 1e-4  # for a reader whose BLAS rounds in another order


def meet_error(job: Job, loss: float, parts: Sequence[Part] = ()) -> None:
    """`loss` is the share of the variance that may be lost. Each part has its own limit too."""
    if job.model is None or loss < _FINEST_ERROR:
        write_losslessly(job)
        return
    sample = job.sampled()
    designer = Designer(job.model, sample.dataset.to_numpy(), job.dataset.matrix.dtype)
    limits = allowed_errors(parts, job.variances)

    def excess(trial: Job, scheme: Scheme) -> float:
        outcome = trial.write(scheme)
        expected = outcome.loss
        if trial is not job:  # aim a little low, so that the full pass is seldom repeated
            expected = max(expected - designer.sample_bias(scheme.n_components), expected / 2)
            expected += min(2 * outcome.loss_error, 0.03 * expected)
        ratio = _log_ratio(expected, loss * (1 - _MARGIN))
        margin = _MARGIN if trial is job else 0.02
        for columns, limit in limits:
            error = float(outcome.column_errors[columns].mean())
            ratio = max(ratio, _log_ratio(error, limit * (1 - margin)))
        return ratio if ratio > 0 or scheme.n_components else 0  # the mean alone is enough

    start = math.log(designer.step_for(min([loss, *(limit for _columns, limit in limits)])))
    if not _search(job, sample, designer, excess, start, slope=1.4, tolerance=0.06):
        write_losslessly(job)


def meet_size(job: Job, size: int) -> None:
    (n, p), dtype = job.dataset.shape, job.dataset.matrix.dtype
    sizes = []
    if job.model is None or (size >= n * p * dtype.itemsize / 2 and not job.dataset.rounded):
        sizes.append(write_losslessly(job).size)
        if sizes[0] <= size:
            return
    if job.model is not None:
        sample = job.sampled()
        designer = Designer(job.model, sample.dataset.to_numpy(), dtype)

        def excess(trial: Job, scheme: Scheme) -> float:
            outcome = trial.write(scheme)
            if trial is job:
                sizes.append(outcome.size)
                ratio = _log_ratio(outcome.size, size)
            else:
                row_bytes = (outcome.size - outcome.fixed_bytes) / trial.dataset.shape[0]
                ratio = _log_ratio(outcome.fixed_bytes + n * row_bytes, 0.99 * size)
            return ratio if ratio > 0 or outcome.loss else 0  # more bytes could not lower the error

        start = -8 * math.log(2) * size / (n * p)
        if _search(job, sample, designer, excess, start, slope=-1, tolerance=0.04):
            return
    least = min(sizes)
    cause = f"the means, names and labels alone take {format_bytes(least)}"
    raise bad_option("size", size, f"is too small: {cause}. Allow at least {least + 16} bytes.")


def write_losslessly(job: Job) -> Outcome:
    dataset = job.dataset
    if dataset.rounded:
        raise InputError(
            f"{listing(dataset.rounded)} cannot be stored exactly beside floats: it has whole "
            "numbers beyond 2^53. Name it as a label, which is lossless."
        )
    return job.write(lossless_scheme(dataset.shape[1], dataset.matrix.dtype))


def _search(
    job: Job,
    sample: Job,
    designer: Designer,
    excess: Callable[[Job, Scheme], float],
    start: float,
    slope: float,
    tolerance: float,
) -> bool:
    """Search for the logarithm of the step, and say whether the job's last write met the target.

    Large data is slow to write, so a full write that beats the target by up to `tolerance` will do.
    """
    rows: RowDesign | None = None

    def scheme_at(log_step: float) -> Scheme:
        step = math.exp(min(max(log_step, -36), 30))
        return rows.scheme(step * designer.unit) if rows else designer.scheme(step)

    def search(trial: Job, start: float, tolerance: float, trials: int) -> float | None:
        return _just_within(lambda x: excess(trial, scheme_at(x)), start, slope, tolerance, trials)

    def finished(found: float | None) -> bool:
        return (found if sample is job else search(job, found or start, tolerance, 3)) is not None

    found = search(sample, start, 0.01, 10)
    if found is not None and (rows := design_rows(job, scheme_at(found))):
        if finished(search(sample, found, 0.01, 10)):
            return True
        rows = None  # its axes are fixed, and were too few for the rows that the sample missed
        found = search(sample, found, 0.01, 10)
    return finished(found)


def _log_ratio(value: float, limit: float) -> float:
    if value <= 0:
        return -math.inf
    return math.log(value / limit) if value < math.inf else 1e3


def _just_within(
    excess: Callable[[float], float], start: float, slope: float, tolerance: float, trials: int
) -> float | None:
    """An x with `excess(x)` at most 0, and as near to 0 as `tolerance` or the trials allow.

    `excess` changes by about `slope` per unit of x, but need not be smooth or monotonic. The
    result is the last x that it was called with. None means that no trial was within the limit.
    """
    within: tuple[float, float] | None = None
    beyond: tuple[float, float] | None = None
    x, last, reach = start, None, 1.0
    for trial in range(trials + 12):
        value, called = excess(x), x
        if -tolerance <= value <= 0:
            return x
        if value <= 0:
            within = x, value
        else:
            beyond = x, value
        if within and trial + 1 >= trials:
            break
        aim = -tolerance / 4
        if within and beyond:
            share = (aim - within[1]) / (beyond[1] - within[1]) if math.isfinite(within[1]) else 0.5
            x = within[0] + min(max(share, 0.1), 0.9) * (beyond[0] - within[0])
            continue
        if last is not None and math.isfinite(value):
            seen = (value - last[1]) / (x - last[0])
            slope = slope * min(max(seen / slope, 0.1), 3) if math.isfinite(seen) else slope
        last, reach = (x, value), reach * 1.5
        x += min(max((aim - value) / slope, -reach), reach)
    if within and within[0] != called:
        excess(within[0])
    return within and within[0]
