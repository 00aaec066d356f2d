"""A pandas frame as a `TypedTable`."""

from typing import Any

import numpy as np
import pandas as pd

from prinax._util.arrays import FLOAT64, Array, DType, result_dtype
from prinax.errors import InputError
from prinax.io.coded import Coded
from prinax.io.frames.results import PandasStyle
from prinax.io.frames.typed_table import SAMPLE_ROWS, uneven_vectors, vector_length
from prinax.io.roles import Roles
from prinax.io.text.cells import Kind
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix, as_numbers
from prinax.matrix.joined import side_by_side


class PandasTable:
    def __init__(self, frame: Any) -> None:
        frame, self.in_vectors = _with_vectors_spread(frame)
        self.frame = frame
        self.dtypes = list(frame.dtypes)
        self.names = [str(name) for name in frame.columns.tolist()]
        self.has_header = not frame.columns.identical(pd.RangeIndex(frame.shape[1]))
        is_default = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
        self.index = None if is_default else frame.index.to_numpy()
        self.index_name = str(frame.index.name or "id")
        self.kinds = [self._kind(column, dtype) for column, dtype in enumerate(self.dtypes)]

    def _kind(self, column: int, dtype: Any) -> Kind:
        if dtype.kind in "fiub":
            return Kind.NUMBER
        if dtype.kind == "c":
            raise InputError(
                f"Column {self.names[column]!r} holds complex numbers. Pass real ones."
            )
        if dtype.name != "object" or (len(self.frame) and type(self.frame.iat[0, column]) is str):
            return Kind.TEXT
        holds = pd.api.types.infer_dtype(self.frame.iloc[:, column])
        is_numeric = holds in ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
        return Kind.NUMBER if is_numeric else Kind.TEXT

    def is_plain_text(self, column: int) -> bool:
        return self.dtypes[column].name in ("object", "str", "string")

    def numpy_dtype(self, column: int) -> DType:
        dtype = getattr(self.dtypes[column], "numpy_dtype", self.dtypes[column])
        return dtype if isinstance(dtype, np.dtype) and dtype.kind in "fiub" else FLOAT64

    def sample(self, column: int) -> list[Any]:
        return list(self.frame.iloc[:SAMPLE_ROWS, column].tolist())

    def labels(self, column: int) -> Array:
        return np.asarray(self.frame.iloc[:, column].to_numpy())

    def coded(self, column: int) -> Coded:
        codes, values = self.frame.iloc[:, column].factorize()
        if (is_null := codes < 0).any():
            return Coded(np.where(is_null, len(values), codes), np.array([*values, None], object))
        return Coded(codes, np.asarray(values))

    def numbers(self, column: int) -> Array:
        return _numbers(self.frame.iloc[:, column])

    def matrix(self, columns: list[int]) -> Matrix:
        frame, dtypes = self.frame, {self.dtypes[column] for column in columns}
        if not columns:
            return DenseMatrix(np.zeros((len(frame), 0)))
        if len(dtypes) == 1 and (np.diff(columns) == 1).all() and self._are_one_array(columns):
            return DenseMatrix(frame.iloc[:, columns[0] : columns[-1] + 1].to_numpy())
        series = [column for _name, column in frame.items()]
        return side_by_side([_numbers(series[column]) for column in columns])

    def _are_one_array(self, columns: list[int]) -> bool:
        """A frame made from one array gives it back with no copy. Its two ends share a base."""
        first, last = columns[0], columns[-1]
        is_plain = isinstance(self.dtypes[first], np.dtype) and self.dtypes[first].kind != "O"
        return is_plain and self.numbers(first).base is self.numbers(last).base

    def style(self, roles: Roles) -> PandasStyle:
        index = self.frame.index
        if roles.id is not None and self.index is None:
            index = pd.Index(self.frame.iloc[:, roles.id])
        return PandasStyle(index, self.frame.index)


def _numbers(series: Any) -> Array:
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return np.asarray(series.to_numpy())
    is_single = series.dtype.kind == "f" and getattr(series.dtype, "itemsize", 8) <= 4
    return np.asarray(series.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan))


def _with_vectors_spread(frame: Any) -> tuple[Any, set[int]]:
    """The frame with a column for each entry of its vectors, and which columns those are."""
    is_entry = [False] * frame.shape[1]
    objects = [column for column, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    for column in reversed(objects):
        if (matrix := _vectors(frame.iloc[:, column])) is not None:
            spread = pd.DataFrame(matrix, frame.index).add_prefix(f"{frame.columns[column]}_")
            frame = pd.concat([frame.iloc[:, :column], spread, frame.iloc[:, column + 1 :]], axis=1)
            is_entry[column : column + 1] = [True] * matrix.shape[1]
    return frame, set(np.flatnonzero(is_entry).tolist())


def _vectors(series: Any) -> Array | None:
    """The matrix of a column of vectors, with NaN for one that is absent."""
    head = [cell for cell in series.iloc[:SAMPLE_ROWS].tolist() if _is_list(cell)]
    length = vector_length(map(len, head))
    if not length or (first := np.asarray(head[0])).dtype.kind not in "fiu" or first.ndim > 1:
        return None
    absent = np.full(length, np.nan, result_dtype(first.dtype))
    rows = [cell if _is_list(cell) else absent for cell in series.tolist()]
    if others := set(map(len, rows)) - {length}:
        raise uneven_vectors(str(series.name), length, min(others))
    return as_numbers(rows)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray)
