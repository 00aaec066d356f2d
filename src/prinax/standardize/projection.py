"""Rows to scores and back, for fitted columns and axes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, line_width, quiet, result_dtype
from prinax.matrix import blocking
from prinax.matrix.base import BlockPlan, Matrix, RowFunction
from prinax.matrix.block import Block, FullBlock
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.distances import distance_measure, distances_by_columns
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.small import small_scores, small_values
from prinax.standardize.standardized import Standardized

#: Centring after the product may cost float64 scores two of their digits.
_MAX_DEFERRED_MEAN = 100


class Projection:
    """`axes` is p x k. Each score is multiplied by its `score_factors`, which may whiten it.

    Scores of zero decode to `mean`, and so does a column that `is_idle`.
    """

    def __init__(
        self,
        columns: ColumnStatistics,
        axes: Array,
        score_factors: Array | None,
        mean: Array,
        is_idle: Array | bool = False,
    ) -> None:
        self.mean, self.units = mean, np.where(is_idle, 0, columns.scale)
        self.columns, self.axes, self.score_factors = columns, axes, score_factors
        self.panel = axes if score_factors is None else axes * score_factors
        # The short path works in float64, and must not convert large float32 axes for each call.
        is_cheap = axes.dtype == FLOAT64 or axes.size <= tuning.SMALL_SCORED_ENTRIES
        self._small_entries = tuning.SMALL_SCORED_ENTRIES if is_cheap else 0
        self._multipliers: dict[tuple[DType, bool, bool], RowFunction] = {}
        self._decoders: dict[DType, tuple[Array, Array]] = {}

    def encode(self, matrix: Matrix, allows_empty: bool = False) -> Any:
        """The rows' scores. A missing cell is refused; with `allows_empty`, an empty row is NaN."""
        n_components, dtype = self.axes.shape[1], result_dtype(matrix.dtype)
        if (values := small_values(matrix, self._small_entries)) is not None:
            with np.errstate(all="ignore"):
                scores = small_scores(values, self.columns, self.panel)
                if math.isfinite(np.vdot(scores, scores)):
                    return scores.astype(dtype, copy=False)
        compiled = matrix.sparse and matrix.entries * n_components >= tuning.COMPILED_SCORING_WORK
        if not matrix.sparse and matrix.is_local and 0 < n_components <= line_width(dtype):
            compiled = matrix.entries >= tuning.COMPILED_SUMS_ENTRIES and not matrix.strided
        if matrix.against_grain and n_components and matrix.transposed():
            Z = Standardized(matrix, self.columns, dtype=self._working(dtype), compiled=compiled)
            if np.isfinite(scores := Z.times(self.panel)).all():
                return scores.astype(dtype, copy=False)
        key = dtype, matrix.sparse, compiled
        if (multiply := self._multipliers.get(key)) is None:
            Z = Standardized(matrix, self.columns, dtype=self._working(dtype), compiled=compiled)
            Z = replace(Z, max_deferred_mean=_MAX_DEFERRED_MEAN if dtype == FLOAT64 else 0)
            multiply = self._multipliers[key] = Z.multiplier(self.panel)

        def checked(span: slice, block: Block) -> FullBlock:
            scores = multiply(span, block)
            # A NaN or an infinity anywhere in a row reaches every one of its scores.
            if len(scores.T.rows(slice(0, min(n_components, 1))).non_finite()[0]):
                _require_finite(span, block, allows_empty)
            return scores

        return matrix.stack(checked, n_components, dtype, _block_plan(matrix, dtype, n_components))

    def decode(self, scores: Matrix) -> Any:
        """The rows that these scores stand for, in the data's units."""
        dtype = result_dtype(scores.dtype)
        panel, negated_mean = self._decoder(dtype)
        n_components, n_features = panel.shape

        def rebuild(span: slice, block: Block) -> FullBlock:
            _require_finite(span, block)
            deviations = block.shifted(None, panel.dtype).times(panel)
            return deviations.minus_outer(None, negated_mean, in_place=True)

        plan = _decoding_plan(scores.shape[0], n_features, n_components)
        return scores.stack(rebuild, n_features, dtype, plan)

    def distances(self, matrix: Matrix, whitening: Array, allows_empty: bool = False) -> Any:
        """Three columns: the squared distance to the mean, Q, and T² under this whitening.

        What lies along an axis whose `whitening` is 0 counts in Q.
        """
        axes = self.axes.astype(FLOAT64, copy=False)
        if not whitening.all():
            axes, whitening = axes[:, whitening > 0], whitening[whitening > 0]
        Z = Standardized(matrix, self.columns)
        if (found := distances_by_columns(Z, axes, whitening)) is not None:
            return found
        measure = distance_measure(Z, axes, whitening)

        @quiet
        def checked(span: slice, block: Block) -> FullBlock:
            squares = measure(span, block)
            if not np.isfinite(squares.values).all():
                _require_finite(span, block, allows_empty)
            return squares

        return matrix.stack(checked, 3, FLOAT64, _block_plan(matrix, FLOAT64, self.axes.shape[1]))

    def _decoder(self, dtype: DType) -> tuple[Array, Array]:
        """The k x p panel from scores to deviations in the data's units, and minus the mean."""
        if dtype not in self._decoders:
            panel, working = self.axes.T * self.units, self._working(dtype)
            if self.score_factors is not None:
                panel /= np.where(self.score_factors > 0, self.score_factors, np.inf)[:, None]
            self._decoders[dtype] = panel.astype(working), -self.mean.astype(working)
        return self._decoders[dtype]

    def _working(self, dtype: DType) -> DType:
        """float32 where it is asked for, unless the model's numbers strain its range."""
        if dtype == FLOAT64:
            return dtype
        columns, factors = self.columns, self.score_factors
        gains = () if factors is None else factors[factors > 0]
        sizes = np.concatenate([columns.scale, [columns.spread.max(), *gains]])
        is_tame = sizes.min() > 1e-15 and max(sizes.max(), np.abs(columns.mean).max()) < 1e15
        return FLOAT32 if is_tame else FLOAT64


def _block_plan(matrix: Matrix, dtype: DType, n_components: int) -> BlockPlan:
    rows = blocking.product_rows(matrix, dtype, n_components, copies=True)
    is_large = matrix.sparse or matrix.entries > tuning.THREADED_DENSE_ENTRIES
    if n_components > tuning.WIDE_PANEL and not matrix.sparse:  # BLAS repacks it for each block
        rows = max(
            rows, matrix.rows_holding(tuning.SCANNED_ENTRIES if is_large else tuning.LARGE_ENTRIES)
        )
    return BlockPlan(rows) if is_large else BlockPlan(rows, workers=1)


def _decoding_plan(n_samples: int, n_features: int, n_components: int) -> BlockPlan:
    if n_samples * n_features <= tuning.THREADED_DENSE_ENTRIES:
        return BlockPlan(tuning.THREADED_DENSE_ENTRIES)  # one block
    rows = tuning.CACHED_ENTRIES // n_features
    if n_components > 16:  # BLAS repacks the axes for each block, which more rows repay
        rows = max(rows, min(256, tuning.BATCH_ENTRIES // n_features + 1))
    return BlockPlan(max(rows, 1))


def _require_finite(span: slice, block: Block, allows_empty: bool = False) -> None:
    rows, columns, values = block.non_finite()
    if allows_empty:
        is_fault = np.bincount(rows, np.isnan(values))[rows] < block.shape[1]
        rows, columns, values = rows[is_fault], columns[is_fault], values[is_fault]
    if len(rows):
        raise NonFiniteError(span.start + int(rows[0]), int(columns[0]), float(values[0]), None)
