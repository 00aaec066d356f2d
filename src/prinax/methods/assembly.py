"""Making a model from any solver's answer: the sign rule, and the record of the fit."""

from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import FLOAT32, Array, result_dtype, row_bands
from prinax.methods.problem import Problem
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.prep.prepared import Prepared
from prinax.solvers.solve import Solution
from prinax.standardize.first_pass import FirstPass


class Fit(NamedTuple):
    """A model, the complete rows that it was fitted on, and their scores if those came free."""

    model: Model
    rows: Prepared
    scores: Array | None = None


def assemble(problem: Problem, measured: FirstPass, solution: Solution) -> Fit:
    data, how, unit = problem.data, problem.standardization, measured.unit
    components = np.ascontiguousarray(solution.axes.T, result_dtype(data.matrix.dtype))
    signs = fix_signs(components)
    names = data.names
    constant: list[Any] = (~measured.varying).nonzero()[0].tolist()
    if data.grid and data.grid.dims:
        names, constant = None, data.grid.cell_names(np.array(constant, int))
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
        robust=bool(problem.options["robust"]),
        info=info,
        _columns=measured.columns,
        _preparation=data.preparation,
        _weighted_columns=problem.options["column_weight"] is not None,
        _files=data.files,
    )
    if problem.wanted.share == 1:
        return Fit(model.truncate(1.0), data)
    if solution.scores is None or components.dtype != solution.scores.dtype:
        return Fit(model, data)
    factors = signs * unit * (model._whitening if model.whiten else 1)
    return Fit(model, data, solution.scores * factors)


def fix_signs(components: Array) -> Array:
    """Make each axis's largest entry positive, and give the signs that did it.

    Entries that tie within rounding go to the first.
    """
    signs = []
    tie = 1e-5 if components.dtype == FLOAT32 else 1e-9
    for axes in row_bands(components):
        sizes = np.abs(axes)
        leaders = (sizes >= (1 - tie) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        signs.append(np.sign(axes[np.arange(len(axes)), leaders]))
        axes *= signs[-1][:, None]
    return signs[0] if len(signs) == 1 else np.concatenate(signs)
