"""Dask frames, in and out. Their rows stay on the cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util.arrays import FLOAT64, Array
from prinax.errors import InputError
from prinax.io.arrays import as_matrix
from prinax.io.dataset import Dataset
from prinax.io.frames.results import PandasStyle
from prinax.io.header import Header
from prinax.io.names import name_says
from prinax.io.request import ReadRequest
from prinax.io.roles import assign_roles
from prinax.io.text.cells import Kind


def read_dask_frame(frame: Any, request: ReadRequest) -> Dataset:
    """Roles come from names and types alone, and labels stay on the cluster."""
    names, dtypes = [str(name) for name in frame.columns], list(frame.dtypes)
    header = Header(names, len(names))
    kinds = [Kind.NUMBER if dtype.kind in "fiub" else Kind.TEXT for dtype in dtypes]
    roles = assign_roles(header, kinds, lambda column: dtypes[column].kind in "iu", request)
    roles.set_aside([column for column in roles.spelt if name_says(names[column]) == "id"], header)
    if roles.open_labels:
        roles.notes.append(f"Left out, being no measurements: {header.listed(roles.open_labels)}.")
    if texts := [names[column] for column in roles.measurements if kinds[column] is Kind.TEXT]:
        raise InputError(f"Column {texts[0]!r} is not numeric. Convert it, or leave it out.")
    chosen = [dtypes[column] for column in roles.measurements]
    dtype = np.result_type(*(kind if isinstance(kind, np.dtype) else FLOAT64 for kind in chosen))
    rows = frame.iloc[:, roles.measurements]
    if dtype.kind != "f":
        rows = rows.map_partitions(_without_nulls, meta=rows, enforce_metadata=False)
    rows = rows.astype(dtype)
    weights = None if roles.weights is None else frame[frame.columns[roles.weights]]
    return Dataset(
        as_matrix(rows.to_dask_array()),
        names=tuple(header.names[column] for column in roles.measurements),
        weights=None if weights is None else weights.compute().to_numpy(),
        notes=tuple(roles.notes),
        frame=DaskStyle(frame.index),
    )


def _without_nulls(partition: Any) -> Any:
    """Dask takes a Parquet column's type on trust, and would cast a null to a value of it."""
    if len(names := partition.columns[partition.isna().any()]):
        raise InputError(
            f"Column {names[0]!r} has a null, which its type in Dask cannot hold. "
            "Convert the frame with astype(float), which makes it a missing cell."
        )
    return partition


class DaskStyle(PandasStyle):
    def take_rows(self, rows: slice | Array) -> DaskStyle:
        return DaskStyle(None)  # positions cannot be applied to a lazy index

    @property
    def indexes(self) -> tuple[Any, ...]:
        return () if self.index is None else (self.index.compute(),)

    def build(self, dataset: Dataset, result: Any, names: Sequence[str] | None) -> Any:
        import dask.dataframe as dd

        return dd.from_dask_array(result, None if names is None else list(names), self.index)
