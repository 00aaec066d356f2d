"""The cost model: block sizes, and the seconds and bytes that each kind of step takes.

The rates were measured on two AVX2 cores. Only their ratios steer a decision, and they are
constants so that the same call takes the same route everywhere.
"""

import math

from prinax._util.arrays import FLOAT32, DType, line_width
from prinax._util.progress import Progress
from prinax._util.threads import thread_count
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.kernels.processor import is_roomy

#: From this density on, a sparse block's cross product is quicker through BLAS.
DENSE_CROSS_DENSITY = 0.045

#: The number of components to plan for when a share of the variance will decide it.
TYPICAL_SHARE_COUNT = 24

#: Loading LLVM takes most of this, so a smaller budget does without the compiled kernels.
KERNEL_BYTES = 100 * 10**6

_SMALL_ALLOWANCE = 200 * 10**6
_FLOPS = 80e9  # float64; float32 runs at twice this
_CALL_SECONDS = 5e-4
_THREADED_ENTRIES = 2**18
_COMPILED_SUMS_ENTRIES = 2**24  # fewer would not repay loading the compiled kernels
_THREADED_SECONDS = 1e-3  # starting threads takes about half of this


def allowance(matrix: Matrix) -> int:
    """The working memory to aim for: a quarter of the input, or 200 MB if that is more."""
    index_bytes = 4 if matrix.sparse else 0
    return max(matrix.entries * (matrix.dtype.itemsize + index_bytes) // 4, _SMALL_ALLOWANCE)


def product_rows(matrix: Matrix, dtype: DType, width: int, copies: bool) -> int:
    """Rows in a block that stays in cache between its two products."""
    if matrix.sparse:
        rows = shared_rows(matrix, 2**19 if copies else 2**21)
    else:
        rows = max(matrix.rows_holding((2**21 if copies else 2**22) // dtype.itemsize), 12)
        if matrix.strided and not copies:  # each column's run must be long enough to prefetch
            rows = max(rows, min(2**14 // dtype.itemsize, matrix.rows_holding(2**23)))
        if width > 16:  # BLAS repacks the panel for each block
            rows = max(rows, min(384, matrix.rows_holding(2**21)))
    return max(min(rows, 2**21 // (max(width, 1) * dtype.itemsize)), 12)


def shared_rows(matrix: Matrix, entries: int) -> int:
    """Rows of a sparse block: up to `entries` values, and few enough to give each thread one."""
    if matrix.entries <= _THREADED_ENTRIES:
        return max(matrix.shape[0], 1)
    return min(matrix.rows_holding(entries), -(-matrix.shape[0] // thread_count()))


def compiles_sums(matrix: Matrix, with_cross: bool, allowance: int) -> bool:
    """Whether the first pass is quicker through the compiled kernels than through BLAS."""
    if matrix.sparse or matrix.strided or not matrix.is_local:
        return False
    if matrix.entries < _COMPILED_SUMS_ENTRIES or allowance < KERNEL_BYTES:
        return False
    return not with_cross or _is_narrow(matrix.shape[1], matrix.dtype)


def _is_narrow(width: int, dtype: DType) -> bool:
    """On wider rows, BLAS wins by its blocking, or by multiplying integers in float32."""
    if dtype.kind != "f":
        return width <= (1536 if dtype.itemsize == 1 else 128)
    if width > 1536:
        return False
    return width <= 640 or is_roomy()  # which loads LLVM, so it is asked last


def cross_cut(matrix: Matrix, dtype: DType, allowance: int, progress: Progress | None) -> BlockPlan:
    """Blocks long enough that adding up their products costs little, as far as memory allows."""
    size = matrix.shape[1]
    matrices = size * size * (8 + dtype.itemsize)
    workers = max(allowance // (2 * matrices), 1)
    workers = workers if cross_seconds(matrix, dtype) > _THREADED_SECONDS else 1
    if matrix.sparse:
        return BlockPlan(
            shared_rows(matrix, max(2**19, min(size * size, 2**21))), workers, progress
        )
    if compiles_sums(matrix, True, allowance):
        return BlockPlan(max(2**21 // size // 512, 1) * 512, workers, progress, compiled=True)
    if matrix.dtype.itemsize == 1:  # few enough rows to multiply bytes exactly in float32
        return BlockPlan(1024 if size > 128 else 1536, workers, progress)
    affordable = max(allowance // (6 * size * dtype.itemsize), 256)
    if size < 256:
        rows = min(max(2**18 // size, 2048), 4096 if dtype == FLOAT32 else 2**18)
    else:
        rows = min(8192, affordable)
    return BlockPlan(rows // 64 * 64, workers, progress)


def cross_seconds(matrix: Matrix, dtype: DType) -> float:
    length, size = matrix.shape
    speed = 2 if dtype == FLOAT32 or (matrix.dtype.itemsize == 1 and not matrix.sparse) else 1
    dense = length * size * (size / (_FLOPS * speed) + 4e-10) + 4e-9 * size * size
    if matrix.sparse:
        pairs = 1.3 * matrix.entries**2 / length
        is_dense = matrix.entries >= DENSE_CROSS_DENSITY * length * size
        dense = (dense if is_dense else 4e-9 * pairs + 1e-8 * size * size) + 8e-9 * matrix.entries
        dense += 1e-8 * matrix.entries * matrix.against_grain
    return dense + matrix.fetch_seconds


def moments_seconds(matrix: Matrix) -> float:
    return matrix.entries * (3e-9 if matrix.sparse else 8e-10) + matrix.fetch_seconds


def eigh_seconds(size: int) -> float:
    return 0.9e-10 * size**3 + 3e-8 * size**2


def block_width(matrix: Matrix, dtype: DType, count: int) -> int:
    """Vectors in a Krylov block. A slow matrix gets wide blocks, which take fewer passes."""
    line = line_width(dtype)
    if matrix.sparse and not matrix.fetch_seconds:
        # With few stored values, orthogonalising a wide block costs more than the passes it saves.
        def seconds(width: int) -> float:
            steps = krylov_steps(count, width)
            mean_basis = min(steps * width // 2, 3 * count + 100)
            step = step_seconds(matrix.shape[1], dtype, width, mean_basis)
            checks = 4 * eigh_seconds(min(steps * width, 3 * count + 20 * width))
            return steps * (pass_seconds(matrix, dtype, line, True) + step) + checks

        return min({4, 8, line}, key=seconds)
    fetch_bound = matrix.fetch_seconds > 2 * pass_seconds(matrix, dtype, line, False) / 3
    return line * min(-(-(count + 8) // line), 128 // line) if fetch_bound else line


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


def krylov_steps(count: int, width: int) -> int:
    """Steps for `count` eigenvalues that fall off as 1/i, which is typical of real data."""
    return math.ceil(2.6 * count / width + 7 * math.sqrt(max(8 / width, 1)))


def flat_krylov_steps(count: int, width: int) -> int:
    """Steps for `count` eigenvalues at the edge of a spectrum of noise."""
    return math.ceil((280 + 7 * count) / width)
