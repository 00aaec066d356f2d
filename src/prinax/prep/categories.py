"""Categorical columns as indicators: one column of zeros and ones for each level.

FAMD is the PCA of standardised numbers beside (I − p) / √p, where I is a level's indicator and p
its share of the rows. MCA, for Q categorical columns and no numbers, divides that by √Q. Since I
has the variance p(1 − p), both are a scaled PCA in which the indicator has the weight 1 − p.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, result_dtype, spans
from prinax._util.words import counted, listing, natural_order, numbered
from prinax.errors import InputError
from prinax.io.categorical import EMPTY_MARKS, emptied
from prinax.io.coded import Coded
from prinax.io.dataset import Dataset
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseMatrix
from prinax.matrix.joined import beside
from prinax.messages import advice, option
from prinax.prep.missing import MissingCells, without_incomplete_rows

_EMPTY, _UNSEEN = -1, -2
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_LOOKS_MISSING = ("N/A", "n/a", "null", "?", ".", "-")


@dataclass(frozen=True, eq=False)
class Categories:
    """The levels of each categorical column, and every level's share of the fitted rows."""

    levels: dict[str, tuple[str, ...]]
    shares: Array

    @classmethod
    def learn(cls, rows: Dataset) -> Categories:
        levels, shares = {}, []
        for column in rows.categorical:
            codes, texts = _spelt(rows, column)
            counts = np.bincount(codes, minlength=len(texts))
            weights = counts if rows.weights is None else np.bincount(codes, rows.weights)
            totals: dict[str, float] = {}
            for code in np.flatnonzero(counts).tolist():
                totals[texts[code]] = totals.get(texts[code], 0) + float(weights[code])
            totals.pop("", None)
            if not (whole := sum(totals.values())):
                raise InputError(
                    f"Column {column!r} is empty. Leave it out with "
                    + option(exclude=[column])
                    + "."
                )
            levels[column] = tuple(sorted(sorted(totals), key=natural_order))
            shares += [totals[level] / whole for level in levels[column]]
        return cls(levels, np.array(shares))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The indicators', such as region=North."""
        return tuple(f"{name}={level}" for name, own in self.levels.items() for level in own)

    @cached_property
    def edges(self) -> list[int]:
        """Where each column's indicators start, and where the last end."""
        return [0, *np.cumsum([*map(len, self.levels.values())]).tolist()]

    def names_after(self, numeric: tuple[str, ...] | None, count: int) -> tuple[str, ...]:
        """The names of `count` numeric columns, which may have none, and then the indicators'."""
        return (*(numeric or numbered("V", count)), *self.names)

    def column_weights(self, width: int) -> Array:
        """For `width` scaled columns, which end with the indicators. A constant one needs none."""
        weights = np.where(self.shares < 1, 1 - self.shares, 1)
        if n_numeric := width - len(weights):
            return np.concatenate([np.ones(n_numeric), weights])
        return weights / len(self.levels)

    def notes(self) -> list[str]:
        for word in _LOOKS_MISSING:
            if columns := [name for name, levels in self.levels.items() if word in levels]:
                found = f"Took {word!r} as a level of {listing(columns)}. "
                return [found + "If it marks an empty cell, use " + option(na=word) + "."]
        return []

    def with_marks_emptied(self, rows: Dataset) -> Dataset:
        """In new rows a mark such as NA is an empty cell, unless the fit kept it as a level."""
        return emptied(rows, (EMPTY_MARKS.difference(own) for own in self.levels.values()))

    def with_unseen_emptied(self, rows: Dataset) -> Dataset:
        labels = dict(rows.labels)
        for column, levels in zip(rows.categorical, self.levels.values(), strict=True):
            codes, texts = _spelt(rows, column)
            known = set(levels)
            labels[column] = Coded(codes, np.array([t * (t in known) for t in texts], object))
        return replace(rows, labels=labels)

    def count_cells(self, columns: Array, n_numeric: int) -> int:
        """How many cells of the table these cells of numbers and indicators stand for."""
        return int(((columns < n_numeric) | np.isin(columns - n_numeric, self.edges)).sum())

    def encoded(self, rows: Dataset, imputes: bool) -> Dataset:
        """The rows with indicators after their numbers. To be imputed, an empty cell is NaN."""
        numbers, width = rows.matrix, len(self.shares)
        kind = np.int16 if width < 2**15 else np.int32
        places = np.empty((len(self.levels), rows.shape[0]), kind)
        for at, (column, levels) in enumerate(
            zip(rows.categorical, self.levels.values(), strict=True)
        ):
            codes, texts = _spelt(rows, column)
            known = {level: place for place, level in enumerate(levels, self.edges[at])}
            known[""] = _EMPTY
            places[at] = np.array([known.get(text, _UNSEEN) for text in texts], kind)[codes]
            if places[at, row := int(places[at].argmin())] == _UNSEEN:
                raise _unseen_error(rows, row, column, texts[codes[row]], levels)
        is_complete = places.min() >= 0
        if not (is_complete or imputes):
            raise _empty_error(rows, places == _EMPTY)
        stored = len(places) + numbers.shape[1]
        is_thin = stored < tuning.DENSE_INDICATOR_SHARE * (width + numbers.shape[1])
        if numbers.sparse or (is_thin and not imputes):
            indicators = _sparse_indicators(places, width, is_complete)
        else:
            dtype = np.dtype(np.uint8) if is_complete else result_dtype(numbers.dtype)
            indicators = self._dense_indicators(places, dtype)
        return replace(
            rows,
            matrix=beside(numbers, indicators) if numbers.shape[1] else indicators,
            names=self.names_after(rows.names, numbers.shape[1]),
            column_order=rows.column_order and (*rows.column_order, *self.names),
            categorical=(),
            column_dtypes=(),
            row_shape=None,
            grid=None,
        )

    def _dense_indicators(self, places: Array, dtype: DType) -> Matrix:
        width = len(self.shares)
        values = np.zeros((places.shape[1], width), dtype)
        for span in spans(0, len(values), max(tuning.CACHED_ENTRIES // width, 1)):
            own = places[:, span]
            cells = own + np.arange(own.shape[1]) * width
            values[span].reshape(-1)[cells if dtype.kind == "u" else cells[own >= 0]] = 1
        for own, (start, stop) in zip(places, pairwise(self.edges), strict=True):
            if dtype.kind == "f":
                values[own == _EMPTY, start:stop] = np.nan
        return DenseMatrix(values)


def _sparse_indicators(places: Array, width: int, is_complete: bool) -> Matrix:
    from scipy.sparse import csr_array

    from prinax.matrix.sparse import SparseMatrix, sparse_block

    if not is_complete:
        raise InputError(advice("{missing='impute'} needs dense rows. Use {missing='drop'}."))
    n_columns, length = places.shape
    parts = np.ones(places.size, np.uint8), places.T.ravel(), np.arange(length + 1) * n_columns
    return SparseMatrix(sparse_block(csr_array(parts, shape=(length, width))))


def without_empty_cells(rows: Dataset, by_columns: bool = False) -> Dataset:
    """Without the rows, or else the categorical columns, in which a category is missing."""
    empty = {}
    for column in rows.categorical:
        codes, texts = _spelt(rows, column)
        if "" in texts and len(found := np.flatnonzero(np.array([not t for t in texts])[codes])):
            empty[column] = found
    if not empty:
        return rows
    if not by_columns:
        incomplete = np.unique(np.concatenate([*empty.values()]))
        return without_incomplete_rows(rows, MissingCells(incomplete, incomplete[:0]))
    if not (kept := tuple(name for name in rows.categorical if name not in empty)):
        raise InputError(
            "Every categorical column has an empty cell. "
            + advice("Use {missing='drop'} or {missing='impute'}.")
        )
    note = f"Dropped {counted(len(empty), 'categorical column')}, for empty cells"
    return replace(rows, categorical=kept).noting(f"{note}: {listing(list(empty))}.")


def noting_unused_words(rows: Dataset) -> Dataset:
    """Say how to use the columns of words, if they outnumber those of numbers."""
    unused = [name for name in rows.words if name != rows.id_name]
    if len(unused) <= max(rows.shape[1], 2):
        return rows
    return rows.noting(
        f"Most columns hold words, and those {len(unused):,} take no part in the fit. "
        + advice("To use them, add {categorical='all'}.")
    )


def _spelt(rows: Dataset, column: str) -> tuple[Array, list[str]]:
    """Each row's code, and each code's level. An empty cell's is the empty text."""
    coded = Coded.of(rows.labels[column])
    texts, na = map(_level, coded.values), {*map(_level, rows.na)}
    return coded.codes, ["" if _level(text.lower()) in na else text for text in texts]


def _level(value: Any) -> str:
    """One spelling for a value, whether it comes as text from a file or typed from a frame."""
    text = str(value).strip()
    if not isinstance(value, str) and text in ("None", "nan", "NaT", "<NA>"):
        return ""
    if text.lower() in ("true", "false"):
        return text.capitalize()
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def _unseen_error(
    rows: Dataset, row: int, column: str, level: str, levels: tuple[str, ...]
) -> InputError:
    alike = [known for known in levels if known.casefold() == level.casefold()]
    found = (
        f"Column {column!r} has the level {level!r} at {rows.row_and_place(row)}, which the model "
        "was not fitted on. "
    ) + (f"Did you mean {alike[0]!r}? " if alike else f"It knows {listing(levels, repr)}. ")
    if rows.is_projected is not None:
        return InputError(found + "Keep it out of the fit with " + option(label=column) + ".")
    return InputError(
        found
        + "Correct the cell, fit again with such rows, or treat every such cell as empty with "
        + advice("{unseen='missing'} and {missing='impute'} or {missing='drop'}.")
    )


def _empty_error(rows: Dataset, is_empty: Array) -> InputError:
    row = int(is_empty.any(axis=0).argmax())
    column, counts = rows.categorical[int(is_empty[:, row].argmax())], is_empty.sum(axis=1)
    message = f"The data has an empty cell at {rows.row_and_place(row)}, column {column!r}. "
    if counts.sum() > 1:
        each = [f"{name!r} ({n:,})" for name, n in zip(rows.categorical, counts, strict=True) if n]
        message += f"{counts.sum():,} cells are empty, in columns {listing(each)}. "
    return InputError(
        message
        + advice(
            "Use {missing='drop'} to leave out such rows, or {missing='impute'} to fill them in. "
            "If no answer is itself an answer, write a word in those cells. NA counts as empty, "
            "unless the fit has {keep_odd=True}."
        )
    )
