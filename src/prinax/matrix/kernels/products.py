"""`out += A @ panel` (gather) and `out += A.T @ panel` (scatter), for dense and CSR blocks.

BLAS repacks A for each product, which costs as much as the arithmetic when the panel is
thin. These kernels read A where it lies. Panels are C-contiguous and whole cache lines wide.
Each returns False, and leaves `out` alone, where its kernel cannot run.
"""

from typing import Any

from prinax._util.arrays import Array
from prinax.matrix.kernels.native import run


def add_dense_product(values: Array, panel: Array, out: Array) -> bool:
    """`out += values @ panel`, for a panel of one line, walking `values` in memory order."""
    if abs(values.strides[0]) >= abs(values.strides[1]):
        return run("gather_dense", values, panel, out)
    return run("scatter_dense", values.T, panel, out)


def add_sparse_product(matrix: Any, transposed: bool, panel: Array, out: Array) -> bool:
    """`out += matrix @ panel` for a CSR matrix, or the same with its transpose."""
    loop = "scatter_sparse" if transposed else "gather_sparse"
    return run(loop, matrix.indptr, matrix.indices, matrix.data, panel, out)
