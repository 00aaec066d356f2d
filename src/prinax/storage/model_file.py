"""A model's fields as an .npz archive. docs/formats.md describes the layout."""

import math
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from prinax.info import FitInfo
from prinax.standardize.columns import PER_COLUMN, Columns
from prinax.storage.npz import read_npz, write_npz

VERSION = 1

_SCALARS: dict[str, type] = {
    "total_norm": float,
    "residual_norm": float,
    "residual_dimensions": float,
    "n_samples": int,
    "total_weight": float,
    "ddof": float,
    "centered": bool,
    "scaled": bool,
    "whiten": bool,
}


def write_fields(path: str | PathLike[str], fields: dict[str, Any]) -> None:
    arrays = {name: fields[name] for name in ("components", "singular_values", "resolved")}
    arrays |= {name: getattr(fields["columns"], name) for name in PER_COLUMN}
    with np.errstate(over="ignore", under="ignore"):  # for readers with NumPy alone
        deviations = fields["singular_values"] / (fields["total_weight"] - fields["ddof"]) ** 0.5
        arrays["explained_variance"] = np.square(deviations)
    write_npz(path, "model", VERSION, _scalar_fields(fields), arrays)


def _scalar_fields(fields: dict[str, Any]) -> dict[str, Any]:
    scalars = {name: kind(fields[name]) for name, kind in _SCALARS.items()}
    shrinkage = None if fields["shrinkage"] is None else fields["shrinkage"].tolist()
    lists = {"feature_names": fields["feature_names"], "shrinkage": shrinkage}
    return {**scalars, **lists, "info": asdict(fields["info"])}


def read_fields(path: str | PathLike[str]) -> dict[str, Any]:
    names = ("components", "singular_values", "resolved", *PER_COLUMN)
    return read_npz(path, "model", VERSION, names, _model_fields)


def _model_fields(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Model`. Raises ValueError if they do not belong together."""
    count, width = arrays["components"].shape
    shapes = {"components": (count, width), "singular_values": (count,), "resolved": (count,)}
    for name, array in arrays.items():
        kind = "b" if name == "resolved" else "f"
        is_sound = array.dtype.kind == kind and array.shape == shapes.get(name, (width,))
        if not (is_sound and np.isfinite(array).all()):
            raise ValueError(f"{name} has the wrong shape, type or values")
    scalars = {name: kind(header[name]) for name, kind in _SCALARS.items()}
    names, shrinkage = header["feature_names"], header["shrinkage"]
    checks = (
        all(0 <= value < math.inf for value in scalars.values()),
        scalars["total_weight"] > scalars["ddof"],
        min(scalars["total_norm"], scalars["residual_dimensions"], arrays["scale"].min()) > 0,
        names is None or len(names) == width,
    )
    if not all(checks):
        raise ValueError("its header and arrays disagree")
    info = header["info"]
    return {
        **{name: arrays[name] for name in shapes},
        **scalars,
        "columns": Columns(*(arrays[name] for name in PER_COLUMN)),
        "feature_names": None if names is None else tuple(map(str, names)),
        "shrinkage": None if shrinkage is None else np.array(shrinkage, float).reshape(count),
        "info": FitInfo(
            str(info["solver"]),
            str(info["reason"]),
            int(info["passes"]),
            float(info["accuracy"]),
            float(info["residual"]),
            tuple(info["constant_columns"]),
            tuple(map(str, info["notes"])),
        ),
    }
