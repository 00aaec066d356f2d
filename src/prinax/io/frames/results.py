"""Results in the caller's kind of frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array, DType
from prinax.io.dataset import Dataset, FrameStyle
from prinax.io.vectors import with_vectors_joined


@dataclass(frozen=True, eq=False)
class PandasStyle(FrameStyle):
    #: That of results: the column of IDs, if the frame has only a default index.
    index: Any
    own_index: Any = None
    library = "pandas"

    def take_rows(self, rows: slice | Array) -> PandasStyle:
        return PandasStyle(self.index[rows], self.own_index[rows])

    @property
    def indexes(self) -> tuple[Any, ...]:
        return self.own_index, self.index

    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any:
        import pandas as pd

        if result.ndim == 1:
            return pd.Series(result, self.index, copy=False)
        return pd.DataFrame(result, self.index, None if names is None else list(names), copy=False)


class PolarsStyle(FrameStyle):
    """polars has no index, so the IDs come back as a first column."""

    library = "polars"

    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any:
        import polars as pl

        if result.ndim == 1:
            return pl.Series(result)
        frame = pl.from_numpy(result, None if names is None else list(names), orient="row")
        if dataset.ids is not None and dataset.id_name not in frame.columns:
            frame.insert_column(0, pl.Series(dataset.id_name, dataset.ids.tolist()))
        return frame


def labelled_frame(table: Dataset, values: Array, library: str, rows: range | Array) -> Any:
    """Some rows of a table: their IDs, labels and `values`, in the order that its columns had."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    names = list(table.names or ())
    chosen = np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
    labels = {name: column[chosen] for name, column in table.labels.items()}
    is_indexed = library == "pandas" and table.id_name not in table.column_order
    if table.ids is not None and not is_indexed:
        labels[table.id_name] = table.ids[chosen]
    order = table.in_table_order([*labels, *names])
    if library != "pandas":
        import polars as pl

        columns = [*polars_frame(values, names, table.column_dtypes), *_series(labels)]
        by_name = {column.name: column for column in columns}  # polars reads "*" as a pattern
        return with_vectors_joined(pl.DataFrame([by_name[name] for name in order]), table.vectors)
    import pandas as pd

    index: Any = pd.Index(rows)
    if table.ids is not None and is_indexed:
        ids = table.ids[chosen]
        ids = [tuple(i) if isinstance(i, list) else i for i in ids] if ids.dtype == object else ids
        index = pd.Index(ids, name=None if table.id_name == "id" else table.id_name)
    frame = pd.DataFrame(values, index, names, copy=False)
    if table.column_dtypes:
        frame = frame.astype(
            dict(zip(names, table.column_dtypes, strict=True))
        ).copy()  # in few blocks
    return with_vectors_joined(frame.assign(**labels)[order], table.vectors)


def polars_frame(values: Array, names: Sequence[str], dtypes: Sequence[DType] = ()) -> Any:
    """`dtypes` gives each column its own."""
    import polars as pl

    if not dtypes:
        return pl.from_numpy(values, list(names), orient="row")
    columns = zip(names, values.T, dtypes, strict=True)
    return pl.DataFrame({name: column.astype(dtype) for name, column, dtype in columns})


def _series(labels: dict[str, Array]) -> list[Any]:
    import polars as pl

    return [
        pl.Series(name, column.tolist() if column.dtype == object else column, strict=False)
        for name, column in labels.items()
    ]
