"""From whatever a user passed to a dataset. The table readers load only when they are needed."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from prinax.io.column_spec import ColumnSpec
from prinax.io.dataset import Dataset
from prinax.io.recognize import as_matrix, is_frame, is_paths, is_stream
from prinax.io.request import ReadRequest


def read(
    data: Any,
    *,
    columns: ColumnSpec = None,
    exclude: ColumnSpec = None,
    id: str | int | None = None,
    label: ColumnSpec = None,
    weights: str | int | None = None,
    transpose: bool = False,
    samples: str | PathLike[str] | Any = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    na: str | Sequence[str] = (),
    keep_totals: bool = False,
    key: str | None = None,
    memory: int | str | None = None,
) -> Dataset:
    """Read a table once, to fit, transform or chart it. `fit` takes the same options.

    Parameters
    ----------
    data
        A path, a glob or several paths ("-" is standard input), a frame, or an array.
    columns, exclude
        The only columns to use, and columns to leave out: names, positions from 1 as text, and
        ranges such as "Jan:Dec". A Python int counts from 0. A boolean mask has an entry for each
        column of the table, and one that is a pandas Series is matched by its index.
    id, label, weights
        The column that names the rows, columns that describe them, and one that weights them.
    transpose
        The observations are in columns. `columns`, `exclude` and `id` apply before the turn.
    samples
        A table of labels, joined to the rows by ID. Rows that it lacks are left out.
    sheet, key
        The sheet of a workbook, and the array within a file that holds several.
    header, separator, decimal, encoding
        Settle a form that is ambiguous. Each is worked out from the file when None.
    na
        More spellings of a missing value, such as "n.d." or "-999".
    keep_totals
        Keep last rows that look like totals.
    memory
        A table that would take over a third of this is kept in a temporary file.
    """
    options = dict(locals())
    return as_dataset(options.pop("data"), ReadRequest(**options))


def as_dataset(data: Any, reading: ReadRequest | None = None) -> Dataset:
    is_bare = type(data) is np.ndarray or not (is_frame(data) or is_paths(data) or is_stream(data))
    if is_bare and (reading is None or reading.is_default):
        return data if isinstance(data, Dataset) else Dataset(as_matrix(data))
    from prinax.io.reader import read_any

    return read_any(data, reading or ReadRequest())


def has_names(data: Any) -> bool:
    """Whether the data's columns can be matched by name."""
    if type(data) is np.ndarray:
        return False
    return isinstance(data, Dataset) or is_frame(data) or is_paths(data) or is_stream(data)
