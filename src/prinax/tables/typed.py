"""The columns of a pandas or a polars frame, behind one interface."""

import sys
from typing import Any

import numpy as np

from prinax.arrays import FLOAT64, Array, DType
from prinax.errors import InputError
from prinax.sources.base import Source
from prinax.sources.columns import side_by_side
from prinax.sources.memory import ArraySource
from prinax.sources.selected import select
from prinax.tables.cells import Kind
from prinax.tables.roles import Roles
from prinax.tables.styles import PandasStyle, PolarsStyle

SAMPLE_ROWS = 1000


def table_of(frame: Any) -> "TypedTable":
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        return PandasTable(frame)
    import polars as pl

    return PolarsTable(frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame))


class PandasTable:
    def __init__(self, frame: Any) -> None:
        import pandas as pd

        self.frame, self.dtypes = frame, list(frame.dtypes)
        self.names = [str(name) for name in frame.columns.tolist()]
        self.has_header = not isinstance(frame.columns, pd.RangeIndex)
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
        if dtype.name != "object":
            return Kind.TEXT
        from pandas.api.types import infer_dtype

        holds = infer_dtype(self.frame.iloc[:, column])
        is_numeric = holds in ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
        return Kind.NUMBER if is_numeric else Kind.TEXT

    def is_plain_text(self, column: int) -> bool:
        return self.dtypes[column].name in ("object", "str", "string")

    def numpy_dtype(self, column: int) -> DType:
        """Also for a column that may hold nulls, which is read as floats."""
        dtype = getattr(self.dtypes[column], "numpy_dtype", self.dtypes[column])
        return dtype if isinstance(dtype, np.dtype) and dtype.kind in "fiub" else FLOAT64

    def sample(self, column: int) -> list[Any]:
        return list(self.frame.iloc[:SAMPLE_ROWS, column].tolist())

    def labels(self, column: int) -> Array:
        return np.asarray(self.frame.iloc[:, column].to_numpy())

    def numbers(self, column: int) -> Array:
        return _pandas_numbers(self.frame.iloc[:, column])

    def source(self, columns: list[int]) -> Source:
        frame, dtypes = self.frame, {self.dtypes[column] for column in columns}
        if not columns:
            return ArraySource(np.zeros((len(frame), 0)))
        if len(dtypes) == 1 and (np.diff(columns) == 1).all() and self._are_one_array(columns):
            return ArraySource(frame.iloc[:, columns[0] : columns[-1] + 1].to_numpy())
        series = [column for _name, column in frame.items()]
        return side_by_side([_pandas_numbers(series[column]) for column in columns])

    def _are_one_array(self, columns: list[int]) -> bool:
        """A frame made from one array gives it back with no copy. Its two ends share a base."""
        first, last = columns[0], columns[-1]
        is_plain = isinstance(self.dtypes[first], np.dtype) and self.dtypes[first].kind != "O"
        return is_plain and self.numbers(first).base is self.numbers(last).base

    def style(self, roles: Roles) -> PandasStyle:
        index = self.frame.index
        if roles.id is not None and self.index is None:
            import pandas as pd

            index = pd.Index(self.frame.iloc[:, roles.id])
        return PandasStyle(index)


def _pandas_numbers(series: Any) -> Array:
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return np.asarray(series.to_numpy())
    is_single = series.dtype.kind == "f" and getattr(series.dtype, "itemsize", 8) <= 4
    return np.asarray(series.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan))


class PolarsTable:
    """A column of vectors counts as one column for each of their entries."""

    has_header = True
    index, index_name = None, "id"

    def __init__(self, frame: Any) -> None:
        import polars as pl

        self.series: list[Any] = []
        self.names: list[str] = []
        self.dtypes: list[Any] = []
        self.vectors: list[tuple[int, Array]] = []
        for series in frame.get_columns():
            dtype = series.dtype
            if isinstance(dtype, pl.Array | pl.List) and dtype.inner.is_numeric():
                matrix = _vectors(series)
                self.vectors.append((len(self.series), matrix))
                self.series += list(matrix.T)
                self.names += [f"{series.name}_{entry}" for entry in range(matrix.shape[1])]
                self.dtypes += [dtype.inner] * matrix.shape[1]
            else:
                self.series.append(series)
                self.names.append(series.name)
                self.dtypes.append(dtype)
        self.length = len(frame)
        are_numbers = (dtype.is_numeric() or dtype == pl.Boolean for dtype in self.dtypes)
        self.kinds = [Kind.NUMBER if is_number else Kind.TEXT for is_number in are_numbers]

    def is_plain_text(self, column: int) -> bool:
        return str(self.dtypes[column]) == "String"

    def numpy_dtype(self, column: int) -> DType:
        dtype = np.asarray(self.series[column][:0]).dtype
        return dtype if dtype.kind in "fiub" else FLOAT64

    def sample(self, column: int) -> list[Any]:
        head = self.series[column][:SAMPLE_ROWS]
        return list(head.tolist() if isinstance(head, np.ndarray) else head.to_list())

    def labels(self, column: int) -> Array:
        series = self.series[column]
        return series if isinstance(series, np.ndarray) else np.asarray(series.to_numpy())

    def numbers(self, column: int) -> Array:
        values = self.labels(column)
        if values.dtype == object:  # decimals, or booleans with nulls
            return np.asarray(self.series[column].cast(float).to_numpy())
        return values

    def source(self, columns: list[int]) -> Source:
        if not columns:
            return ArraySource(np.zeros((self.length, 0)))
        for first, matrix in self.vectors:
            if first <= min(columns) and max(columns) < first + matrix.shape[1]:
                return select(ArraySource(matrix), None, np.array(columns) - first)
        return side_by_side([self.numbers(column) for column in columns])

    def style(self, roles: Roles) -> PolarsStyle:
        return PolarsStyle()


TypedTable = PandasTable | PolarsTable


def _vectors(series: Any) -> Array:
    import polars as pl

    if isinstance(series.dtype, pl.List):
        lengths = series.list.len()
        usual = lengths.drop_nulls()[0] if lengths.count() else 0
        if (lengths != usual).any():
            raise InputError(
                f"Column {series.name!r} holds vectors of different lengths, such as {usual} and "
                f"{lengths.filter(lengths != usual)[0]}. Make them equal, or leave the column out."
            )
        series = series.list.to_array(usual)
    return np.asarray(series.to_numpy()).reshape(len(series), -1)
