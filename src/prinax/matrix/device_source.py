"""PyTorch, CuPy and other array-API arrays as a source."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from array_api_compat import array_namespace, device, is_torch_array

from prinax._util.arrays import FLOAT32, Array, DType
from prinax.errors import InputError
from prinax.matrix.base import Blocks, Cut, RowFunction, Source
from prinax.matrix.dense_source import ArraySource
from prinax.matrix.device import DeviceBlock, to_host

T = TypeVar("T")

_BLOCK_ENTRIES = 2**24  # large enough to keep a GPU busy, at 134 MB in float64


def numpy_dtype(values: Any) -> DType:
    """bfloat16 and smaller floats, which NumPy lacks, count as float32."""
    name = str(values.dtype).rpartition(".")[2]
    return FLOAT32 if name.startswith(("bfloat", "float8")) else np.dtype(name)


def device_source(values: Any) -> Source:
    """A source that computes where `values` lies, or on the host if that device has no float64."""
    if is_torch_array(values):
        values = values.detach()
        if "sparse" in str(values.layout):
            return _sparse_tensor_source(values)
        if values.device.type == "cpu" and str(values.dtype) == f"torch.{numpy_dtype(values)}":
            return _HostedSource(to_host(values), values)
    return DeviceSource(values) if _has_float64(values) else _HostedSource(to_host(values), values)


def _has_float64(values: Any) -> bool:
    """Apple's MPS refuses float64, and JAX by default turns it into float32 without a word."""
    xp = array_namespace(values)
    try:
        return bool(xp.asarray(np.zeros(1), device=device(values)).dtype == xp.float64)
    except (TypeError, ValueError, RuntimeError):
        return False


def _sparse_tensor_source(tensor: Any) -> Source:
    from scipy import sparse

    from prinax.matrix.sparse_source import SparseSource, sparse_block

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
        return _sparse_tensor_source(tensor.to_sparse_coo())
    return SparseSource(sparse_block(matrix))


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
