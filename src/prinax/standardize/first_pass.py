"""From raw rows to a standardised view, by way of their moments."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT64, Array, add_outer
from prinax._util.progress import Progress
from prinax.errors import InputError, NoVarianceError
from prinax.matrix import costs
from prinax.matrix.base import Cut, Source
from prinax.matrix.block import Block
from prinax.matrix.mapped import MappedSource
from prinax.standardize import extremes
from prinax.standardize.columns import Columns
from prinax.standardize.moments import (
    Moments,
    measure_columns,
    measure_rows,
    varying_columns,
)
from prinax.standardize.standardized import CrossProduct, View, scaled_cross


@dataclass(frozen=True, eq=False)
class Treatment:
    """What the user asked to have done to the columns."""

    center: bool = True
    scale: bool = False
    ddof: float = 1
    column_weights: Array | None = None


@dataclass(frozen=True, eq=False)
class Statistics:
    """What the first pass found.

    `squares` holds each standardised column's sum of squares. To keep it within floating-point
    range, the data may have been divided by `unit`. `scale_rounding` is the worst relative error
    in a column's scale, which passes to every σ.
    """

    columns: Columns
    squares: Array
    varying: Array
    weight: float
    unit: float = 1.0
    scale_rounding: float = 0.0


def standardize(
    bare: View, weights: Array | None, treatment: Treatment, with_cross: bool
) -> tuple[View, Statistics]:
    """Measure a view of raw rows. `with_cross` forms its cross product in the same pass."""
    weight_unit = 1.0
    if weights is not None:
        weight_unit = 4.0 ** (np.frexp(weights.max())[1] // 2)
        weights = weights / weight_unit
    moments = _measure(bare, weights, with_cross)
    exponents, shared = _exponents_needed(bare, weights, moments, treatment)
    if exponents is not None:
        rescaled = MappedSource(bare.source, partial(_rescaled, -exponents, weights), FLOAT64)
        bare = replace(bare, source=rescaled, dtype=FLOAT64)
        moments = _measure(bare, weights, with_cross)
    statistics = describe(moments, treatment, weight_unit)
    if treatment.scale:
        summed = bare if with_cross else replace(bare, dtype=FLOAT64)
        statistics = replace(statistics, scale_rounding=summed.cross_rounding / 2)
    cross = [] if moments.scatter is None else [_cross(moments, statistics, treatment, bare)]
    root_weights = None if weights is None else np.sqrt(weights)
    view = replace(
        bare, columns=statistics.columns, root_weights=root_weights, measured_cross=cross
    )
    if exponents is not None:
        columns = statistics.columns.ldexp(exponents, statistics.varying & treatment.scale)
        statistics = replace(statistics, columns=columns, unit=np.ldexp(statistics.unit, shared))
    return view, statistics


def describe(moments: Moments, treatment: Treatment, weight_unit: float = 1.0) -> Statistics:
    weight = moments.weight * weight_unit
    if weight <= treatment.ddof:
        raise InputError(
            f"The rows' weights add up to {weight:g}, which leaves no degrees of freedom with "
            f"ddof={treatment.ddof:g}. Weights count as repeated rows; for shares, use ddof=0."
        )
    varying = varying_columns(moments)
    squares = moments.squares * varying
    scale = np.ones(len(squares))
    if treatment.scale:
        degrees = moments.weight - treatment.ddof / weight_unit
        np.sqrt(squares / degrees, out=scale, where=varying)
    if treatment.column_weights is not None:
        scale /= np.sqrt(treatment.column_weights)
    origin, offset = moments.origin, moments.offset
    if not treatment.center:
        squares = squares + moments.weight * (origin + offset) ** 2
        origin = offset = np.zeros(len(squares))
    if not squares.any():
        raise NoVarianceError(
            "The data has no variance: every row is the same. PCA needs rows that differ."
            if treatment.center
            else "Every value is zero, so there are no axes to find. Check the input."
        )
    columns = Columns.about(origin, offset, scale, np.sqrt(squares / moments.weight))
    return Statistics(columns, squares / scale**2, varying, weight, weight_unit**0.5)


def _measure(bare: View, weights: Array | None, with_cross: bool) -> Moments:
    source = bare.source
    if with_cross:
        cut = costs.cross_cut(source, bare.dtype, bare.allowance, bare.progress)
        return measure_rows(source, weights, bare.dtype, cut, with_scatter=True)
    if costs.compiles_sums(source, False, bare.allowance):
        cut = Cut(max(source.rows_holding(2**21), 8), progress=bare.progress, compiled=True)
        return measure_rows(source, weights, FLOAT64, cut, with_scatter=False)
    by_columns = source.against_grain if source.sparse else source.shape[0] < source.shape[1]
    if by_columns and (transposed := source.transposed()):
        return measure_columns(transposed, weights, _moments_cut(transposed, bare.progress))
    return measure_rows(source, weights, FLOAT64, _moments_cut(source, bare.progress), False)


def _moments_cut(source: Source, progress: Progress | None) -> Cut:
    if source.sparse:
        return Cut(costs.shared_rows(source, max(2**20, 4 * source.shape[1])), progress=progress)
    return Cut(max(source.rows_holding(2**18), 4), progress=progress)


def _exponents_needed(
    bare: View, weights: Array | None, moments: Moments, treatment: Treatment
) -> tuple[Array | None, int]:
    """Powers of two to divide by, if the squares of the raw values are out of range."""
    options = {"center": treatment.center, "scale": treatment.scale}
    if bare.source.dtype.kind != "f" or extremes.in_safe_range(moments, bare.dtype, **options):
        return None, 0
    cut = _moments_cut(bare.source, bare.progress)
    if np.isnan(moments.offset).any():
        extremes.require_finite(bare.source, cut)
    least, greatest = extremes.column_range(bare.source, weights, cut)
    if treatment.scale and (least < greatest).any():
        # A constant column's squares are zero by right, not by underflow.
        filled = np.where(least == greatest, 1 + moments.magnitude, moments.magnitude)
        if extremes.in_safe_range(replace(moments, magnitude=filled), bare.dtype, **options):
            return None, 0
    return extremes.unit_exponents(least, greatest, **options)


def _rescaled(
    exponents: Array, weights: Array | None, block: Block, rows: slice, columns: slice
) -> Block:
    if weights is not None:  # the exponents do not allow for rows of weight 0
        block = block.scaled_rows(weights[rows] > 0)
    return block.ldexp(exponents[columns])


def _cross(
    moments: Moments, statistics: Statistics, treatment: Treatment, bare: View
) -> CrossProduct:
    matrix, magnitude, varying = moments.scatter, moments.magnitude, statistics.varying
    assert matrix is not None
    if not varying.all():
        matrix[~varying] = matrix[:, ~varying] = 0
        magnitude = magnitude * varying
    bias = np.sqrt(np.maximum(magnitude - moments.squares, 0))
    if not treatment.center:
        mean = moments.origin + moments.offset
        add_outer(matrix, moments.weight * mean, mean)
        # This term is added in float64, whatever the products were made in.
        relative_rounding = EPSILON[FLOAT64] / EPSILON[bare.dtype]
        magnitude = magnitude + moments.weight * mean**2 * relative_rounding
    is_scaled = treatment.scale or treatment.column_weights is not None
    factor = 1 / statistics.columns.scale if is_scaled else None
    return scaled_cross(CrossProduct(matrix, magnitude, bias, bare.cross_rounding), factor)
