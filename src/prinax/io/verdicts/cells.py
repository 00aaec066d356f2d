"""Cells that may not be what they seem: words among numbers, and codes for a missing value."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util.arrays import Array, quiet, spans
from prinax._util.words import counted, listing
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset
from prinax.io.request import ReadRequest
from prinax.io.verdicts.doubts import Doubt
from prinax.io.verdicts.values import column_range, picked

_MOST_SPELLINGS = 8
_CODE = re.compile(r"-?(9{2,}(\.9+)?|([78])\3{2,}|3276[78]|65535)|-9(\.9+)?")
_ROUND = re.compile(r"-\d\d?0+|[1-9]0{3,}|-?1e\+\d\d")


def words_doubt(
    dataset: Dataset, cells: Sequence[tuple[int, str, str]], request: ReadRequest
) -> Doubt:
    """For words among numbers, each given as its row, its column and its text."""
    rows, columns, spellings = (list(dict.fromkeys(part)) for part in zip(*cells, strict=True))
    row, column, text = cells[0]
    place = dataset.row_and_place(row)
    evidence = f"{place[0].upper()}{place[1:]}, column {column!r}: {text[:60]!r} is not a number."
    if len(cells) > 1:
        evidence += f" That is so of {counted(len(cells), 'cell')}, in {listing(columns, repr)}"
        evidence += f": {listing([each[:20] for each in spellings], repr)}."
    readings: dict[str, Any] = {}
    is_transposed = request.options["transpose"]
    are_whole_rows = len(rows) <= _MOST_SPELLINGS and len(cells) > 2 * len(rows)
    if are_whole_rows and not is_transposed:
        readings["If such a row is no observation"] = {"exclude_rows": [*map(dataset.place, rows)]}
    elif are_whole_rows and dataset.ids is not None:
        readings["If such a row is no variable"] = {"exclude": [str(dataset.ids[r]) for r in rows]}
    if len(spellings) <= _MOST_SPELLINGS:
        readings["If that stands for a missing value"] = {"na": spellings}
    if request.categorical is not None and not request.new_rows:
        named = [*items_of(request.categorical), *columns]
        readings["If such a column holds categories"] = {"categorical": named}
    if not (is_transposed or request.new_rows):  # a model needs its columns
        readings["If such a column is no measurement"] = {"label": columns}
    elif is_transposed and len(columns) < dataset.shape[1]:
        readings["If such a column is no sample"] = {"exclude": columns}
    return Doubt(evidence + " Mend the file, or say what is meant.", readings)


def missing_code_doubts(dataset: Dataset) -> list[Doubt]:
    """One round value, repeated, far outside its column, as -999 is."""
    doubts = []
    for code, suspects in _round_ends(dataset).items():
        columns, cells = _far_cells(dataset, code, suspects)
        if len(cells) < (1 if _is_sure_code(code) else 2):
            continue
        codes = [f"{each:.10g}" for each in sorted(set(cells), key=abs, reverse=True)]
        subject = "The value {} stands" if len(codes) == 1 else "The values {} stand"
        evidence = (
            f"{subject.format(listing(codes))} in {counted(len(cells), 'cell')}, far from the "
            f"other values of {listing(columns, dataset.column_name)}."
        )
        readings: Any = {
            "If it stands for a missing value": {"na": codes},
            "If it is data": {"keep_odd": True},
        }
        doubts.append(Doubt(evidence, readings))
    return doubts


def _is_sure_code(code: float) -> bool:
    return code <= -99.5 and bool(_CODE.fullmatch(f"{code:.10g}"))


@quiet
def _far_cells(dataset: Dataset, code: float, suspects: list[int]) -> tuple[list[int], list[float]]:
    """The columns in which a code lies far from all else, and those cells' values."""
    is_code, is_sure = bool(_CODE.fullmatch(f"{code:.10g}")), _is_sure_code(code)
    # How far it must lie from the other values, as a multiple of their range.
    far: float = 5 if code < 0 else 20
    if is_code:
        far = 0.25 if is_sure else 1 if code > 9000 else 2
    # How often in one column. Among many columns of counts, a large value comes up twice by chance.
    least = 1 if is_code and code >= 999 else 2
    if dataset.shape[1] >= 100:
        least = 3
    columns, cells = [], []
    for span in spans(0, len(suspects), max(2**22 // dataset.shape[0], 1)):
        values = picked(dataset.matrix, suspects[span])
        is_it = np.isclose(values, code, rtol=1e-7, atol=0)  # as float32 stores it, too
        values[is_it] = code
        is_it |= _are_kindred_codes(np.where(is_it, np.nan, values), code)
        rest = np.where(is_it, np.nan, values)
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        is_far = np.maximum(low - code, code - high) > far * (high - low)
        is_far &= is_sure | ((is_it.sum(axis=0) >= least) & (high > low))
        is_far |= np.isnan(low) & is_sure
        columns += np.compress(is_far, suspects[span]).tolist()
        cells += values[is_it & is_far].tolist()
    return columns, cells


def _are_kindred_codes(values: Array, code: float) -> Array:
    """Cells such as 98 and 77 beside 99, where all else is small. They say why it is missing."""
    if not re.fullmatch(r"-?9{2,}", spelt := f"{code:.10g}"):
        return np.zeros(values.shape, bool)
    kindred = [spelt.replace("9", digit) for digit in "876"] + [spelt[:-1] + end for end in "876"]
    is_kindred = np.isin(values, np.array(kindred, float))
    greatest = np.fmax.reduce(np.where(is_kindred, np.nan, values * np.sign(code)))
    return np.asarray(is_kindred & (greatest < abs(code) / 2))


def _round_ends(dataset: Dataset) -> dict[float, list[int]]:
    """The round numbers that are a column's least or greatest value, each with those columns."""
    found: dict[float, list[int]] = {}
    for sign, ends in zip((-1, 1), column_range(dataset.matrix), strict=True):
        for end in np.unique(ends[sign * ends >= 9]):
            spelt = f"{end:.7g}"
            if _CODE.fullmatch(spelt) or _ROUND.fullmatch(spelt):
                found[float(spelt)] = np.flatnonzero(ends == end).tolist()
    return found
