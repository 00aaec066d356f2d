"""pandas and polars frames, and Parquet files, whose columns come with types."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax.arrays import FLOAT64, Array
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.sources.base import Source
from prinax.sources.columns import side_by_side
from prinax.sources.memory import ArraySource
from prinax.sources.recognize import as_source, library_of
from prinax.sources.selected import select
from prinax.tables.cells import Kind, NumberFormat
from prinax.tables.collect import Collector
from prinax.tables.reading import Reading
from prinax.tables.roles import Header, Roles, assign_roles, is_id_name
from prinax.tables.styles import DaskStyle, PandasStyle, PolarsStyle
from prinax.text import listing

_SAMPLE_ROWS = 1000
_BATCH_CELLS = 2**21


def read_frame(frame: Any, reading: Reading) -> Dataset:
    if library_of(frame) == "dask":
        return _read_dask_frame(frame, reading)
    table = _table_of(frame)
    header = Header(table.names, len(table.names))
    roles = _roles(header, table, reading)
    source = table.source(roles.measurements)
    weights = None if roles.weights is None else table.numbers(roles.weights)
    rounded = [
        header.names[c]
        for c in roles.measurements
        if source.dtype.kind == "f" and table.has_long_integers(c)
    ]
    roles.notes += [f"Rounded to 16 digits, to stand beside floats: {listing(rounded)}."] * bool(
        rounded
    )
    ids = table.index if roles.id is None else table.labels(roles.id)
    return Dataset(
        source,
        names=tuple(header.names[column] for column in roles.measurements),
        ids=ids,
        id_name=table.index_name if roles.id is None else table.names[roles.id] or "id",
        labels={header.names[column]: table.labels(column) for column in roles.labels},
        weights=weights,
        notes=tuple(roles.notes),
        frame=table.style(roles),
        rounded=tuple(rounded),
        has_header=table.has_header,
        column_order=tuple(header.names),
    )


def _read_dask_frame(frame: Any, reading: Reading) -> Dataset:
    """Roles come from names and types alone, and labels stay on the cluster."""
    names, dtypes = [str(name) for name in frame.columns], list(frame.dtypes)
    header = Header(names, len(names))
    kinds = [Kind.NUMBER if dtype.kind in "fiub" else Kind.TEXT for dtype in dtypes]
    roles = assign_roles(
        header, kinds, lambda c: [2, 3] if dtypes[c].kind in "iu" else [0.5], reading, True
    )
    if texts := [names[column] for column in roles.measurements if kinds[column] is Kind.TEXT]:
        raise InputError(f"Column {texts[0]!r} is not numeric. Convert it, or leave it out.")
    chosen = [dtypes[column] for column in roles.measurements]
    dtype = np.result_type(*(kind if isinstance(kind, np.dtype) else FLOAT64 for kind in chosen))
    rows = frame.iloc[:, roles.measurements].astype(dtype)
    return Dataset(
        as_source(rows.to_dask_array()),
        names=tuple(header.names[column] for column in roles.measurements),
        weights=None
        if roles.weights is None
        else frame[frame.columns[roles.weights]].compute().to_numpy(),
        notes=tuple(roles.notes),
        frame=DaskStyle(frame.index),
    )


def read_parquet(path: Path, reading: Reading) -> Dataset:
    import polars as pl

    try:
        scan = pl.scan_parquet(path, glob=False, low_memory=True)
        first = _PolarsTable(scan.head(_SAMPLE_ROWS).collect())
        header = Header(first.names, len(first.names))
        roles = _roles(
            header, first, _with_stored_index(reading, header, pl.read_parquet_metadata(path))
        )
        numeric = [*roles.measurements, *([] if roles.weights is None else [roles.weights])]
        texts = [*([] if roles.id is None else [roles.id]), *roles.labels]
        dtypes = {first.numbers(column).dtype for column in numeric}
        dtype, length = np.result_type(*dtypes) if dtypes else FLOAT64, 0
        collector = Collector(header, roles, reading, dtype, "row")
        for batch in scan.collect_batches(chunk_size=max(_BATCH_CELLS // header.width, 256)):
            table = _PolarsTable(batch)
            values = table.source(numeric).read(slice(0, len(batch))).dense()
            lines = length + 1 + np.arange(len(batch))
            collector.add(values, [table.series[column] for column in texts], lines)
            length += len(batch)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"It cannot be read as Parquet ({reason}). It may be cut short.") from None
    return collector.finish(roles.notes)


def _with_stored_index(reading: Reading, header: Header, metadata: dict[str, str]) -> Reading:
    """pandas writes its index as columns, which name the rows and measure nothing."""
    stored = json.loads(metadata.get("pandas", "{}")).get("index_columns", [])
    used = {*header.find(reading.columns, "--columns"), *map(header.named, reading.expected or ())}
    index = [header.named(name) for name in stored if isinstance(name, str)]
    index = [column for column in index if column is not None and column not in used]
    if not index:
        return reading
    first = index.pop(0) if reading.id is None else reading.id
    if not index:
        return replace(reading, id=first)
    labels = [reading.label] if isinstance(reading.label, str | int) else reading.label or ()
    rest = [
        column for column in index if column is not None and [column] != header.find(first, "--id")
    ]
    return replace(reading, id=first, label=[*labels, *rest])


def _roles(header: Header, table: "_PandasTable | _PolarsTable", reading: Reading) -> Roles:
    naming = header if table.has_header else Header(None, header.width, table.names)
    roles = assign_roles(naming, table.kinds, table.sample, reading, table.index is not None)
    if reading.as_text:
        return roles
    for column in [*roles.measurements, roles.weights]:
        if column is not None and table.kinds[column] is Kind.TEXT:
            raise _not_numeric(table, column, _first_odd_row(table.sample(column)) or 0)
    asked = {
        *header.find(reading.label, "label", reading.elsewhere),
        *header.find(reading.id, "id"),
    }
    guessed = [c for c in (roles.id, *roles.labels) if c is not None and c not in asked]
    for column in guessed if reading.expected is None else ():
        may_be_spoilt = table.is_plain_text(column) and not is_id_name(table.names[column])
        if may_be_spoilt and (row := _first_odd_row(table.sample(column))) is not None:
            raise _not_numeric(table, column, row)
    return roles


def _first_odd_row(values: list[Any]) -> int | None:
    """Where a column of mostly numbers has the text that made it a column of text."""
    numbers = NumberFormat()
    kinds = [Kind.EMPTY if value is None else numbers.kind(str(value)) for value in values]
    odd = [
        row
        for row, kind in enumerate(kinds)
        if kind is not Kind.NUMBER and isinstance(values[row], str)
    ]
    return odd[0] if odd and kinds.count(Kind.NUMBER) > kinds.count(Kind.TEXT) else None


def _not_numeric(table: "_PandasTable | _PolarsTable", column: int, row: int) -> InputError:
    return InputError(
        f"Column {table.names[column]!r} is not numeric: row {row} holds "
        f"{table.sample(column)[row]!r}. "
        "Convert it to numbers, or leave it out with exclude or label."
    )


def _table_of(frame: Any) -> "_PandasTable | _PolarsTable":
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        return _PandasTable(frame)
    import polars as pl

    return _PolarsTable(frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame))


class _PandasTable:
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
        return list(self.frame.iloc[:_SAMPLE_ROWS, column].tolist())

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


class _PolarsTable:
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
        head = self.series[column][:_SAMPLE_ROWS]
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
