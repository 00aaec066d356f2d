"""A NumPy array as a source."""

from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.matrix.base import Source
from prinax.matrix.dense import DenseBlock

_COPIED_ENTRIES = 2**20


class ArraySource(Source):
    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = values.shape
        self.dtype = values.dtype
        self.strided = abs(values.strides[0]) < abs(values.strides[1])

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.values[span])

    def selection(self, rows: slice | Array | None, columns: Array | None) -> "ArraySource | None":
        values = self.values
        if isinstance(rows, slice):
            values, rows = values[rows], None
        if columns is not None and (np.diff(columns) == 1).all():
            values, columns = values[:, columns[0] : columns[-1] + 1], None
        if (rows is None and columns is None) or values.size <= _COPIED_ENTRIES:
            return ArraySource(DenseBlock(values).take(rows, columns).values)
        return None

    def transposed(self) -> "ArraySource":
        return ArraySource(self.values.T)


def as_numbers(data: Any) -> Array:
    if type(data) is np.ndarray and data.dtype.kind != "O":
        return data
    try:
        if np.ma.is_masked(data):
            return np.asarray(data.astype(np.result_type(data.dtype, np.float32)).filled(np.nan))
        values = np.asarray(data)
        return values.astype(np.float64) if values.dtype.kind == "O" else values
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data ({type(data).__name__}) is not a table of numbers: {error}. "
            "Pass rows of equal length that hold only numbers."
        ) from None
