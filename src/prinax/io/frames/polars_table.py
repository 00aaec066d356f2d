"""A polars frame as a `TypedTable`."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import polars as pl

from prinax._util.arrays import FLOAT64, Array, DType
from prinax.io.coded import Coded
from prinax.io.frames.results import PolarsStyle
from prinax.io.frames.typed_table import SAMPLE_ROWS, uneven_vectors, vector_length
from prinax.io.roles import Roles
from prinax.io.text.cells import Kind
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.joined import side_by_side
from prinax.matrix.selected import select

_EXACT_IN_NUMPY = {
    *(pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64),
    *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
}


class PolarsTable:
    """`lengths` says which columns hold vectors, for a later batch of the same file.

    `categories` are columns that only name groups, even if they do so with numbers.
    """

    has_header, index_name = True, "id"
    index: Array | None = None

    def __init__(
        self, frame: Any, lengths: dict[str, int] | None = None, categories: Collection[str] = ()
    ) -> None:
        self.length, stored = len(frame), frame.get_columns()
        self.lengths = vector_lengths(stored) if lengths is None else lengths
        #: Each column's series, and its entry if the series holds vectors.
        self.columns: list[tuple[Any, int | None]] = []
        self.names: list[str] = []
        self.dtypes: list[Any] = []
        self._matrices: dict[str, Array] = {}
        for series in stored:
            name, dtype = series.name, series.dtype
            if entries := range(self.lengths.get(name, 0)):
                self.columns += [(series, entry) for entry in entries]
                self.names += [f"{name}_{entry}" for entry in entries]
                self.dtypes += [dtype.inner] * len(entries)
            else:
                self.columns.append((series, None))
                self.names.append(name)
                self.dtypes.append(pl.Categorical if name in categories else dtype)
        self.in_vectors = {at for at, (_, entry) in enumerate(self.columns) if entry is not None}
        self.kinds = [Kind.NUMBER if _is_number(dtype) else Kind.TEXT for dtype in self.dtypes]

    def is_plain_text(self, column: int) -> bool:
        return bool(self.dtypes[column] == pl.String)

    def numpy_dtype(self, column: int) -> DType:
        dtype = self.dtypes[column]
        return _numbers(pl.Series(dtype=dtype)).dtype if _is_number(dtype) else FLOAT64

    def sample(self, column: int) -> list[Any]:
        return list(self._series(column, SAMPLE_ROWS).to_list())

    def labels(self, column: int) -> Array:
        series = self._series(column)
        dtype = series.dtype
        # NumPy would drop a zone, the names of fields, or the last digits of an integer.
        has_zone = getattr(dtype, "time_zone", None) is not None
        if has_zone or dtype.is_nested() or (dtype.is_integer() and series.has_nulls()):
            return np.fromiter(series.to_list(), object, len(series))
        return np.asarray(series.to_numpy())

    def coded(self, column: int) -> Coded:
        if self.dtypes[column] not in (pl.String, pl.Categorical, pl.Enum):
            return Coded.of(self.labels(column))
        series = self._series(column).cast(pl.String)
        values = series.unique().drop_nulls()
        codes = series.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(len(values))
        return Coded(codes.to_numpy(), np.array([*values, *[None] * series.has_nulls()], object))

    def numbers(self, column: int) -> Array:
        series, entry = self.columns[column]
        if entry is not None:
            return self._matrix(series)[:, entry]
        return _numbers(series)

    def matrix(self, columns: list[int]) -> Matrix:
        if not columns:
            return DenseMatrix(np.zeros((self.length, 0)))
        series, entry = self.columns[columns[0]]
        if entry is not None and all(self.columns[column][0] is series for column in columns):
            entries = np.array([self.columns[column][1] for column in columns])
            return select(DenseMatrix(self._matrix(series)), None, entries)
        return side_by_side([self.numbers(column) for column in columns])

    def style(self, roles: Roles) -> PolarsStyle:
        return PolarsStyle()

    def _series(self, column: int, rows: int | None = None) -> Any:
        series, entry = self.columns[column]
        series = _unnamed(series)
        if entry is None:
            return series[:rows]
        return series[:rows].cast(pl.List(series.dtype.inner)).list.get(entry, null_on_oob=True)

    def _matrix(self, series: Any) -> Array:
        if (name := series.name) not in self._matrices:
            length, series = self.lengths[name], _unnamed(series)
            if isinstance(series.dtype, pl.List):
                lengths = series.list.len()
                if len(others := lengths.filter(lengths != length)):
                    raise uneven_vectors(name, length, others[0])
                series = series.list.to_array(length)
            self._matrices[name] = _numbers(_entries(series, length)).reshape(-1, length)
        return self._matrices[name]


def _unnamed(series: Any) -> Any:
    """Many methods of a series look it up by its name, and take one like ^a$ for a pattern."""
    return series.alias("")


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == pl.Boolean)


def _numbers(series: Any) -> Array:
    """Whole numbers and booleans keep their type, unless a null among them has to become NaN."""
    dtype = series.dtype
    keeps_type = dtype.is_float() or (type(dtype) in _EXACT_IN_NUMPY and not series.has_nulls())
    return np.asarray((series if keeps_type else series.cast(pl.Float64)).to_numpy())


def _entries(vectors: Any, length: int) -> Any:
    """The vectors end to end, with a null for each entry of an absent one."""
    if vectors.has_nulls():
        vectors = vectors.fill_null(pl.Series([[None] * length], dtype=vectors.dtype))
    return vectors.reshape((-1,))


def vector_lengths(columns: Iterable[Any]) -> dict[str, int]:
    """For each column of lists, the length of its vectors, or 0 if it holds mere lists."""
    lists = (series for series in columns if isinstance(series.dtype, pl.Array | pl.List))
    return {series.name: _vector_length(series) for series in lists}


def _vector_length(series: Any) -> int:
    if not series.dtype.inner.is_numeric():
        return 0
    if isinstance(series.dtype, pl.Array):
        return int(series.dtype.size)
    return vector_length(_unnamed(series).list.len().drop_nulls()[:SAMPLE_ROWS])
