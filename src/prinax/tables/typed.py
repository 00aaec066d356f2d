"""The columns of a pandas or a polars frame, behind one interface."""

import sys
from typing import Any

import numpy as np

from prinax.arrays import Array
from prinax.errors import InputError
from prinax.sources.base import Source
from prinax.sources.columns import side_by_side
from prinax.sources.memory import ArraySource
from prinax.sources.selected import select
from prinax.tables.cells import Kind
from prinax.tables.roles import Roles
from prinax.tables.styles import PandasStyle, PolarsStyle

SAMPLE_ROWS = 1000


def table_of(frame: Any) -> "PandasTable | PolarsTable":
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
        if dtype.kind == "c":
            raise InputError(
                f"Column {self.names[column]!r} holds complex numbers. Pass real ones."
            )
        if dtype.name != "object":
            return Kind.NUMBER if dtype.kind in "fiub" else Kind.TEXT
        from pandas.api.types import infer_dtype

        holds = infer_dtype(self.frame.iloc[:, column])
        is_numeric = holds in ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
        return Kind.NUMBER if is_numeric else Kind.TEXT

    def is_plain_text(self, column: int) -> bool:
        return self.dtypes[column].name in ("object", "str", "string")

    def has_long_integers(self, column: int) -> bool:
        return self.dtypes[column].kind in "iu" and _is_beyond_float64(self.numbers(column))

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
        is_plain = (
            len(dtypes) == 1
            and isinstance(dtype := next(iter(dtypes)), np.dtype)
            and dtype.kind != "O"
        )
        # A frame made from one array gives it back with no copy; its two ends then share a base.
        ends = (self.numbers(columns[0]), self.numbers(columns[-1])) if is_plain else None
        if ends and (np.diff(columns) == 1).all() and ends[0].base is ends[1].base:
            return ArraySource(frame.iloc[:, columns[0] : columns[-1] + 1].to_numpy())
        wanted = set(columns)
        arrays = {
            c: _pandas_numbers(series) for c, (_, series) in enumerate(frame.items()) if c in wanted
        }
        return side_by_side([arrays[column] for column in columns])

    def style(self, roles: Roles) -> PandasStyle:
        index = self.frame.index
        if roles.id is not None and self.index is None:
            import pandas as pd

            index = pd.Index(self.frame.iloc[:, roles.id])
        return PandasStyle(index)


def _is_beyond_float64(values: Array) -> bool:
    return bool(max(values.max(initial=0), -float(values.min(initial=0))) > 2**53)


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
        self.vectors: list[tuple[int, Array]] = []
        for series in frame.get_columns():
            if isinstance(series.dtype, pl.Array | pl.List) and series.dtype.inner.is_numeric():
                matrix = _vectors(series)
                self.vectors.append((len(self.series), matrix))
                self.series += list(matrix.T)
                self.names += [f"{series.name}_{entry}" for entry in range(matrix.shape[1])]
            else:
                self.series.append(series)
                self.names.append(series.name)
        self.length = len(frame)
        self.kinds = [
            Kind.NUMBER
            if isinstance(series, np.ndarray)
            or series.dtype.is_numeric()
            or series.dtype == pl.Boolean
            else Kind.TEXT
            for series in self.series
        ]

    def is_plain_text(self, column: int) -> bool:
        return str(self.series[column].dtype) == "String"

    def has_long_integers(self, column: int) -> bool:
        return "Int64" in str(self.series[column].dtype) and _is_beyond_float64(
            self.numbers(column)
        )

    def sample(self, column: int) -> list[Any]:
        head = self.series[column][:SAMPLE_ROWS]
        return list(head.tolist() if isinstance(head, np.ndarray) else head.to_list())

    def labels(self, column: int) -> Array:
        series = self.series[column]
        return series if isinstance(series, np.ndarray) else np.asarray(series.to_numpy())

    def numbers(self, column: int) -> Array:
        values = self.labels(column)
        return (
            values
            if values.dtype != object
            else np.asarray(self.series[column].cast(float).to_numpy())
        )

    def source(self, columns: list[int]) -> Source:
        if not columns:
            return ArraySource(np.zeros((self.length, 0)))
        for first, matrix in self.vectors:
            if first <= min(columns) and max(columns) < first + matrix.shape[1]:
                return select(ArraySource(matrix), None, np.array(columns) - first)
        return side_by_side([self.numbers(column) for column in columns])

    def style(self, roles: Roles) -> PolarsStyle:
        return PolarsStyle()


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
