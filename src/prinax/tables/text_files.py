"""Tables whose cells are text: delimited files and workbooks."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.tables.body import Body
from prinax.tables.cells import Kind, NumberFormat, Row
from prinax.tables.delimited import DelimitedText, leading_rows
from prinax.tables.layout import find_layout
from prinax.tables.reading import Reading
from prinax.text import listing
from prinax.threads import read_ahead


def read_delimited(stream: IO[bytes], reading: Reading) -> Dataset:
    numbers = NumberFormat(reading.decimal, reading.na)
    text = DelimitedText(stream, reading, numbers)
    head = _squared(text.head()) if reading.triangle else text.head()
    layout = find_layout(head, numbers, reading.header)
    body = Body(layout, numbers, reading, text.separator)
    for piece in read_ahead(text.pieces(layout.sample[0].line)):
        body.add_piece(piece)
    return body.finish()


def _squared(head: list[Row]) -> list[Row]:
    """The rows of a triangle, padded to one length."""
    lengths = {len(row.cells) for row in head}
    return [row.padded(max(lengths)) for row in head] if len(lengths) > 2 else head


def read_workbook(path: Path, reading: Reading) -> Dataset:
    from python_calamine import CalamineError, CalamineWorkbook

    numbers = NumberFormat(reading.decimal, reading.na)
    try:
        with CalamineWorkbook.from_path(str(path)) as workbook:
            names = workbook.sheet_names
            name = _chosen_sheet(workbook, reading.sheet, numbers)
            cells = _with_merged_cells_filled(workbook, name, path)
    except CalamineError as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). Save it again, or if it is really text, "
            "give it the extension .txt."
        ) from None
    layout = find_layout(leading_rows(_as_text(cells, 1)), numbers, reading.header)
    body = Body(layout, numbers, reading, None)
    body.add_rows(_as_text(cells, layout.sample[0].line))
    if len(names) > 1 and reading.sheet is None:
        others = listing([other for other in names if other != name])
        body.notes.insert(0, f"Read the sheet {name!r}. --sheet chooses another: {others}.")
    return body.finish()


def _chosen_sheet(workbook: Any, sheet: str | int | None, numbers: NumberFormat) -> str:
    """The sheet asked for, or else the first that has a table of numbers."""
    names: list[str] = workbook.sheet_names
    if sheet is None:
        tables = (name for name in names if len(names) == 1 or _has_table(workbook, name, numbers))
        return next(tables, names[0])
    for name in names:
        if name.strip().casefold() == str(sheet).strip().casefold():
            return name
    position = sheet if isinstance(sheet, int) else int(sheet) - 1 if sheet.isdecimal() else -1
    if 0 <= position < len(names):
        return names[position]
    raise InputError(f"It has no sheet {sheet!r}. Its sheets are {listing(names)}.")


def _with_merged_cells_filled(workbook: Any, name: str, path: Path) -> list[list[Any]]:
    """A cell that is merged down a column, such as a group's name, stands in each of its rows."""
    has_ranges = path.suffix.lower() != ".ods"
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_ranges)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_ranges else ():
        for row in cells[top + 1 : bottom + 1]:
            if left == right < len(row) and any(cell != "" for cell in row):
                row[left] = cells[top][left]
    return cells


def _has_table(workbook: Any, name: str, numbers: NumberFormat) -> bool:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows = leading_rows(_as_text(sheet.to_python(nrows=100), 1))
    counts = [sum(numbers.kind(cell) is Kind.NUMBER for cell in row.cells) for row in rows]
    return sum(count >= 2 for count in counts) >= 3


def _as_text(cells: list[list[Any]], first_line: int) -> Iterator[Row]:
    for line, row in enumerate(cells[first_line - 1 :], first_line):
        yield Row(line, [_cell_text(cell) for cell in row])


def _cell_text(cell: Any) -> str:
    if type(cell) is float:
        text = repr(cell).removesuffix(".0")
        # A stored 1.125 is no doubt a fraction, so it must not look like 1.125 for thousands.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell)
