"""Rows of totals at the foot of a table, which are not observations."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array
from prinax._util.words import listing, naming_rows
from prinax.io.dataset import Dataset
from prinax.matrix.block import Block
from prinax.messages import advice

FOOT_ROWS = 12

_SUMMARY = (
    r"(grand |sub-?|column )?(totals?|totale|totaal|sum|summe|somme|gesamt|mean|average|avg|"
    r"moyenne|mittelwert|median|std\.? ?(dev)?|stdev|standard deviation)"
)
_SURE = re.compile(rf"{_SUMMARY}( ?\(.*\))? ?[:.]?", re.IGNORECASE)
# These are names too, so they count only below a surer word.
_POSSIBLE = re.compile(
    r"%? ?(min|max|minimum|maximum|sd|se|sem|cv|rsd|n|count|range|variance|std\.? error|"
    r"standard error|lod|loq|q1|q3|iqr|\d\d%) ?(%|\(.*\))?:?",
    re.IGNORECASE,
)


def is_summary_word(label: object, weak: bool = False) -> bool:
    text = str(label).strip()
    return bool(_SURE.fullmatch(text) or (weak and _POSSIBLE.fullmatch(text)))


def without_last_blanks(cells: list[str]) -> list[str]:
    """A few rows at the foot, such as means, may have no name."""
    blanks = len(list(takewhile(lambda cell: not cell.strip(), reversed(cells))))
    return cells[: len(cells) - blanks] if blanks <= min(FOOT_ROWS, len(cells) // 3) else cells


def without_totals(dataset: Dataset, last_labels: Sequence[object], unnamed: int = 0) -> Dataset:
    """Drop last rows that are called Total, Mean and the like, or that add up the rest.

    Where the last `unnamed` rows alone have no ID, they go if one is the mean or sum of the rest.
    """
    length = dataset.shape[0]
    words = list(last_labels[-FOOT_ROWS:])
    start = len(words)
    while start and is_summary_word(words[start - 1], weak=True):
        start -= 1
    run = words[start:]
    while start < len(words) and not is_summary_word(words[start]) and words[start] != "count":
        start += 1
    is_foot = any(map(is_summary_word, run)) and len(run) < length
    count = len(words) - start if is_foot else 0
    foot = unnamed if 0 < unnamed <= FOOT_ROWS else 1
    if not count and _sums_up(dataset, foot, may_be_mean=foot == unnamed):
        count = foot
    if not count:
        named = [str(word) for word in words if is_summary_word(word)]
        doubt = f"Used a row called {listing(named)} as an observation. Remove it if it is not one."
        return dataset.noting(doubt) if named else dataset
    rows = range(length - count, length)
    note = "Left out as totals, not observations: " + naming_rows(rows, dataset.row_name)
    note += advice(". {keep_totals=True} keeps them.")
    kept = dataset.take_rows(slice(0, length - count))
    return replace(kept, totals=tuple(map(dataset.place, rows))).noting(note)


def _sums_up(dataset: Dataset, foot: int, may_be_mean: bool) -> bool:
    """Whether one of the last `foot` rows is the sum, or the mean, of those above them."""
    matrix, length = dataset.matrix, dataset.shape[0] - foot
    if length < 4 or dataset.shape[1] < 2:
        return False
    last = matrix.read(slice(length, length + foot)).dense()
    before = matrix.read(slice(max(length - 32, 0), length)).dense()
    with np.errstate(invalid="ignore"):
        if not (may_be_mean or (np.abs(last) > 1.5 * np.fmax.reduce(np.abs(before))).any()):
            return False

    def add_up(_span: slice, block: Block) -> Array:
        return np.asarray(np.nansum(block.dense(), 0, FLOAT64))

    with np.errstate(invalid="ignore"):
        plan = matrix.blocks_of(tuning.CACHED_ENTRIES)
        sums = matrix.fold(add_up, lambda a, b: a + b, plan) - np.nansum(last, 0)
        is_mean = may_be_mean & np.isclose(last, sums / length, rtol=1e-2, atol=0)
        filled = np.isfinite(last) & (sums != 0)
        matches = filled & (np.isclose(last, sums, rtol=2e-3, atol=0) | is_mean)
    counts = filled.sum(axis=1)
    return bool(((counts >= 2) & (matches.sum(axis=1) >= 0.75 * counts)).any())
