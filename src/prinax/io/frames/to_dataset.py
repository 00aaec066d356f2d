"""A dataset from a frame in memory, whose columns come with types."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from prinax._util.arrays import DType
from prinax._util.forks import require_polars
from prinax.errors import InputError
from prinax.io.dataset import Dataset, Placement
from prinax.io.frames.missing_words import pandas_without_words, polars_without_words
from prinax.io.frames.typed_table import TypedTable
from prinax.io.header import Header
from prinax.io.names import leading_unnamed, name_says
from prinax.io.recognize import as_frame, files_behind
from prinax.io.request import ReadRequest
from prinax.io.roles import Roles, assign_roles, choose_ids, role_notes
from prinax.io.text.cells import Kind, NumberFormat
from prinax.io.turned_choices import before_turn
from prinax.io.vectors import vector_lengths_of
from prinax.messages import advice, warn_caller


def read_frame(frame: Any, request: ReadRequest) -> Dataset:
    table = _typed(as_frame(frame), request.options["na"])
    header = Header(table.names, len(table.names))
    roles = _frame_roles(header, table, before_turn(request, header))
    matrix = table.matrix(roles.measurements)
    weights = None if roles.weights is None else table.numbers(roles.weights)
    dtypes = column_dtypes(table, roles.measurements, matrix.dtype)
    rounded = rounded_columns(table, roles.measurements, dtypes, matrix.dtype)
    ids = table.index if roles.id is None else table.labels(roles.id)
    dataset = Dataset(
        matrix,
        names=tuple(header.names[column] for column in roles.measurements),
        ids=ids,
        id_name=table.index_name if roles.id is None else table.names[roles.id] or "id",
        labels={
            header.names[c]: table.coded(c) if c in roles.categorical else table.labels(c)
            for c in roles.labels
        },
        categorical=tuple(header.names[column] for column in roles.categorical),
        words=tuple(header.names[column] for column in roles.words),
        weights=weights,
        notes=tuple(roles.notes),
        frame=table.style(roles),
        files=files_behind(frame),
        has_header=table.has_header,
        placement=None if table.has_header else Placement(tuple(roles.measurements), header.width),
        column_order=tuple(header.names),
        vectors=vector_lengths_of(table.names[column] for column in table.in_vectors),
    )
    return with_dtypes(dataset, dtypes, header, rounded)


def _typed(frame: Any, na: Any) -> TypedTable:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        from prinax.io.frames.pandas_table import PandasTable

        return PandasTable(pandas_without_words(frame, na) if na else frame)
    import polars as pl

    from prinax.io.frames.polars_table import PolarsTable

    if isinstance(frame, pl.LazyFrame):
        require_polars("Collecting a lazy frame")
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    if na and pl.String in frame.dtypes:
        require_polars("Looking for missing values in text")
        frame = polars_without_words([frame.lazy()], na)[0].collect()
    return PolarsTable(frame)


def column_dtypes(table: TypedTable, columns: list[int], shared: DType) -> tuple[DType, ...]:
    """See `Dataset.column_dtypes`."""
    examples = {table.dtypes[column]: column for column in columns}
    own = {dtype: table.numpy_dtype(column) for dtype, column in examples.items()}
    return () if set(own.values()) <= {shared} else tuple(own[table.dtypes[c]] for c in columns)


def rounded_columns(
    table: TypedTable, columns: list[int], dtypes: tuple[DType, ...], shared: DType
) -> set[int]:
    """The columns with whole numbers that are too long for the floats that they stand beside."""
    pairs = zip(columns, dtypes if shared.kind == "f" else (), strict=False)
    wide = (column for column, dtype in pairs if dtype.kind in "iu" and dtype.itemsize == 8)
    numbers = ((column, table.numbers(column)) for column in wide)
    return {column for column, values in numbers if ((values > 2**53) | (values < -(2**53))).any()}


def with_dtypes(
    dataset: Dataset, dtypes: tuple[DType, ...], header: Header, rounded: set[int]
) -> Dataset:
    if rounded:
        names = header.listed(rounded)
        dataset = dataset.noting(f"Rounded to 16 digits, to stand beside floats: {names}.")
    if not dtypes:
        return dataset
    return replace(dataset, column_dtypes=dtypes, rounded=tuple(header.names[c] for c in rounded))


def typed_roles(header: Header, table: TypedTable, request: ReadRequest) -> Roles:
    """The roles that names and types settle, in a frame or in a file of typed columns."""

    def is_whole(column: int) -> bool:
        if table.numpy_dtype(column).kind != "f":
            return True
        return not any(cell % 1 > 0 for cell in table.sample(column) if isinstance(cell, float))

    kinds = table.kinds
    if request.categorical is not None:  # true and false are then words, as they are in a text file
        kinds = [Kind.TEXT if table.numpy_dtype(c).kind == "b" else k for c, k in enumerate(kinds)]
    roles = assign_roles(header, kinds, is_whole, request)
    if request.as_text:
        return roles
    for column in [*roles.measurements, roles.weights]:
        if column is not None and table.kinds[column] is Kind.TEXT:
            raise _not_numeric(table, column, _first_odd_row(table.sample(column)) or 0)
    for column in roles.open_labels if roles.is_open else ():
        may_be_spoilt = table.is_plain_text(column) and not name_says(table.names[column])
        if may_be_spoilt and (row := _first_odd_row(table.sample(column))) is not None:
            raise _not_numeric(table, column, row)
    if roles.is_open:
        aside = {column for column in roles.spelt if name_says(header.names[column]) == "id"}
        if table.in_vectors.intersection(roles.measurements):
            aside |= set(roles.measurements) - table.in_vectors
        roles.spelt = [column for column in roles.spelt if column not in aside]
        roles.set_aside(sorted(aside), header)
    return roles


def _frame_roles(header: Header, table: TypedTable, request: ReadRequest) -> Roles:
    """A frame is taken as it is typed, but for IDs, a row counter and scalars beside vectors."""
    header = header if table.has_header else Header(None, header.width, table.names)
    roles = typed_roles(header, table, request)
    if roles.is_open:
        suspects = sorted({*roles.spelt, *[0] * (0 in roles.measurements)})
        roles.set_aside([c for c in suspects if _counts_rows(header, table, c)], header)
        if numeric := [c for c in roles.open_labels if table.kinds[c] is Kind.NUMBER]:
            message = f"Left out of the measurements: {header.listed(numeric)}. "
            message += advice("Choose with {columns}, {id} or {label} to say what is meant.")
            warn_caller(message)
    roles.spelt = []
    is_transposed, chosen = request.options["transpose"], None
    if roles.id is None and table.index is None:
        roles.id = chosen = choose_ids(header, roles.open_labels, table.sample, is_transposed)
        roles.labels = [column for column in roles.labels if column != chosen]
    roles.notes += role_notes(header, chosen, roles.open_labels, is_transposed)
    return roles


def _counts_rows(header: Header, table: TypedTable, column: int) -> bool:
    """Whether a column holds each of 1 to n once, or is an index that was saved with no name."""
    values = table.numbers(column)
    if (
        values.dtype.kind == "b"
        or (np.floor(values[:64]) != values[:64]).any()
        or len(set(values[:64])) < len(values[:64])
    ):
        return False
    rising = np.sort(values)
    if header.given is not None and column < leading_unnamed(header.given):
        return bool((np.diff(rising) >= 1).all())
    return len(values) >= 8 and rising[0] in (0, 1) and bool((np.diff(rising) == 1).all())


def _first_odd_row(values: list[Any]) -> int | None:
    """Where a column of mostly numbers has the text that made it a column of text."""
    numbers = NumberFormat()
    kinds = [Kind.EMPTY if value is None else numbers.kind(str(value)) for value in values]
    if kinds.count(Kind.NUMBER) <= kinds.count(Kind.TEXT):
        return None
    texts = (row for row, value in enumerate(values) if isinstance(value, str))
    return next((row for row in texts if kinds[row] is not Kind.NUMBER), None)


def _not_numeric(table: TypedTable, column: int, row: int) -> InputError:
    name, value = table.names[column], table.sample(column)[row]
    return InputError(
        f"Column {name!r} is not numeric: row {row} holds {value!r}. "
        "Convert it to numbers, or leave it out with exclude or label."
    )
