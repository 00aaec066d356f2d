"""How far a sheet's cells reach, checked before it is loaded: each empty cell takes memory."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from xml.parsers import expat

from prinax._util import limits
from prinax.errors import InputError

_CHUNK_BYTES = 2**22
#: The column and row of a cell that has a value, in .xlsx. One that has only a style is empty.
_FILLED_CELL = rb"""c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>\s*<(?!/)"""


@dataclass
class Extent:
    """Rows and columns count from 1."""

    filled: int = 0
    lowest: tuple[int, int] = (0, 0)
    rightmost: tuple[int, int] = (0, 0)

    def add(self, row: int, column: int, count: int) -> None:
        self.filled += count
        self.lowest = max(self.lowest, (row, column))
        if column > self.rightmost[1]:
            self.rightmost = row, column

    def check(self, sheet: str) -> None:
        cells = " and ".join(dict.fromkeys(map(_cell_name, (self.lowest, self.rightmost))))
        subject = f"The sheet {sheet!r} reaches to {cells}, so it"
        remedy = "Delete the cells that stand far from the table."
        limits.SHEET_EXTENT.check(self.lowest[0] * self.rightmost[1], self.filled, subject, remedy)


def check_archive(path: Path) -> None:
    """What has to be known before a workbook is opened. Opening .ods loads every sheet."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.TEXT_INFLATION.check(size, path.stat().st_size, "It", "Save the table as CSV.")
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as content:
                _OpenDocumentCheck().run(content)


def check_sheet(path: Path, sheet: str) -> None:
    """For .xlsx, whose sheets are loaded one at a time."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        extent = Extent()
        with archive.open(_member_of(archive, sheet)) as content:
            for chunk in _whole_cells(content):
                cells = re.findall(_FILLED_CELL, chunk)
                # Rows come in order, so each column is left with its last row.
                for letters, row in dict(cells).items():
                    extent.add(int(row), _column_number(letters), 0)
                extent.filled += len(cells)
    extent.check(sheet)


def has_formulas_without_values(path: Path, sheet: str) -> bool:
    """For .xlsx, which a library may have written with no means to calculate."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive, archive.open(_member_of(archive, sheet)) as content:
        return any(re.search(rb"</f>(<v></v>|<v ?/>)?</c>", part) for part in _whole_cells(content))


def check_loaded_sheet(sheet: Any) -> None:
    """For the binary formats. The sheet is compact until its cells become Python's."""
    if sheet.end is None:
        return
    last = sheet.end[0] + 1, sheet.end[1] + 1
    if last[0] * last[1] > limits.SHEET_EXTENT.free:
        filled = sum(len(row) - row.count("") for row in sheet.iter_rows())
        Extent(filled, last, last).check(sheet.name)


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str:
    members = {name.lower(): name for name in archive.namelist()}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read(members["xl/_rels/workbook.xml.rels"]))
    targets = {link.get("Id"): link.get("Target", "").replace("\\", "/") for link in links}
    for entry in sheets:
        ids = [value for key, value in entry.items() if key.endswith("}id")]
        if entry.get("name") == sheet and ids:
            target = targets[ids[0]].lower()
            found = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
            return members.get(found) or members[target]
    raise InputError(f"Its sheet {sheet!r} has no cells. Save it again.")


def _whole_cells(content: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := content.read(_CHUNK_BYTES):
        whole, end, rest = (rest + chunk).rpartition(b"c>")
        rest = rest[-_CHUNK_BYTES:]
        yield whole + end
    yield rest


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _cell_name(cell: tuple[int, int]) -> str:
    (row, column), letters = cell, ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


class _OpenDocumentCheck:
    """In .ods, a row or a cell may say that it is repeated any number of times."""

    def __init__(self) -> None:
        self.extent, self.sheet = Extent(), ""
        self.row = self.column = 0

    def run(self, content: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.ParseFile(content)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes or "office:value" in attributes:
                self.extent.add(self.row, self.column, 1)
        elif tag == "table:table-row":
            self.row += int(attributes.get("table:number-rows-repeated", 1))
            self.column = 0
        elif tag == "table:table":
            self.extent, self.sheet, self.row = Extent(), attributes.get("table:name", ""), 0

    def _end(self, tag: str) -> None:
        if tag == "table:table":
            self.extent.check(self.sheet)
