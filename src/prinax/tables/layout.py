"""Which of the first rows is the header, and where the data starts."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prinax.arrays import Array
from prinax.errors import InputError
from prinax.tables.cells import Kind, NotANumberError, NumberFormat
from prinax.tables.roles import is_id_name
from prinax.text import counted

_EMPTY, _MISSING, _NUMBER, _TEXT = (kind.value for kind in Kind)
_NON_DETECT = re.compile(r"[<>] ?[\d.,]+|<?(n\.d\.?|ND|nd|[Bb][Dd][Ll]|LO[DQ])")
_UNIT = re.compile(r"[(\[].*[)\]]|.*[%°].*|\w{1,4}/\w{1,4}|units?|-", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def is_blank(self) -> bool:
        return not any(cell.strip() for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    """`header` is None when there is none. `sample` holds the first rows of data, padded."""

    header: list[str] | None
    width: int
    kinds: list[Kind]
    sample: list[Row]
    notes: list[str]


def find_layout(head: list[Row], numbers: NumberFormat, header: bool | None) -> Layout:
    rows = [row for row in head if not row.is_blank()]
    if not rows:
        raise InputError("It is empty. Check that the export finished.")
    cell_kinds = [[numbers.kind(cell).value for cell in row.cells] for row in rows]
    width = _usual_width(cell_kinds)
    rows, cell_kinds = _aligned(rows, cell_kinds, width)
    kinds = np.array([(row + [_EMPTY] * width)[:width] for row in cell_kinds])
    numeric = _numeric_columns(kinds)
    names_at, first = _header_and_first_row(rows, kinds, numeric, numbers, header)
    if first >= len(rows):
        raise InputError("It has a header but no rows of data. Check that the export finished.")
    notes = []
    if above := (first if names_at is None else names_at):
        notes.append(f"Skipped {counted(above, 'line')} above the table.")
    if names_at is not None and first > names_at + 1:
        notes.append(f"Skipped line {rows[names_at + 1].line}, as part of the header.")
    if names_at is None:
        notes.append("Found no header, so the columns are V1, V2 and so on.")
    names = None if names_at is None else _names(rows[names_at], kinds[first:], width, rows[first])
    body = [at for at in range(first, len(rows)) if (kinds[at] != _EMPTY).sum() > 1 or width == 1]
    sample = [Row(row.line, (row.cells + [""] * width)[:width]) for row in rows[first:]]
    column_kinds = _column_kinds(kinds[body or slice(first, None)], sample)
    return Layout(names, width, column_kinds, sample, notes)


def _usual_width(cell_kinds: list[list[int]]) -> int:
    """The length of the rows that hold the most numbers."""
    votes: Counter[int] = Counter()
    for row in cell_kinds:
        votes[len(row)] += 100 * row.count(_NUMBER) + len(row) - row.count(_EMPTY)
    return votes.most_common(1)[0][0]


def _aligned(
    rows: list[Row], cell_kinds: list[list[int]], width: int
) -> tuple[list[Row], list[list[int]]]:
    """Line up headers that lack R's row-name cell, or that have a comment sign as a cell."""
    has_last = any(len(row) == width and row[-1] != _EMPTY for row in cell_kinds)
    for at, (row, kinds) in enumerate(zip(rows, cell_kinds, strict=True)):
        if len(kinds) == width and _NUMBER in kinds:
            break
        if len(kinds) == width + 1 and row.cells[0].strip() == "#":
            rows[at], cell_kinds[at] = Row(row.line, row.cells[1:]), kinds[1:]
        elif len(kinds) == width - 1 > 1 and has_last and _starts_with_names(rows[at + 1 :], width):
            rows[at], cell_kinds[at] = Row(row.line, ["", *row.cells]), [_EMPTY, *kinds]
    return rows, cell_kinds


def _starts_with_names(rows: list[Row], width: int) -> bool:
    firsts = [row.cells[0].strip() for row in rows if len(row.cells) == width]
    return len(set(firsts)) == len(firsts) and not any(
        re.fullmatch(r"-?\d*[.,]\d+", c) for c in firsts
    )


def _numeric_columns(kinds: Array) -> Array:
    counts = (kinds == _NUMBER).sum(axis=1)
    if not counts.any():
        return np.zeros(kinds.shape[1], bool)
    rich = kinds[counts >= np.quantile(counts[counts > 0], 0.75) / 2]
    numeric: Array = (rich == _NUMBER).sum(axis=0) > (rich == _TEXT).sum(axis=0)
    return numeric


def _header_and_first_row(
    rows: list[Row], kinds: Array, numeric: Array, numbers: NumberFormat, header: bool | None
) -> tuple[int | None, int]:
    if not numeric.any():
        filled = (kinds != _EMPTY).sum(axis=1)
        at = int(np.argmax(filled > 0.6 * filled.max()))
        return (None, at) if header is False else (at, at + 1)
    count = int(numeric.sum())
    with_numbers = (kinds[:, numeric] == _NUMBER).sum(axis=1)
    with_text = (kinds[:, numeric] == _TEXT).sum(axis=1)
    full = int(np.argmax(with_numbers > min(count, np.median(with_numbers[with_numbers > 0])) / 2))
    filled = (kinds != _EMPTY).sum(axis=1)
    wordy = _rows_of_words(rows, kinds, numeric)
    # Export details such as "Run,12" can pass for data, until a header turns up below them.
    if wordy and wordy[0] > full and filled[: wordy[0]].max() < np.median(filled[wordy[0] :]):
        full = wordy[0] + int(np.argmax(with_numbers[wordy[0] :] > 0))
    wordy = [at for at in wordy if at < full]
    if wordy and header is not False:
        names_at = _best_header(wordy, rows, filled)
        return names_at, _below_header(rows, kinds, numeric, names_at, full)
    if header is None:
        header = _is_header(rows[full:], kinds[full:], numeric, numbers)
    if header:
        return full, full + 1
    while full and with_numbers[full - 1] and not with_text[full - 1]:
        full -= 1
    return None, full


def _rows_of_words(rows: list[Row], kinds: Array, numeric: Array) -> list[int]:
    """The rows that could be a header: they have words above most columns of numbers."""
    with_text = (kinds[:, numeric] == _TEXT).sum(axis=1)
    with_words = with_text + (kinds[:, numeric] == _MISSING).sum(axis=1)  # Na may be sodium
    is_wordy = (with_words >= 0.6 * numeric.sum()) & (with_text > 0)
    found = [
        int(at)
        for at in np.flatnonzero(is_wordy)
        if not "".join(rows[at].cells[len(numeric) :]).strip()
    ]
    # Below a header, a row of cells such as "n.d." is data, though it has no numbers.
    return found[:1] + [at for at in found[1:] if not _has_non_detects(rows[at])]


def _below_header(rows: list[Row], kinds: Array, numeric: Array, names_at: int, full: int) -> int:
    """The first row of data. Rows before `full` may still belong to the header."""
    first, header = names_at + 1, rows[names_at]
    while first < full and _NUMBER not in kinds[first, numeric]:
        if not _may_follow_header(rows[first], header, _TEXT in kinds[first, numeric]):
            break
        first += 1
    # Under repeated names, an unnamed row of numbers tells the columns apart.
    names = [cell for cell in header.cells if cell.strip()]
    is_unnamed = kinds[first, 0] == _EMPTY and (kinds[first + 1 :, 0] == _TEXT).all()
    return first + int(is_unnamed and len(set(names)) < len(names))


def _has_non_detects(row: Row) -> bool:
    return any(_NON_DETECT.fullmatch(cell.strip()) for cell in row.cells)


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


def _is_header(rows: list[Row], kinds: Array, numeric: Array, numbers: NumberFormat) -> bool:
    """Whether a first row that is mostly numbers names the columns, as wavelengths or years do."""
    if len(rows) < 2:
        return False
    first, below = kinds[0], kinds[1:]
    always_text = (below == _TEXT).all(axis=0)
    words = [rows[0].cells[column].strip() for column in np.flatnonzero(first == _TEXT)]
    if (always_text & (first == _NUMBER)).any() or any(map(is_id_name, words)):
        return True
    if first[0] == _EMPTY and (below[:, 0] != _EMPTY).all() and not _has_fractions(rows[1:], 0):
        return True
    values = _rough_values(rows, np.flatnonzero(numeric & (first == _NUMBER)), numbers)
    row, rest = values[0], values[1:]
    with np.errstate(invalid="ignore"):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        reach = (high - low) * max(1, 10 / len(rest))
        is_outside = ((row < low - reach) | (row > high + reach)).mean() >= 0.75 and len(rest) > 2
        is_whole_over_fractions = not (row % 1).any() and (rest % 1 > 0).mean() > 0.75
    is_sorted = len(row) >= 3 and _is_sorted(row) and np.mean([*map(_is_sorted, rest)]) < 0.5
    is_even = len(row) >= 3 and _is_even(row) and np.mean([*map(_is_even, rest)]) < 0.5
    has_words = bool((numeric & (first == _TEXT)).any())
    oddities = (
        int(is_outside) + int(is_whole_over_fractions) + int(is_even or is_sorted) + has_words
    )
    if oddities >= 2 or (is_sorted and len(row) >= 10) or (is_even and len(row) >= 6):
        return True
    if is_outside or is_even or has_words or (is_whole_over_fractions and len(row) > 1):
        raise InputError(
            f"Line {rows[0].line} could be the columns' names or the first row of data. "
            "Say which, with --header or --no-header."
        )
    return False


def _has_fractions(rows: list[Row], column: int) -> bool:
    return any(re.fullmatch(r"\s*-?\d*[.,]\d+\s*", row.cells[column]) for row in rows)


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


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= 0.95)


def _is_even(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps[0] != 0 and np.abs(steps - steps[0]).max() <= 1e-6 * abs(steps[0]))


def _names(header: Row, body: Array, width: int, first: Row) -> list[str]:
    cells = [cell.strip() for cell in header.cells]
    if (body[:, len(cells) :] != _EMPTY).any() and len(cells) < width:
        raise InputError(
            f"The header on line {header.line} has {counted(len(cells), 'name')}, but line "
            f"{first.line} has {len(first.cells)} cells. Give every column a name."
        )
    cells[0] = cells[0].removeprefix("# ")
    return (cells + [""] * width)[:width]


def _column_kinds(body: Array, sample: list[Row]) -> list[Kind]:
    with_numbers, with_text = (body == _NUMBER).sum(axis=0), (body == _TEXT).sum(axis=0)
    kinds = [Kind.NUMBER if count else Kind.EMPTY for count in with_numbers]
    for column in np.flatnonzero(with_text > with_numbers):
        # Cells such as "<0.01" are measurements at a limit, however many there are.
        limits = sum(row.cells[column].strip()[:1] in ("<", ">") for row in sample)
        is_measured = with_numbers[column] and with_numbers[column] >= with_text[column] - limits
        kinds[column] = Kind.NUMBER if is_measured else Kind.TEXT
    return kinds
