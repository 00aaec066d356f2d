"""pandas and polars frames, and Parquet files, whose columns come with types."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prinax.arrays import FLOAT64
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.sources.recognize import as_source, library_of
from prinax.tables.cells import Kind, NumberFormat
from prinax.tables.collect import Collector
from prinax.tables.header import Header
from prinax.tables.reading import Reading
from prinax.tables.roles import Roles, assign_roles, is_id_name
from prinax.tables.styles import DaskStyle
from prinax.tables.typed import SAMPLE_ROWS, PandasTable, PolarsTable, table_of
from prinax.text import listing

_BATCH_CELLS = 2**21


def read_frame(frame: Any, reading: Reading) -> Dataset:
    if library_of(frame) == "dask":
        return _read_dask_frame(frame, reading)
    table = table_of(frame)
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
        first = PolarsTable(scan.head(SAMPLE_ROWS).collect())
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
            table = PolarsTable(batch)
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


def _roles(header: Header, table: "PandasTable | PolarsTable", reading: Reading) -> Roles:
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


def _not_numeric(table: "PandasTable | PolarsTable", column: int, row: int) -> InputError:
    return InputError(
        f"Column {table.names[column]!r} is not numeric: row {row} holds "
        f"{table.sample(column)[row]!r}. "
        "Convert it to numbers, or leave it out with exclude or label."
    )
