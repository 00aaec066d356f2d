"""One worker's running sums of shifted blocks."""

from typing import Protocol

import numpy as np

from prinax.arrays import FLOAT32, FLOAT64, Array, DType
from prinax.blocks.base import Block

_EXACT_IN_FLOAT32 = 2.0**24


class Sums(Protocol):
    def add(self, block: Block, shift: Array, weights: Array | None) -> None: ...

    def totals(self) -> tuple[Array, Array]:
        """The columns' sums, and their sums of squares or all their cross products, in float64."""


class PortableSums:
    """For every kind of block, by its own products."""

    def __init__(self, dtype: DType, are_whole: bool, with_cross: bool) -> None:
        self.dtype, self.with_cross = dtype, with_cross
        self.tries_float32 = are_whole and with_cross
        self.running: list[Array] = []

    def add(self, block: Block, shift: Array, weights: Array | None) -> None:
        parts = _exact_parts(block, shift) if self.tries_float32 else None
        if parts is None:
            self.tries_float32 = False
            shifted = block.shifted(shift if shift.any() else None, self.dtype)
            weighted = shifted if weights is None else shifted.scaled_rows(np.sqrt(weights))
            products = weighted.cross() if self.with_cross else weighted.column_squares()
            parts = shifted.column_sums(weights), products
        if not self.running:
            self.running = [np.array(parts[0], FLOAT64), parts[1].astype(FLOAT64, copy=False)]
            return
        for total, part in zip(self.running, parts, strict=True):
            total += part

    def totals(self) -> tuple[Array, Array]:
        return self.running[0], self.running[1]


def _exact_parts(block: Block, shift: Array) -> tuple[Array, Array] | None:
    """Sums and products of small integers at float32 speed, or None if any might have rounded."""
    if block.shape[0] <= 256 or np.abs(shift).max() > _EXACT_IN_FLOAT32 / 4:
        return None
    shifted = block.shifted(shift, FLOAT32)
    cross = shifted.cross()
    # By Cauchy-Schwarz, no partial sum was larger than the largest sum of squares.
    is_exact = cross.diagonal().max() < _EXACT_IN_FLOAT32
    return (shifted.column_sums(None), cross) if is_exact else None
