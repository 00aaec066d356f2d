"""Turning the rows of data into numbers and labels, a block at a time."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array
from prinax._util.words import counted, listing
from prinax.errors import InputError
from prinax.io.builder import DatasetBuilder
from prinax.io.dataset import Dataset
from prinax.io.evidence import OddCell
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.io.roles import assign_roles
from prinax.io.text.apostrophes import unguarded
from prinax.io.text.cells import (
    Kind,
    NotANumberError,
    NumberFormat,
    Row,
    ambiguous_mark_error,
    is_fraction,
)
from prinax.io.text.fast_parser import parse_quickly
from prinax.io.text.layout import Layout
from prinax.io.text.pieces import Piece
from prinax.io.turned_choices import before_turn
from prinax.io.verdicts.totals import (
    FOOT_ROWS,
    is_summary_word,
    without_last_blanks,
    without_totals,
)
from prinax.messages import advice


class Body:
    """Takes the pieces or rows of one table in order, and gives a dataset at the end."""

    why_empty = "being empty"

    def __init__(
        self, layout: Layout, numbers: NumberFormat, request: ReadRequest, separator: str | None
    ) -> None:
        self.layout, self.numbers, self.request = layout, numbers, request
        self.separator = separator
        given = layout.header and [unguarded(name) for name in layout.header]
        self.header = Header(given, layout.width)
        self.request = request = before_turn(request, self.header)
        regular = [row for row in layout.sample if request.triangle or not _is_remark(row)]
        sample = regular or layout.sample

        def is_whole(column: int) -> bool:
            return not any(is_fraction(row.cells[column]) for row in sample)

        self.roles = roles = assign_roles(self.header, layout.kinds, is_whole, request)
        if roles.is_open:  # a column with some words may prove to be a label, which keeps them
            roles.spelt = sorted({*roles.spelt, *set(roles.measurements) & layout.mixed})
        self.first_number = next((c for c in roles.numeric if c not in roles.spelt), 0)
        self.numeric, self.texts = roles.numeric, roles.texts
        blank = {column for column, kind in enumerate(layout.kinds) if kind is Kind.EMPTY}
        used = (c for c in range(layout.width) if c not in blank or self.header.is_named(c))
        self.least_width = 1 if request.triangle else max(used, default=0) + 1
        self.builder = DatasetBuilder(self.header, roles, request, FLOAT64)
        self.notes = [*layout.notes, *roles.notes]
        # Columns with nothing in the first rows: they may turn out to be numbers, text or empty.
        is_matched = request.expected is not None or request.placement is not None
        self.unseen = set() if is_matched else blank.intersection(roles.measurements)
        if request.triangle:  # the last point's column is empty in a lower triangle
            self.unseen = {column for column in self.unseen if not self.header.is_named(column)}
        self.odd_cells: list[OddCell] = []
        self.remarks: list[Row] = []
        self.last_words: list[str] = []
        self.last_unnamed = 0  # how many rows at the end have no ID or label
        # A word such as Average that several rows have is a category, not a row of totals.
        naming = [c for c in self.texts if c not in layout.mixed or c not in roles.spelt or not c]
        naming = [column for column in naming if column not in roles.categorical]
        self.naming = [at for at, column in enumerate(self.texts) if column in naming]
        columns = (without_last_blanks([row.cells[c] for row in sample]) for c in naming)
        words = Counter(cell.strip() for column in columns for cell in column)
        self.categories = {word for word, count in words.items() if count > 1}
        self._settle_decimal(sample)
        if percent := [c for c in roles.measurements if sample[0].cells[c].rstrip().endswith("%")]:
            names = self.header.listed(percent)
            self.notes.append(f"Read percentages as written, 5% as 5: {names}.")

    def add_piece(self, piece: Piece) -> None:
        is_large = len(piece.data) >= tuning.FAST_TABLE_BYTES
        if is_large and not self.remarks and self._add_quickly(piece):
            return
        parts = piece.split(8) if is_large else []  # one odd line should not slow all the others
        for part in parts:
            self.add_piece(part)
        if not parts:
            self.add_rows(piece.rows())

    def add_rows(self, rows: Iterable[Row]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, max(tuning.CACHED_ENTRIES // self.layout.width, 1))):
            if block := [row for unchecked in batch for row in self._checked(unchecked)]:
                self._add_block(block)

    def finish(self) -> Dataset:
        if self.remarks:
            lines = listing([row.line for row in self.remarks])
            self.notes.append(f"Skipped text below the table, on line {lines}.")
        odd_columns = {cell.column for cell in self.odd_cells}
        if late_text := {c for c in self.unseen if self.header.names[c] in odd_columns}:
            self.notes.append(f"Left out, being text: {self.header.listed(late_text)}.")
        if empty := [c for c in self.unseen - late_text if self.header.is_named(c)]:
            self.notes.append(f"Left out, {self.why_empty}: {self.header.listed(empty)}.")
        subheaders = self._subheaders()
        dataset = self.builder.finish(self.notes, self.unseen, self.odd_cells)
        dataset = replace(dataset, subheaders=subheaders)
        if not self.request.drops_totals:
            return dataset
        return without_totals(dataset, self.last_words, self.last_unnamed)

    def _subheaders(self) -> dict[str, dict[str, str]]:
        rows, found = self.layout.subheaders, {}
        if rows and not self.request.options["transpose"]:
            lines = listing([row.line for row in rows])
            self.notes.append(f"Skipped line {lines}, as part of the header.")
            return {}
        for row in rows:
            cells = [cell.strip() for cell in row.cells]
            titles = (cells[column] for column in self.texts if cells[column])
            title = next(titles, f"line {row.line}")
            found[title] = dict(zip(self.header.names, cells, strict=True))
        return found

    def _checked(self, row: Row) -> list[Row]:
        """The rows of data that this one brings: none if it is blank, or may belong to the foot."""
        if not (row.cells and row.cells[0].strip()) and row.is_blank():
            return []
        allows_short_rows = self.layout.width == 1 or self.request.as_text or self.request.triangle
        if not allows_short_rows and self._may_be_foot(row):
            self.remarks.append(row)
            return []
        rows, self.remarks = [*self.remarks, row], []
        return [self._padded(row) for row in rows]

    def _may_be_foot(self, row: Row) -> bool:
        cells, first = row.cells, self.first_number
        if len(cells) == self.layout.width == 2 and self.roles.categorical:
            return False  # one empty cell does not make such a row a remark
        if len(cells) == self.layout.width and cells[first].strip()[-1:].isdigit():
            return _is_remark(row) and self.numbers.kind(cells[first]) is Kind.TEXT
        if _is_remark(row):
            return self.numbers.kind("".join(cells)) is Kind.TEXT
        if len(cells) != self.layout.width and cells[0].lstrip().startswith("#"):
            return True
        is_summary = (
            len(cells) > first
            and first not in self.roles.categorical
            and is_summary_word(cells[first])
        )
        return is_summary and not self.request.options["keep_totals"]

    def _padded(self, row: Row) -> Row:
        width, cells = self.layout.width, row.cells
        if len(cells) == width:
            return row
        if len(cells) < self.least_width or "".join(cells[width:]).strip():
            raise InputError(
                f"Line {row.line} has {counted(len(cells), 'cell')}, where the table has {width}: "
                f"{(self.separator or ',').join(cells)[:60]!r}. Mend or remove the line."
            )
        return row.padded(width)

    def _add_block(self, rows: list[Row]) -> None:
        cells = [[row.cells[column] for column in self.numeric] for row in rows]
        self._settle_decimal(rows)
        values = np.empty((len(rows), len(self.numeric)))
        for at, row in enumerate(rows):
            try:
                values[at] = self.numbers.numbers(cells[at])
            except NotANumberError:
                position = self.builder.store.length + at
                values[at] = [self._odd_number(row, position, column) for column in self.numeric]
        texts = [[row.cells[column].strip() for row in rows] for column in self.texts]
        self._store(values, texts, np.array([row.line for row in rows]))

    def _settle_decimal(self, rows: list[Row]) -> None:
        numbers = self.numbers
        if numbers.decimal is not None:
            return
        numbers.settle((row.cells[c] for row in rows for c in self.numeric), self.separator)
        for column in self.numeric if numbers.is_by_convention and numbers.decimal == "." else ():
            # With a decimal point, 1.234 would hardly stand beside 812 and never beside 1.5.
            cells = [row.cells[column].strip().lstrip("-") for row in rows]
            marked = next((cell for cell in cells if is_fraction(cell) and "." in cell), None)
            if marked and any(cell.isdecimal() and 0 < int(cell) < 1000 for cell in cells):
                raise ambiguous_mark_error(marked)

    def _odd_number(self, row: Row, position: int, column: int) -> float:
        """A cell of a row that has text among its numbers. Such text is noted for the verdicts."""
        cell, name = row.cells[column].strip(), self.header.names[column]
        with suppress(NotANumberError):
            return self.numbers.number(cell)
        if self.numbers.kind(cell) is Kind.NUMBER and column not in self.roles.spelt:
            raise InputError(
                f"Line {row.line}, column {name!r}: {cell[:60]!r} has another decimal mark than "
                "the rest. "
                + advice("Mend it, use {decimal}, or leave the column out with {label}.")
            )
        value = self.numbers.flagged(cell)
        self.odd_cells.append(OddCell(position, name, cell, has_flag=value is not None))
        return np.nan if value is None else value

    def _note_filled(self, values: Array) -> None:
        if waiting := self.unseen:
            places = [at for at, column in enumerate(self.numeric) if column in waiting]
            is_filled = ~np.isnan(values[:, places]).all(axis=0)
            self.unseen -= {self.numeric[at] for at in np.array(places)[is_filled]}

    def _store(self, values: Array, texts: list[Any], lines: Array) -> None:
        self._note_filled(values)
        self._note_last_words(
            [list(column[-FOOT_ROWS:]) for column in map(texts.__getitem__, self.naming)]
        )
        self.builder.add(values, texts, lines)

    def _note_last_words(self, tails: list[list[str]]) -> None:
        """Keep what the last rows are called, if that is a word like Total."""
        for row in zip(*tails, strict=True):
            words = (word for word in row if word not in self.categories)
            self.last_words.append(next((w for w in words if is_summary_word(w, weak=True)), ""))
            self.last_unnamed = 0 if any(row) or "" in self.categories else self.last_unnamed + 1
        del self.last_words[:-FOOT_ROWS]

    def _add_quickly(self, piece: Piece) -> bool:
        """False if anything is irregular, which the careful path then mends or names."""
        parsed = parse_quickly(piece, self.layout.width, self.numeric, self.texts, self.numbers)
        if parsed is None:
            return False
        values, frame = parsed
        texts = [_stripped(frame.to_series(column)) for column in self.texts]
        self._store(values, texts, piece.first_line + np.arange(len(values)))
        return True


def _stripped(column: Any) -> Any:
    """A polars series of text without nulls or outer spaces: as a list, if it is short."""
    if len(column) < tuning.SHORT_COLUMN_CELLS:
        return [cell.strip() if cell else "" for cell in column.to_list()]
    return column.fill_null("").str.strip_chars()


def _is_remark(row: Row) -> bool:
    """One filled cell in a longer table: a note, a source, or a row that was cut short."""
    filled = (cell for cell in row.cells if cell.strip())
    return len(list(islice(filled, 2))) == 1
