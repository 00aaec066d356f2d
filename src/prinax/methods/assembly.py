"""Making a model from any solver's answer: the sign rule, and the record of the fit."""

import numpy as np

from prinax._util.arrays import FLOAT32, Array, result_dtype, row_bands
from prinax.methods.problem import Problem
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.solvers.solve import Solution
from prinax.standardize.first_pass import FirstPass


def assemble(problem: Problem, measured: FirstPass, solution: Solution) -> Model:
    data, how, unit = problem.data, problem.standardization, measured.unit
    components = np.ascontiguousarray(solution.axes.T, result_dtype(data.matrix.dtype))
    fix_signs(components)
    names, constant = data.names, (~measured.varying).nonzero()[0].tolist()
    info = FitInfo(
        solver=solution.solver,
        reason=solution.reason,
        passes=max(problem.progress.passes, 1),
        accuracy=solution.accuracy,
        residual=solution.residual,
        constant_columns=tuple([names[column] for column in constant] if names else constant),
        notes=data.notes,
    )
    model = Model(
        components=components,
        singular_values=np.sqrt(solution.values) * unit,
        resolved=solution.resolved,
        total_norm=solution.total**0.5 * unit,
        residual_norm=solution.leftover**0.5 * unit,
        residual_dimensions=solution.leftover_dimensions,
        n_samples=data.shape[0],
        total_weight=measured.weight,
        ddof=how.ddof,
        centered=how.center,
        scaled=how.scale,
        whiten=bool(problem.options["whiten"]),
        info=info,
        _columns=measured.columns,
        _preparation=data.preparation,
        _weighted_columns=data.column_weights is not None,
        _files=data.files,
    )
    return model.truncate(1.0) if problem.wanted.share == 1 else model


def fix_signs(components: Array) -> None:
    """Make each axis's largest entry positive. Entries that tie within rounding go to the first."""
    tie = 1e-5 if components.dtype == FLOAT32 else 1e-9
    for axes in row_bands(components):
        sizes = np.abs(axes)
        leaders = (sizes >= (1 - tie) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        axes *= np.sign(axes[np.arange(len(axes)), leaders])[:, None]
