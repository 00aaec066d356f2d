"""Rows of totals at the foot of a table, which are not observations."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from prinax.arrays import FLOAT64, Array, added
from prinax.dataset import Dataset
from prinax.sources.base import Blocks, Cut
from prinax.text import listing

FOOT_ROWS = 8

_SUMMARY = (
    r"(grand |sub-?|column )?(totals?|totale|totaal|sum|summe|somme|gesamt|mean|average|avg|"
    r"moyenne|mittelwert|median|std\.? ?(dev)?|stdev|standard deviation)"
)
_SURE = re.compile(rf"{_SUMMARY}( ?\(.*\))? ?[:.]?", re.IGNORECASE)
# These are names too, so they count only below a surer word.
_POSSIBLE = re.compile(
    r"(min|max|minimum|maximum|sd|se|sem|cv|n|count|range|variance):?", re.IGNORECASE
)


def is_summary_word(label: object, weak: bool = False) -> bool:
    text = str(label).strip()
    return bool(_SURE.fullmatch(text) or (weak and _POSSIBLE.fullmatch(text)))


def without_totals(dataset: Dataset, last_labels: Sequence[object]) -> Dataset:
    """Drop last rows that are called Total, Mean and the like, or that add up the rest."""
    length = dataset.shape[0]
    words = list(last_labels[-FOOT_ROWS:])
    start = len(words)
    while start and is_summary_word(words[start - 1], weak=True):
        start -= 1
    while start < len(words) and not is_summary_word(words[start]):
        start += 1
    count = len(words) - start if start else 0  # a label that every row has is a category
    if not count and not _last_row_is_sum(dataset):
        return dataset
    places = [dataset.place(row) for row in range(length - max(count, 1), length)]
    note = f"Left out as totals, not observations: {listing(places)}. --keep-totals keeps them."
    return dataset.take_rows(slice(0, length - len(places))).noting(note)


def _last_row_is_sum(dataset: Dataset) -> bool:
    source, (length, width) = dataset.source, dataset.shape
    if length < 5 or width < 2:
        return False
    last = source.read(slice(length - 1, length)).dense()[0]
    before = source.read(slice(max(length - 33, 0), length - 1)).dense()
    with np.errstate(invalid="ignore"):
        if not (np.abs(last) > 1.5 * np.fmax.reduce(np.abs(before))).any():
            return False

    def add_up(blocks: Blocks) -> Array:
        return reduce(added, (np.nansum(block.dense(), 0, FLOAT64) for _span, block in blocks))

    with np.errstate(invalid="ignore"):
        sums = source.reduce(add_up, added, Cut(source.rows_holding(2**18))) - last
        filled = np.isfinite(last) & (sums != 0)
        matches = np.isclose(last, sums, rtol=2e-3, atol=0)[filled]
    return len(matches) >= 2 and bool(matches.mean() >= 0.75)
