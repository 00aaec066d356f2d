"""The cross product of dense rows through 16-bit integers: exactly, or with random errors."""

import numpy as np

from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, aligned_zeros, result_dtype, spans
from prinax._util.threads import shared_out
from prinax.matrix.base import Pairing
from prinax.matrix.block import Block
from prinax.matrix.kernels.native import run
from prinax.matrix.kernels.processor import has_avx512
from prinax.matrix.summation import RunningSum

#: Rows that are packed together. A few panels of them stay in a core's own cache.
GROUP_ROWS = 1024
_SHORTEST_RUN = 16
_MOST_KEPT_RUNS = 512
_INT32 = np.dtype(np.int32)


class PairedSums:
    """Column sums and all cross products of shifted dense blocks."""

    def __init__(self, width: int, stored: DType, pairing: Pairing, variances: list[Array]) -> None:
        self.width, self.gain, self.run = width, pairing.gain, pairing.run
        self.threads, self.panel_width = pairing.threads, 32 if has_avx512() else 16
        self.padded = -(-width // self.panel_width) * self.panel_width
        self.dtype = FLOAT32 if stored.itemsize <= 2 else result_dtype(stored)
        self.tolerance = 2 * np.finfo(stored).eps if self.gain != 1 else 0
        # An odd number of lines spreads a column over all of a cache's sets.
        self.products = aligned_zeros(self.padded, self.padded + 8, FLOAT64)
        self.packed = np.zeros((0, 0, 0, 0), _INT32)
        self.sums = RunningSum()
        self.sums.add(np.zeros((2, width)))
        #: Gains a row for each run: the most that the variance of a value's rounding can be.
        self.variances = variances

    def add(self, span: slice, block: Block, shift: Array, weights: Array | None) -> bool:
        """Add the block, or return False if it has no exact form or the kernels cannot run."""
        values = block.dense()
        groups = -(-len(values) // GROUP_ROWS)
        if len(self.packed) < groups:
            shape = groups, self.padded // self.panel_width, GROUP_ROWS // 2, self.panel_width
            self.packed = aligned_zeros(1, int(np.prod(shape)), _INT32).reshape(shape)
        while True:
            steps = np.ones((groups, GROUP_ROWS // self.run, self.padded))
            sums = self._pack(values, span.start, shift, weights, steps)
            if sums is not None and (self.gain is None or not sums[1].any()):
                break
            if sums is None or self.run == _SHORTEST_RUN:
                return False
            self.run //= 2  # large values need a shorter run
        if not self._multiply(steps, len(values)):
            return False
        self.sums.add(sums)
        if self.gain is None:
            used = steps.reshape(-1, self.padded)[: -(-len(values) // self.run), : self.width]
            self._keep_variances(np.square(used) / 4)
        return True

    def totals(self) -> tuple[Array, Array]:
        (sums, squares), products = self.sums.total(), self.products[: self.width, : self.width]
        if not run("mirror", products):
            products = np.tril(products) + np.tril(products, -1).T
        if self.gain is None:
            np.fill_diagonal(products, squares)  # the squares of rounded values are too large
        elif self.gain != 1:
            products /= self.gain**2
        return sums / (self.gain or 1), products

    def _pack(
        self, values: Array, first_row: int, shift: Array, weights: Array | None, steps: Array
    ) -> Array | None:
        shift = (shift if self.gain is None else np.rint(shift * self.gain)).astype(self.dtype)
        roots = (np.ones(len(values)) if weights is None else np.sqrt(weights)).astype(self.dtype)

        def pack(span: slice) -> Array | None:
            group, row = divmod(span.start, GROUP_ROWS)
            rows, sums = self._readable(values[span]), np.zeros((2, self.width))
            where = np.array([row // 2, self.run, first_row + span.start])
            room = np.zeros((3, self.width), self.dtype), np.arange(2 * self.padded, dtype=_INT32)
            outputs = where, *room, self.packed[group], sums
            if self.gain is None:
                has_run = run("pack_dithered", rows, shift, roots[span], *outputs, steps[group])
            else:
                grid = np.array([self.gain, self.tolerance], self.dtype)
                has_run = run("pack_exactly", rows, shift, grid, *outputs)
            return sums if has_run else None

        task_rows = GROUP_ROWS if self.threads <= len(steps) else max(self.run, GROUP_ROWS // 8)
        parts = shared_out(pack, spans(0, len(values), task_rows), self.threads)
        return None if any(part is None for part in parts) else np.array(parts).sum(axis=0)

    def _readable(self, rows: Array) -> Array:
        """Rows in a layout and a dtype that the loops take. float16 goes as its bits."""
        rows = rows.astype(rows.dtype.newbyteorder("="), copy=False)
        if rows.dtype == np.float16:
            rows = rows.astype(FLOAT32) if self.gain else rows.view(np.uint16)
        return np.require(rows.view(np.uint8) if rows.dtype == bool else rows, None, ["C", "A"])

    def _multiply(self, steps: Array, length: int) -> bool:
        n_panels = self.padded // self.panel_width
        side = square_side(n_panels, self.threads)
        corners = [
            (top, left) for top in range(0, n_panels, side) for left in range(0, top + 1, side)
        ]

        def multiply(corner: tuple[int, int]) -> bool:
            where = np.array([-(-length // 2), self.run // 2, self.width, *corner, side])
            return run("multiply_pairs", self.packed, steps, where, self.products)

        corners.sort(key=lambda corner: corner[0] == corner[1])  # the half squares fill in last
        return all(shared_out(multiply, corners, self.threads))

    def _keep_variances(self, variances: Array) -> None:
        """Bounds for two runs may share one row, which keeps the memory small."""
        self.variances += list(variances)
        while len(self.variances) > _MOST_KEPT_RUNS:
            first, second = self.variances[::2], self.variances[1::2]
            merged = map(np.maximum, first, second, strict=False)
            self.variances[:] = [*merged, *first[len(second) :]]


def square_side(n_panels: int, threads: int) -> int:
    """Panels along one task's square: as many as stay in cache, if that gives each thread a few."""
    side = 8
    while side > 1 and threads > 1 and (n_panels / side) ** 2 / 2 < 4 * threads:
        side //= 2
    return side
