"""A matrix of results with names on its rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import aligned, printable
from prinax.io.dataset import Dataset
from prinax.matrix.dense import DenseMatrix

_SHOWN_ROWS, _SHOWN_COLUMNS = 30, 8


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Numbers with row and column names, which need no frame library.

    `table["PC1"]` is a column, `table["alcohol", "PC1"]` a cell, and `numpy.asarray(table)` the
    values.
    """

    values: Array
    index: Sequence[Any] | Array
    columns: Sequence[str]
    index_name: str = "id"
    #: The files that it was worked out from, which `save` will not replace.
    files: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str | tuple):
            return self.values[key]
        row, column = (slice(None), key) if isinstance(key, str) else key
        return self.values[_position(self.index, row), _position(self.columns, column)]

    def to_pandas(self) -> Any:
        import pandas as pd

        index = pd.Index(self.index, name=self.index_name)
        return pd.DataFrame(self.values, index, list(self.columns))

    def to_polars(self) -> Any:
        import polars as pl

        frame = pl.from_numpy(self.values, list(self.columns), orient="row")
        return pl.DataFrame([pl.Series(self.index_name, list(self.index)), *frame])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .csv, .tsv, .parquet or .npy file, atomically."""
        from prinax.io.writer import write_table

        write_table(path, self._as_dataset(), self.columns)

    def _as_dataset(self) -> Dataset:
        ids, names = np.fromiter(self.index, object, len(self)), tuple(self.columns)
        return Dataset(DenseMatrix(self.values), names, ids, self.index_name, files=self.files)

    def __repr__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self._cells()]
        return "\n".join(map(str.rstrip, aligned(rows)))

    def _repr_html_(self) -> str:
        from html import escape

        header, *body = ([escape(cell) for cell in row] for row in self._cells())
        rows = "".join(
            f"<tr><th>{row[0]}</th><td>{'</td><td>'.join(row[1:])}</td></tr>" for row in body
        )
        return f"<table><thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead>{rows}</table>"

    def _cells(self) -> list[list[str]]:
        length, width = self.shape
        more = ["..."] * (width > _SHOWN_COLUMNS)
        rows = [[self.index_name, *self.columns[:_SHOWN_COLUMNS], *more]]
        for row in range(min(length, _SHOWN_ROWS)):
            numbers = (self._cell(row, column) for column in range(min(width, _SHOWN_COLUMNS)))
            rows.append([str(self.index[row]), *numbers, *more])
        if length > _SHOWN_ROWS:
            rows.append([f"({length - _SHOWN_ROWS:,} more)", *[""] * (len(rows[0]) - 1)])
        return rows

    def _cell(self, row: int, column: int) -> str:
        return f"{self.values[row, column]:.4g}"


def _position(names: Sequence[Any] | Array, key: Any) -> Any:
    """A name's place. Anything that is not text is a NumPy index."""
    if not isinstance(key, str):
        return key
    try:
        return list(names).index(key)
    except ValueError:
        raise KeyError(key) from None
