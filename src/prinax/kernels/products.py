"""`out += A @ panel` (gather) and `out += A.T @ panel` (scatter), for dense and CSR blocks.

BLAS repacks A for each product, which costs as much as the arithmetic when the panel is
thin. These kernels read A where it lies. Panels are C-contiguous and whole cache lines wide.
"""

from typing import Any

import numpy as np
from numba import njit

from prinax.arrays import Array, line_width
from prinax.kernels.simd import load, multiply_add, store, zeros

_compiled: Any = njit(nogil=True, cache=True)


def add_dense_product(values: Array, panel: Array, out: Array) -> None:
    """`out += values @ panel`, for a panel of one line, walking `values` in memory order."""
    by_rows = abs(values.strides[0]) >= abs(values.strides[1])
    rows = values.view() if by_rows else values.T
    rows.flags.writeable = False  # one compiled version serves read-only input as well
    (_gather_dense if by_rows else _scatter_dense)(rows, panel, out)


def add_sparse_product(matrix: Any, transposed: bool, panel: Array, out: Array) -> None:
    """`out += matrix @ panel` for a CSR matrix, or the same with its transpose."""
    lines = np.uintp(panel.shape[1] // line_width(panel.dtype))
    kernel = _scatter_sparse if transposed else _gather_sparse
    kernel(matrix.indptr, matrix.indices, matrix.data, lines, panel, out)


@_compiled
def _gather_dense(values: Array, panel: Array, out: Array) -> None:
    # Six rows at a time fill the sixteen vector registers of AVX2.
    length, width = values.shape
    whole = length - length % 6
    for i in range(0, whole, 6):
        a, b, c = load(out, i), load(out, i + 1), load(out, i + 2)
        d, e, f = load(out, i + 3), load(out, i + 4), load(out, i + 5)
        first = np.uintp(i)
        for j in range(width):
            line = load(panel, j)
            a = multiply_add(values[first, j], line, a)
            b = multiply_add(values[first + np.uintp(1), j], line, b)
            c = multiply_add(values[first + np.uintp(2), j], line, c)
            d = multiply_add(values[first + np.uintp(3), j], line, d)
            e = multiply_add(values[first + np.uintp(4), j], line, e)
            f = multiply_add(values[first + np.uintp(5), j], line, f)
        for offset, total in enumerate((a, b, c, d, e, f)):
            store(out, i + offset, total)
    for i in range(whole, length):
        total = load(out, i)
        for j in range(width):
            total = multiply_add(values[i, j], load(panel, j), total)
        store(out, i, total)


@_compiled
def _scatter_dense(values: Array, panel: Array, out: Array) -> None:
    length, width = values.shape
    whole = length - length % 6
    for i in range(0, whole, 6):
        a, b, c = load(panel, i), load(panel, i + 1), load(panel, i + 2)
        d, e, f = load(panel, i + 3), load(panel, i + 4), load(panel, i + 5)
        first = np.uintp(i)
        for j in range(width):
            total = multiply_add(values[first, j], a, load(out, j))
            total = multiply_add(values[first + np.uintp(1), j], b, total)
            total = multiply_add(values[first + np.uintp(2), j], c, total)
            total = multiply_add(values[first + np.uintp(3), j], d, total)
            total = multiply_add(values[first + np.uintp(4), j], e, total)
            total = multiply_add(values[first + np.uintp(5), j], f, total)
            store(out, j, total)
    for i in range(whole, length):
        line = load(panel, i)
        for j in range(width):
            store(out, j, multiply_add(values[i, j], line, load(out, j)))


# Unsigned positions below spare numba's test for negative indices.


@_compiled
def _gather_sparse(
    starts: Array, columns: Array, data: Array, lines: Any, panel: Array, out: Array
) -> None:
    one = np.uintp(1)
    for row in range(np.uintp(len(starts) - 1)):
        first, stop = np.uintp(starts[row]), np.uintp(starts[row + one])
        for part in range(lines):
            # Two running sums, so that one multiply-add need not wait for the last.
            even, odd = load(out, row * lines + part), zeros(out)
            at = first
            while at + one < stop:
                here, after = np.uintp(columns[at]), np.uintp(columns[at + one])
                even = multiply_add(data[at], load(panel, here * lines + part), even)
                odd = multiply_add(data[at + one], load(panel, after * lines + part), odd)
                at += one + one
            if at < stop:
                here = np.uintp(columns[at])
                even = multiply_add(data[at], load(panel, here * lines + part), even)
            store(out, row * lines + part, multiply_add(1, odd, even))


@_compiled
def _scatter_sparse(
    starts: Array, columns: Array, data: Array, lines: Any, panel: Array, out: Array
) -> None:
    for row in range(np.uintp(len(starts) - 1)):
        first, stop = np.uintp(starts[row]), np.uintp(starts[row + np.uintp(1)])
        for part in range(lines):
            line = load(panel, row * lines + part)
            for at in range(first, stop):
                target = np.uintp(columns[at]) * lines + part
                store(out, target, multiply_add(data[at], line, load(out, target)))
