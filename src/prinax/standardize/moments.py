"""The first pass: means with sums of squares, or with the whole cross-product matrix.

Each worker subtracts a typical row before it squares anything, so a constant added to a
column costs no digits. Results merge in float64 by the update of Chan, Golub and LeVeque.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from prinax.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType, add_outer, quiet
from prinax.blocks.base import Block
from prinax.sources.base import Blocks, Cut, Source
from prinax.standardize.columns import FAR_DEVIATIONS

_LARGE_BLOCK = 2**14
_EXACT_IN_FLOAT32 = 2.0**24
# The most that a shift may be off, in squared deviations, before it costs digits that matter.
_SHIFT_SLACK = {FLOAT32: 8.0, FLOAT64: 1e3}
# The same over all columns together, whose shared rounding errors add up.
_UNSHIFTED_SLACK = {FLOAT32: 4.0, FLOAT64: 1e5}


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

    def merge(self, other: "Moments") -> "Moments":
        """Both sets of rows as one. The result reuses this one's matrix."""
        if not (self.weight and other.weight):
            finite = np.isfinite(self.magnitude).all() and np.isfinite(other.magnitude).all()
            kept = self if self.weight else other
            kept.magnitude = kept.magnitude if finite else kept.magnitude * np.nan
            return kept
        weight = self.weight + other.weight
        with np.errstate(all="ignore"):
            gap = (other.origin - self.origin) + (other.offset - self.offset)
            pull = gap * (self.weight / weight * other.weight)
            if self.scatter is not None:
                self.scatter += other.scatter
                add_outer(self.scatter, pull, gap)
            return Moments(
                weight,
                self.origin,
                self.offset + gap * (other.weight / weight),
                self.squares + other.squares + pull * gap,
                self.magnitude + other.magnitude + pull * gap,
                self.scatter,
            )


def measure_rows(
    source: Source, weights: Array | None, dtype: DType, cut: Cut, with_scatter: bool
) -> Moments:
    """Moments from blocks of rows. Takes a second pass only if the first rows misled the shift."""
    work = partial(sum_blocks, weights=weights, dtype=dtype, with_scatter=with_scatter)
    options = {"stored": source.dtype, "sparse": source.sparse}
    moments = source.reduce(partial(work, **options), Moments.merge, cut)
    if _shift_was_poor(moments, dtype):
        shift = _better_shift(moments, dtype, source.dtype, source.sparse)
        moments = source.reduce(partial(work, shift=shift, **options), Moments.merge, cut)
    return moments


def measure_columns(transposed: Source, weights: Array | None, cut: Cut) -> Moments:
    """Moments from blocks of whole columns, each of which is settled while it is in cache."""
    stored, sparse = transposed.dtype, transposed.sparse

    def settle(block: Block) -> Moments:
        whole = [(slice(None), block)]
        work = partial(sum_blocks, weights=weights, dtype=FLOAT64, stored=stored, sparse=sparse)
        moments = work(iter(whole))
        if _shift_was_poor(moments, FLOAT64):
            moments = work(iter(whole), shift=_better_shift(moments, FLOAT64, stored, sparse))
        return moments

    parts = transposed.reduce(
        lambda blocks: [settle(block.T) for _span, block in blocks], list.__add__, cut
    )
    origin, offset, squares, magnitude = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("origin", "offset", "squares", "magnitude")
    )
    return Moments(parts[0].weight, origin, offset, squares, magnitude, None)


@quiet  # overflow and NaN are diagnosed from the sums
def sum_blocks(
    blocks: Blocks,
    *,
    weights: Array | None,
    dtype: DType,
    stored: DType,
    sparse: bool,
    with_scatter: bool = False,
    shift: Array | None = None,
) -> Moments:
    """One worker's moments."""
    weight, given = 0.0, shift is not None
    sums: Array | float = 0.0
    products: Array | None = None
    whole_numbers = stored.kind != "f" and weights is None and not sparse
    try_float32 = whole_numbers and with_scatter
    for span, block in blocks:
        block_weights = None if weights is None else weights[span]
        if shift is None or not (weight or given):
            shift = _typical_row(block, block_weights, dtype, stored, sparse, with_scatter)
        weight += block.shape[0] if block_weights is None else block_weights.sum()
        exact = _exact_products(block, shift) if try_float32 and block.shape[0] > 256 else None
        if exact is None:
            try_float32 = False
            shifted = block.shifted(shift if shift.any() else None, dtype)
            exact = (
                shifted.column_sums(block_weights),
                _products(shifted, block_weights, with_scatter),
            )
        sums = sums + exact[0].astype(FLOAT64, copy=False)
        if products is None:
            products = exact[1].astype(FLOAT64, copy=False)
        else:
            products += exact[1]
    assert products is not None
    assert shift is not None
    offset = np.asarray(sums / (weight or 1.0))
    magnitude = products.diagonal().copy() if with_scatter else products
    if with_scatter:
        add_outer(products, -np.asarray(sums), offset)
    squares = magnitude - sums * offset
    return Moments(
        float(weight), shift, offset, squares, magnitude, products if with_scatter else None
    )


def _products(shifted: Block, weights: Array | None, with_scatter: bool) -> Array:
    weighted = shifted if weights is None else shifted.scaled_rows(np.sqrt(weights))
    return weighted.cross() if with_scatter else weighted.column_squares()


def _exact_products(block: Block, shift: Array) -> tuple[Array, Array] | None:
    """Sums and products of small integers at float32 speed, or None if any might have rounded."""
    if np.abs(shift).max() > _EXACT_IN_FLOAT32 / 4:
        return None
    shifted = block.shifted(shift, FLOAT32)
    cross = shifted.cross()
    # By Cauchy-Schwarz, no partial sum was larger than the largest sum of squares.
    exact = cross.diagonal().max() < _EXACT_IN_FLOAT32
    return (shifted.column_sums(None), cross) if exact else None


def _typical_row(
    block: Block, weights: Array | None, dtype: DType, stored: DType, sparse: bool, closely: bool
) -> Array:
    """A shift near the mean that `dtype` holds exactly, and that equals any constant column.

    It is zero where the data is close enough to centred to be multiplied where it lies.
    """
    length, width = block.shape
    rows = np.arange(length) if weights is None else np.flatnonzero(weights)
    shift = np.zeros(width)
    if not len(rows):
        return shift
    is_large = closely and length * width >= _LARGE_BLOCK
    rows = rows[:: -(-len(rows) // (128 if is_large or sparse else 8))]
    columns, sample = block.sample(rows)
    first = sample[0].astype(FLOAT64)
    deviations = sample - first
    drift = np.add.reduce(deviations) / len(rows)
    typical = first + drift
    if sparse or (is_large and stored == dtype):
        variance = np.einsum("ij,ij->j", deviations, deviations) / len(rows) - drift**2
        distance = (typical / np.sqrt(np.maximum(variance, 1e-300))) ** 2
        if sparse:
            typical *= ~(distance <= FAR_DEVIATIONS**2) | (variance > 1e300)
        elif len(rows) > 32 and variance.max() < 1e300 and distance.max() <= _SHIFT_SLACK[dtype]:
            sampling_noise = 1.5 * width / len(rows)
            if distance.sum() <= _UNSHIFTED_SLACK[dtype] + sampling_noise:
                return shift
    shift[columns] = _representable(typical, dtype, stored)
    return shift


def _shift_was_poor(moments: Moments, dtype: DType) -> bool:
    return bool((moments.magnitude / (2 * _SHIFT_SLACK[dtype]) > moments.squares).any())


@quiet
def _better_shift(moments: Moments, dtype: DType, stored: DType, sparse: bool) -> Array:
    mean = moments.origin + moments.offset
    if sparse:
        mean *= mean**2 * moments.weight > FAR_DEVIATIONS**2 * moments.squares
    return _representable(mean, dtype, stored)


def _representable(shift: Array, dtype: DType, stored: DType) -> Array:
    return shift.astype(dtype).astype(FLOAT64) if stored.kind == "f" else np.rint(shift)


def varying_columns(moments: Moments) -> Array:
    """False where the sum of squares is zero, or no more than the rounding of its own terms."""
    varying: Array = moments.squares > 64 * EPSILON[FLOAT64] * moments.magnitude
    return varying
