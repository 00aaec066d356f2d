"""First and last rows that are unlike all the others, and the rows that a user leaves out."""

import re
from typing import Any

import numpy as np

from prinax._util.arrays import Array, quiet
from prinax._util.words import counted, listing, naming_rows
from prinax.errors import InputError
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset
from prinax.io.verdicts.doubts import Doubt
from prinax.io.verdicts.totals import is_summary_word
from prinax.io.verdicts.values import are_whole, column_range, is_even, is_sorted
from prinax.messages import advice, option

_EDGE_ROWS, _NEAR_ROWS = 3, 200
_MOST_TALLIES = 8
_APART = re.compile(r"[A-Z]?_\D*$"), re.compile(r"\D+$")
_DATE = re.compile(r"\d+([-/.: TQMW]+\d+)*Z?")


def excluded_rows(dataset: Dataset, spec: Any) -> list[int]:
    """The positions of rows given by ID, or else by line, or in an array by position from 0."""
    if not (items := items_of(spec)):
        return []
    rows = range(dataset.matrix.exact_length())
    ids: dict[str, list[int]] = {}
    for row, name in enumerate(() if dataset.ids is None else dataset.ids[:]):
        ids.setdefault(str(name).strip(), []).append(row)
    places: dict[str, int] = {}
    found: list[int] = []
    for item in map(str, items):
        for part in [item.strip()] if item.strip() in ids else map(str.strip, item.split(",")):
            if part in ids:
                found += ids[part]
                continue
            places = places or {dataset.place(row): row for row in rows}
            spellings = (part, f"line {part}", *([] if ids else [f"row {part}"]))
            if dataset.totals and (is_summary_word(part) or {*spellings} & {*dataset.totals}):
                continue  # it is left out already
            if not (matches := [places[each] for each in spellings if each in places]):
                known = f"The IDs are {listing(list(ids))}" if ids else "The rows have no IDs"
                raise InputError(
                    option("exclude_rows") + f" names {part!r}, which is not a row of data. "
                    f"{known}, and they run from {dataset.place(0)} to {dataset.place(rows[-1])}."
                )
            found.append(matches[0])
    return sorted(set(found))


def without_excluded_rows(dataset: Dataset, spec: Any) -> Dataset:
    return without_rows(dataset, excluded_rows(dataset, spec))


def without_rows(dataset: Dataset, rows: list[int]) -> Dataset:
    if not rows:
        return dataset
    if len(rows) == dataset.shape[0]:
        raise InputError(advice("{exclude_rows} leaves no row."))
    note = f"Left out {counted(len(rows), 'row')}, as asked: " + naming_rows(rows, dataset.row_name)
    return dataset.take_rows(np.delete(np.arange(dataset.shape[0]), rows)).noting(note + ".")


def judge_edge_rows(
    dataset: Dataset, keeps_last: bool, may_doubt: bool
) -> tuple[Dataset, list[Doubt]]:
    """Leave out a second header, and doubt any other first or last rows that do not belong."""
    doubts = []
    for is_top in (True,) if keeps_last else (True, False):
        n = dataset.shape[0]
        rows, evidence, is_sure = _odd_edge(dataset, is_top)
        if is_sure:
            note = "Left out, as part of the header: " + naming_rows(rows, dataset.row_name)
            note += advice(". {keep_odd=True} keeps it.")
            dataset = dataset.take_rows(slice(len(rows), n)).noting(note)
        elif rows and may_doubt:
            places = [dataset.place(row) for row in rows]
            names = listing(rows, dataset.row_name)
            readings: Any = {
                "If it is no observation": {"exclude_rows": places},
                "If it is one": {"keep_odd": True},
            }
            doubts.append(Doubt(f"{names[0].upper()}{names[1:]} {evidence}.", readings))
            dataset = without_rows(dataset, rows)  # so that it hides no other doubt
    return dataset, doubts


def tally_doubts(dataset: Dataset, unchosen: set[int]) -> list[Doubt]:
    """Where rows are variables: first or last rows that count what no variable was given."""
    n = dataset.shape[0]
    if dataset.ids is None or n < 20:
        return []
    doubts = []
    for inwards in (range(min(n, _NEAR_ROWS)), range(n - 1, max(n - _NEAR_ROWS, 0) - 1, -1)):
        ids = [str(dataset.ids[row]) for row in inwards]
        count = _count_named_apart(ids)
        if not count or unchosen.intersection(inwards[:count]):
            continue
        rows = sorted(inwards[:count])
        tallies = dataset.matrix.read(slice(rows[0], rows[-1] + 1)).dense()
        if (np.fmax.reduce(tallies) >= column_range(dataset.matrix)[1]).mean() >= 0.5:
            evidence = (
                f"The largest values are in {listing(rows, dataset.row_name)}, which are named "
                "unlike the other rows."
            )
            readings: Any = {
                "If they are tallies": {"exclude": [str(dataset.ids[row]) for row in rows]},
                "If they are variables": {"keep_odd": True},
            }
            doubts.append(Doubt(evidence, readings))
    return doubts


def _count_named_apart(ids: list[str]) -> int:
    """How many first IDs alone start with a mark, as __lost and N_lost do, or alone lack digits."""
    for pattern in _APART:
        are_apart = [bool(pattern.match(name)) for name in ids]
        if 2 <= (count := sum(are_apart)) <= _MOST_TALLIES and all(are_apart[:count]):
            return count
    return 0


@quiet
def _odd_edge(dataset: Dataset, is_top: bool) -> tuple[list[int], str, bool]:
    """The odd rows at one end, the evidence, and whether they surely belong to the header."""
    n, p = dataset.shape
    span = slice(0, min(n, _NEAR_ROWS)) if is_top else slice(max(n - _NEAR_ROWS, 0), n)
    inwards = 1 if is_top else -1
    near = dataset.matrix.read(span).dense()[::inwards].astype(float)
    positions = list(range(span.start, span.stop))[::inwards]
    for count in range(min(_EDGE_ROWS, n - 4, max(n // 5, 1)), 0, -1):
        edge, rest, rows = near[:count], near[count:], sorted(positions[:count])
        is_far = p > 1 and _are_far(edge, np.fmin.reduce(rest), np.fmax.reduce(rest), len(rest))
        if is_far and n > len(near):  # the rows nearby do not speak for a whole column
            inner = dataset.take_rows(slice(count, n) if is_top else slice(0, n - count))
            is_far = _are_far(edge, *column_range(inner.matrix), n - count)
        is_axis = p >= 6 and all(map(is_sorted, edge)) and np.mean([*map(is_sorted, rest)]) < 0.5
        is_coded = p >= 4 and are_whole(edge.T).all() and (rest % 1 > 0).mean() > 0.75
        is_coded = is_coded and bool(np.nansum(abs(edge), axis=1).all())  # zeros are a baseline
        has_word = count == 1 and _has_word_among_dates(dataset, rows[0])
        is_sure = is_top and bool((is_far and is_axis) or (has_word and (is_far or is_coded)))
        if has_word:
            return rows, "has a word where every other row has a date or a number", is_sure
        if is_far:
            return rows, "lies far outside the range of all the other rows", is_sure
        if (
            is_top
            and count == 1
            and is_coded
            and (is_axis or is_even(edge[0]) or _is_apart(edge[0], rest))
        ):
            return rows, "holds whole numbers, unlike the other rows", False
    return [], "", False


def _are_far(edge: Array, least: Array, greatest: Array, others: int) -> bool:
    """Whether each of these rows lies well outside the others' range, in most columns."""
    reach = (greatest - least) * max(3, 30 / others)
    is_known = np.isfinite(edge) & (reach > 0)
    is_outside = is_known & ((edge < least - reach) | (edge > greatest + reach))
    return bool((is_outside.sum(axis=1) >= np.maximum(0.75 * is_known.sum(axis=1), 2)).all())


def _is_apart(row: Array, rest: Array) -> bool:
    """Whether a row is a few different codes, which mostly lie outside their columns' ranges."""
    is_outside = (row < np.fmin.reduce(rest)) | (row > np.fmax.reduce(rest))
    return bool(1 < len(np.unique(row)) <= len(row) / 2 and is_outside.mean() >= 0.5)


def _has_word_among_dates(dataset: Dataset, row: int) -> bool:
    if dataset.ids is None or dataset.shape[0] < 8:
        return False
    own = str(dataset.ids[row]).strip()
    if not own or any(map(str.isdigit, own)):
        return False
    others = (str(name).strip() for name in np.delete(dataset.ids, row))
    return all(map(_DATE.fullmatch, others))
