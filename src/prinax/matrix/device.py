"""A block that stays on its device, through the array API.

Everything is multiplied in float64, which no TF32 or half-precision setting touches. Only sums
and small matrices come to the host.
"""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_jax_array, is_torch_array

from prinax._util.arrays import Array, DType
from prinax.matrix.block import LOW_BITS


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
    def T(self) -> "DeviceBlock":
        return DeviceBlock(self.values.T)

    def put(self, operand: Any) -> Any:
        if not isinstance(operand, np.ndarray):
            return operand
        host = np.array(operand, np.int64 if operand.dtype.kind in "iu" else np.float64, order="C")
        return self.xp.asarray(host, device=device(self.values))

    def rows(self, span: slice) -> "DeviceBlock":
        return DeviceBlock(self.values[span, :])

    def take(self, rows: Array | None, columns: Array | None) -> "DeviceBlock":
        values = self.values
        for axis, positions in enumerate((rows, columns)):
            if positions is not None:
                values = self.xp.take(values, self.put(positions), axis=axis)
        return DeviceBlock(values)

    def shifted(self, shift: Array | None, dtype: DType) -> "DeviceBlock":
        values, double = self.values, self._double
        if shift is None:
            return DeviceBlock(double(values))
        if self.xp.isdtype(values.dtype, "integral") and np.abs(shift).max() > 2.0**52:
            low = values & LOW_BITS
            return DeviceBlock(double(values - low) - self.put(shift) + double(low))
        return DeviceBlock(double(values) - self.put(shift))

    def scaled_rows(self, factors: Array) -> "DeviceBlock":
        column = self.put(factors[:, None])
        return DeviceBlock(self.xp.where(column == 0, column, self.values * column))

    def ldexp(self, exponents: Array) -> "DeviceBlock":
        halves = np.ldexp(1.0, [exponents // 2, exponents - exponents // 2])  # each within range
        return DeviceBlock(self._double(self.values) * self.put(halves[0]) * self.put(halves[1]))

    def times(self, panel: Array, compiled: bool = False) -> "DeviceBlock":
        return DeviceBlock(self.values @ self.put(panel))

    def add_product(self, panel: Any, out: Array, compiled: bool = False) -> None:
        out += to_host(self.values @ self.put(panel))

    def minus_outer(
        self, left: Array | None, right: Array, in_place: bool = False
    ) -> "DeviceBlock":
        outer = self.put(right) if left is None else self.put(left[:, None]) * self.put(right)
        return DeviceBlock(self.values - outer)

    def triangular_factor(self, above: Array) -> Array:
        stacked = self.xp.concat([self.put(above), self.values])
        return np.array(to_host(self.xp.linalg.qr(stacked)[1]))

    def cross(self) -> Array:
        return np.array(to_host(self.values.T @ self.values))

    def column_sums(self, weights: Array | None) -> Array:
        if weights is None:
            return to_host(self.xp.sum(self.values, axis=0))
        return to_host(self.put(weights) @ self.values)

    def column_squares(self) -> Array:
        return np.array(to_host(self.xp.sum(self.values * self.values, axis=0)))

    def column_range(self) -> tuple[Array, Array]:
        return to_host(self.xp.min(self.values, axis=0)), to_host(self.xp.max(self.values, axis=0))

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        return slice(None), self.take(rows, None).dense()

    def filled(self) -> "DeviceBlock":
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
