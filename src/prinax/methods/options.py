"""How a fit is to be made, checked once."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from prinax._util.progress import Progress
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.arrays import checked_weights, on_host
from prinax.options import check_choice
from prinax.solvers.plan import SOLVERS
from prinax.standardize.first_pass import Standardization


@dataclass(frozen=True, eq=False)
class Settings:
    standardization: Standardization
    whiten: bool = False
    solver: str = "auto"
    tol: float | None = None
    memory: int | str | None = None
    progress: Progress = field(default_factory=Progress)


def checked_settings(
    *,
    center: Any = True,
    scale: Any = False,
    whiten: Any = False,
    ddof: Any = 1,
    column_weight: Any = None,
    solver: Any = "auto",
    tol: Any = None,
    memory: int | str | None = None,
    progress: bool = False,
) -> Settings:
    """The arguments of `fit` that are not about the data."""
    check_choice("solver", solver, SOLVERS)
    if not (isinstance(ddof, int | Real) and 0 <= float(ddof) < math.inf):
        raise InputError(f"ddof={ddof!r} must be a number that is not negative, usually 1 or 0.")
    if tol is not None and not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise InputError(f"tol={tol!r} must be a relative error from 0 to below 1, such as 1e-3.")
    for name, value in (("center", center), ("scale", scale), ("whiten", whiten)):
        if not isinstance(value, int | np.bool_):
            raise InputError(f"{name}={value!r} must be True or False.")
    if column_weight is not None:
        column_weight = on_host(column_weight)
        count, place = np.size(column_weight), "column {}".format
        column_weight = checked_weights(column_weight, count, "column_weight", "column", place)
        if zeros := int((column_weight == 0).sum()):
            raise InputError(
                f"column_weight is 0 for {counted(zeros, 'column')}. Use exclude for those instead."
            )
    standardization = Standardization(bool(center), bool(scale), float(ddof), column_weight)
    tol = None if tol is None else float(tol)
    return Settings(standardization, bool(whiten), solver, tol, memory, Progress(progress))


SETTING_NAMES = tuple(checked_settings.__kwdefaults__ or ())
