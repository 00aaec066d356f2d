"""The compiled loops of a cross product in 16-bit integers.

They multiply two to four times as fast as floats: one instruction multiplies two pairs of them,
and adds both products to an int32.

Rows are first packed: two rows share each int32, and `packed[group, panel]` holds a few columns of
a group of rows, in the order that they are read. An int32 sums one run of rows. No column of a run
is longer than 46,340, so by Cauchy-Schwarz no sum overflows. `steps[group, run]` holds what an
integer's 1 stands for in each column.
"""

import numpy as np
from numba.extending import register_jitable

from prinax._util.arrays import Array
from prinax.matrix.kernels.loops import OPTIONS, compiled
from prinax.matrix.kernels.processor import has_avx512
from prinax.matrix.kernels.simd import (
    add_scaled_to,
    as_float,
    lanes,
    load,
    multiply_add,
    prefetch,
    registers,
    store,
    zeros,
)

# Tile sizes that keep every running sum in a vector register. A tile is as wide as a panel.
_TILE_ROWS, _TILE_LINES = (8, 2) if has_avx512() else (4, 1)
# Each a little under its limit, which leaves room for rounding.
_LONGEST, _LARGEST = 46_200.0, 32_700.0


@compiled
def pack_exactly(
    values: Array, shift: Array, grid: Array, where: Array, work: Array, pairs: Array,
    packed: Array, sums: Array,
) -> None:  # fmt: skip
    """Pack `values * grid[0] - shift`, and add each column's sum to `sums[0]`.

    `sums[1]` becomes positive if a value is further than `grid[1]` of its size from a whole number,
    or if a run is too long. `where` holds the first pair's position, and the rows in a run.
    """
    total, squares, worst = work[0], work[1], work[2]
    gain, tolerance, run, width = grid[0], grid[1], where[1], len(shift)
    one = gain / gain
    for first in range(0, len(values), run):
        work[:] = 0
        for row in range(first, min(first + run, len(values)), 2):
            has_second = one if row + 1 < len(values) else one - one
            upper, lower = values[row], values[min(row + 1, len(values) - 1)]
            for column in range(width):
                a, b = upper[column] * gain, lower[column] * gain
                whole_a, whole_b = np.rint(a), np.rint(b)
                low, high = whole_a - shift[column], (whole_b - shift[column]) * has_second
                off = max(
                    abs(a - whole_a) - tolerance * abs(a), abs(b - whole_b) - tolerance * abs(b)
                )
                large = max(abs(low), abs(high)) - np.float32(_LARGEST)
                worst[column] = max(worst[column], max(off, large))
                total[column] += low + high
                squares[column] += low * low + high * high
                pairs[column] = _paired(low, high)
            _scatter(pairs, packed, where[0] + row // 2)
        for column in range(width):
            sums[0, column] += total[column]
            if worst[column] > 0 or not squares[column] < _LONGEST**2:  # or if it is NaN
                sums[1, column] = 1


@compiled
def pack_dithered(
    values: Array, shift: Array, roots: Array, where: Array, work: Array, pairs: Array,
    packed: Array, sums: Array, steps: Array,
) -> None:  # fmt: skip
    """Pack `roots * (values - shift)`, and add its weighted sums and squares to `sums`.

    Each value is rounded up or down at random, with the odds that make it right on average. So the
    errors are independent, whatever the data. `where[2]`, the first row's number, seeds them.
    """
    numbers = pairs[len(pairs) // 2 :]  # consecutive int32, which spare the loop 64-bit counting
    largest, gains, run, width = work[0], work[1], where[1], len(shift)
    for first in range(0, len(values), run):
        stop, step = min(first + run, len(values)), steps[(2 * where[0] + first) // run]
        largest[:], step[:] = 0, 0
        for row in range(first, stop, 4):
            _measure_four(values[row:stop], roots[row:stop], shift, sums[0], step, largest)
        for column in range(width):
            sums[1, column] += step[column]
            size = max(np.sqrt(step[column]) / _LONGEST, largest[column] / _LARGEST)
            gains[column] = 1 / size
            if gains[column] == np.inf:  # a constant, or too small to have squares
                gains[column] = 0
            step[column] = 1 / np.float64(gains[column]) if gains[column] else 0
        for row in range(first, stop, 2):
            second = min(row + 1, stop - 1)
            upper, lower = values[row], values[second]
            root_a, root_b = roots[row], roots[second] * np.float32(second > row)
            key = np.uint32((where[2] + row) // 2 * width)
            for column in range(width):
                bits, centre, gain = (
                    _mixed(key + np.uint32(numbers[column])),
                    shift[column],
                    gains[column],
                )
                low = root_a * (as_float(upper[column]) - centre) * gain + _fraction(bits)
                high = root_b * (as_float(lower[column]) - centre) * gain + _fraction(bits >> 16)
                pairs[column] = _paired(np.floor(low), np.floor(high))
            _scatter(pairs, packed, where[0] + row // 2)


@compiled
def _measure_four(
    rows: Array, roots: Array, shift: Array, sums: Array, squares: Array, largest: Array
) -> None:
    """Add up to four rows to the columns' float64 sums and squares, and to their largest sizes."""
    at = min(1, len(rows) - 1), min(2, len(rows) - 1), min(3, len(rows) - 1)
    first, second, third, fourth = rows[0], rows[at[0]], rows[at[1]], rows[at[2]]
    r0, r1 = roots[0], roots[at[0]] * np.float32(at[0] == 1)
    r2, r3 = roots[at[1]] * np.float32(at[1] == 2), roots[at[2]] * np.float32(at[2] == 3)
    for column in range(len(shift)):
        centre = shift[column]
        a, b = r0 * (as_float(first[column]) - centre), r1 * (as_float(second[column]) - centre)
        c, d = r2 * (as_float(third[column]) - centre), r3 * (as_float(fourth[column]) - centre)
        sums[column] += (r0 * a + r1 * b) + (r2 * c + r3 * d)
        squares[column] += (a * a + b * b) + (c * c + d * d)
        largest[column] = max(largest[column], max(max(abs(a), abs(b)), max(abs(c), abs(d))))


@compiled
def _mixed(key: np.uint32) -> np.uint32:
    """32 bits that look random: multiplications spread a change upwards, and shifts back down."""
    bits = np.uint32(np.uint32(key) * np.uint32(0x9E3779B1))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@compiled
def _fraction(bits: np.uint32) -> np.float32:
    """A number from 0 to below 1, from the low 16 bits."""
    return np.float32(np.int32(bits & 0xFFFF)) * np.float32(2**-16)


@compiled
def _paired(low: float, high: float) -> np.int32:
    return np.int32((np.int32(low) & 0xFFFF) | (np.int32(high) << 16))


@compiled
def _scatter(pairs: Array, packed: Array, position: int) -> None:
    """Put a pair of rows in its place in each panel."""
    for panel in range(len(packed)):
        for part in range(_TILE_LINES):
            line = load(pairs, panel * _TILE_LINES + part)
            store(packed, (panel * packed.shape[1] + position) * _TILE_LINES + part, line)


@compiled
def multiply_pairs(packed: Array, steps: Array, where: Array, out: Array) -> None:
    """Add a square of panels of `packed.T @ packed` to `out`, on and below its diagonal.

    `where` holds the number of pairs, the pairs in a run, the number of columns, the square's
    first panel down and across, and its side.
    """
    n_pairs, run, width, top, left, side = (
        where[0],
        where[1],
        where[2],
        where[3],
        where[4],
        where[5],
    )
    n_panels, group_pairs, panel_width = packed.shape[1:]
    for group in range(-(-n_pairs // group_pairs)):
        count = min(n_pairs - group * group_pairs, group_pairs)
        for down in range(top, min(top + side, n_panels)):
            for across in range(left, min(left + side, down + 1)):
                rows, columns = packed[group, down], packed[group, across]
                for i in range(
                    down * panel_width, min((down + 1) * panel_width, width), _TILE_ROWS
                ):
                    _add_tile(rows, columns, count, run, steps[group], out, i, across * panel_width)


@register_jitable(inline="always", **OPTIONS)
def _add_tile(
    rows: Array, columns: Array, count: int, run: int, steps: Array, out: Array, i: int, j: int
) -> None:
    """Add the tile at row `i` and column `j`, from the two panels that hold those."""
    totals, offset = registers(columns), np.uintp(i % (_TILE_LINES * lanes(columns)))
    for m in range(_TILE_ROWS):
        for part in range(2 * _TILE_LINES):
            prefetch(out, (i + m) * out.strides[0] + 8 * j + 64 * part)
    for number in range(-(-count // run)):
        for at in range(_TILE_ROWS * _TILE_LINES):
            totals[at] = zeros(columns)
        for pair in range(np.uintp(number * run), np.uintp(min(number * run + run, count))):
            for part in range(_TILE_LINES):
                line = load(columns, pair * np.uintp(_TILE_LINES) + np.uintp(part))
                for m in range(_TILE_ROWS):
                    at = part * _TILE_ROWS + m
                    totals[at] = multiply_add(rows[pair, offset + np.uintp(m)], line, totals[at])
        step = steps[number]
        for part in range(_TILE_LINES):
            for m in range(_TILE_ROWS):
                total = totals[part * _TILE_ROWS + m]
                add_scaled_to(out, i + m, j + part * lanes(columns), total, step)


@compiled
def mirror(square: Array) -> None:
    """Copy the lower triangle to the upper one, in tiles that stay in cache."""
    for top in range(0, len(square), 8):
        for left in range(0, top + 1, 8):
            for j in range(left, min(left + 8, len(square))):
                for i in range(max(top, j + 1), min(top + 8, len(square))):
                    square[j, i] = square[i, j]
