"""An array that stays on its device, through the array API.

Products are made in float32 where a solver asks for it and the device keeps all its digits, and
otherwise in float64, which no TF32 or half-precision setting touches. Only sums and small matrices
come to the host.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_jax_array, is_torch_array

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, Array, DType, spans
from prinax.errors import InputError
from prinax.matrix.base import BlockPlan, Blocks, Matrix, RowFunction
from prinax.matrix.block import LOW_BITS, Block
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.summation import BLAS_RUN

#: A product of this size gets a GPU's half-precision units, if the settings allow them.
_PROBE_SIZE = 256


def to_host(values: Any) -> Array:
    """The values as a NumPy array. Floats that NumPy lacks, such as bfloat16, become float32."""
    if "bfloat" in str(values.dtype) or "float8" in str(values.dtype):
        xp = array_namespace(values)
        values = xp.astype(values, xp.float32)
    if is_torch_array(values):
        return np.asarray(values.numpy(force=True))
    if is_cupy_array(values):
        return np.asarray(values.get())
    return np.asarray(values) if is_jax_array(values) else np.from_dlpack(values, device="cpu")


class DeviceBlock:
    def __init__(self, values: Any) -> None:
        self.values, self.xp = values, array_namespace(values)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def T(self) -> DeviceBlock:
        return DeviceBlock(self.values.T)

    def put(self, operand: Any) -> Any:
        """The operand on this block's device, in 64 bits."""
        if not isinstance(operand, np.ndarray):
            return operand
        host = np.array(operand, np.int64 if operand.dtype.kind in "iu" else np.float64, order="C")
        return self.xp.asarray(host, device=device(self.values))

    def rows(self, span: slice) -> DeviceBlock:
        return DeviceBlock(self.values[span, :])

    def take(self, rows: Array | None, columns: Array | None) -> DeviceBlock:
        values = self.values
        for axis, positions in enumerate((rows, columns)):
            if positions is not None:
                values = self.xp.take(values, self.put(positions), axis=axis)
        return DeviceBlock(values)

    def shifted(self, shift: Array | None, dtype: DType) -> DeviceBlock:
        values, double = self.values, self._double
        if dtype == FLOAT32 and multiplies_in_float32(values):
            single = DeviceBlock(self.xp.astype(values, self.xp.float32, copy=False))
            return single if shift is None else single.minus_outer(None, shift)
        if shift is None:
            return DeviceBlock(double(values))
        if self.xp.isdtype(values.dtype, "integral") and np.abs(shift).max() > 2.0**52:
            low = values & LOW_BITS
            return DeviceBlock(double(values - low) - self.put(shift) + double(low))
        return DeviceBlock(double(values) - self.put(shift))

    def scaled_rows(self, factors: Array) -> DeviceBlock:
        column = self._alike(factors[:, None])
        return DeviceBlock(self.xp.where(column == 0, column, self.values * column))

    def ldexp(self, exponents: Array) -> DeviceBlock:
        halves = np.ldexp(1.0, [exponents // 2, exponents - exponents // 2])  # each within range
        return DeviceBlock(self._double(self.values) * self.put(halves[0]) * self.put(halves[1]))

    def times(self, panel: Array, compiled: bool = False) -> DeviceBlock:
        return DeviceBlock(self.values @ self._alike(panel))

    def add_product(self, panel: Any, out: Array, compiled: bool = False) -> None:
        out += self.T._summed_product(self._alike(panel))

    def minus_outer(self, column: Array | None, row: Array, in_place: bool = False) -> DeviceBlock:
        alike = self._alike
        outer = alike(row) if column is None else alike(column[:, None]) * alike(row)
        return DeviceBlock(self.values - outer)

    def triangular_factor(self, above: Array) -> Array:
        stacked = self.xp.concat([self.put(above), self._double(self.values)])
        return np.array(to_host(self.xp.linalg.qr(stacked)[1]))

    def cross(self, compiled: bool = False) -> Array:
        return np.array(self._summed_product(self.values))

    def column_sums(self, weights: Array | None) -> Array:
        values = self._double(self.values)
        if weights is None:
            return to_host(self.xp.sum(values, axis=0))
        return to_host(self.put(weights) @ values)

    def column_squares(self) -> Array:
        values = self._double(self.values)
        return np.array(to_host(self.xp.sum(values * values, axis=0)))

    def column_range(self) -> tuple[Array, Array]:
        return to_host(self.xp.min(self.values, axis=0)), to_host(self.xp.max(self.values, axis=0))

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        return slice(None), self.take(rows, None).dense()

    def filled(self) -> DeviceBlock:
        return self

    def dense(self) -> Array:
        return to_host(self.values)

    def non_finite(self) -> tuple[Array, Array, Array]:
        values = self._double(self.values)
        is_bad = ~self.xp.isfinite(values)
        rows, columns = self.xp.nonzero(is_bad)
        return to_host(rows), to_host(columns), to_host(values[is_bad])

    def _double(self, values: Any) -> Any:
        return self.xp.astype(values, self.xp.float64, copy=False)

    def _alike(self, operand: Any) -> Any:
        """The operand on this block's device, in float32 if the block is, or else in float64."""
        xp = self.xp
        dtype = xp.float32 if self.values.dtype == xp.float32 else xp.float64
        return xp.astype(self.put(operand), dtype, copy=False)

    def _summed_product(self, other: Any) -> Array:
        """The block's transpose times `other`, in float64.

        A device adds in an order of its own, so float32 is given only short runs of rows.
        """
        xp, values, length = self.xp, self.values, self.shape[0]
        if values.dtype != xp.float32:
            return to_host(values.T @ other)
        rest = length % BLAS_RUN
        total = self._double(values[:rest, :].T @ other[:rest, :])
        runs_at_once = max(tuning.REMOTE_ENTRIES // (self.shape[1] * other.shape[1]), 1)
        for span in spans(rest, length, runs_at_once * BLAS_RUN):
            left, right = (
                xp.reshape(part[span, :], (-1, BLAS_RUN, part.shape[1])) for part in (values, other)
            )
            total += xp.sum(left.mT @ right, axis=0, dtype=xp.float64)
        return to_host(total)


def multiplies_in_float32(values: Any) -> bool:
    """Whether these are many short floats, on a device whose products keep every digit just now.

    TF32, autocast and their like drop an operand's last bits, which a product of two shows.
    """
    dtype = numpy_dtype(values)
    if dtype.kind != "f" or dtype.itemsize > 4 or math.prod(values.shape) < tuning.FLOAT32_ENTRIES:
        return False
    xp, last_bit = array_namespace(values), 2.0**-23
    probe = xp.eye(_PROBE_SIZE, dtype=xp.float32, device=device(values)) * (1 + last_bit)
    stack = xp.stack([probe, probe])
    return all(
        product.dtype == xp.float32 and float(xp.max(product)) == 1 + 2 * last_bit
        for product in (probe @ probe, stack.mT @ stack)
    )


def numpy_dtype(values: Any) -> DType:
    """The array's dtype in NumPy. bfloat16 and smaller floats, which it lacks, are float32."""
    name = str(values.dtype).rpartition(".")[2]
    return FLOAT32 if name.startswith(("bfloat", "float8")) else np.dtype(name)


def device_matrix(values: Any) -> Matrix:
    """A matrix that computes where `values` lies, or on the host if that device has no float64."""
    if is_torch_array(values):
        values = values.detach()
        if "sparse" in str(values.layout):
            return _sparse_tensor_matrix(values)
        if values.device.type == "cpu" and str(values.dtype) == f"torch.{numpy_dtype(values)}":
            return _HostedMatrix(to_host(values), values)
    return DeviceMatrix(values) if _has_float64(values) else _HostedMatrix(to_host(values), values)


def _has_float64(values: Any) -> bool:
    """Whether the device has float64. Apple's MPS refuses it; JAX may quietly make it float32."""
    xp = array_namespace(values)
    try:
        return bool(xp.asarray(np.zeros(1), device=device(values)).dtype == xp.float64)
    except TypeError, ValueError, RuntimeError:
        return False


def _sparse_tensor_matrix(tensor: Any) -> Matrix:
    from scipy import sparse

    from prinax.matrix.sparse import SparseMatrix, sparse_block

    if tensor.dense_dim():
        raise InputError("The sparse tensor has dense rows. Pass tensor.to_dense() instead.")
    kind = str(tensor.layout).removeprefix("torch.sparse_")
    if kind == "coo":  # coalescing would trust the indices, which are yet to be checked
        matrix = sparse.coo_array(tuple(tensor.shape))
        matrix.data, matrix.coords = to_host(tensor._values()), tuple(to_host(tensor._indices()))
        matrix.has_canonical_format = False
    elif kind in ("csr", "csc"):
        matrix = sparse.csr_array(tuple(tensor.shape)).asformat(kind)
        matrix.data = to_host(tensor.values())
        matrix.indptr = to_host(tensor.crow_indices() if kind == "csr" else tensor.ccol_indices())
        matrix.indices = to_host(tensor.col_indices() if kind == "csr" else tensor.row_indices())
    else:
        return _sparse_tensor_matrix(tensor.to_sparse_coo())
    return SparseMatrix(sparse_block(matrix))


class _HostedMatrix(DenseMatrix):
    """Runs on NumPy's view of a tensor, and gives results back as tensors."""

    def __init__(self, values: Array, original: Any) -> None:
        super().__init__(values)
        self.original = original

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        result = super().stack(function, width, dtype, plan)
        return array_namespace(self.original).asarray(result, device=device(self.original))

    def selection(self, rows: slice | Array | None, columns: Array | None) -> DenseMatrix | None:
        part = super().selection(rows, columns)
        return part and _HostedMatrix(part.values, self.original)

    def fetch(self, stacked: Any) -> Array:
        return to_host(stacked)


class DeviceMatrix(Matrix):
    is_local, is_on_device, sums_in_runs = False, True, True

    def __init__(self, values: Any) -> None:
        self.whole = DeviceBlock(values)
        self.shape, self.dtype = self.whole.shape, numpy_dtype(values)
        self.always_double = not multiplies_in_float32(values)

    def read(self, span: slice) -> DeviceBlock:
        return self.whole.rows(span)

    def transposed(self) -> DeviceMatrix:
        return DeviceMatrix(self.whole.T.values)

    def selection(self, rows: slice | Array | None, columns: Array | None) -> DeviceMatrix:
        if isinstance(rows, slice):
            return DeviceMatrix(self.whole.rows(rows).take(None, columns).values)
        return DeviceMatrix(self.whole.take(rows, columns).values)

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        rows = max(plan.rows, self.rows_holding(tuning.REMOTE_ENTRIES))
        return super().reduce(work, merge, replace(plan, rows=rows, workers=1))

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        xp, put = self.whole.xp, self.whole.put

        def rows(span: slice, block: Block) -> Any:
            return xp.astype(put(function(span, block).values), getattr(xp, dtype.name), copy=False)

        return xp.concat(self.collect(rows, plan))

    def fetch(self, stacked: Any) -> Array:
        return np.array(to_host(stacked))
