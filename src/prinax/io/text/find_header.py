"""Telling the header from the titles above it, and from the units and the data below it.

`kinds` holds the kind of each cell of `rows`, and `numeric` marks the columns of numbers.
"""

import re

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.io.names import KIND_OF_ROW, name_says
from prinax.io.text.cells import NON_DETECT, Kind, NotANumberError, NumberFormat, Row, is_fraction
from prinax.io.verdicts.values import is_even, is_sorted
from prinax.messages import advice

_UNIT = re.compile(r"[(\[].*[)\]]|.*[%°].*|\w{1,4}/\w{1,4}|units?|-", re.IGNORECASE)


def header_and_first_row(
    rows: list[Row], kinds: Array, numeric: Array, numbers: NumberFormat, header: bool | None
) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data."""
    filled = (kinds != Kind.EMPTY).sum(axis=1)
    if not numeric.any():
        at = int(np.argmax(filled > 0.6 * filled.max()))
        return (None, at) if header is False else (at, at + 1)
    with_numbers = (kinds[:, numeric] == Kind.NUMBER).sum(axis=1)
    with_text = (kinds[:, numeric] == Kind.TEXT).sum(axis=1)
    full = int(np.argmax(with_numbers > np.median(with_numbers[with_numbers > 0]) / 2))
    wordy = _rows_of_words(rows, kinds, numeric)
    # Export details such as "Run,12" can pass for data, until a header turns up below them.
    if wordy and wordy[0] > full and filled[: wordy[0]].max() < np.median(filled[wordy[0] :]):
        full = wordy[0] + int(np.argmax(with_numbers[wordy[0] :] > 0))
    wordy = [at for at in wordy if at < full] or _rows_that_name_all(rows[:full], kinds, numeric)
    if wordy and header is not False:
        names_at = _best_header(wordy, rows, filled)
        return names_at, _below_header(rows, kinds, numeric, names_at, full)
    if header is None:
        header = _is_numeric_header(rows[full:], kinds[full:], numeric, numbers)
    if header:
        return full, full + 1
    while full and with_numbers[full - 1] and not with_text[full - 1]:
        full -= 1
    return None, full


def _rows_of_words(rows: list[Row], kinds: Array, numeric: Array) -> list[int]:
    """The rows that could be a header: they have words above most columns of numbers."""
    with_text = (kinds[:, numeric] == Kind.TEXT).sum(axis=1)
    with_words = with_text + (kinds[:, numeric] == Kind.MISSING).sum(axis=1)  # Na may be sodium
    is_wordy = (with_words >= 0.6 * numeric.sum()) & (with_text > 0)
    is_too_long = np.array([bool("".join(row.cells[len(numeric) :]).strip()) for row in rows])
    found: list[int] = np.flatnonzero(is_wordy & ~is_too_long).tolist()
    # Below a header, a row of cells such as "n.d." is data, though it has no numbers.
    return found[:1] + [at for at in found[1:] if not _has_non_detects(rows[at])]


def _rows_that_name_all(above: list[Row], kinds: Array, numeric: Array) -> list[int]:
    """Failing rows of words: one with a cell for every column, save for an unnamed index."""
    index = 2 if len(numeric) > 2 and not (kinds[: len(above), :2] != Kind.EMPTY).any() else 1
    return [
        at
        for at, row in enumerate(above)
        if Kind.EMPTY not in kinds[at, index:]
        and (Kind.TEXT in kinds[at, numeric] or (kinds[at, 0] == Kind.EMPTY and numeric[0]))
        and Kind.MISSING not in kinds[at]
        and len(row.cells) == len(numeric) > 1
        and not _has_non_detects(row)
    ][:1]


def _below_header(rows: list[Row], kinds: Array, numeric: Array, names_at: int, full: int) -> int:
    """The first row of data. Rows before `full` may still belong to the header."""
    first, header = names_at + 1, rows[names_at]
    while first < full and Kind.NUMBER not in kinds[first, numeric]:
        if not _may_follow_header(rows[first], header, Kind.TEXT in kinds[first, numeric]):
            break
        first += 1
    # Under repeated names, an unnamed row of numbers tells the columns apart.
    names = [cell for cell in header.cells if cell.strip()]
    is_unnamed = kinds[first, 0] == Kind.EMPTY and (kinds[first + 1 :, 0] == Kind.TEXT).all()
    return first + int(is_unnamed and len(set(names)) < len(names))


def _has_non_detects(row: Row) -> bool:
    return any(NON_DETECT.fullmatch(cell.strip()) for cell in row.cells)


def _may_follow_header(row: Row, header: Row, has_words: bool) -> bool:
    """Whether a row with no numbers holds units, or the name of pandas' index."""
    names_index = not header.cells[0].strip() and not "".join(row.cells[1:]).strip()
    is_stacked = names_index and header.line > 1 and row.line == header.line + 1
    return (has_words and not _has_non_detects(row)) or is_stacked or _is_all_units(row)


def _is_all_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell.strip()) for cell in row.cells if cell.strip())


def _best_header(candidates: list[int], rows: list[Row], filled: Array) -> int:
    """Among rows of words, the names are full and distinct; titles, groups and units are not."""

    def quality(at: int) -> tuple[float, int]:
        cells = [cell.strip() for cell in rows[at].cells if cell.strip()]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        distinct = len(set(cells)) - units / 2 + (not rows[at].cells[0].strip())
        # Of two such rows that touch, the second holds units; otherwise the first is a title.
        follows = at - 1 in candidates and rows[at].line == rows[at - 1].line + 1 and filled[at] > 3
        return distinct, -at if follows else at

    return max(candidates, key=quality)


def _is_numeric_header(
    rows: list[Row], kinds: Array, numeric: Array, numbers: NumberFormat
) -> bool:
    """Whether a first row of mostly numbers names the columns, as wavelengths or years do.

    Raises if it could be either.
    """
    if len(rows) < 2:
        return False
    if _heads_row_names(rows, kinds):
        return True
    values = _rough_values(rows, np.flatnonzero(numeric & (kinds[0] == Kind.NUMBER)), numbers)
    row, rest = values[0], values[1:]
    with np.errstate(invalid="ignore"):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        reach = (high - low) * max(1, 10 / len(rest))
        is_outside = ((row < low - reach) | (row > high + reach)).mean() >= 0.75 and len(rest) > 2
        is_whole_over_fractions = not (row % 1).any() and (rest % 1 > 0).mean() > 0.75
    row_is_sorted = len(row) >= 3 and is_sorted(row) and np.mean([*map(is_sorted, rest)]) < 0.5
    row_is_even = len(row) >= 3 and is_even(row) and np.mean([*map(is_even, rest)]) < 0.5
    has_words = (numeric & (kinds[0] == Kind.TEXT)).any()
    are_codes = len(set(row)) == len(row) > 1 and not (row % 1).any()
    corner = rows[0].cells[0].strip() if are_codes and not numeric[0] else ""
    if KIND_OF_ROW.fullmatch(corner):
        return True
    has_title = _is_unlike_names(corner, [below.cells[0].strip() for below in rows[1:]])
    oddities = [
        is_outside,
        is_whole_over_fractions,
        row_is_even or row_is_sorted,
        has_words,
        has_title,
    ]
    is_long_series = (row_is_sorted and len(row) >= 10) or (row_is_even and len(row) >= 6)
    if is_long_series or sum(map(bool, oddities)) >= 2:
        return True
    if (
        is_outside
        or row_is_even
        or has_words
        or has_title
        or (is_whole_over_fractions and len(row) > 1)
    ):
        raise InputError(
            f"Line {rows[0].line} could be the columns' names or the first row of data. "
            + advice("Say which, with {header=True} or {header=False}.")
        )
    return False


def _heads_row_names(rows: list[Row], kinds: Array) -> bool:
    """Whether the first row has a number, a word such as ID, or a blank above the rows' names."""
    first, below = kinds[0], kinds[1:]
    if ((below == Kind.TEXT).all(axis=0) & (first == Kind.NUMBER)).any():
        return True
    words = (rows[0].cells[column].strip() for column in np.flatnonzero(first == Kind.TEXT))
    if any(name_says(word) in ("id", "row") for word in words):
        return True
    has_blank_corner = first[0] == Kind.EMPTY and (below[:, 0] != Kind.EMPTY).all()
    return bool(has_blank_corner) and not any(is_fraction(row.cells[0]) for row in rows[1:])


def _is_unlike_names(word: str, names: list[str]) -> bool:
    """Whether it is a plain word, over names that all have digits or are all in capitals."""
    is_plain = re.fullmatch(r"[^\d]+", word) is not None and not word.isupper()
    are_codes = all(name.isupper() or re.search(r"\d", name) for name in names)
    return is_plain and are_codes and len(names) > 2


def _rough_values(rows: list[Row], columns: Array, numbers: NumberFormat) -> Array:
    cells = [[(row.cells[c] if c < len(row.cells) else "") for c in columns[:500]] for row in rows]
    trial = NumberFormat(numbers.decimal)
    trial.settle((cell for row in cells for cell in row), ",")

    def value(cell: str) -> float:
        try:
            return trial.number(cell)
        except NotANumberError:
            return np.nan

    return np.array([[value(cell) for cell in row] for row in cells])
