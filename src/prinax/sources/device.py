"""PyTorch, CuPy and other array-API arrays as a source."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from array_api_compat import array_namespace, device, is_torch_array

from prinax.arrays import FLOAT32, Array, DType
from prinax.blocks.device import DeviceBlock, to_host
from prinax.errors import InputError
from prinax.sources.base import Blocks, Cut, RowFunction, Source
from prinax.sources.memory import ArraySource

T = TypeVar("T")

_BLOCK_ENTRIES = 2**24  # large enough to keep a GPU busy, at 134 MB in float64


def numpy_dtype(values: Any) -> DType:
    """bfloat16 and smaller floats, which NumPy lacks, count as float32."""
    name = str(values.dtype).rpartition(".")[2]
    return FLOAT32 if name.startswith(("bfloat", "float8")) else np.dtype(name)


def device_source(values: Any) -> Source:
    if is_torch_array(values):
        if values.is_sparse or "sparse" in str(values.layout):
            raise InputError("Sparse tensors are not supported. Pass a SciPy sparse array instead.")
        values = values.detach()
        if values.device.type == "mps":  # it has no float64, so the work moves to the host
            return _HostedSource(to_host(values), values)
        if values.device.type == "cpu" and str(values.dtype) == f"torch.{numpy_dtype(values)}":
            return _HostedSource(values.numpy(), values)
    return DeviceSource(values)


class _HostedSource(ArraySource):
    """Runs on NumPy's view of a tensor, and gives results back as tensors."""

    def __init__(self, values: Array, original: Any) -> None:
        super().__init__(values)
        self.original = original

    def stack(self, function: RowFunction, width: int, dtype: DType, cut: Cut) -> Any:
        result = super().stack(function, width, dtype, cut)
        return array_namespace(self.original).asarray(result, device=device(self.original))

    def selection(self, rows: slice | Array | None, columns: Array | None) -> ArraySource | None:
        part = super().selection(rows, columns)
        return part and _HostedSource(part.values, self.original)

    def fetch(self, stacked: Any) -> Array:
        return to_host(stacked)


class DeviceSource(Source):
    is_local, always_double = False, True

    def __init__(self, values: Any) -> None:
        self.whole = DeviceBlock(values)
        self.shape, self.dtype = self.whole.shape, numpy_dtype(values)

    def read(self, span: slice) -> DeviceBlock:
        return self.whole.rows(span)

    def transposed(self) -> "DeviceSource":
        return DeviceSource(self.whole.T.values)

    def selection(self, rows: slice | Array | None, columns: Array | None) -> "DeviceSource":
        if isinstance(rows, slice):
            return DeviceSource(self.whole.rows(rows).take(None, columns).values)
        return DeviceSource(self.whole.take(rows, columns).values)

    def reduce(self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], cut: Cut) -> T:
        rows = max(cut.rows, self.rows_holding(_BLOCK_ENTRIES))
        return super().reduce(work, merge, replace(cut, rows=rows, workers=1))

    def stack(self, function: RowFunction, width: int, dtype: DType, cut: Cut) -> Any:
        xp, put = self.whole.xp, self.whole.put

        def work(blocks: Blocks) -> list[Any]:
            results = (put(function(span, block).values) for span, block in blocks)
            return [xp.astype(result, getattr(xp, dtype.name), copy=False) for result in results]

        return xp.concat(self.reduce(work, list.__add__, cut))

    def fetch(self, stacked: Any) -> Array:
        return np.array(to_host(stacked))
