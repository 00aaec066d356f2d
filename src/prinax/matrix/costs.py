"""The cost model: the seconds and bytes that each kind of step takes.

The rates were measured on two AVX2 cores. Only their ratios steer a decision, and they are
constants so that the same call takes the same route everywhere.
"""

import math

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, DType, line_width
from prinax.matrix.base import Matrix

#: The number of components to plan for when a share of the variance will decide it.
TYPICAL_SHARE_COUNT = 24


_FLOPS = 80e9  # float64; float32 runs at twice this
_CALL_SECONDS = 3e-4  # the calls of one Krylov step, however small its arrays


def allowance(matrix: Matrix) -> int:
    """The working memory to aim for: a quarter of the input, or 200 MB if that is more."""
    return max(matrix.stored_bytes // 4, tuning.LEAST_ALLOWANCE_BYTES)


def may_pair(matrix: Matrix) -> bool:
    """Whether a cross product is large enough to repay the kernels for 16-bit integers."""
    if matrix.sparse or not matrix.is_local or matrix.shape[0] < tuning.LEAST_CROSS_ROWS:
        return False
    if matrix.strided and matrix.shape[1] < tuning.PAIRED_STRIDED_COLUMNS:
        return False
    if matrix.shape[1] < (1 if matrix.dtype.itemsize == 1 else tuning.PAIRED_COLUMNS):
        return False
    is_long = matrix.entries >= tuning.COMPILED_SUMS_ENTRIES
    return is_long or matrix.entries * matrix.shape[1] >= tuning.PAIRED_PRODUCTS


def may_round(matrix: Matrix) -> bool:
    """Whether it also has so many rows that the errors of rounding to integers average out."""
    n, p = matrix.shape
    is_tall = n >= max(tuning.ROUNDED_ROWS, tuning.ROUNDED_ROWS_PER_COLUMN * p)
    return is_tall and p >= tuning.ROUNDED_COLUMNS and may_pair(matrix) and matrix.dtype.kind == "f"


def corrected_pairs(n_components: int) -> int:
    """The pairs that an exact pass multiplies, to correct this many of a rounded cross product."""
    return -(-(n_components + max(n_components // 4, 6)) // 8) * 8


def repays_correcting(matrix: Matrix, n_components: int | None) -> bool:
    """Whether rounded products and an exact pass are quicker than a float64 cross product."""
    if n_components is None or matrix.dtype != np.float64 or not may_round(matrix):
        return False
    return matrix.shape[1] >= tuning.CORRECTED_COLUMNS_PER_PAIR * (
        corrected_pairs(n_components) + 24
    )


def compiles_sparse_cross(matrix: Matrix) -> bool:
    """Whether a sparse matrix's cross product is formed by a kernel, a pair of values at a time."""
    n, p = matrix.shape
    is_thin = matrix.entries < tuning.COMPILED_CROSS_DENSITY * n * p
    return is_thin and matrix.is_local and matrix.entries >= tuning.COMPILED_SPARSE_ENTRIES


def cross_seconds(matrix: Matrix, dtype: DType) -> float:
    """One pass that forms AᵀA."""
    length, size = matrix.shape
    speed: float = (
        2 if dtype == FLOAT32 or (matrix.dtype.itemsize == 1 and not matrix.sparse) else 1
    )
    speed *= 1.6 if speed == 2 and may_round(matrix) else 1
    dense = length * size * (size / (_FLOPS * speed) + 4e-10) + 4e-9 * size * size
    if matrix.sparse:
        pairs = 1.3 * matrix.entries**2 / length
        is_dense = matrix.entries >= tuning.DENSE_CROSS_DENSITY * length * size
        dense = (dense if is_dense else 4e-9 * pairs + 1e-8 * size * size) + 8e-9 * matrix.entries
        if compiles_sparse_cross(matrix):  # its sums fall out of the caches as they grow
            dense = pairs * (2.5e-10 + 2e-13 * size) + 8e-9 * size * size + 4e-9 * matrix.entries
        dense += 1e-8 * matrix.entries * matrix.against_grain
    return dense + matrix.fetch_seconds


def moments_seconds(matrix: Matrix) -> float:
    """One pass for the columns' means and variances."""
    return matrix.entries * (3e-9 if matrix.sparse else 8e-10) + matrix.fetch_seconds


def eigh_seconds(size: int) -> float:
    """All eigenpairs of a size x size matrix."""
    return 0.9e-10 * size**3 + 4.5e-8 * size**2


def block_width(matrix: Matrix, dtype: DType, n_components: int) -> int:
    """Vectors in a Krylov block. A slow matrix gets wide blocks, which take fewer passes."""
    line = line_width(dtype)
    if matrix.sparse and not matrix.fetch_seconds:
        # With few stored values, orthogonalising a wide block costs more than the passes it saves.
        def seconds(width: int) -> float:
            steps = krylov_steps(n_components, width)
            mean_basis = min(steps * width // 2, 3 * n_components + 100)
            step = step_seconds(matrix.shape[1], dtype, width, mean_basis)
            checks = 4 * eigh_seconds(min(steps * width, 3 * n_components + 20 * width))
            return steps * (pass_seconds(matrix, dtype, line, True) + step) + checks

        return min({4, 8, line}, key=seconds)
    fetch_bound = matrix.fetch_seconds > 2 * pass_seconds(matrix, dtype, line, False) / 3
    return line * min(-(-(n_components + 8) // line), 128 // line) if fetch_bound else line


def pass_seconds(matrix: Matrix, dtype: DType, width: int, compiled: bool) -> float:
    """One product AᵀA · panel."""
    lines = max(width / line_width(dtype), 1.0 if compiled else 0.5)
    if matrix.sparse:
        each = lines * (1.2e-9 if compiled else 5e-9) + 5e-10 * (matrix.dtype != dtype)
    else:
        each = 3.8e-10 if compiled else 3.5e-10 * lines + 0.7e-10 * dtype.itemsize
        each += 3e-10 * (matrix.dtype != dtype)
    return matrix.entries * each + lines * 3e-8 * sum(matrix.shape) + matrix.fetch_seconds


def step_seconds(size: int, dtype: DType, width: int, basis: int) -> float:
    """Keeping one new Krylov block orthogonal to `basis` vectors."""
    return _CALL_SECONDS + size * width * (basis + 60) * dtype.itemsize / (0.8 * _FLOPS)


def krylov_steps(n_components: int, width: int) -> int:
    """Steps for `n_components` eigenvalues that fall off as 1/i, which is typical of real data."""
    return math.ceil(2.6 * n_components / width + 7 * math.sqrt(max(8 / width, 1)))


def flat_krylov_steps(n_components: int, width: int) -> int:
    """Steps for `n_components` eigenvalues at the edge of a spectrum of noise."""
    return math.ceil((280 + 7 * n_components) / width)
