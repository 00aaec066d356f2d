"""Fitting a small, well-conditioned table in a few calls. Anything in doubt is left to `fit`."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import quiet, result_dtype
from prinax.io.dataset import Dataset
from prinax.methods.assemble import orient
from prinax.methods.options import Settings
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.solvers.lapack import eigenpairs
from prinax.standardize.small import small_cross, small_values

# Rounding stays under 1e-13 of the trace, so a variance above this share has eight right digits.
_LEAST_SHARE = 1e-5


@quiet
def fit_small(dataset: Dataset, count: int, settings: Settings) -> Model | None:
    (n, p), stored, standardization = (
        dataset.matrix.shape,
        dataset.matrix.dtype,
        settings.standardization,
    )
    is_plain = (
        standardization.center
        and standardization.column_weights is None
        and p <= min(n, tuning.SHORTCUT_COLUMNS)
    )
    rows = small_values(dataset.matrix, tuning.SHORTCUT_ENTRIES) if is_plain else None
    measured = (
        None if rows is None else small_cross(rows, standardization.scale, standardization.ddof)
    )
    if measured is None:
        return None
    cross, columns = measured
    try:
        values, vectors = eigenpairs(cross)
    except np.linalg.LinAlgError:
        return None
    listed = values.tolist()
    total, leftover, least = sum(listed), sum(listed[count:]), listed[count - 1]
    if stored.kind == "f":  # is the last component no more than the rounding of a large mean?
        mean = columns.mean / columns.scale
        least -= 4 * n * float(np.finfo(stored).eps) ** 2 * (float(mean @ mean) + total / n)
    if least < _LEAST_SHARE * total or (count < p and leftover < _LEAST_SHARE * total):
        return None
    components = vectors.T[:count].astype(result_dtype(stored), order="C")
    orient(components)
    error = 1e-13 * total
    info = FitInfo(
        solver="covariance",
        reason="the data is small",
        passes=settings.progress.passes + 1,
        accuracy=error / least / 2,
        residual=error / listed[0],
        notes=dataset.notes,
    )
    return Model(
        components=components,
        singular_values=np.sqrt(values[:count]),
        resolved=np.ones(count, bool),
        total_norm=total**0.5,
        residual_norm=leftover**0.5,
        residual_dimensions=leftover**2 / sum(v * v for v in listed[count:]) if count < p else 1.0,
        columns=columns,
        n_samples=n,
        total_weight=float(n),
        ddof=standardization.ddof,
        centered=True,
        scaled=standardization.scale,
        whiten=settings.whiten,
        feature_names=dataset.names,
        info=info,
    )
