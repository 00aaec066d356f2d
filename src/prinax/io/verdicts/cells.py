"""Cells that may not be what they seem: words among numbers, and codes for a missing value."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from prinax._util.arrays import quiet, spans
from prinax._util.words import counted, listing
from prinax.io.dataset import Dataset
from prinax.io.verdicts.doubts import Doubt
from prinax.io.verdicts.values import column_range, picked

_MOST_SPELLINGS = 8
_CODE = re.compile(r"-?(9{2,}(\.9+)?|([78])\3{2,}|3276[78]|65535)|-9(\.9+)?")
_ROUND = re.compile(r"-\d\d?0+|[1-9]0{3,}|-?1e\+\d\d")


def words_doubt(cells: Sequence[tuple[str, str, str]]) -> Doubt:
    """For words among numbers, each given as its place, its column and its text."""
    columns = list(dict.fromkeys(column for _place, column, _text in cells))
    spellings = list(Counter(text for _place, _column, text in cells))
    places = list(dict.fromkeys(place for place, _column, _text in cells))
    place, column, text = cells[0]
    evidence = f"{place[0].upper()}{place[1:]}, column {column!r}: {text[:60]!r} is not a number."
    if len(cells) > 1:
        evidence += f" That is so of {counted(len(cells), 'cell')}, in {listing(columns, repr)}"
        evidence += f": {listing([each[:20] for each in spellings], repr)}."
    readings: dict[str, Any] = {}
    if len(places) <= _MOST_SPELLINGS and len(cells) > 2 * len(places):
        readings["If such a row is no observation"] = {"exclude_rows": places}
    if len(spellings) <= _MOST_SPELLINGS:
        readings["If that stands for a missing value"] = {"na": spellings}
    readings["If such a column is no measurement"] = {"label": columns}
    return Doubt(evidence + " Mend the file, or say what is meant.", readings)


@quiet
def missing_code_doubts(dataset: Dataset) -> list[Doubt]:
    """One round value, repeated, far outside its column, as -999 is."""
    doubts, suspects = [], _round_ends(dataset)
    for code, columns in suspects.items():
        is_code = bool(_CODE.fullmatch(f"{code:.10g}"))
        # How far it must lie from the other values, as a multiple of their range.
        if is_code:
            far = 0.25 if code <= -99.5 else 1 if code > 9000 else 2
        else:
            far = 5 if code < 0 else 20
        # Among many columns of counts, some large value comes up twice by chance.
        least = 1 if is_code and code <= -99.5 else 2 if len(dataset.names or ()) < 100 else 3
        found, total = [], 0
        for span in spans(0, len(columns), max(2**22 // dataset.shape[0], 1)):
            values = picked(dataset.matrix, columns[span])
            is_it = np.isclose(values, code, rtol=1e-7, atol=0)  # as float32 stores it, too
            values[is_it] = np.nan
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            is_far = np.maximum(low - code, code - high) > far * (high - low)
            is_far &= (is_it.sum(axis=0) >= least) & ((high > low) | (least == 1))
            is_far |= np.isnan(low) & (least == 1)
            found += np.compress(is_far, columns[span]).tolist()
            total += int(is_it[:, is_far].sum())
        if found:
            evidence = (
                f"The value {code:.10g} stands in {counted(total, 'cell')}, far from the other "
                f"values of {listing(found, dataset.column_name)}."
            )
            readings: Any = {
                "If it stands for a missing value": {"na": [f"{code:.10g}"]},
                "If it is data": {"keep_odd": True},
            }
            doubts.append(Doubt(evidence, readings))
    return doubts


def _round_ends(dataset: Dataset) -> dict[float, list[int]]:
    """The round numbers that are a column's least or greatest value, each with those columns."""
    found: dict[float, list[int]] = {}
    for sign, ends in zip((-1, 1), column_range(dataset.matrix), strict=True):
        for end in np.unique(ends[sign * ends >= 9]):
            spelt = f"{end:.7g}"
            if _CODE.fullmatch(spelt) or _ROUND.fullmatch(spelt):
                found[float(spelt)] = np.flatnonzero(ends == end).tolist()
    return found
