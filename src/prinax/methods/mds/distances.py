"""Reading and checking a matrix of distances: square, condensed, or one triangle."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, quiet, result_dtype, spans
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.inputs import as_dataset
from prinax.io.recognize import has_names
from prinax.io.request import ReadRequest
from prinax.matrix.dense import as_numbers
from prinax.messages import advice
from prinax.options import ReadOptions


def read_distances(distances: Any, options: ReadOptions) -> tuple[Array, Dataset]:
    """A square matrix, and the dataset that has its rows' names and labels."""
    if not has_names(distances) and np.ndim(distances) == 1:
        distances = as_numbers(distances)[:, None]
    request = ReadRequest.from_keywords(options | {"keep_totals": True}, triangle=True)
    dataset = as_dataset(distances, request)
    if dataset.shape[1] == 1 and dataset.ids is None:
        dataset = as_dataset(_from_condensed(dataset.to_numpy()[:, 0]))
    length, width = dataset.shape
    if length != width:
        raise InputError(
            f"A distance matrix is square, and this one is {length:,} x {width:,}. "
            + advice(
                "If these are measurements, name a metric, such as {metric='euclidean'}. If its "
                "first row was taken for names, use {header=False}."
            )
        )
    ids = None if dataset.ids is None else [str(name) for name in dataset.ids]
    if ids and dataset.names and dataset.has_header:
        dataset = dataset.take_columns(_column_of_each_row(ids, dataset.names))
    elif ids is None and dataset.names and dataset.has_header:
        dataset = replace(dataset, ids=np.array(dataset.names, object))
    matrix = _completed_triangle(dataset.to_numpy())
    check_distances(matrix, dataset)
    return matrix, dataset


def _column_of_each_row(ids: list[str], names: tuple[str, ...]) -> list[int]:
    """Match columns to rows by name, or else keep their order, which symmetry must confirm."""
    found = Header(names, len(names)).match(ids)
    columns = [column for column in found if column is not None]
    return columns if len(set(columns)) == len(ids) else list(range(len(ids)))


def _from_condensed(values: Array) -> Array:
    from scipy.spatial.distance import squareform

    size = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if size * (size - 1) // 2 != len(values):
        raise InputError(
            f"Condensed distances have n(n − 1)/2 entries, and {len(values):,} is no such number. "
            "Pass what scipy's pdist gives, or a square matrix."
        )
    return np.asarray(squareform(values, checks=False))


def _completed_triangle(matrix: Array) -> Array:
    """Fill in the diagonal and the other triangle, which tables of distances often leave empty."""
    if len(matrix) < 2 or not np.isnan([matrix[0, 0], matrix[0, -1], matrix[-1, 0]]).any():
        return matrix
    completed = np.where(np.isnan(matrix), matrix.T, matrix)
    np.fill_diagonal(completed, np.nan_to_num(completed.diagonal()))
    return completed


def check_values(matrix: Array, dataset: Dataset) -> None:
    if not (matrix.min() >= 0 and matrix.max() < math.inf):
        row, column = np.argwhere(~((matrix >= 0) & (matrix < math.inf)))[0]
        problem = "negative" if matrix[row, column] < 0 else "missing or infinite"
        raise InputError(
            f"The distance at {_place(dataset, row, column)} is {problem} "
            f"({matrix[row, column]}). Mend it."
        )


@quiet
def check_distances(matrix: Array, dataset: Dataset) -> None:
    check_values(matrix, dataset)
    tolerance = float(matrix.max()) * (1e-5 if result_dtype(matrix.dtype) == np.float32 else 1e-7)
    if matrix.diagonal().max() > tolerance:
        row = int(matrix.diagonal().argmax())
        raise InputError(
            f"The diagonal is not zero: {_place(dataset, row, row)} is {matrix[row, row]}. "
            "If these are similarities, turn them into distances first."
        )
    for rows in spans(0, len(matrix), tuning.SYMMETRY_TILE):
        for columns in spans(0, rows.stop, tuning.SYMMETRY_TILE):
            tile, mirror = matrix[rows, columns], matrix[columns, rows].T
            asymmetry = np.abs(np.subtract(tile, mirror, dtype=float))
            if asymmetry.max() > tolerance:
                down, across = divmod(int(asymmetry.argmax()), asymmetry.shape[1])
                row, column = rows.start + down, columns.start + across
                raise InputError(
                    f"The matrix is not symmetric: {_place(dataset, row, column)} is "
                    f"{matrix[row, column]}, and its mirror is {matrix[column, row]}. "
                    "Mend it, or average it with its transpose."
                )


def _place(dataset: Dataset, row: int, column: int) -> str:
    return f"{dataset.row_name(row)}, column {dataset.column_name(column)}"
