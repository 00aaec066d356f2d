"""One worker's running sums of shifted blocks."""

import numpy as np

from prinax._util.arrays import FLOAT32, Array, DType
from prinax.matrix.block import Block
from prinax.matrix.kernels.sums import CompiledSums
from prinax.matrix.summation import RunningSum

_EXACT_IN_FLOAT32 = 2.0**24


class Sums:
    """Adds each block by a kernel, if one is given and can run, or else by the block's products."""

    def __init__(
        self, dtype: DType, are_whole: bool, with_cross: bool, kernel: CompiledSums | None
    ) -> None:
        self.dtype, self.with_cross, self.kernel = dtype, with_cross, kernel
        self.tries_float32 = are_whole and with_cross
        self.running = RunningSum(), RunningSum()

    def add(self, block: Block, shift: Array, weights: Array | None) -> None:
        if self.kernel is not None and self.kernel.add(block, shift, weights):
            return
        self._retire_kernel()
        parts = _exact_parts(block, shift) if self.tries_float32 else None
        if parts is None:
            self.tries_float32 = False
            shifted = block.shifted(shift if shift.any() else None, self.dtype)
            weighted = shifted if weights is None else shifted.scaled_rows(np.sqrt(weights))
            products = weighted.cross() if self.with_cross else weighted.column_squares()
            parts = shifted.column_sums(weights), products
        self._add_parts(parts)

    def totals(self) -> tuple[Array, Array]:
        """The columns' sums, and their sums of squares or all their cross products, in float64."""
        self._retire_kernel()
        return self.running[0].total(), self.running[1].total()

    def _retire_kernel(self) -> None:
        if self.kernel is not None:
            self._add_parts(self.kernel.totals())
            self.kernel = None

    def _add_parts(self, parts: tuple[Array, Array]) -> None:
        for running, part in zip(self.running, parts, strict=True):
            running.add(part)


def _exact_parts(block: Block, shift: Array) -> tuple[Array, Array] | None:
    """Sums and products of small integers at float32 speed, or None if any might have rounded."""
    if block.shape[0] <= 256 or np.abs(shift).max() > _EXACT_IN_FLOAT32 / 4:
        return None
    shifted = block.shifted(shift, FLOAT32)
    cross = shifted.cross()
    # By Cauchy-Schwarz, no partial sum was larger than the largest sum of squares.
    is_exact = cross.diagonal().max() < _EXACT_IN_FLOAT32
    return (shifted.column_sums(None), cross) if is_exact else None
