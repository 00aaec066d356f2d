"""A model's fields as an .npz archive. docs/formats.md describes the layout."""

import math
import re
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import numpy as np

from prinax.io.dataset import Placement
from prinax.model.info import FitInfo
from prinax.model.npz import read_npz, write_npz
from prinax.model.stored_columns import grid_parts, reference_parts, stored_grid, stored_reference
from prinax.model.stored_steps import chain_arrays, stored_chain
from prinax.prep.categories import Categories
from prinax.prep.prepared import Preparation
from prinax.standardize.columns import PER_COLUMN, ColumnStatistics

VERSION = 2

_PER_COMPONENT = ("components", "singular_values", "resolved")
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
    arrays = {name: fields[name] for name in _PER_COMPONENT}
    arrays |= {name: getattr(fields["_columns"], name) for name in PER_COLUMN}
    with np.errstate(over="ignore", under="ignore"):  # for readers with NumPy alone
        deviations = fields["singular_values"] / (fields["total_weight"] - fields["ddof"]) ** 0.5
        arrays["explained_variance"] = np.square(deviations)
    preparation, shrinkage = fields["_preparation"], fields["shrinkage"]
    header = {name: kind(fields[name]) for name, kind in _SCALARS.items()} | {
        "robust": fields["robust"],
        "weighted_columns": fields["_weighted_columns"],
        "feature_names": preparation.feature_names,
        "shrinkage": None if shrinkage is None else shrinkage.tolist(),
        "placement": preparation.placement and preparation.placement._asdict(),
        "na": preparation.na,
        "layer": preparation.layer,
        "info": asdict(fields["info"]),
    }
    version = 1  # the first that holds this model, so that as many releases as can will read it
    if chain := preparation.chain:
        version, arrays = 2, arrays | chain_arrays(chain)
        header |= {"prep": chain.text}
    if categories := preparation.categories:
        version, arrays = 2, arrays | {"level_shares": categories.shares}
        header |= {"levels": categories.levels}
    if grid := preparation.grid:
        entries, parts = grid_parts(grid)
        header, arrays = header | entries | {"coslat": preparation.weights_latitude}, arrays | parts
        version = 2 if grid.cells is not None or grid.dims else version
    if reference := preparation.reference:
        entries, parts = reference_parts(reference)
        version, header, arrays = 2, header | entries, arrays | parts
    if version > 1:
        header |= {"input_names": preparation.input_names, "n_inputs": preparation.n_inputs}
    write_npz(path, "model", version, header, arrays)


def read_fields(path: str | PathLike[str]) -> dict[str, Any]:
    return read_npz(path, "model", VERSION, _model_fields)


def _model_fields(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Model`. Raises ValueError if they do not belong together."""
    count, width = arrays["components"].shape
    shapes = {"components": (count, width), "singular_values": (count,), "resolved": (count,)}
    for name in _PER_COMPONENT + PER_COLUMN:
        array, kind = arrays[name], "b" if name == "resolved" else "f"
        is_sound = array.dtype.kind == kind and array.shape == shapes.get(name, (width,))
        if not (is_sound and np.isfinite(array).all()):
            raise ValueError(f"{name} has the wrong shape, type or values")
    scalars = {name: kind(header[name]) for name, kind in _SCALARS.items()}
    shrinkage, info = header["shrinkage"], header["info"]
    checks = (
        all(0 <= value < math.inf for value in scalars.values()),
        scalars["total_weight"] > scalars["ddof"],
        min(scalars["total_norm"], scalars["residual_dimensions"], arrays["scale"].min()) > 0,
    )
    if not all(checks):
        raise ValueError("its header and arrays disagree")
    # The first release did not record this. Without scaling, only weights give a column a scale.
    has_weights = not scalars["scaled"] and (arrays["scale"] != 1).any()
    scalars["_weighted_columns"] = bool(header.get("weighted_columns", has_weights))
    return {
        **{name: arrays[name] for name in shapes},
        **scalars,
        "robust": bool(header.get("robust")),
        "_columns": ColumnStatistics(*(arrays[name] for name in PER_COLUMN)),
        "_preparation": _preparation(header, arrays, width),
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


def _preparation(header: dict[str, Any], arrays: dict[str, Any], width: int) -> Preparation:
    names = header.get("input_names", header["feature_names"])
    names = None if names is None else tuple(map(str, names))
    n_inputs, na = int(header.get("n_inputs", width)), tuple(map(str, header.get("na", ())))
    if n_inputs > max([width, *(array.size for array in arrays.values())]):
        raise ValueError("its header and arrays disagree")
    chain = stored_chain(header, arrays, n_inputs)
    categories = _categories(header["levels"], arrays) if "levels" in header else None
    found = Preparation(names, n_inputs, _placement(header, n_inputs), na, chain, categories)
    found = replace(
        found,
        grid=stored_grid(header, arrays, n_inputs),
        weights_latitude=bool(header.get("coslat")),
        layer=header.get("layer") and str(header["layer"]),
        reference=stored_reference(header, arrays, n_inputs),
    )
    n_levels = len(categories.shares) if categories else 0
    if found.n_numeric + n_levels != width or (names and len(names) != n_inputs):
        raise ValueError("its header and arrays disagree")
    return found


def _categories(stored: dict[str, list[str]], arrays: dict[str, Any]) -> Categories:
    levels = {name: tuple(map(str, own)) for name, own in dict(stored).items()}
    shares = arrays["level_shares"].astype(float)
    are_distinct = levels and all(0 < len(own) == len(set(own)) for own in levels.values())
    are_shares = ((shares >= 0) & (shares <= 1)).all()
    if not (are_distinct and are_shares and shares.shape == (sum(map(len, levels.values())),)):
        raise ValueError("its levels and arrays disagree")
    return Categories(levels, shares)


def _placement(header: dict[str, Any], count: int) -> Placement | None:
    if "placement" not in header:
        return _implied_placement(header["feature_names"] or [], header["info"]["notes"])
    if (stored := header["placement"]) is None:
        return None
    positions, width = tuple(map(int, stored["positions"])), stored["width"]
    width = None if width is None else int(width)
    is_inside = all(0 <= at < (math.inf if width is None else width) for at in positions)
    if not is_inside or not len(set(positions)) == len(positions) == count:
        raise ValueError("its placement and arrays disagree")
    return Placement(positions, width)


def _implied_placement(names: list[str], notes: list[str]) -> Placement | None:
    """In a file that has none, names such as V1, V3, V4 say where the columns stood."""
    if not names or not all(re.fullmatch(r"V[1-9]\d*", name) for name in names):
        return None
    positions = tuple(int(name[1:]) - 1 for name in names)
    if positions != tuple(range(len(names))):
        return Placement(positions, None)
    # V1, V2, V3 are the whole table, unless the fit says that it dropped the last columns.
    is_cut = any(re.match(r"Dropped \S+ of \S+ columns", note) for note in notes)
    return Placement(positions, None if is_cut else len(names))
