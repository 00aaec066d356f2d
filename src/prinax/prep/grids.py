"""Preparing a grid: leaving out the cells that are never observed, and weighting by latitude."""

import operator
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax._util.progress import Progress
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.grid import Grid
from prinax.matrix.block import Block
from prinax.matrix.selected import select
from prinax.prep.step import Step

#: The weight of a pole, which has no area. It is too small to count, but can be divided by.
POLE_WEIGHT = 1e-24


class CosineOfLatitude(Step):
    """It sets the columns' weights, so it follows any scaling, and rebuilt rows are unweighted."""

    def describe(self) -> str:
        return "Each cell was weighted by the square root of the cosine of its latitude."


def split_weighting(steps: tuple[Step, ...]) -> tuple[tuple[Step, ...], bool]:
    """The other steps, and whether they end with coslat."""
    if any(isinstance(step, CosineOfLatitude) for step in steps[:-1]):
        raise InputError("The step coslat weights the finished columns, so put it last.")
    is_weighted = bool(steps) and isinstance(steps[-1], CosineOfLatitude)
    return steps[: len(steps) - is_weighted], is_weighted


def latitude_weights(grid: Grid | None) -> Array:
    """The weight of each column's variance."""
    if grid is None or grid.latitude is None:
        raise InputError(
            "The step coslat needs a grid with latitudes: a NetCDF file or an xarray DataArray "
            "with a coordinate called lat or latitude."
        )
    latitudes = grid.by_column(grid.latitude)
    if latitudes.dtype.kind not in "fiu" or not (np.abs(latitudes) <= 90.001).all():
        raise InputError(f"The step coslat needs {grid.latitude} in degrees from −90 to 90.")
    cosines = np.sin(np.radians(90 - np.abs(latitudes.astype(float))))  # exactly 0 at a pole
    return np.asarray(np.maximum(cosines, POLE_WEIGHT))


def without_unobserved(dataset: Dataset, progress: Progress) -> tuple[Dataset, Array | None]:
    """Without the cells that are missing in every row, such as land, and which columns are left."""
    matrix = dataset.matrix
    if matrix.dtype.kind != "f" or not matrix.exact_length():
        return dataset, None
    if not len(suspects := matrix.read(slice(0, 1)).non_finite()[1]):
        return dataset, None

    def are_empty(_span: slice, block: Block) -> Array:
        return np.asarray(np.isnan(block.take(None, suspects).dense()).all(axis=0))

    plan = matrix.blocks_of(tuning.SCANNED_ENTRIES, progress)
    empty = suspects[matrix.fold(are_empty, operator.and_, plan)]
    if len(empty) in (0, matrix.shape[1]):
        return dataset, None
    kept = np.delete(np.arange(matrix.shape[1]), empty)
    note = f"Left out {len(empty):,} of {matrix.shape[1]:,} cells, which are always missing."
    return dataset.take_columns(kept.tolist()).noting(note), kept


def on_grid(dataset: Dataset, grid: Grid) -> Dataset:
    """New rows with exactly the columns of a fitted grid. A table counts as a flattened grid."""
    if dataset.grid is not None:
        columns = grid.columns_in(dataset.grid)
    elif dataset.shape[1] == grid.size:
        columns = grid.positions
    else:
        return dataset
    is_same = len(columns) == dataset.shape[1] and (np.diff(columns) == 1).all()
    matrix = dataset.matrix if is_same else select(dataset.matrix, None, columns)
    return replace(dataset, matrix=matrix, grid=grid, names=None, column_dtypes=())
