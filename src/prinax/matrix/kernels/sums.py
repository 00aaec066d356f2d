"""The sums of the first pass, with the shift, the weights and the products in one read."""

import numpy as np

from prinax._util.arrays import FLOAT64, Array, DType, aligned_zeros, line_width
from prinax.matrix.block import Block
from prinax.matrix.kernels.native import run
from prinax.matrix.kernels.processor import has_avx512

_READ_AS_STORED = frozenset(map(np.dtype, ("f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4")))
_TILE_OVERHANG = 7  # columns beyond the last that a tile may touch


class CompiledSums:
    """Column sums of shifted dense blocks, with their squares or all their cross products."""

    def __init__(self, width: int, dtype: DType, with_cross: bool) -> None:
        self.dtype, self.with_cross = dtype, with_cross
        self.sums = np.zeros((2, width))  # a compensated sum, in parts
        if not with_cross:
            self.products: Array = np.zeros((2, width))
            return
        # An odd number of lines spreads a column over all of a cache's sets.
        lines = -(-(width + _TILE_OVERHANG) // line_width(dtype)) | 1
        padded = lines * line_width(dtype)
        # Few enough rows that a tile's operands stay in the nearest cache.
        column_bytes = 1024 if has_avx512() else 512
        self.packed = aligned_zeros(column_bytes // dtype.itemsize, padded, dtype)
        parts = 2 if dtype == FLOAT64 else 1  # float64 adds narrower products with no loss
        self.products = aligned_zeros(parts * padded, padded, FLOAT64).reshape(parts, padded, -1)

    def add(self, _span: slice, block: Block, shift: Array, weights: Array | None) -> bool:
        """Add the block, or return False if the kernel cannot run."""
        values = block.dense()
        values = values.view(np.uint8) if values.dtype == bool else values
        if values.dtype not in _READ_AS_STORED or not values.flags.aligned:
            values, shift = block.shifted(shift, self.dtype).dense(), np.zeros(len(shift))
        totals = self.sums, self.products
        roots = np.ones(len(values)) if weights is None else np.sqrt(weights)
        factors = shift.astype(self.dtype), roots.astype(self.dtype, copy=False)
        if self.with_cross:
            return run("cross", values, *factors, *totals, self.packed)
        return run("squares", values, *factors, *totals)

    def totals(self) -> tuple[Array, Array]:
        sums, width = self.sums.sum(axis=0), self.sums.shape[1]
        if not self.with_cross:
            return sums, self.products.sum(axis=0)
        lower = self.products[-1, :width, :width]  # each call ends with a carry
        return sums, np.where(np.tri(width, dtype=bool), lower, lower.T)
