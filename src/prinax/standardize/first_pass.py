"""The first pass: from raw rows to the standardised matrix Z, by way of their moments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT64, Array, add_outer
from prinax._util.progress import Progress
from prinax.errors import InputError, NoVarianceError
from prinax.matrix import blocking
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.mapped import MappedMatrix
from prinax.matrix.pairing import paired_plan
from prinax.messages import advice, option
from prinax.standardize import extremes
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.cross_product import CrossProduct, scaled_cross
from prinax.standardize.factor import Factored, Root
from prinax.standardize.moments import Moments, measure_columns, measure_rows, tallied_moments
from prinax.standardize.standardized import Standardized


@dataclass(frozen=True, eq=False)
class Standardization:
    """What the user asked to have done to the rows and columns."""

    center: bool = True
    scale: bool = False
    ddof: float = 1
    row_weights: Array | None = None
    column_weights: Array | None = None


@dataclass(frozen=True, eq=False)
class FirstPass:
    """What the first pass found.

    `squares` holds each standardised column's sum of squares. To keep it within floating-point
    range, the data may have been divided by `unit`. `scale_rounding` is the worst relative error
    in a column's scale, which passes to every σ. `cross` is ZᵀZ, if the pass formed it.
    """

    columns: ColumnStatistics
    squares: Array
    varying: Array
    weight: float
    unit: float = 1.0
    scale_rounding: float = 0.0
    cross: CrossProduct | None = None
    #: Otherwise, this forms it in the same way later. Its argument is `may_round`.
    form_cross: Callable[[bool], CrossProduct | None] = lambda _may_round: None


def first_pass(
    raw: Standardized, how: Standardization, with_cross: bool
) -> tuple[Standardized, FirstPass]:
    """Z, and what was measured to make it from `raw`, which does nothing to the rows yet."""
    if isinstance(raw.matrix, Root):
        return _from_root(raw.matrix.factored, how)
    weights, weight_unit = how.row_weights, 1.0
    if weights is not None:
        weight_unit = 4.0 ** (np.frexp(weights.max())[1] // 2)
        weights = weights / weight_unit
    moments = _measure(raw, weights, with_cross, how.scale)
    exponents, shared = _exponents_needed(raw, weights, moments, how)
    if exponents is not None:
        rescaled = MappedMatrix(raw.matrix, partial(_rescaled, -exponents, weights), FLOAT64)
        raw = replace(raw, matrix=rescaled, dtype=FLOAT64, may_round=False)
        moments = _measure(raw, weights, with_cross, how.scale)
    measured = _described(moments, how, weight_unit)
    if how.scale:
        summed = raw if with_cross else replace(raw, dtype=FLOAT64)
        rounding = max(summed.cross_rounding, moments.rounding or 0)
        measured = replace(measured, scale_rounding=rounding / 2)
    if moments.scatter is not None:
        measured = replace(measured, cross=_cross(moments, measured, how, raw))
    elif exponents is None:

        def form_cross(may_round: bool) -> CrossProduct | None:
            return first_pass(replace(raw, may_round=may_round), how, with_cross=True)[1].cross

        measured = replace(measured, form_cross=form_cross)
    root_weights = None if weights is None else np.sqrt(weights)
    Z = replace(raw, columns=measured.columns, root_weights=root_weights)
    if exponents is not None:
        columns = measured.columns.ldexp(exponents, measured.varying & how.scale)
        measured = replace(measured, columns=columns, unit=np.ldexp(measured.unit, shared))
    return Z, measured


def _from_root(factored: Factored, how: Standardization) -> tuple[Standardized, FirstPass]:
    """A Z of a few rows whose cross product is that of all the standardised rows."""
    mean_row = (factored.origin + factored.offset)[None] * factored.weight**0.5
    rows = factored.root if how.center else np.vstack([factored.root, mean_row])
    sizes = np.abs(factored.root if how.scale else rows).max(axis=0)
    exponents, shared = extremes.unit_exponents(-sizes, sizes, center=how.center, scale=how.scale)
    squares = np.square(np.ldexp(factored.root, -exponents)).sum(axis=0)
    origin, offset = np.ldexp([factored.origin, factored.offset], -exponents)
    moments = Moments(factored.weight, origin, offset, squares, squares, None)
    measured = _described(moments, how)
    zeros = np.zeros(len(squares))
    unshifted = ColumnStatistics(zeros, zeros, measured.columns.scale, measured.columns.spread)
    Z = Standardized(DenseMatrix(np.ldexp(rows, -exponents)), unshifted)
    columns = measured.columns.ldexp(exponents, measured.varying & how.scale)
    return Z, replace(measured, columns=columns, unit=np.ldexp(1.0, shared))


def _described(moments: Moments, how: Standardization, weight_unit: float = 1.0) -> FirstPass:
    weight = moments.weight * weight_unit
    if weight <= how.ddof:
        raise InputError(
            f"The rows' weights add up to {weight:g}, which leaves no degrees of freedom with "
            + option(ddof=how.ddof)
            + advice(". Weights count as repeated rows; for shares, use {ddof=0}.")
        )
    varying = moments.varying
    squares = moments.squares * varying
    scale = np.ones(len(squares))
    if how.scale:
        degrees = moments.weight - how.ddof / weight_unit
        np.sqrt(squares / degrees, out=scale, where=varying)
    if how.column_weights is not None:
        scale /= np.sqrt(how.column_weights)
    origin, offset = moments.origin, moments.offset
    if not how.center:
        squares = squares + moments.weight * (origin + offset) ** 2
        origin = offset = np.zeros(len(squares))
    if not squares.any():
        raise NoVarianceError(
            "The data has no variance: every row is the same. PCA needs rows that differ."
            if how.center
            else "Every value is zero, so there are no axes to find. Check the input."
        )
    columns = ColumnStatistics.about(origin, offset, scale, np.sqrt(squares / moments.weight))
    return FirstPass(columns, squares / scale**2, varying, weight, weight_unit**0.5)


def _measure(raw: Standardized, weights: Array | None, with_cross: bool, scale: bool) -> Moments:
    matrix = raw.matrix
    if with_cross:
        room = raw.allowance, raw.progress
        paired = paired_plan(matrix, weights is not None, raw.may_round, scale, *room)
        block_plan = paired or blocking.cross_plan(matrix, raw.dtype, *room)
        return measure_rows(matrix, weights, raw.dtype, block_plan, with_scatter=True)
    if weights is None and (tallies := matrix.tallies()):
        return tallied_moments(*tallies)
    if blocking.compiles_sums(matrix, False, raw.allowance, raw.compiled):
        rows = max(matrix.rows_holding(tuning.LARGE_ENTRIES), 8)
        block_plan = BlockPlan(rows, progress=raw.progress, compiled=True)
        return measure_rows(matrix, weights, FLOAT64, block_plan, with_scatter=False)
    by_columns = matrix.against_grain if matrix.sparse else matrix.shape[0] < matrix.shape[1]
    if by_columns and (transposed := matrix.transposed()):
        return measure_columns(transposed, weights, _moments_plan(transposed, raw.progress))
    return measure_rows(matrix, weights, FLOAT64, _moments_plan(matrix, raw.progress), False)


def _moments_plan(matrix: Matrix, progress: Progress | None) -> BlockPlan:
    if matrix.sparse:
        rows = blocking.shared_rows(matrix, max(tuning.SCANNED_ENTRIES, 4 * matrix.shape[1]))
        return BlockPlan(rows, progress=progress)
    return BlockPlan(max(matrix.rows_holding(tuning.CACHED_ENTRIES), 4), progress=progress)


def _exponents_needed(
    raw: Standardized, weights: Array | None, moments: Moments, how: Standardization
) -> tuple[Array | None, int]:
    """Powers of two to divide by, if the squares of the raw values are out of range."""
    options = {"center": how.center, "scale": how.scale}
    if raw.matrix.dtype.kind != "f" or extremes.in_safe_range(moments, raw.dtype, **options):
        return None, 0
    block_plan = _moments_plan(raw.matrix, raw.progress)
    if np.isnan(moments.offset).any():
        extremes.require_finite(raw.matrix, block_plan)
    least, greatest = extremes.column_range(raw.matrix, weights, block_plan)
    if how.scale and (least < greatest).any():
        # A constant column's squares are zero by right, not by underflow.
        filled = np.where(least == greatest, 1 + moments.magnitude, moments.magnitude)
        if extremes.in_safe_range(replace(moments, magnitude=filled), raw.dtype, **options):
            return None, 0
    return extremes.unit_exponents(least, greatest, **options)


def _rescaled(
    exponents: Array, weights: Array | None, block: Block, rows: slice, columns: slice
) -> Block:
    if weights is not None:  # the exponents do not allow for rows of weight 0
        block = block.scaled_rows(weights[rows] > 0)
    return block.ldexp(exponents[columns])


def _cross(
    moments: Moments, measured: FirstPass, how: Standardization, raw: Standardized
) -> CrossProduct:
    matrix, magnitude, varying = moments.scatter, moments.magnitude, measured.varying
    assert matrix is not None
    if not varying.all():
        matrix[~varying] = matrix[:, ~varying] = 0
        magnitude = magnitude * varying
    rounding = moments.rounding or raw.cross_rounding
    bias = np.sqrt(np.maximum(magnitude - moments.squares, 0))
    if not how.center:
        mean = moments.origin + moments.offset
        add_outer(matrix, moments.weight * mean, mean)
        # This term is added in float64, whatever the products were made in.
        magnitude = magnitude + moments.weight * mean**2 * min(128 * EPSILON[FLOAT64] / rounding, 1)
    is_scaled = how.scale or how.column_weights is not None
    factor = 1 / measured.columns.scale if is_scaled else None
    return scaled_cross(CrossProduct(matrix, magnitude, bias, rounding, moments.dither), factor)
