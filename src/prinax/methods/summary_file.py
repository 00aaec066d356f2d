"""A summary as an .npz archive. docs/formats.md describes the layout."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import FLOAT64, Array, DType, portable_dtype
from prinax.model.npz import read_npz, write_npz
from prinax.model.stored_steps import stored_steps
from prinax.prep.step import Step, steps_text
from prinax.standardize.factor import Factored

VERSION = 2

_ARRAYS = ("origin", "offset", "root")


class Stored(NamedTuple):
    factored: Factored
    n_samples: int
    dtype: DType
    feature_names: tuple[str, ...] | None
    steps: tuple[Step, ...]


def write_summary(path: str | PathLike[str], stored: Stored) -> None:
    header = {
        "n_samples": stored.n_samples,
        "weight": stored.factored.weight,
        "dtype": portable_dtype(stored.dtype).str,
        "feature_names": stored.feature_names,
    }
    arrays = {name: getattr(stored.factored, name) for name in _ARRAYS}
    if stored.steps:
        header["prep"] = steps_text(stored.steps)
    write_npz(path, "summary", 2 if stored.steps else 1, header, arrays)


def read_summary(path: str | PathLike[str]) -> Stored:
    return read_npz(path, "summary", VERSION, _interpreted)


def _interpreted(header: dict[str, Any], arrays: dict[str, Array]) -> Stored:
    factored, names = (
        Factored(float(header["weight"]), *map(arrays.__getitem__, _ARRAYS)),
        header["feature_names"],
    )
    _rows, width = factored.root.shape
    checks = (
        factored.origin.shape == factored.offset.shape == (width,),
        names is None or len(names) == width,
        all(array.dtype == FLOAT64 and np.isfinite(array).all() for array in arrays.values()),
        0 <= factored.weight < np.inf,
    )
    if not all(checks):
        raise ValueError("its header and arrays disagree")
    names = names and tuple(map(str, names))
    # Older files may name a long double, which not every processor has.
    dtype = FLOAT64 if header["dtype"][1:] in ("f12", "f16") else np.dtype(header["dtype"])
    steps = stored_steps(header.get("prep", ""))
    if any(step.learns for step in steps):
        raise ValueError("it names a step that a summary cannot hold")
    return Stored(factored, int(header["n_samples"]), dtype, names, steps)
