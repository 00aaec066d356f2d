"""How each kind of pass is cut into blocks, and whether a compiled kernel sums them."""

from dataclasses import replace

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, DType
from prinax._util.progress import Progress
from prinax._util.threads import thread_count
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.costs import compiles_sparse_cross, cross_seconds
from prinax.matrix.kernels.processor import has_avx512
from prinax.matrix.sharing import tiles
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
            if matrix.entries > tuning.THREADED_DENSE_ENTRIES // 2:  # one block would be one thread
                rows = min(rows, -(-matrix.shape[0] // 2))
        if width > 16:  # too wide for the kernels, so BLAS multiplies
            rows = max(rows, min(tuning.REPACKED_ROWS, matrix.rows_holding(tuning.LARGE_ENTRIES)))
    return max(min(rows, tuning.CACHED_BYTES // (max(width, 1) * dtype.itemsize)), _TILE_ROWS)


def shared_rows(matrix: Matrix, entries: int) -> int:
    """Rows of a sparse block: up to `entries` values, and few enough to keep the threads busy."""
    if matrix.entries <= tuning.THREADED_SPARSE_ENTRIES:
        return max(matrix.shape[0], 1)
    threads = min(thread_count(), 2 * matrix.entries // tuning.THREADED_SPARSE_ENTRIES)
    return min(matrix.rows_holding(entries), -(-matrix.shape[0] // threads))


def compiles_sums(
    matrix: Matrix, with_cross: bool, allowance: int, are_loaded: bool = False
) -> bool:
    """Whether the first pass is quicker through the compiled kernels than through BLAS.

    With `are_loaded`, a later pass is going to load them anyway.
    """
    if matrix.sparse or matrix.strided or not matrix.is_local:
        return False
    is_long = are_loaded or matrix.entries >= tuning.COMPILED_SUMS_ENTRIES
    if not is_long or allowance < tuning.KERNEL_BYTES:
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
    is_long = cross_seconds(matrix, dtype) > tuning.THREADED_SECONDS
    workers = _cross_workers(width, dtype, allowance) if is_long else 1
    if is_long and (shared := shared_plan(matrix, width, dtype, allowance, progress)):
        rows = matrix.rows_holding(_sparse_cross_entries(width))
        return replace(shared, rows=rows) if stays_sparse(matrix) else shared
    if matrix.sparse:
        rows = shared_rows(matrix, _sparse_cross_entries(width))
        compiled = compiles_sparse_cross(matrix) and allowance >= tuning.KERNEL_BYTES
        return BlockPlan(rows, workers, progress, compiled=compiled)
    if compiles_sums(matrix, True, allowance):
        rows = max(tuning.LARGE_ENTRIES // width // 512, 1) * 512  # whole packs of the kernel
        return BlockPlan(rows, workers, progress, compiled=True)
    if matrix.dtype.itemsize == 1:
        rows = tuning.WIDE_BYTE_ROWS if width > 128 else tuning.NARROW_BYTE_ROWS
    elif width < 256:
        rows = max(tuning.CACHED_ENTRIES // width, tuning.LEAST_CROSS_ROWS)
        rows = min(rows, PRODUCT_RUN) if dtype == FLOAT32 else rows
    else:
        rows = tuning.MOST_CROSS_ROWS
    rows = min(rows, _affordable_rows(width, dtype, allowance, min(workers, thread_count())))
    if workers > 1 and width <= tuning.QUICK_EIGH_SIZE:  # BLAS may be held to one thread
        rows = min(rows, matrix.shape[0] // 2 + 64)
    return BlockPlan(rows // 64 * 64, workers, progress)


def shared_plan(
    matrix: Matrix, width: int, dtype: DType, allowance: int, progress: Progress | None
) -> BlockPlan | None:
    """A pass whose threads share one cross product, if too few have room for their own."""
    threads = thread_count()
    if threads <= 2 or not matrix.is_local:  # two threads fit, or BLAS keeps both busy
        return None
    sharing = min(threads, len(tiles(width, threads)))
    if sharing < tuning.SHARING_GAIN * _cross_workers(width, dtype, allowance):
        return None
    rows = _affordable_rows(max(width, matrix.shape[1]), dtype, allowance, 1)
    return BlockPlan(min(rows, tuning.MOST_CROSS_ROWS), 1, progress, sharing=threads)


def stays_sparse(matrix: Matrix) -> bool:
    """Whether its cross product is quicker without filling in the zeros."""
    n, p = matrix.shape
    return matrix.sparse and matrix.entries < tuning.DENSE_CROSS_DENSITY * n * p


def factor_plan(matrix: Matrix, allowance: int, progress: Progress | None) -> BlockPlan:
    """Blocks for a QR. Where few workers have room, one runs, and LAPACK takes the threads."""
    length, width = matrix.shape
    rows = max(tuning.QR_ENTRIES // width, 4 * width)
    workers = max(min(allowance // (3 * 8 * rows * width), -(-length // rows)), 1)
    # Part of LAPACK's QR is serial, so a few workers beat many of its threads. Around a narrow
    # fit it is held to one.
    suits_lapack = workers**2 < thread_count() and width > tuning.QUICK_EIGH_SIZE
    return BlockPlan(rows, 1 if suits_lapack else workers, progress)


def _cross_workers(width: int, dtype: DType, allowance: int) -> int:
    """How many workers have room for a cross product of their own."""
    return max(allowance // (2 * width * width * (8 + dtype.itemsize)), 1)


def _affordable_rows(width: int, dtype: DType, allowance: int, workers: int) -> int:
    """Rows in a block, such that the workers' copies take a third of the allowance at most."""
    return max(allowance // (3 * max(workers, 2) * width * dtype.itemsize), 256)


def _sparse_cross_entries(width: int) -> int:
    return max(tuning.SPARSE_COPY_ENTRIES, min(width * width, tuning.LARGE_ENTRIES))
