"""Parquet files, read a batch at a time."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from prinax.arrays import FLOAT64, DType
from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.tables.collect import Collector
from prinax.tables.frames import column_dtypes, rounded_columns, typed_roles, with_dtypes
from prinax.tables.header import Header
from prinax.tables.reading import Reading
from prinax.tables.typed import SAMPLE_ROWS

_BATCH_CELLS = 2**21
_BOOL = np.dtype(bool)


def read_parquet(path: Path, reading: Reading, least: DType = _BOOL) -> Dataset:
    import polars as pl

    from prinax.tables.polars_table import PolarsTable

    try:
        scan = pl.scan_parquet(path, glob=False, low_memory=True)
        first = PolarsTable(scan.head(SAMPLE_ROWS).collect())
        header = Header(first.names, len(first.names))
        indexed = _with_stored_index(reading, header, pl.read_parquet_metadata(path))
        roles = typed_roles(header, first, indexed)
        numeric, texts = roles.numeric, roles.texts
        dtypes = {first.numbers(column).dtype for column in numeric}
        dtype, length = np.result_type(least, *dtypes) if dtypes else FLOAT64, 0
        own_dtypes, rounded = column_dtypes(first, roles.measurements, dtype), set()
        collector = Collector(header, roles, reading, dtype, "row")
        for batch in scan.collect_batches(chunk_size=max(_BATCH_CELLS // header.width, 256)):
            table = PolarsTable(batch, first.lengths)
            values = table.source(numeric).read(slice(0, len(batch))).dense()
            if not np.can_cast(values.dtype, dtype):  # a null, which only floats can hold
                return read_parquet(path, reading, FLOAT64)
            lines = length + 1 + np.arange(len(batch))
            labels = [table.labels(column) for column in texts if reading.keep_labels]
            collector.add(values, labels, lines)
            rounded |= rounded_columns(table, roles.measurements, own_dtypes, dtype)
            length += len(batch)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"It cannot be read as Parquet ({reason}). It may be cut short.") from None
    return with_dtypes(collector.finish(roles.notes), own_dtypes, header, rounded)


def _with_stored_index(reading: Reading, header: Header, metadata: dict[str, str]) -> Reading:
    """pandas writes its index as columns, which name the rows and measure nothing."""
    stored = json.loads(metadata.get("pandas", "{}")).get("index_columns", [])
    used = {*header.find(reading.columns, "--columns"), *map(header.named, reading.expected or ())}
    found = (header.named(name) for name in stored if isinstance(name, str))
    index = [column for column in found if column is not None and column not in used]
    if not index:
        return reading
    first = index.pop(0) if reading.id is None else reading.id
    if not index:
        return replace(reading, id=first)
    labels = [reading.label] if isinstance(reading.label, str | int) else reading.label or ()
    rest = [column for column in index if [column] != header.find(first, "--id")]
    return replace(reading, id=first, label=[*labels, *rest])
