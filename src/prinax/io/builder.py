"""Gathering a table's blocks: in memory while they fit, and in a temporary file after that."""

import tempfile
from collections.abc import Collection, Sequence
from typing import IO, Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType
from prinax._util.memory import memory_limit
from prinax.errors import InputError
from prinax.io.dataset import Dataset, Placement
from prinax.io.evidence import Evidence, OddCell
from prinax.io.header import Header
from prinax.io.places import Places
from prinax.io.request import ReadRequest
from prinax.io.roles import Roles
from prinax.io.text.apostrophes import unguarded
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.file import FileMatrix
from prinax.matrix.joined import stacked
from prinax.messages import advice


class RowStore:
    """Rows of numbers, kept so that text is parsed only once."""

    def __init__(self, dtype: DType, memory: int | str | None) -> None:
        self.dtype, self.memory = dtype, memory
        self.length = self.width = 0
        self._blocks: list[Array] = []
        self._file: IO[bytes] | None = None

    def add(self, values: Array) -> None:
        self.length, self.width = self.length + len(values), values.shape[1]
        self._blocks.append(values.astype(self.dtype, copy=False))
        size = self.length * self.width * self.dtype.itemsize
        if self._file is None and 3 * size > memory_limit(self.memory, 3 * size):
            self._file = tempfile.TemporaryFile(prefix="prinax-")  # noqa: SIM115
        while self._file is not None and self._blocks:
            self._file.write(np.ascontiguousarray(self._blocks.pop(0)).data)

    def finish(self) -> Matrix:
        if self._file is None:
            return stacked([DenseMatrix(block) for block in self._blocks])
        self._file.flush()
        return FileMatrix(self._file, 0, (self.length, self.width), self.dtype)


class DatasetBuilder:
    """Takes the blocks of a parsed table in order, and gives a dataset at the end.

    A block's numbers are the columns `roles.numeric`, and its texts the columns `roles.texts`.
    """

    def __init__(
        self, header: Header, roles: Roles, request: ReadRequest, dtype: DType, unit: str = "line"
    ) -> None:
        self.header, self.roles, self.unit = header, roles, unit
        self.keeps_labels, self.is_judged = request.keep_labels, not request.as_text
        self.store = RowStore(dtype, request.options["memory"])
        self.weights: list[Array] = []
        self.texts: list[list[Any]] = []
        self.jumps: list[Array] = []  # the rows at which line numbers skip, and the line of each

    @property
    def wants_labels(self) -> bool:
        cells = self.store.length * len(self.roles.texts)
        return self.keeps_labels or cells <= tuning.ALWAYS_KEPT_LABELS

    def add(self, values: Array, texts: list[Any], lines: Array) -> None:
        starts = np.flatnonzero(np.diff(lines, prepend=-2) != 1)
        self.jumps.append(np.column_stack([self.store.length + starts, lines[starts]]))
        if self.roles.weights is not None:
            self.weights.append(values[:, -1].astype(np.float64))
            values = values[:, :-1]
        self.store.add(values)
        if self.wants_labels:
            self.texts.append(texts)
        else:
            self.texts.clear()

    def finish(
        self, notes: list[str], dropped: Collection[int] = (), odd_cells: Sequence[OddCell] = ()
    ) -> Dataset:
        if not self.store.length:
            raise InputError("It has no rows of data. Check that the export finished.")
        roles, names, unit = self.roles, self.header.names, self.unit
        rows, lines = np.concatenate(self.jumps).T

        def lines_of(wanted: Array) -> Array:
            runs = np.searchsorted(rows, wanted, side="right") - 1
            return np.asarray(lines[runs] + wanted - rows[runs])

        texts = [_joined(parts) for parts in zip(*self.texts, strict=True)]
        has_ids = roles.id is not None and bool(texts)
        open_labels, spelt = (
            tuple(names[c] for c in each) for each in (roles.open_labels, roles.spelt)
        )
        weights = None if roles.weights is None else names[roles.weights]
        evidence = Evidence(self.header, roles.is_open, open_labels, spelt, weights, (*odd_cells,))
        dataset = Dataset(
            self.store.finish(),
            names=tuple(names[column] for column in roles.measurements),
            ids=texts.pop(0) if has_ids else None,
            id_name=names[roles.id]
            if roles.id is not None and self.header.is_named(roles.id)
            else "id",
            labels=dict(
                zip((names[column] for column in roles.labels + roles.spelt), texts, strict=False)
            ),
            weights=np.concatenate(self.weights) if self.weights else None,
            notes=tuple(notes),
            place=Places(unit, lines_of),
            has_header=self.header.given is not None,
            placement=None
            if self.header.given is not None
            else Placement(tuple(roles.measurements), self.header.width),
            column_order=tuple(names),
            categorical=tuple(names[column] for column in roles.categorical),
            words=tuple(names[column] for column in roles.words),
            evidence=evidence if self.is_judged else None,
        )
        kept = [at for at, column in enumerate(roles.measurements) if column not in dropped]
        if roles.measurements and not (kept or roles.categorical):
            raise InputError(
                "It has no column of numbers. " + advice("Check the separator ({separator}).")
            )
        return dataset.take_columns(kept)


def _joined(parts: tuple[Any, ...]) -> Array:
    """One column of labels, from lists or polars series of text, or from arrays."""
    return np.concatenate([*map(_unguarded_labels, parts)])


def _unguarded_labels(part: Any) -> Array:
    if isinstance(part, list):
        return np.array([*map(unguarded, part)], object)
    if isinstance(part, np.ndarray):  # from a typed file, which needs no such guard
        return part
    return (
        _unguarded_labels(part.to_list()) if part.str.starts_with("'").any() else np.asarray(part)
    )
