"""The shape of a table of text, from its first rows: its width, names and kinds of column."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import counted
from prinax.errors import InputError
from prinax.io.text.cells import Kind, NumberFormat, Row, is_fraction, words_among_numbers
from prinax.io.text.find_header import header_and_first_row


@dataclass(frozen=True)
class Layout:
    """`header` is None when there is none. `sample` holds the first rows of data, padded."""

    header: list[str] | None
    width: int
    kinds: list[Kind]
    sample: list[Row]
    #: The rows between the header and the data, such as units or groups.
    subheaders: list[Row]
    notes: list[str]
    #: The columns that have words in them.
    mixed: set[int]


def find_layout(head: list[Row], numbers: NumberFormat, header: bool | None) -> Layout:
    rows = [row for row in head if not row.is_blank()]
    if not rows:
        raise InputError("It is empty. Check that the export finished.")
    cell_kinds = [[int(numbers.kind(cell)) for cell in row.cells] for row in rows]
    width = _usual_width(cell_kinds)
    rows, cell_kinds = _aligned(rows, cell_kinds, width)
    kinds = np.array([(row + [Kind.EMPTY] * width)[:width] for row in cell_kinds])
    numeric = _numeric_columns(kinds)
    names_at, first = header_and_first_row(rows, kinds, numeric, numbers, header)
    if first >= len(rows):
        raise InputError("It has a header but no rows of data. Check that the export finished.")
    notes = []
    if above := (first if names_at is None else names_at):
        notes.append(f"Skipped {counted(above, 'line')} above the table.")
    below = [] if names_at is None else rows[names_at + 1 : first]
    if names_at is None:
        notes.append("Found no header, so the columns are V1, V2 and so on.")
    names = None if names_at is None else _names(rows[names_at], kinds[first:], width, rows[first])
    body = [
        at for at in range(first, len(rows)) if (kinds[at] != Kind.EMPTY).sum() > 1 or width == 1
    ] or list(range(first, len(rows)))
    sample = [row.padded(width) for row in rows[first:]]
    column_kinds = _column_kinds(kinds[body], [sample[at - first] for at in body], numbers)
    mixed = set(np.flatnonzero((kinds[body] == Kind.TEXT).any(axis=0)).tolist())
    subheaders = [row.padded(width) for row in below]
    return Layout(names, width, column_kinds, sample, subheaders, notes, mixed)


def _usual_width(cell_kinds: list[list[int]]) -> int:
    """The length of the rows that hold the most numbers."""
    votes: Counter[int] = Counter()
    for row in cell_kinds:
        votes[len(row)] += 100 * row.count(Kind.NUMBER) + len(row) - row.count(Kind.EMPTY)
    return votes.most_common(1)[0][0]


def _aligned(
    rows: list[Row], cell_kinds: list[list[int]], width: int
) -> tuple[list[Row], list[list[int]]]:
    """Line up headers that lack R's row-name cell, or that have a comment sign as a cell."""
    has_last = any(len(row) == width and row[-1] != Kind.EMPTY for row in cell_kinds)
    for at, (row, kinds) in enumerate(zip(rows, cell_kinds, strict=True)):
        if len(kinds) == width and Kind.NUMBER in kinds:
            break
        if len(kinds) == width + 1 and row.cells[0].strip() == "#":
            rows[at], cell_kinds[at] = Row(row.line, row.cells[1:]), kinds[1:]
        elif len(kinds) == width - 1 > 1 and has_last and _starts_with_names(rows[at + 1 :], width):
            rows[at], cell_kinds[at] = Row(row.line, ["", *row.cells]), [Kind.EMPTY, *kinds]
    return rows, cell_kinds


def _starts_with_names(rows: list[Row], width: int) -> bool:
    firsts = [row.cells[0].strip() for row in rows if len(row.cells) == width]
    return len(set(firsts)) == len(firsts) and not any(map(is_fraction, firsts))


def _numeric_columns(kinds: Array) -> Array:
    counts = (kinds == Kind.NUMBER).sum(axis=1)
    if not counts.any():
        return np.zeros(kinds.shape[1], bool)
    rich = kinds[counts >= np.quantile(counts[counts > 0], 0.75) / 2]
    numeric: Array = (rich == Kind.NUMBER).sum(axis=0) > (rich == Kind.TEXT).sum(axis=0)
    return numeric


def _names(header: Row, body: Array, width: int, first: Row) -> list[str]:
    cells = [cell.strip() for cell in header.cells]
    if (body[:, len(cells) :] != Kind.EMPTY).any() and len(cells) < width:
        raise InputError(
            f"The header on line {header.line} has {counted(len(cells), 'name')}, but line "
            f"{first.line} has {len(first.cells)} cells. Give every column a name."
        )
    cells[0] = cells[0].removeprefix("# ")
    return (cells + [""] * width)[:width]


def _column_kinds(body: Array, sample: list[Row], numbers: NumberFormat) -> list[Kind]:
    with_numbers, with_text = (body == Kind.NUMBER).sum(axis=0), (body == Kind.TEXT).sum(axis=0)
    kinds = [Kind.NUMBER if count else Kind.EMPTY for count in with_numbers]
    for column in np.flatnonzero(with_text):
        cells = [row.cells[column] for row in sample]
        kinds[column] = Kind.NUMBER if words_among_numbers(cells, numbers) else Kind.TEXT
    return kinds
