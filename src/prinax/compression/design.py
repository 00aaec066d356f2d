"""Choosing a scheme: for a given step, which components are worth their bits, and how exactly."""

import math

import numpy as np

from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, result_dtype
from prinax.compression.scheme import Scheme, quantized
from prinax.matrix.dense import DenseMatrix
from prinax.model.model import Model
from prinax.standardize.columns import ColumnStatistics

# The squared error, in squared steps, that one more bit removes: the slope of the trade-off.
ERROR_PER_BIT = 0.12


class Designer:
    """Makes the scheme for a quantisation step, from the model and a sample of the rows.

    Steps are in units of the data's root-mean-square deviation, so any magnitude will do.
    """

    def __init__(self, model: Model, sample: Array, dtype: DType) -> None:
        self.model, self.dtype = model, dtype
        self.unit = model.total_norm / math.sqrt(model.n_samples * model.n_features)
        self.sigmas = model.singular_values / self.unit
        self.scores = model._projection.encode(DenseMatrix(sample.astype(FLOAT64))) / self.unit

    def step_for(self, mean_square: float) -> float:
        """A first guess at the step that gives this error, by reverse water-filling.

        Each component loses the lesser of its own variance and one common level.
        """
        variances, width = self.sigmas**2 / self.model.n_samples, self.model.n_features
        levels = np.geomspace(mean_square, 1e3 * width, 200)
        errors = np.minimum(variances, levels[:, None]).sum(axis=1) / width
        return math.sqrt(8 * levels[min(int(np.searchsorted(errors, mean_square)), 199)])

    def sample_bias(self, n_components: int) -> float:
        """How far the sample overstates the variance beyond these components, per cell."""
        sampled = np.square(self.scores[:, n_components:]).mean(axis=0)
        true = self.sigmas[n_components:] ** 2 / self.model.n_samples
        return float((sampled - true).sum() / self.model.n_features)

    def scheme(self, step: float) -> Scheme:
        model, width = self.model, self.model.n_features
        # An error in an axis counts σ times over, so σ·v is rounded as the scores are.
        resolutions = np.maximum(self.sigmas / step, 2 * math.sqrt(width))
        n_components = self._worthwhile(step, resolutions)
        columns = _rounded_columns(model, step * self.unit / math.sqrt(model.n_samples))
        axes = model.components[:n_components].T * (model.scale / columns.scale)[:, None]
        whole = np.rint(axes * np.minimum(resolutions[:n_components], 2.0**50)).astype(np.int64)
        working = self._working(step)
        return Scheme("quantized", self.dtype, columns, whole, step * self.unit, working)

    def _worthwhile(self, step: float, resolutions: Array) -> int:
        """The k at which the error removed most exceeds the worth of the bits spent."""
        steps = (self.scores[:: max(len(self.scores) // 1024, 1)] / step).astype(FLOAT64)
        codes, n, width = quantized(steps), self.model.n_samples, self.model.n_features
        removed = np.einsum("ij,ij->j", codes, 2 * steps - codes) / len(steps)
        sizes = np.abs(codes).mean(axis=0)
        # A rare large score may have missed the sample, but it shows in the variance.
        unseen = (self.sigmas / step) ** 2 / n - 4 * np.square(steps).mean(axis=0)
        bits = np.log2(1 + 2 * sizes) + sizes * np.log2(1 + 1 / np.maximum(sizes, 1e-9))
        axis_bits = width * np.log2(4 * resolutions / math.sqrt(width)) / n
        worth = removed + np.maximum(unseen, 0) - ERROR_PER_BIT * (bits + axis_bits)
        return int(np.argmax(np.cumsum([0, *worth])))

    def _working(self, step: float) -> DType:
        """The dtype to rebuild rows in: float32, where its rounding is far below the step."""
        model = self.model
        offset = np.abs(model.mean / model.scale).max() / self.unit
        size = max(self.sigmas[0] / math.sqrt(model.n_samples), offset)
        extent = model.scale * self.unit
        is_in_range = extent.min() > 1e-12 and extent.max() < 1e12 and 1e-12 < self.unit < 1e12
        is_narrow = self.dtype.itemsize <= 2 or result_dtype(self.dtype) == FLOAT32
        return FLOAT32 if is_narrow and is_in_range and size < 1e3 * step else FLOAT64


def plain_scheme(model: Model, dtype: DType) -> Scheme:
    """Float scores, in a unit that keeps them within float32's range."""
    unit = 2.0 ** math.frexp(model.total_norm / math.sqrt(model.n_samples))[1]
    return Scheme("plain", dtype, model._columns, model.components.T, unit)


def lossless_scheme(width: int, dtype: DType) -> Scheme:
    columns = ColumnStatistics(np.zeros(width), np.zeros(width), np.ones(width), np.zeros(width))
    return Scheme("lossless", dtype, columns, np.zeros((width, 0), result_dtype(dtype)))


def _rounded_columns(model: Model, precision: float) -> ColumnStatistics:
    """The columns with the digits that do not matter set to zero, which then deflate away."""
    columns = model._columns
    grain = np.ldexp(1.0, np.frexp(precision * columns.scale)[1] - 1)
    with np.errstate(all="ignore"):
        is_coarse = (np.abs(columns.mean) < 2.0**52 * grain) & (columns.spread > 0)
        mean = np.where(is_coarse, np.rint(columns.mean / grain) * grain, columns.mean)
    remainder = np.where(is_coarse, 0, columns.mean_remainder)
    scale, spread = _leading_bits(columns.scale, 13), _leading_bits(columns.spread, 5)
    return ColumnStatistics(mean, remainder, scale, spread)


def _leading_bits(values: Array, bits: int) -> Array:
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2**bits), exponents - bits))
