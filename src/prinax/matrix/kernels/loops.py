"""The loops that numba compiles. None allocates or raises, so they run without its runtime.

BLAS repacks a block for each product, which costs as much as the arithmetic when the panel is
thin. These loops read it where it lies. A panel is C-contiguous and whole cache lines wide.
Unsigned positions spare numba's test for negative indices.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from prinax._util.arrays import Array
from prinax.matrix.kernels.processor import has_avx512
from prinax.matrix.kernels.simd import (
    add_to,
    as_float,
    is_contiguous,
    lanes,
    load,
    multiply_add,
    picked_by_bits,
    prefetch,
    registers,
    store,
    zeros,
)

OPTIONS = {"error_model": "numpy", "_nrt": False}
compiled: Any = register_jitable(**OPTIONS)

# Tile sizes that keep every running sum in a vector register.
_ROWS = 12 if has_avx512() else 6
_TILE_ROWS, _TILE_LINES = (8, 2) if has_avx512() else (6, 1)
# Terms in a plain sum, before it is carried into a compensated one.
_RUN, _SHORT_RUN = 128, 32


@compiled
def widen(bits: Array, out: Array) -> None:
    """Convert float16 values, given as their bits in one row, to float32."""
    for at in range(len(bits)):
        out[at] = as_float(bits[at])


@compiled
def squares(values: Array, shift: Array, roots: Array, sums: Array, out: Array) -> None:
    """Add up each column's weighted deviations from `shift` in `sums`, and their squares in `out`.

    Both are compensated sums, in the two rows that `_carry` describes.
    """
    recent, recent_squares = sums[0], out[0]
    for first in range(0, len(values), _RUN):
        for row in range(first, min(first + _RUN, len(values))):
            weight = roots[row] * roots[row]
            for column in range(len(shift)):
                deviation = values[np.uintp(row), column] - shift[column]
                recent[column] += weight * deviation
                recent_squares[column] += weight * deviation * deviation
        _carry(sums[0], sums[1])
        _carry(out[0], out[1])


@compiled
def cross(
    values: Array, shift: Array, roots: Array, sums: Array, out: Array, packed: Array
) -> None:
    """Like `squares`, with the lower triangle of all products. `packed` holds a few rows.

    `out` is two matrices for a compensated sum, or one for a plain sum.
    """
    recent = sums[0]
    for first in range(0, len(values), len(packed)):
        rows = values[first : first + len(packed)]
        for row in range(len(rows)):
            root = roots[first + row]
            for column in range(len(shift)):
                packed[row, column] = deviation = root * (rows[row, column] - shift[column])
                recent[column] += root * deviation
        _carry(sums[0], sums[1])
        _add_lower_cross(packed[: len(rows)], len(shift), out[0], rows)
        is_last = first + len(packed) >= len(values)
        if len(out) == 2 and (is_last or (first // len(packed) + 1) % _RUN == 0):
            for i in range(len(shift)):
                _carry(out[0, i, : i + 1], out[1, i, : i + 1])


@compiled
def _carry(recent: Array, carried: Array) -> None:
    """Move a recent sum into the carried one, and leave behind what rounds off."""
    for at in range(len(recent)):
        total = carried[at] + recent[at]
        recent[at] -= total - carried[at]
        carried[at] = total


@compiled
def _add_lower_cross(packed: Array, width: int, out: Array, rows: Array) -> None:
    """Add the lower triangle of `packed.T @ packed` to `out`, a tile at a time.

    Meanwhile the memory that follows `rows` is fetched, so that reading overlaps computing.
    """
    tile_width = _TILE_LINES * lanes(packed)
    ahead = size = len(rows) * rows.strides[0]
    tiles = max(width * width // (2 * _TILE_ROWS * tile_width), 1)
    step = min(size // (tiles * len(packed)) + 1, 64)
    for j in range(0, width, tile_width):
        for i in range(j, width, _TILE_ROWS):
            if i < j + lanes(packed):
                _add_tile(packed, i, j, 1, out, rows, ahead, step)
            else:
                _add_tile(packed, i, j, _TILE_LINES, out, rows, ahead, step)
            ahead = min(ahead + step * len(packed), 2 * size)


@register_jitable(inline="always", **OPTIONS)
def _add_tile(
    packed: Array, i: int, j: int, lines: int, out: Array, rows: Array, ahead: int, step: int
) -> None:
    """Add the tile of `packed.T @ packed` at row `i` and column `j`, which is `lines` wide."""
    totals = registers(packed)
    for at in range(_TILE_ROWS * lines):
        totals[at] = zeros(packed)
    for row in range(len(packed)):
        prefetch(rows, ahead + row * step)
        for part in range(lines):
            first = row * (packed.shape[1] // lanes(packed)) + j // lanes(packed)
            line = load(packed, first + part)
            for m in range(_TILE_ROWS):
                at = part * _TILE_ROWS + m
                totals[at] = multiply_add(packed[row, np.uintp(i + m)], line, totals[at])
    for part in range(lines):
        for m in range(_TILE_ROWS):
            add_to(out, i + m, j + part * lanes(packed), totals[part * _TILE_ROWS + m])


@compiled
def _prefetch_rows(values: Array, first: int, column: int) -> None:
    """Fetch the next rows, which the processor does by itself only where they are contiguous."""
    if not is_contiguous(values) and not column % lanes(values):
        for row in range(first, first + _ROWS):
            prefetch(values, row * values.strides[0] + column * values.strides[1])


@compiled
def gather_dense(values: Array, panel: Array, out: Array) -> None:
    """`out += values @ panel`, for a panel of one line."""
    n_rows, n_columns = values.shape
    whole, totals = n_rows - n_rows % _ROWS, registers(out)
    for i in range(0, whole, _ROWS):
        for m in range(_ROWS):
            totals[m] = load(out, i + m)
        for j in range(n_columns):
            _prefetch_rows(values, i + _ROWS, j)
            line = load(panel, j)
            for m in range(_ROWS):
                totals[m] = multiply_add(values[np.uintp(i + m), j], line, totals[m])
        for m in range(_ROWS):
            store(out, i + m, totals[m])
    for i in range(whole, n_rows):
        total = load(out, i)
        for j in range(n_columns):
            total = multiply_add(values[i, j], load(panel, j), total)
        store(out, i, total)


@compiled
def scatter_dense(values: Array, panel: Array, out: Array) -> None:
    """`out += values.T @ panel`, for a panel of one line."""
    n_rows, n_columns = values.shape
    whole, lines = n_rows - n_rows % _ROWS, registers(out)
    for i in range(0, whole, _ROWS):
        for m in range(_ROWS):
            lines[m] = load(panel, i + m)
        for j in range(n_columns):
            _prefetch_rows(values, i + _ROWS, j)
            total = load(out, j)
            for m in range(_ROWS):
                total = multiply_add(values[np.uintp(i + m), j], lines[m], total)
            store(out, j, total)
    for i in range(whole, n_rows):
        line = load(panel, i)
        for j in range(n_columns):
            store(out, j, multiply_add(values[i, j], line, load(out, j)))


@compiled
def gather_sparse(starts: Array, columns: Array, data: Array, panel: Array, out: Array) -> None:
    """`out += A @ panel`, for A in CSR."""
    lines = np.uintp(panel.shape[1] // lanes(panel))
    for row in range(np.uintp(len(starts) - 1)):
        for part in range(lines):
            total = load(out, row * lines + part)
            store(
                out, row * lines + part, _gathered(starts, columns, data, row, panel, part, total)
            )


@compiled
def scatter_sparse(starts: Array, columns: Array, data: Array, panel: Array, out: Array) -> None:
    """`out += A.T @ panel`, for A in CSR."""
    lines = np.uintp(panel.shape[1] // lanes(panel))
    for row in range(np.uintp(len(starts) - 1)):
        for part in range(lines):
            _scatter(starts, columns, data, row, load(panel, row * lines + part), part, out)


@compiled
def normal_sparse(
    starts: Array, columns: Array, data: Array, panel: Array, by_row: Array, mean: Array,
    out: Array, sums: Array,
) -> None:  # fmt: skip
    """`out += A.T @ T` and `sums += u @ T`, where T = diag(w) · (A @ panel − u · mean).

    `by_row` holds u and w, and the panel is one line wide. No row of T leaves its register.
    """
    n_rows, first_part, mean_line = len(starts) - 1, np.uintp(0), load(mean, 0)
    for first in range(0, n_rows, _SHORT_RUN):
        total = zeros(out)
        for row in range(np.uintp(first), np.uintp(min(first + _SHORT_RUN, n_rows))):
            line = multiply_add(-by_row[0, row], mean_line, zeros(out))
            line = _gathered(starts, columns, data, row, panel, first_part, line)
            line = multiply_add(by_row[1, row], line, zeros(out))
            _scatter(starts, columns, data, row, line, first_part, out)
            total = multiply_add(by_row[0, row], line, total)
        add_to(sums, 0, 0, total)


@compiled
def cross_sparse(starts: Array, columns: Array, data: Array, out: Array) -> None:
    """Add half of `A.T @ A` to `out`, for A in CSR: the whole is `out + out.T`."""
    one = np.uintp(1)
    for row in range(np.uintp(len(starts) - 1)):
        first = np.uintp(starts[row])
        for at in range(first, np.uintp(starts[row + one])):
            value, sums = data[at], out[np.uintp(columns[at])]
            for earlier in range(first, at):
                sums[np.uintp(columns[earlier])] += value * data[earlier]
            sums[np.uintp(columns[at])] += value * value / 2


@register_jitable(inline="always", **OPTIONS)
def _gathered(
    starts: Array, columns: Array, data: Array, row: Any, panel: Array, part: Any, total: Any
) -> Any:
    """`total` plus a sparse row times one line of the panel's width."""
    one, lines = np.uintp(1), np.uintp(panel.shape[1] // lanes(panel))
    at, stop = np.uintp(starts[row]), np.uintp(starts[row + one])
    even, odd = total, zeros(panel)  # two sums, so that one multiply-add need not wait for the last
    while at + one < stop:
        here, after = np.uintp(columns[at]), np.uintp(columns[at + one])
        even = multiply_add(data[at], load(panel, here * lines + part), even)
        odd = multiply_add(data[at + one], load(panel, after * lines + part), odd)
        at += one + one
    if at < stop:
        even = multiply_add(data[at], load(panel, np.uintp(columns[at]) * lines + part), even)
    return multiply_add(1, odd, even)


@register_jitable(inline="always", **OPTIONS)
def _scatter(
    starts: Array, columns: Array, data: Array, row: Any, line: Any, part: Any, out: Array
) -> None:
    """Add `line` times each value of a sparse row to that column's row of `out`."""
    lines = np.uintp(out.shape[1] // lanes(out))
    for at in range(np.uintp(starts[row]), np.uintp(starts[row + np.uintp(1)])):
        place = np.uintp(columns[at]) * lines + part
        store(out, place, multiply_add(data[at], line, load(out, place)))


@compiled
def decode_calls(packed: Array, values: Array, out: Array) -> None:
    """Replace each pair of bits, the lowest first, by that one of its row's four values."""
    length, step = out.shape[1], lanes(out)
    whole = length - length % step
    for row in range(len(packed)):
        choices = values[row, 0], values[row, 1], values[row, 2], values[row, 3]
        for part in range(whole // step):
            store(out[row], part, picked_by_bits(packed[row], part, choices))
        for at in range(whole, length):
            out[row, at] = values[row, packed[row, at >> 2] >> 2 * (at & 3) & 3]


@compiled
def decode_chosen_calls(packed: Array, values: Array, chosen: Array, out: Array) -> None:
    """`decode_calls`, for the calls at these positions in each row."""
    for row in range(len(packed)):
        for column in range(len(chosen)):
            at = np.uintp(chosen[column])
            code = packed[row, at >> np.uintp(2)] >> np.uintp(2) * (at & np.uintp(3)) & np.uintp(3)
            out[row, column] = values[row, code]
