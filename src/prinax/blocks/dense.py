"""A block held as a NumPy array, in any layout."""

import numpy as np

from prinax.arrays import (
    FLOAT32,
    FLOAT64,
    Array,
    DType,
    aligned_zeros,
    line_width,
    minus_row,
    stacked_factor,
)
from prinax.blocks.base import needs_exact_shift, split_bits

_SHORT_RUN = {FLOAT32: 32, FLOAT64: 256}


class DenseBlock:
    __slots__ = ("values",)

    def __init__(self, values: Array) -> None:
        self.values = values

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def T(self) -> "DenseBlock":
        return DenseBlock(self.values.T)

    def rows(self, span: slice) -> "DenseBlock":
        return DenseBlock(self.values[span])

    def take(self, rows: Array | None, columns: Array | None) -> "DenseBlock":
        values = self.values
        if rows is not None:  # `take` is quicker, but would first copy any other layout whole
            values = values.take(rows, axis=0) if values.flags.c_contiguous else values[rows]
        return DenseBlock(values if columns is None else values[:, columns])

    def shifted(self, shift: Array | None, dtype: DType) -> "DenseBlock":
        values = self.values
        if shift is None:
            ready = values.dtype == dtype and values.flags.aligned and _blas_can_read(values)
            return self if ready else DenseBlock(values.astype(dtype))
        if needs_exact_shift(values.dtype, shift):
            high, low = split_bits(values)
            return DenseBlock((high - shift + low).astype(dtype, copy=False))
        if values.dtype.itemsize > 8:
            return DenseBlock((values - shift).astype(dtype))
        converts = values.dtype != dtype
        values = values.astype(dtype, copy=False)
        return DenseBlock(minus_row(values, shift.astype(dtype, copy=False), in_place=converts))

    def scaled_rows(self, factors: Array) -> "DenseBlock":
        return DenseBlock(self.values * factors.astype(self.values.dtype, copy=False)[:, None])

    def ldexp(self, exponents: Array) -> "DenseBlock":
        wide = self.values.astype(np.result_type(self.values, FLOAT64), copy=False)
        return DenseBlock(np.ldexp(wide, exponents).astype(FLOAT64, copy=False))

    def times(self, panel: Array, compiled: bool = False) -> "DenseBlock":
        if not _suits_kernel(panel, compiled):
            return DenseBlock(self.values @ panel)
        out = aligned_zeros(len(self.values), panel.shape[1], panel.dtype)
        self.add_product(panel, out, compiled)
        return DenseBlock(out)

    def minus_outer(self, left: Array | None, right: Array, in_place: bool = False) -> "DenseBlock":
        values, right = self.values, right.astype(self.values.dtype, copy=False)
        if left is None:
            return DenseBlock(minus_row(values, right, in_place))
        outer = np.einsum("i,j->ij", left.astype(values.dtype, copy=False), right)
        return DenseBlock(np.subtract(values, outer, out=values if in_place else outer))

    def triangular_factor(self, above: Array) -> Array:
        return stacked_factor(above, self.values)

    def add_product(self, panel: Array, out: Array, compiled: bool = False) -> None:
        if _suits_kernel(panel, compiled):
            from prinax.kernels.products import add_dense_product

            add_dense_product(self.values, panel, out)
        else:
            out += self.values @ panel

    def cross(self) -> Array:
        return self.values.T @ self.values

    def column_sums(self, weights: Array | None) -> Array:
        dtype = self.values.dtype
        row = np.ones(len(self.values), dtype) if weights is None else weights.astype(dtype)
        run = _SHORT_RUN[dtype]
        if len(row) <= run:
            return np.asarray(row @ self.values, FLOAT64)
        # A long sum drifts where values repeat, since its roundings then all lean one way.
        whole = len(row) - len(row) % run
        runs = self.values[:whole].reshape(-1, run, self.values.shape[1])
        sums: Array = (row[:whole].reshape(-1, 1, run) @ runs).sum((0, 1), FLOAT64)
        sums += row[whole:] @ self.values[whole:]
        return sums

    def column_squares(self) -> Array:
        squares: Array = np.einsum("ij,ij->j", self.values, self.values)
        return squares

    def column_range(self) -> tuple[Array, Array]:
        return self.values.min(axis=0), self.values.max(axis=0)

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        return slice(None), self.values[rows]

    def filled(self) -> "DenseBlock":
        return self

    def dense(self) -> Array:
        return self.values

    def non_finite(self) -> tuple[Array, Array, Array]:
        rows, columns = np.divmod(np.flatnonzero(~np.isfinite(self.values)), max(self.shape[1], 1))
        return rows, columns, self.values[rows, columns]


def _blas_can_read(values: Array) -> bool:
    return min(values.strides) == values.itemsize


def _suits_kernel(panel: Array, compiled: bool) -> bool:
    return compiled and panel.shape[1] == line_width(panel.dtype)
