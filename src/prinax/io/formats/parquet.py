"""Parquet files, read a batch at a time."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prinax._util import limits, tuning
from prinax._util.arrays import FLOAT64, DType, spans
from prinax._util.forks import require_polars
from prinax._util.memory import memory_limit, require_memory
from prinax.errors import InputError
from prinax.io.builder import DatasetBuilder
from prinax.io.column_options import with_missing_codes
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset
from prinax.io.formats.parquet_folders import Parts, scan_parts
from prinax.io.frames.missing_words import polars_without_words
from prinax.io.frames.polars_table import PolarsTable, vector_lengths
from prinax.io.frames.to_dataset import column_dtypes, rounded_columns, typed_roles, with_dtypes
from prinax.io.frames.typed_table import SAMPLE_ROWS
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.roles import Roles
from prinax.io.turned_choices import before_turn
from prinax.matrix.stamp import Stamp
from prinax.messages import advice

_PAGE_BYTES = 2**20  # the least that is read of a long column, as most writers cut them
_BATCHES_IN_BUDGET = 12  # a batch is held several times over: packed, decoded and joined


def read_parquet(parts: Parts, request: ReadRequest) -> Dataset:
    require_polars("Reading Parquet")
    stamps = [Stamp(path) for path in parts]
    try:
        dataset = _Parquet(parts, [stamp.size for stamp in stamps], request).read()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, json.JSONDecodeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"It cannot be read as Parquet ({reason}). It may be cut short.") from None
    finally:
        for stamp in stamps:
            stamp.check()
    return with_missing_codes(replace(dataset, files=tuple(map(str, parts))), request)


class _Parquet:
    def __init__(self, parts: Parts, sizes: list[int], request: ReadRequest) -> None:
        self.scans, self.sizes, self.request = scan_parts(parts), sizes, request
        self.memory = request.options["memory"]
        if request.options["na"]:
            self.scans = polars_without_words(self.scans, request.options["na"])
        self.lengths = [int(scan.select(pl.len()).collect().item()) for scan in self.scans]
        self.schema = self.scans[0].collect_schema()
        self.pandas = json.loads(pl.read_parquet_metadata(next(iter(parts))).get("pandas", "{}"))
        # These may be stored as numbers, but measure nothing.
        self.categories = {name for keys in parts.values() for name in keys} | {
            column.get("field_name", column.get("name"))
            for column in self.pandas.get("columns", ())
            if column.get("pandas_type") == "categorical"
            or str(column.get("numpy_type")).startswith("period")
        }

    def read(self) -> Dataset:
        self._check_cells(len(self.schema))
        first = self._first_rows()
        self._check_cells(len(first.names))
        header = Header(first.names, len(first.names))
        stored = self.pandas.get("index_columns", [])
        first.index, index_name = _range_index(stored, self.lengths)
        request = _with_stored_index(before_turn(self.request, header), header, stored)
        roles = typed_roles(header, first, request)
        dtype = np.result_type(*{first.numbers(c).dtype for c in roles.numeric} or [FLOAT64])
        dataset = self._read_batches(first, header, roles, dtype)
        dataset = replace(dataset, vectors=first.lengths)
        if first.index is not None and roles.id is None:
            return replace(dataset, ids=first.index, id_name=index_name)
        return dataset

    def _check_cells(self, width: int) -> None:
        limits.check_stored_cells(sum(self.lengths) * width, sum(self.sizes))

    def _first_rows(self) -> PolarsTable:
        heads, count = [], 0
        for scan, size in zip(self.scans, self.sizes, strict=True):
            if count < SAMPLE_ROWS:
                heads.append(self._rows(scan, size, slice(0, SAMPLE_ROWS - count)))
                count += len(heads[-1])
        head = pl.concat(heads)
        lengths = vector_lengths(head)
        for at, series in enumerate(head.get_columns()):
            if series.name in lengths and series.null_count() == len(head):  # vectors start later
                later = pl.concat(self.scans).select(pl.nth(at)).drop_nulls().head(SAMPLE_ROWS)
                lengths |= vector_lengths(later.collect(engine="streaming"))
        return PolarsTable(head, lengths, self.categories)

    def _read_batches(
        self, first: PolarsTable, header: Header, roles: Roles, dtype: DType
    ) -> Dataset:
        own_dtypes, rounded = column_dtypes(first, roles.measurements, dtype), set()
        builder, length = DatasetBuilder(header, roles, self.request, dtype, "row"), 0
        for batch in self._batches(header.width):
            table = PolarsTable(batch, first.lengths)
            values = table.matrix(roles.numeric).read(slice(0, len(batch))).dense()
            if not np.can_cast(values.dtype, dtype):  # a null: start again, in floats
                del builder
                return self._read_batches(first, header, roles, FLOAT64)
            labels = [table.labels(column) for column in roles.texts if builder.wants_labels]
            builder.add(values, labels, length + np.arange(len(batch)))
            rounded |= rounded_columns(table, roles.measurements, own_dtypes, dtype)
            length += len(batch)
        return with_dtypes(builder.finish(roles.notes), own_dtypes, header, rounded)

    def _batches(self, width: int) -> Iterator[Any]:
        """Streaming is quickest, but holds whole row groups. Slices hold only what is asked for."""
        rows = max(tuning.LARGE_ENTRIES // width, 256)
        for scan, size, length in zip(self.scans, self.sizes, self.lengths, strict=True):
            if not length:
                continue
            row_bytes = max(8 * width, size // length)
            wanted = _BATCHES_IN_BUDGET * row_bytes * min(length, rows) + 2 * row_bytes * length
            if self.memory is None or wanted <= memory_limit(self.memory):
                yield from scan.collect_batches(chunk_size=rows)
                continue
            least = _BATCHES_IN_BUDGET * min(_PAGE_BYTES, row_bytes * length)
            require_memory(least, self.memory, "Reading Parquet", advice("Raise {memory}."))
            fitting = memory_limit(self.memory) // _BATCHES_IN_BUDGET // row_bytes
            for span in spans(0, length, max(min(fitting, rows), 1)):
                yield self._rows(scan, size, span)

    def _rows(self, scan: Any, size: int, span: slice) -> Any:
        """A slice takes a page of each column, so under a budget few columns are read at once."""
        sliced, width = scan.slice(span.start, span.stop - span.start), len(self.schema)
        if self.memory is None:
            return sliced.collect()
        page = min(_PAGE_BYTES, size // width + 1)
        count = max(memory_limit(self.memory) // _BATCHES_IN_BUDGET // page, 1)
        groups = (pl.nth(range(group.start, group.stop)) for group in spans(0, width, count))
        return pl.DataFrame([series for g in groups for series in sliced.select(g).collect()])


def _range_index(stored: list[Any], lengths: list[int]) -> tuple[Any, str]:
    """pandas describes an index that counts evenly. Unless it is 0, 1, 2..., it names the rows."""
    if len(stored) != 1 or not isinstance(stored[0], dict) or len(lengths) != 1:
        return None, "id"
    about = stored[0]
    name, index = about["name"], range(about["start"], about["stop"], about["step"])
    if len(index) != lengths[0] or (name is None and index == range(len(index))):
        return None, "id"
    return np.arange(index.start, index.stop, index.step), str(name or "id")


def _with_stored_index(request: ReadRequest, header: Header, stored: list[Any]) -> ReadRequest:
    """pandas writes its index as columns, which name the rows and measure nothing."""
    chosen = header.find(request.options["columns"], "columns")
    used = {*chosen, *map(header.named, request.expected or ())}
    found = (header.named(name) for name in stored if isinstance(name, str))
    index = [column for column in found if column is not None and column not in used]
    if not index:
        return request
    first = index.pop(0) if request.options["id"] is None else request.options["id"]
    if not index:
        return request.with_options(id=first)
    labels = items_of(request.options["label"])
    rest = [column for column in index if [column] != header.find(first, "id")]
    return request.with_options(id=first, label=[*labels, *rest])
