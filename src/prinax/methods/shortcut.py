"""The PCA of a small, well-conditioned table in a few calls. Anything in doubt is left alone."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import quiet
from prinax.methods.problem import Problem
from prinax.solvers.lapack import eigenpairs
from prinax.solvers.solve import Solution
from prinax.solvers.spectrum import fewest_holding
from prinax.standardize.first_pass import FirstPass
from prinax.standardize.small import small_cross, small_values

_ROUNDING = 1e-13  # the most that an eigenvalue of such a table is off, as a share of the trace


@quiet
def solve_small(problem: Problem) -> tuple[FirstPass, Solution] | None:
    """None unless the table is small and plain, and this answer meets the contract."""
    matrix, how = problem.data.matrix, problem.standardization
    n, p = matrix.shape
    is_plain = how.center and how.row_weights is None and how.column_weights is None
    if not is_plain or problem.options["solver"] != "auto" or p > min(n, tuning.SHORTCUT_COLUMNS):
        return None
    rows = small_values(matrix, tuning.SHORTCUT_ENTRIES)
    if rows is None or (measured := small_cross(rows, how.scale, how.ddof)) is None:
        return None
    cross, columns = measured
    try:
        values, vectors = eigenpairs(cross)
    except np.linalg.LinAlgError:
        return None
    total = sum(listed := values.tolist())
    k = problem.n_components or fewest_holding(problem.wanted.share, values, total) or p
    leftover, least = sum(listed[k:]), listed[k - 1]
    if matrix.dtype.kind == "f":  # is the last component no more than the rounding of a large mean?
        mean = columns.mean / columns.scale
        least -= 4 * n * float(np.finfo(matrix.dtype).eps) ** 2 * (float(mean @ mean) + total / n)
    error = _ROUNDING * total
    if not problem.contract.allows(error, min(least, leftover) if k < p else least):
        return None
    problem.progress.begin_pass(n)
    solution = Solution(
        values=values[:k],
        axes=vectors[:, :k],
        resolved=np.ones(k, bool),
        total=total,
        leftover=leftover,
        leftover_dimensions=leftover**2 / sum(v * v for v in listed[k:]) if k < p else 1.0,
        solver="covariance",
        reason="the data is small",
        accuracy=error / least / 2,
        residual=error / listed[0],
    )
    return FirstPass(columns, cross.diagonal(), np.ones(p, bool), float(n)), solution
