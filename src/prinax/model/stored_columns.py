"""A model's grid, or its variants, as the header entries and arrays of a file."""

from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.io.grid import Coordinate, Grid
from prinax.prep.genotypes import Reference

Stored = tuple[dict[str, Any], dict[str, Array]]


def grid_parts(grid: Grid) -> Stored:
    coordinates = {name: each.dims for name, each in grid.coordinates.items()}
    header = {
        "shape": grid.shape,
        "dims": grid.dims,
        "coordinates": coordinates,
        "latitude": grid.latitude,
        "units": grid.units,
    }
    arrays = {f"coordinate{n}": each.values for n, each in enumerate(grid.coordinates.values(), 1)}
    return {"grid": header}, arrays | ({} if grid.cells is None else {"cells": grid.cells})


def stored_grid(header: dict[str, Any], arrays: dict[str, Array], n_inputs: int) -> Grid | None:
    """Raises ValueError or KeyError if the parts do not belong together."""
    if (stored := header.get("grid")) is None:
        return None
    shape, dims = (
        tuple(map(int, stored["shape"])),
        stored["dims"] and tuple(map(str, stored["dims"])),
    )
    sizes = dict(zip(dims, shape, strict=True)) if dims else {}
    coordinates = {
        str(name): Coordinate(
            tuple(own), arrays[f"coordinate{n}"].reshape([sizes[dim] for dim in own])
        )
        for n, (name, own) in enumerate(stored["coordinates"].items(), 1)
    }
    grid = Grid(
        shape, dims, coordinates, stored["latitude"], stored["units"], cells := arrays.get("cells")
    )
    if cells is None:
        is_sound = grid.size == n_inputs
    else:
        is_sound = (
            cells.dtype.kind == "i"
            and cells.shape == (n_inputs,)
            and 0 <= cells.min() <= cells.max() < grid.size
        )
    if not is_sound or min(shape) < 1 or grid.latitude not in (None, *coordinates):
        raise ValueError("its grid and arrays disagree")
    return grid


def reference_parts(reference: Reference) -> Stored:
    header = {"alleles": reference.alleles.tolist(), "tolerated_missing": reference.tolerated}
    return header, {"origin": reference.means}


def stored_reference(
    header: dict[str, Any], arrays: dict[str, Array], n_inputs: int
) -> Reference | None:
    """Raises ValueError or KeyError if the parts do not belong together."""
    if "alleles" not in header:
        return None
    alleles, means = np.array(header["alleles"], "T"), arrays["origin"].astype(float)
    is_sound = alleles.shape == (n_inputs, 2) and means.shape == (n_inputs,)
    if not (is_sound and ((means > 0) & (means < 2)).all() and header["input_names"]):
        raise ValueError("its variants and arrays disagree")
    return Reference(alleles, means, float(header["tolerated_missing"]))
