"""Whether a cross product should go through 16-bit integers, judged from a sample of the rows.

The sample only makes a route likely to pay. The kernel checks every value that it takes as exact,
and a solver checks the errors of rounded ones against the contract.
"""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, quiet, result_dtype
from prinax._util.progress import Progress
from prinax._util.threads import thread_count
from prinax.matrix.base import BlockPlan, Matrix, Pairing
from prinax.matrix.costs import may_pair, may_round
from prinax.matrix.kernels.pairs import GROUP_ROWS
from prinax.matrix.kernels.processor import has_pair_products

#: Whole numbers, pixels over their range, and a few decimals.
_GAINS = (1, 255, 256, 10, 100, 1000)
#: Means and scales keep this error whatever a solver does, so it must be well within the contract.
_MAX_GRID_ERROR = {FLOAT32: 1e-5, FLOAT64: 1e-11}
_SAMPLE_PARTS, _PART_ROWS = 16, 16
#: With fewer rows for each column, rounding suits only a spectrum whose top stands out this far.
_ROWS_FOR_ANY_SPECTRUM, _STANDING_OUT = 32, 12


def paired_plan(
    matrix: Matrix,
    is_weighted: bool,
    rounds: bool,
    scale: bool,
    allowance: int,
    progress: Progress | None,
) -> BlockPlan | None:
    """The first pass through integers, or None. Only with `rounds` may they be inexact."""
    p = matrix.shape[1]
    if not may_pair(matrix) or allowance < tuning.KERNEL_BYTES:
        return None
    sample = _sample(matrix, 2)
    pairing = None if is_weighted else _exact_pairing(sample, matrix)
    if pairing is None and rounds and may_round(matrix):
        pairing = _rounded_pairing(matrix, scale)
    if pairing is None or not has_pair_products():  # asking loads LLVM, so it comes last
        return None
    threads = thread_count()
    if threads * 8 * p * p <= min(tuning.OWN_CROSS_BYTES * threads, allowance // 2):
        groups = max(tuning.SCANNED_ENTRIES // (GROUP_ROWS * p), 1)
        return BlockPlan(groups * GROUP_ROWS, progress=progress, pairing=pairing)
    groups = min(max(threads, 4), max(allowance // (8 * GROUP_ROWS * p), 1))
    pairing = pairing._replace(threads=threads)
    return BlockPlan(groups * GROUP_ROWS, 1, progress, pairing=pairing, sharing=threads)


def _rounded_pairing(matrix: Matrix, scale: bool) -> Pairing | None:
    """The longest run whose errors are likely to meet the contract. Fewer rows need finer steps."""
    n, p = matrix.shape
    if n >= max(60 * p, 2**16):
        return Pairing(None, 256)
    if n >= _ROWS_FOR_ANY_SPECTRUM * p or _stands_out(_sample(matrix, _PART_ROWS), scale):
        return Pairing(None, 128)
    return Pairing(None, 64) if 2 * n >= _ROWS_FOR_ANY_SPECTRUM * p else None


@quiet
def grid_error(means: Array, variances: Array, stored: DType) -> float:
    """The relative error in sums of squares from taking floats as the fractions that they round.

    It grows with a column's distance from zero, and is infinite where no later pass could mend it.
    """
    farthest = (np.square(means) / variances).max(where=means != 0, initial=0)
    error = float(8 * np.finfo(stored).eps * np.sqrt(1 + farthest))
    return error if error <= _MAX_GRID_ERROR[result_dtype(stored)] else np.inf


def _sample(matrix: Matrix, rows: int) -> Array:
    """Short stretches from all along the matrix, or from its start if reading elsewhere is slow."""
    if matrix.granule > 1 or matrix.fetch_seconds:
        return matrix.read(slice(0, min(_SAMPLE_PARTS * rows, matrix.shape[0]))).dense()
    starts = np.linspace(0, matrix.shape[0] - rows, _SAMPLE_PARTS).astype(int).tolist()
    return np.concatenate([matrix.read(slice(start, start + rows)).dense() for start in starts])


@quiet
def _exact_pairing(sample: Array, matrix: Matrix) -> Pairing | None:
    stored, values = matrix.dtype, sample.astype(FLOAT64)
    if stored.itemsize > 8:
        return None
    for gain in _GAINS if stored.kind == "f" and stored.itemsize > 2 else (1,):
        tolerance = 0 if gain == 1 else 2 * float(np.finfo(stored).eps)
        if all(_are_whole(part * gain, tolerance) for part in (values[0], values)):
            if gain != 1 and grid_error(values.mean(axis=0), values.var(axis=0), stored) == np.inf:
                return None
            # The longest run whose columns are likely to be short enough for an int32.
            rows = 2**31 / (1.5 * gain**2 * values.var(axis=0).max() + 1)
            run = min(2 ** int(np.log2(max(rows, 1))), GROUP_ROWS)
            return Pairing(gain, run) if run >= tuning.SHORTEST_PAYING_RUN else None
    return None


def _are_whole(values: Array, tolerance: float) -> bool:
    sizes = np.abs(values)
    return bool(((np.abs(values - np.rint(values)) <= tolerance * sizes) & (sizes < 2**22)).all())


@quiet
def _stands_out(sample: Array, scale: bool) -> bool:
    """Whether the largest variance is many times a column's average, beyond what chance gives."""
    rows = sample.astype(np.float32)
    rows -= rows.mean(axis=0)
    if scale:
        rows /= np.maximum(np.sqrt(np.einsum("ij,ij->j", rows, rows)), 1e-30)
    (m, p), scores = rows.shape, rows @ rows[0]
    for _ in range(4):
        scores = rows @ (scores / np.linalg.norm(scores) @ rows)
    largest = np.linalg.norm(scores) / np.vdot(rows, rows) * p
    return bool(largest > (1 + (p / m) ** 0.5) ** 2 + _STANDING_OUT / 2)
