"""A NumPy array, in any layout: its blocks, and the matrix of them."""

from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, aligned_zeros, line_width, minus_row
from prinax.errors import InputError
from prinax.matrix import summation
from prinax.matrix.base import Matrix
from prinax.matrix.block import needs_exact_shift, split_bits
from prinax.matrix.kernels import native
from prinax.matrix.kernels.processor import has_pair_products


class DenseBlock:
    __slots__ = ("values",)

    def __init__(self, values: Array) -> None:
        self.values = values

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def T(self) -> DenseBlock:
        return DenseBlock(self.values.T)

    def rows(self, span: slice) -> DenseBlock:
        return DenseBlock(self.values[span])

    def take(self, rows: Array | None, columns: Array | None) -> DenseBlock:
        values = self.values
        if rows is not None:  # `take` is quicker, but would first copy any other layout whole
            values = values.take(rows, axis=0) if values.flags.c_contiguous else values[rows]
        return DenseBlock(values if columns is None else values[:, columns])

    def shifted(self, shift: Array | None, dtype: DType) -> DenseBlock:
        values = _widened(self.values) if self.values.dtype == np.float16 else self.values
        if shift is None:
            ready = values.dtype == dtype and values.flags.aligned and _blas_can_read(values)
            return DenseBlock(values if ready else values.astype(dtype))
        if needs_exact_shift(values.dtype, shift):
            high, low = split_bits(values)
            return DenseBlock((high - shift + low).astype(dtype, copy=False))
        if values.dtype.itemsize > 8:
            return DenseBlock((values - shift).astype(dtype))
        values = values.astype(dtype, copy=False)
        is_copy = values is not self.values
        return DenseBlock(minus_row(values, shift.astype(dtype, copy=False), in_place=is_copy))

    def scaled_rows(self, factors: Array) -> DenseBlock:
        scaled = self.values * factors.astype(self.values.dtype, copy=False)[:, None]
        if not factors.all():
            scaled[factors == 0] = 0
        return DenseBlock(scaled)

    def ldexp(self, exponents: Array) -> DenseBlock:
        wide = self.values.astype(np.result_type(self.values, FLOAT64), copy=False)
        return DenseBlock(np.ldexp(wide, exponents).astype(FLOAT64, copy=False))

    def times(self, panel: Array, compiled: bool = False) -> DenseBlock:
        if not _suits_kernel(panel, compiled):
            return DenseBlock(self.values @ panel)
        out = aligned_zeros(len(self.values), panel.shape[1], panel.dtype)
        self.add_product(panel, out, compiled)
        return DenseBlock(out)

    def minus_outer(self, column: Array | None, row: Array, in_place: bool = False) -> DenseBlock:
        values, row = self.values, row.astype(self.values.dtype, copy=False)
        if column is None:
            return DenseBlock(minus_row(values, row, in_place))
        outer = np.einsum("i,j->ij", column.astype(values.dtype, copy=False), row)
        return DenseBlock(np.subtract(values, outer, out=values if in_place else outer))

    def triangular_factor(self, above: Array) -> Array:
        return summation.triangular_factor(above, self.values)

    def add_product(self, panel: Array, out: Array, compiled: bool = False) -> None:
        if not (_suits_kernel(panel, compiled) and _add_by_kernel(self.values, panel, out)):
            out += self.values @ panel

    def cross(self, compiled: bool = False) -> Array:
        return summation.cross_product(self.values)

    def column_sums(self, weights: Array | None) -> Array:
        return summation.column_sums(self.values, weights)

    def column_squares(self) -> Array:
        return summation.column_squares(self.values)

    def column_range(self) -> tuple[Array, Array]:
        return self.values.min(axis=0), self.values.max(axis=0)

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        return slice(None), self.values[rows]

    def filled(self) -> DenseBlock:
        return self

    def dense(self) -> Array:
        return self.values

    def non_finite(self) -> tuple[Array, Array, Array]:
        rows, columns = np.divmod(np.flatnonzero(~np.isfinite(self.values)), max(self.shape[1], 1))
        return rows, columns, self.values[rows, columns]


def _widened(halves: Array) -> Array:
    """float16 as float32 where a kernel converts it quicker than NumPy, and otherwise as it is."""
    is_plain = halves.flags.c_contiguous and halves.flags.aligned
    if not (is_plain and halves.size >= tuning.WIDENED_ENTRIES and native.is_loaded()):
        return halves
    wide = np.empty(halves.shape, FLOAT32)
    arrays = halves.reshape(-1).view(np.uint16), wide.reshape(-1)
    return wide if has_pair_products() and native.run("widen", *arrays) else halves


def _blas_can_read(values: Array) -> bool:
    return min(values.strides) == values.itemsize


def _suits_kernel(panel: Array, compiled: bool) -> bool:
    return compiled and panel.shape[1] == line_width(panel.dtype)


def _add_by_kernel(values: Array, panel: Array, out: Array) -> bool:
    """`out += values @ panel`, walking `values` in memory order. False if the kernel cannot run."""
    if abs(values.strides[0]) >= abs(values.strides[1]):
        return native.run("gather_dense", values, panel, out)
    return native.run("scatter_dense", values.T, panel, out)


class DenseMatrix(Matrix):
    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = values.shape
        self.dtype = values.dtype
        self.strided = abs(values.strides[0]) < abs(values.strides[1])

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.values[span])

    def selection(self, rows: slice | Array | None, columns: Array | None) -> DenseMatrix | None:
        values = self.values
        if isinstance(rows, slice):
            values, rows = values[rows], None
        if columns is not None and (np.diff(columns) == 1).all():
            values, columns = values[:, columns[0] : columns[-1] + 1], None
        if (rows is None and columns is None) or values.size <= tuning.COPIED_DENSE_ENTRIES:
            return DenseMatrix(DenseBlock(values).take(rows, columns).values)
        return None

    def transposed(self) -> DenseMatrix:
        return DenseMatrix(self.values.T)


def unmasked(data: Any) -> Any:
    """NaN for the masked cells of an array, its rows or a netCDF variable. Other data is kept."""
    if type(data).__module__.startswith("netCDF4"):
        data = data[...]
    elif isinstance(data, list | tuple) and np.ma.MaskedArray in set(map(type, data)):
        data = np.ma.stack(data)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)
    return data


def as_numbers(data: Any) -> Array:
    """Anything like an array as a plain NumPy array. Masked cells become NaN."""
    if type(data) is np.ndarray and data.dtype.kind != "O":
        return data
    try:
        values = np.asarray(unmasked(data))
        return values.astype(np.float64) if values.dtype.kind == "O" else values
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data ({type(data).__name__}) is not a table of numbers: {error}. "
            "Pass rows of equal length that hold only numbers."
        ) from None
