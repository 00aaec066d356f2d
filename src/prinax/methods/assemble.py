"""What is settled once, after any solver: signs, the numerical rank, and the record of the fit."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, Array, DType, result_dtype, spans
from prinax.io.dataset import Dataset
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.solvers.solve import Solution
from prinax.solvers.spectrum import Request
from prinax.standardize.first_pass import FirstPass, Standardization


def assemble(
    dataset: Dataset,
    statistics: FirstPass,
    solution: Solution,
    target: Request,
    standardization: Standardization,
    whiten: bool,
    passes: int,
) -> Model:
    spectrum, stored = solution.spectrum, dataset.matrix.dtype
    dtype = result_dtype(stored)
    components = np.ascontiguousarray(spectrum.vectors.T, dtype)
    count = len(components)
    orient(components)
    values = np.maximum(spectrum.values[:count], 0)
    values[target.rank :] = 0
    sigmas, errors = np.sqrt(values), spectrum.value_errors[:count]
    noise = _storage_noise(components, statistics, stored)
    resolved = (values > errors) & (sigmas > 1e-13 * sigmas[0]) & (sigmas * statistics.unit > noise)
    resolved[0] = True
    accuracy = float((errors[resolved] / values[resolved]).max() / 2)
    constant, names = np.flatnonzero(~statistics.varying).tolist(), dataset.names
    info = FitInfo(
        solver=solution.solver,
        reason=solution.reason,
        passes=passes,
        accuracy=max(accuracy, statistics.scale_rounding),
        residual=float(spectrum.residuals[:count].max() / values[0]),
        constant_columns=tuple(names[column] if names else column for column in constant),
        notes=dataset.notes,
    )
    return Model(
        components=components,
        singular_values=sigmas * statistics.unit,
        resolved=resolved,
        total_norm=target.total**0.5 * statistics.unit,
        residual_norm=solution.leftover**0.5 * statistics.unit,
        residual_dimensions=float(solution.leftover_dimensions),
        columns=statistics.columns,
        n_samples=dataset.matrix.shape[0],
        total_weight=statistics.weight,
        ddof=standardization.ddof,
        centered=standardization.center,
        scaled=standardization.scale,
        whiten=whiten,
        feature_names=dataset.names,
        info=info,
        weighted_columns=standardization.column_weights is not None,
    )


def _bands(components: Array) -> list[slice]:
    return spans(0, len(components), max(tuning.CACHED_ENTRIES // components.shape[1], 1))


def orient(components: Array) -> None:
    """Make each axis's largest entry positive. Entries that tie within rounding go to the first."""
    tie = 1e-5 if components.dtype == FLOAT32 else 1e-9
    for band in _bands(components):
        axes = components[band]
        sizes = np.abs(axes)
        leaders = (sizes >= (1 - tie) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        axes *= np.sign(axes[np.arange(len(axes)), leaders])[:, None]


def _storage_noise(components: Array, statistics: FirstPass, stored: DType) -> Array | float:
    """The singular value that rounding the data to its dtype would give each axis by itself."""
    if stored.kind != "f":
        return 0.0
    columns = statistics.columns
    sizes = np.hypot(columns.mean, columns.spread) * statistics.varying / columns.scale
    largest = sizes.max() or 1.0
    squares = np.square(sizes / largest)
    shares = np.concatenate([np.square(components[band]) @ squares for band in _bands(components)])
    rounding = min(2 * float(np.finfo(stored).eps), 1e-3)
    noise: Array = rounding * largest * statistics.weight**0.5 * np.sqrt(shares)
    return noise
