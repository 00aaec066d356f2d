"""Results in the caller's kind of frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from prinax.arrays import Array
from prinax.dataset import Dataset


@dataclass(frozen=True, eq=False)
class PandasStyle:
    index: Any

    @property
    def library(self) -> str:
        return "pandas"

    def take_rows(self, rows: slice | Array) -> "PandasStyle":
        return replace(self, index=self.index[rows])

    def aligned(self, values: Any) -> Any:
        index = getattr(values, "index", None)
        is_shuffled = (
            hasattr(index, "is_unique")
            and len(values) == len(self.index)
            and not self.index.equals(index)
        )
        is_matched = is_shuffled and self.index.is_unique and self.index.isin(index).all()
        return values.loc[self.index] if is_matched else values

    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any:
        import pandas as pd

        if result.ndim == 1:
            return pd.Series(result, self.index, copy=False)
        return pd.DataFrame(result, self.index, None if names is None else list(names), copy=False)


class PolarsStyle:
    """polars has no index, so the IDs come back as a first column."""

    library = "polars"

    def take_rows(self, rows: slice | Array) -> "PolarsStyle":
        return self

    def aligned(self, values: Any) -> Any:
        return values

    def build(self, dataset: Dataset, result: Array, names: Sequence[str] | None) -> Any:
        import polars as pl

        if result.ndim == 1:
            return pl.Series(result)
        frame = pl.from_numpy(result, None if names is None else list(names), orient="row")
        if dataset.ids is not None and dataset.id_name not in frame.columns:
            frame.insert_column(0, pl.Series(dataset.id_name, dataset.ids.tolist()))
        return frame


@dataclass(frozen=True, eq=False)
class DaskStyle:
    index: Any

    @property
    def library(self) -> str:
        return "pandas"

    def take_rows(self, rows: slice | Array) -> "DaskStyle":
        return DaskStyle(None)  # positions cannot be applied to a lazy index

    def aligned(self, values: Any) -> Any:
        return values

    def build(self, dataset: Dataset, result: Any, names: Sequence[str] | None) -> Any:
        import dask.dataframe as dd

        return dd.from_dask_array(result, None if names is None else list(names), self.index)


def labelled_frame(table: Dataset, values: Array, library: str, span: slice, step: int) -> Any:
    """A whole table: its IDs, labels and `values`, in the order that its columns had."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    columns = {name: labels[::step] for name, labels in table.labels.items()}
    has_index = table.ids is not None and table.id_name not in table.column_order
    if table.ids is not None and not (has_index and library == "pandas"):
        columns[table.id_name] = table.ids[::step]
    places = {name: place for place, name in enumerate(table.column_order)}
    order = sorted([*columns, *(table.names or ())], key=lambda name: places.get(name, -1))
    if library != "pandas":
        import polars as pl

        frame = pl.from_numpy(values, list(table.names or ()), orient="row")
        plain = {
            name: labels.tolist() if labels.dtype == object else labels
            for name, labels in columns.items()
        }
        return frame.hstack(
            [pl.Series(name, labels, strict=False) for name, labels in plain.items()]
        )[order]
    import pandas as pd

    index: Any = pd.RangeIndex(span.start, span.stop, step)
    if has_index:
        ids = table.ids[::step]
        ids = [tuple(i) if isinstance(i, list) else i for i in ids] if ids.dtype == object else ids
        index = pd.Index(ids, name=None if table.id_name == "id" else table.id_name)
    return pd.DataFrame(values, index, table.names, copy=False).assign(**columns)[order]
