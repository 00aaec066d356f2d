"""The sums of the first pass: means with sums of squares, or with the whole cross-product matrix.

Each worker subtracts a typical row before it squares anything, so a constant added to a
column costs no digits. Results merge in float64 by the update of Chan, Golub and LeVeque.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType, add_outer, quiet
from prinax._util.threads import own_threads
from prinax.matrix.base import BlockPlan, Blocks, Matrix, Pairing
from prinax.matrix.block import Block
from prinax.matrix.blocking import stays_sparse
from prinax.matrix.kernels.pairs import PairedSums
from prinax.matrix.kernels.sums import CompiledSums
from prinax.matrix.pairing import grid_error
from prinax.matrix.sharing import SharedCross
from prinax.matrix.summation import CROSS_PRODUCT_TERMS, RunningSum, worst_rounding
from prinax.standardize.columns import FAR_DEVIATIONS
from prinax.standardize.cross_product import Dither

# The most that a shift may be off, in squared deviations, before it costs digits that matter.
_MAX_SHIFT_ERROR = {FLOAT32: 8.0, FLOAT64: 1e3}
# The same over all columns together, whose shared rounding errors add up.
_MAX_TOTAL_SHIFT_ERROR = {FLOAT32: 4.0, FLOAT64: 1e5}
_EXACT_IN_FLOAT32 = 2.0**24


@dataclass
class Moments:
    """The mean is `origin + offset`; `squares` and `scatter` are sums about that mean.

    `magnitude` is the sum of squares as it was computed, about the shift: rounding errors are
    in proportion to it.
    """

    weight: float
    origin: Array
    offset: Array
    squares: Array
    magnitude: Array
    scatter: Array | None
    #: The relative rounding of the scatter, if integers made it other than that of its dtype.
    rounding: float | None = None
    dither: Dither | None = None

    @property
    def varying(self) -> Array:
        """False where the sum of squares is zero, or no more than the rounding of its own terms."""
        return self.squares > 64 * EPSILON[FLOAT64] * self.magnitude

    @quiet
    def merge(self, other: Moments) -> Moments:
        """Both sets of rows as one. The result reuses this one's matrix."""
        if not (self.weight and other.weight):
            kept, weightless = (self, other) if self.weight else (other, self)
            if np.isnan(weightless.offset).any():  # pass on the sign of a cell that is not finite
                kept.offset = kept.offset * np.nan
            return kept
        weight = self.weight + other.weight
        step = (other.origin - self.origin) + (other.offset - self.offset)
        pull = step * (self.weight / weight * other.weight)
        if self.scatter is not None:
            self.scatter += other.scatter
            add_outer(self.scatter, pull, step)
        offset = self.offset + step * (other.weight / weight)
        squares = self.squares + other.squares + pull * step
        magnitude = self.magnitude + other.magnitude + pull * step
        rounding = self.rounding and other.rounding and max(self.rounding, other.rounding)
        dither = Dither.joined(self.dither, other.dither)
        return Moments(
            weight, self.origin, offset, squares, magnitude, self.scatter, rounding, dither
        )


def measure_rows(
    matrix: Matrix, weights: Array | None, dtype: DType, plan: BlockPlan, with_scatter: bool
) -> Moments:
    """Moments from blocks of rows. Takes a second pass only if the first rows misled the shift."""
    sharing = plan.sharing if with_scatter else 1
    kernels = plan.compiled, plan.pairing, sharing, stays_sparse(matrix)
    summing = _Summing(weights, dtype, matrix.dtype, matrix.sparse, with_scatter, *kernels)
    with own_threads(needed=plan.pairing is not None or sharing > 1):
        return summing.settled(lambda work: matrix.reduce(work, Moments.merge, plan))


def tallied_moments(values: Array, counts: Array) -> Moments:
    """Moments from a row for each column: its few values, and how often it holds each."""
    weight, values = float(counts[0].sum()), np.where(counts > 0, values, 0).astype(FLOAT64)
    origin = np.take_along_axis(values, counts.argmax(axis=1)[:, None], 1)
    deviations = values - origin
    offset = np.vecdot(counts, deviations) / weight
    squares = np.vecdot(counts, np.square(deviations - offset[:, None]))
    return Moments(weight, origin[:, 0], offset, squares, squares + weight * offset**2, None)


def measure_columns(transposed: Matrix, weights: Array | None, plan: BlockPlan) -> Moments:
    """Moments from blocks of whole columns, each of which is settled while it is in cache."""
    summing = _Summing(weights, FLOAT64, transposed.dtype, transposed.sparse)

    def settle(_span: slice, block: Block) -> Moments:
        return summing.settled(lambda work: work(iter([(slice(None), block.T)])))

    parts = transposed.collect(settle, plan)
    origin, offset, squares, magnitude = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("origin", "offset", "squares", "magnitude")
    )
    return Moments(parts[0].weight, origin, offset, squares, magnitude, None)


@dataclass(frozen=True, eq=False)
class _Summing:
    """How one pass adds up blocks that are `stored` in one dtype and multiplied in another."""

    weights: Array | None
    dtype: DType
    stored: DType
    sparse: bool
    with_scatter: bool = False
    compiled: bool = False
    pairing: Pairing | None = None
    sharing: int = 1
    stays_sparse: bool = False

    @property
    def gain(self) -> int | None:
        """What makes every value a whole number, if the pass relies on that."""
        return self.pairing.gain if self.pairing else None

    def settled(self, run: Callable[[Callable[[Blocks], Moments]], Moments]) -> Moments:
        """The moments from `run`'s pass, which is made again if its shift or grid cost digits."""
        moments = run(self.moments)
        off_grid = self._grid_error(moments)
        is_shift_poor = moments.magnitude / (2 * _MAX_SHIFT_ERROR[self.dtype]) > moments.squares
        if off_grid == np.inf or is_shift_poor.any():
            # A shift on the grid need not suit values that left it.
            again = replace(self, pairing=None) if off_grid or not moments.rounding else self
            return run(partial(again.moments, given=again._mean_as_shift(moments)))
        if off_grid:
            summed = worst_rounding(CROSS_PRODUCT_TERMS[self.dtype], self.dtype)
            moments.rounding = off_grid + (moments.rounding or summed)
        return moments

    @quiet
    def _grid_error(self, moments: Moments) -> float:
        if self.gain in (None, 1):
            return 0.0
        variances = moments.squares * moments.varying / moments.weight
        return grid_error(moments.origin + moments.offset, variances, self.stored)

    @quiet  # overflow and NaN are diagnosed from the sums
    def moments(self, blocks: Blocks, given: Array | None = None) -> Moments:
        """One worker's moments."""
        block_weights: list[float] = []
        sums, has_weight, n_rows = None, False, 0
        for span, block in blocks:
            weights = None if self.weights is None else self.weights[span]
            if not has_weight:
                shift = self._typical_row(block, weights) if given is None else given
            block_weights.append(block.shape[0] if weights is None else weights.sum())
            has_weight = has_weight or block_weights[-1] > 0
            n_rows += block.shape[0]
            sums = sums or _Sums(self, block.shape[1])
            sums.add(span, block, shift, weights)
        assert sums is not None
        weight, (totals, products) = math.fsum(block_weights), sums.totals()
        offset = totals / (weight or 1.0)
        magnitude, scatter = products, None
        if self.with_scatter:
            magnitude, scatter = products.diagonal().copy(), products
            add_outer(scatter, -totals, offset)
        squares = magnitude - totals * offset
        moments = Moments(float(weight), shift, offset, squares, magnitude, scatter)
        if sums.variances:
            moments.dither = Dither(np.array(sums.variances), weight**0.5 * offset[None], n_rows)
        if self.pairing and sums.is_all_paired:
            # The products are exact. What rounds is their sums, or else the values and squares.
            moments.rounding = 8 * EPSILON[FLOAT64] if self.gain else 4 * EPSILON[self.dtype]
        return moments

    def _typical_row(self, block: Block, weights: Array | None) -> Array:
        """A shift near the mean that `dtype` holds exactly, and that equals any constant column.

        It is zero where the data is close enough to centred to be multiplied where it lies.
        """
        length, width = block.shape
        rows = np.arange(length) if weights is None else np.flatnonzero(weights)
        shift = np.zeros(width)
        if not len(rows):
            return shift
        is_large = self.with_scatter and length * width >= tuning.SAMPLED_BLOCK_ENTRIES
        rows = rows[:: -(-len(rows) // (128 if is_large or self.sparse else 8))]
        columns, sample = block.sample(rows)
        first = sample[0].astype(FLOAT64)
        deviations = sample - first
        drift = np.add.reduce(deviations) / len(rows)
        typical = first + drift
        if self.sparse or (
            is_large and self.stored == self.dtype and not (self.compiled or self.pairing)
        ):
            variance = np.einsum("ij,ij->j", deviations, deviations) / len(rows) - drift**2
            distance = (typical / np.sqrt(np.maximum(variance, 1e-300))) ** 2
            if self.sparse:
                typical *= ~(distance <= FAR_DEVIATIONS**2) | (variance > 1e300)
            elif variance.max() < 1e300 and self._is_centred_enough(distance, len(rows)):
                return shift
        shift[columns] = self._representable(typical)
        return shift

    def _is_centred_enough(self, distances: Array, sampled: int) -> bool:
        """Whether no shift is needed, from each column's squared mean over variance in a sample."""
        sampling_noise = 1.5 * len(distances) / sampled
        return bool(
            sampled > 32
            and distances.max() <= _MAX_SHIFT_ERROR[self.dtype]
            and distances.sum() <= _MAX_TOTAL_SHIFT_ERROR[self.dtype] + sampling_noise
        )

    @quiet
    def _mean_as_shift(self, moments: Moments) -> Array:
        mean = moments.origin + moments.offset
        if self.sparse:
            mean *= mean**2 * moments.weight > FAR_DEVIATIONS**2 * moments.squares
        return self._representable(mean)

    def _representable(self, shift: Array) -> Array:
        is_float = self.stored.kind == "f"
        if is_float and self.gain:
            shift = np.rint(shift * self.gain) / self.gain
        return shift.astype(self.dtype).astype(FLOAT64) if is_float else np.rint(shift)


class _Sums:
    """One worker's running sums of shifted blocks: by a kernel while it can run, or by products."""

    def __init__(self, how: _Summing, width: int) -> None:
        self.dtype, self.with_cross = dtype, with_cross = how.dtype, how.with_scatter
        are_whole = how.stored.kind != "f" and how.weights is None and not how.sparse
        self.kernel: CompiledSums | PairedSums | None = None
        self.variances: list[Array] = []
        self.is_all_paired = how.pairing is not None
        if how.pairing:
            self.kernel = PairedSums(width, how.stored, how.pairing, self.variances)
        elif how.compiled and not how.sparse:
            self.kernel = CompiledSums(width, dtype, with_cross)
        self.compiled = how.compiled
        self.tries_float32 = are_whole and with_cross
        self.sums, self.products = RunningSum(), RunningSum()
        self.how = how
        self.shared: SharedCross | None = None

    def add(self, span: slice, block: Block, shift: Array, weights: Array | None) -> None:
        if self.kernel is not None and self.kernel.add(span, block, shift, weights):
            return
        self.is_all_paired = False
        self._retire_kernel()

        def terms(rows: slice, part: Block) -> tuple[Block, Array]:
            own = None if weights is None else weights[rows]
            shifted = part.shifted(shift if shift.any() else None, self.dtype)
            weighted = shifted if own is None else shifted.scaled_rows(np.sqrt(own))
            return weighted, shifted.column_sums(own)

        how, whole = self.how, slice(0, block.shape[0])
        if how.sharing > 1:
            self.shared = self.shared or SharedCross(
                block.shape[1], self.dtype, how.sharing, how.stays_sparse
            )
            self.shared.add(terms, whole, block)
            return
        parts = _exact_parts(block, shift) if self.tries_float32 else None
        if parts is None:
            self.tries_float32 = False
            weighted, sums = terms(whole, block)
            parts = (
                sums,
                weighted.cross(self.compiled) if self.with_cross else weighted.column_squares(),
            )
        self._add_parts(*parts)

    def totals(self) -> tuple[Array, Array]:
        """The columns' sums, and their sums of squares or all their cross products, in float64."""
        self._retire_kernel()
        if self.shared is not None:
            self._add_parts(*self.shared.totals())
        return self.sums.total(), self.products.total()

    def _retire_kernel(self) -> None:
        if self.kernel is not None:
            self._add_parts(*self.kernel.totals())
            self.kernel = None

    def _add_parts(self, sums: Array, products: Array) -> None:
        self.sums.add(sums)
        self.products.add(products)


def _exact_parts(block: Block, shift: Array) -> tuple[Array, Array] | None:
    """Sums and products of small integers at float32 speed, or None if any might have rounded."""
    if block.shape[0] <= 256 or np.abs(shift).max() > _EXACT_IN_FLOAT32 / 4:
        return None
    shifted = block.shifted(shift, FLOAT32)
    cross = shifted.cross()
    # By Cauchy-Schwarz, no partial sum was larger than the largest sum of squares.
    is_exact = cross.diagonal().max() < _EXACT_IN_FLOAT32
    return (shifted.column_sums(None), cross) if is_exact else None
