"""Workbooks, whose cells go the way of delimited text."""

import datetime
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.formats import sheet_limits
from prinax.io.request import ReadRequest
from prinax.io.text.body import Body
from prinax.io.text.cells import Kind, NumberFormat, Row
from prinax.io.text.distance_table import with_margins
from prinax.io.text.layout import find_layout
from prinax.io.text.pieces import leading_rows
from prinax.messages import advice


def read_workbook(path: Path, request: ReadRequest) -> Dataset:
    numbers = NumberFormat(request.options["decimal"], request.options["na"])
    try:
        sheet_limits.check_archive(path)
        with CalamineWorkbook.from_path(str(path)) as workbook:
            names = workbook.sheet_names
            has_ranges = path.suffix.lower() != ".ods"

            def load(name: str) -> Any:
                sheet_limits.check_sheet(path, name)
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_ranges)
                sheet_limits.check_loaded_sheet(sheet)
                return sheet

            if request.options["sheet"] is None:
                sheet = _first_table(map(load, _visible_sheets(workbook)), numbers)
            else:
                sheet = load(_named_sheet(names, request.options["sheet"]))
            name, cells = sheet.name, _with_merged_cells_filled(sheet, has_ranges)
            del sheet
    except (CalamineError, zipfile.BadZipFile, KeyError, ParseError, ExpatError) as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). Save it again, or if it is really text, "
            "give it the extension .txt."
        ) from None
    head = leading_rows(_as_text(cells, 1))
    if request.triangle:
        request = with_margins(request, head, numbers)
    layout = find_layout(head, numbers, request.options["header"])
    body = Body(layout, numbers, request, None)
    body.add_rows(_as_text(cells, layout.sample[0].line))
    if body.unseen and sheet_limits.has_formulas_without_values(path, name):
        body.why_empty = (
            "being empty, or formulas that no spreadsheet program has worked out and saved"
        )
    if len(names) > 1 and request.options["sheet"] is None:
        others = listing([other for other in names if other != name])
        choice = advice("{sheet} chooses another: ") + f"{others}."
        body.notes.insert(0, f"Read the sheet {name!r}. " + choice)
    return body.finish()


def _visible_sheets(workbook: Any) -> list[str]:
    sheets = (each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    if names := [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]:
        return names
    remedy = f"Choose one of {listing(workbook.sheet_names)} " + advice("with {sheet}.")
    raise InputError("It shows no sheet of cells. " + remedy)


def _first_table(sheets: Iterator[Any], numbers: NumberFormat) -> Any:
    """The first sheet that has a table of numbers, or failing that, the first."""
    first = next(sheets)
    return next((sheet for sheet in chain([first], sheets) if _has_table(sheet, numbers)), first)


def _named_sheet(names: list[str], sheet: str | int) -> str:
    for name in names:
        if name.strip().casefold() == str(sheet).strip().casefold():
            return name
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if isinstance(sheet, str) and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"It has no sheet {sheet!r}. Its sheets are {listing(names)}.")


def _with_merged_cells_filled(sheet: Any, has_ranges: bool) -> list[list[Any]]:
    """A cell that is merged down a column, such as a group's name, stands in each of its rows."""
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_ranges else ():
        for row in cells[top + 1 : bottom + 1]:
            if left == right < len(row) and any(cell != "" for cell in row):
                row[left] = cells[top][left]
    return cells


def _has_table(sheet: Any, numbers: NumberFormat) -> bool:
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
