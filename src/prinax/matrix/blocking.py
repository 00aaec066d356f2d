"""How each kind of pass is cut into blocks, and whether a compiled kernel sums them."""

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, DType
from prinax._util.progress import Progress
from prinax._util.threads import thread_count
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.costs import cross_seconds
from prinax.matrix.kernels.processor import has_avx512
from prinax.matrix.summation import PRODUCT_RUN

_TILE_ROWS = 12  # the product kernels take this many rows at a time


def product_rows(matrix: Matrix, dtype: DType, width: int, copies: bool) -> int:
    """Rows in a block that stays in cache between its two products with `width` vectors."""
    if matrix.sparse:
        rows = shared_rows(matrix, tuning.SPARSE_COPY_ENTRIES if copies else tuning.LARGE_ENTRIES)
    else:
        block_bytes = tuning.CACHED_BYTES if copies else 2 * tuning.CACHED_BYTES
        rows = max(matrix.rows_holding(block_bytes // dtype.itemsize), _TILE_ROWS)
        if matrix.strided and not copies:
            prefetched = tuning.PREFETCHED_BYTES // dtype.itemsize
            rows = max(rows, min(prefetched, matrix.rows_holding(tuning.MOST_STRIDED_ENTRIES)))
        if width > 16:  # too wide for the kernels, so BLAS multiplies
            rows = max(rows, min(tuning.REPACKED_ROWS, matrix.rows_holding(tuning.LARGE_ENTRIES)))
    return max(min(rows, tuning.CACHED_BYTES // (max(width, 1) * dtype.itemsize)), _TILE_ROWS)


def shared_rows(matrix: Matrix, entries: int) -> int:
    """Rows of a sparse block: up to `entries` values, and few enough to give each thread one."""
    if matrix.entries <= tuning.THREADED_SPARSE_ENTRIES:
        return max(matrix.shape[0], 1)
    return min(matrix.rows_holding(entries), -(-matrix.shape[0] // thread_count()))


def compiles_sums(matrix: Matrix, with_cross: bool, allowance: int) -> bool:
    """Whether the first pass is quicker through the compiled kernels than through BLAS."""
    if matrix.sparse or matrix.strided or not matrix.is_local:
        return False
    if matrix.entries < tuning.COMPILED_SUMS_ENTRIES or allowance < tuning.KERNEL_BYTES:
        return False
    if not with_cross:
        return True
    width, dtype = matrix.shape[1], matrix.dtype
    if dtype.kind != "f" and dtype.itemsize > 1:
        return width <= tuning.COMPILED_INTEGER_COLUMNS
    if width > tuning.MOST_COMPILED_CROSS_COLUMNS:
        return False
    # Asking for the processor loads LLVM, so it comes last.
    return dtype.kind != "f" or width <= tuning.COMPILED_CROSS_COLUMNS or has_avx512()


def cross_plan(
    matrix: Matrix, dtype: DType, allowance: int, progress: Progress | None
) -> BlockPlan:
    """Blocks long enough that adding up their cross products costs little, if memory allows."""
    width = matrix.shape[1]
    worker_bytes = 2 * width * width * (8 + dtype.itemsize)
    is_long = cross_seconds(matrix, dtype) > tuning.THREADED_SECONDS
    workers = max(allowance // worker_bytes, 1) if is_long else 1
    if matrix.sparse:
        entries = max(tuning.SPARSE_COPY_ENTRIES, min(width * width, tuning.LARGE_ENTRIES))
        return BlockPlan(shared_rows(matrix, entries), workers, progress)
    if compiles_sums(matrix, True, allowance):
        rows = max(tuning.LARGE_ENTRIES // width // 512, 1) * 512  # whole packs of the kernel
        return BlockPlan(rows, workers, progress, compiled=True)
    if matrix.dtype.itemsize == 1:
        rows = tuning.WIDE_BYTE_ROWS if width > 128 else tuning.NARROW_BYTE_ROWS
    elif width < 256:
        rows = max(tuning.CACHED_ENTRIES // width, tuning.LEAST_CROSS_ROWS)
        rows = min(rows, PRODUCT_RUN) if dtype == FLOAT32 else rows
    else:
        affordable = max(allowance // (6 * width * dtype.itemsize), 256)
        rows = min(tuning.MOST_CROSS_ROWS, affordable)
    return BlockPlan(rows // 64 * 64, workers, progress)
