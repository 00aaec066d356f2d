"""Principal component analysis, step by step.

Rows are observations: X is n x p. With Z = (X − mean) / scale, the principal axes are the leading
eigenvectors of ZᵀZ, and their variances are its eigenvalues over n − ddof.
"""

from prinax._util.progress import Progress
from prinax._util.threads import own_threads
from prinax.methods.assembly import Fit, assemble
from prinax.methods.problem import Problem
from prinax.methods.shortcut import solve_small
from prinax.model.components import ComponentChoice
from prinax.options import FitOptions
from prinax.prep.prepared import Prepared
from prinax.solvers.plan import choose_plan, suits_own_threads
from prinax.solvers.solve import solve
from prinax.standardize.first_pass import first_pass


def pca(data: Prepared, wanted: ComponentChoice, options: FitOptions, progress: Progress) -> Fit:
    """The model of complete rows. Raises `NonFiniteError` at a missing cell."""
    problem = Problem(data, wanted, options, progress)
    if small := solve_small(problem):  # the same steps in a few calls, where calls take the time
        return assemble(problem, *small)

    X = data.matrix.for_many_passes()
    plan = choose_plan(X, problem.n_components, options["solver"], options["memory"])
    with own_threads(needed=suits_own_threads(X)):
        # Centre and scale. One pass finds each column's mean and spread, and ZᵀZ too if the plan
        # needs it. Z is never formed: it offers products, which standardise a block at a time.
        raw = plan.raw_rows(X, progress)
        Z, measured = first_pass(raw, problem.standardization, plan.needs_cross)

        # Find the leading eigenpairs of ZᵀZ, and check them against the accuracy contract.
        solution = solve(Z, plan, problem.request(Z, measured), measured)

    # Make the largest entry of each axis positive, and keep the axes with their variances.
    return assemble(problem, measured, solution)
