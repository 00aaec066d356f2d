"""Delimited text, cut into pieces of whole lines."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np

from prinax._util import limits, tuning
from prinax.errors import InputError
from prinax.io.request import ReadRequest
from prinax.io.text.cells import Kind, NumberFormat, Row
from prinax.io.text.tabs import SpareTabs, spare_tabs
from prinax.messages import advice, option

_SEPARATORS = "\t;|, "  # a later one may also stand inside the cells of an earlier
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_BYTE_ORDER_MARKS = {  # UTF-32 comes first, since one of its marks starts with one of UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_DOS_END_OF_FILE = b"\x1a"
_HEAD_ROWS, _HEAD_CELLS = 300, 100_000
_LONG_LINE_REMEDY = "Check that its rows end in line breaks, or save it as .npy."


@dataclass(frozen=True)
class Piece:
    """Whole lines of UTF-8, each ending in a line feed."""

    first_line: int
    data: bytes
    separator: str
    tabs: SpareTabs | None = None

    def count(self, byte: bytes) -> int:
        return int(np.count_nonzero(np.frombuffer(self.data, np.uint8) == ord(byte)))

    def split(self, count: int) -> list[Piece]:
        """About that many smaller pieces, or none if no line end outside quotes allows it."""
        parts, data, start, line = [], self.data, 0, self.first_line
        for part in range(1, count + 1):
            end = data.find(b"\n", max(len(data) * part // count - 1, start)) + 1
            if end > start and (end == len(data) or not _is_inside_quotes(data, start, end)):
                parts.append(Piece(line, data[start:end], self.separator, self.tabs))
                start, line = end, line + parts[-1].count(b"\n")
        return parts if len(parts) > 1 else []

    def rows(self) -> Iterator[Row]:
        lines: Iterator[str] = map(self._checked, io.BytesIO(self.data))
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = self.first_line
        try:
            for cells in reader:
                yield Row(line, self.tabs.closed_up(cells) if self.tabs else cells)
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from None

    def _checked(self, line: bytes) -> str:
        if len(line) > limits.LINE_CELLS.most:
            # Any separator counts, or the file would be read with one that gives fewer cells.
            cells = max(line.count(each.encode()) for each in self.separator + _SEPARATORS) + 1
            limits.LINE_CELLS.check(cells, "A line", _LONG_LINE_REMEDY)
        return line.decode()


class DelimitedText:
    def __init__(self, stream: IO[bytes], request: ReadRequest, numbers: NumberFormat) -> None:
        self._chunks = utf8_records(stream, request.options["encoding"])
        self._first = next(self._chunks, b"")
        if b"\0" in self._first[:4096]:
            raise InputError(
                "It is not text, or is UTF-16 or UTF-32 without the mark that says so. "
                + advice("If it is, name its encoding with {encoding}.")
            )
        given = request.options["separator"] and _SEPARATOR_NAMES.get(
            request.options["separator"], request.options["separator"]
        )
        if given is not None and len(given.encode()) != 1:
            raise InputError(
                option("separator") + f" takes one character, tab or space, not {given!r}."
            )
        # A decimal comma stands between digits, so one that does not may still separate cells.
        marks_decimals = request.options["decimal"] == "," and not re.search(rb",\D", self._first)
        candidates = (each for each in _SEPARATORS if not (each == "," and marks_decimals))
        self.separator = given or max(candidates, key=lambda each: self._rank(each, numbers))
        #: Enough rows to judge the layout by.
        self.head = leading_rows(Piece(1, self._first, self.separator).rows())
        may_have_spare = self.separator == "\t" and not request.triangle
        self._tabs = tabs = spare_tabs(self.head) if may_have_spare else None
        if tabs:
            self.head = [Row(line, tabs.closed_up(cells)) for line, cells in self.head]

    def pieces(self, first_line: int) -> Iterator[Piece]:
        skipped = sum(map(len, islice(io.BytesIO(self._first), first_line - 1)))
        rest, self._first = self._first[skipped:], b""
        for chunk in chain([rest], self._chunks):
            piece = Piece(first_line, chunk, self.separator, self._tabs)
            yield piece
            first_line += piece.count(b"\n")

    def _rank(self, separator: str, numbers: NumberFormat) -> tuple[float, ...]:
        """A separator should give rows of one length, with a column of numbers among them."""
        if separator != " " and separator.encode() not in self._first[: 2**20]:
            return ()
        try:
            rows = leading_rows(Piece(1, self._first, separator).rows())
        except InputError:
            return ()
        split = [row.cells for row in rows if not row.is_blank()]
        if separator == "\t" and (tabs := spare_tabs(rows)):
            split = [tabs.closed_up(cells) for cells in split]
        lengths = Counter(len(cells) for cells in split if len(cells) > 1)
        if not lengths:
            return ()
        width = max(lengths, key=lambda length: lengths[length] * length)
        regular = [cells[:100] for cells in split if len(cells) == width][-20:]
        has_numbers = any(
            sum(numbers.kind(cell) is Kind.NUMBER for cell in column)
            > (len(column) - column.count("")) / 2
            for column in zip(*regular, strict=True)
        )
        later = split[len(split) // 2 :]
        is_usual = sum(len(cells) > 1 for cells in later) > len(later) / 2
        fitting = lengths[width] + (len(split[0]) in (width - 1, width + 1))
        all_numbers = all(numbers.kind(cell) is Kind.NUMBER for cell in regular[-1])
        return (has_numbers, round(fitting / len(split), 1), all_numbers) if is_usual else ()


def leading_rows(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to judge the layout by."""
    head, cells = [], 0
    for row in rows:
        head.append(row)
        cells += len(row.cells)
        if len(head) >= _HEAD_ROWS or (cells >= _HEAD_CELLS and len(head) >= 8):
            break
    return head


def utf8_records(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Any text as chunks of UTF-8, each of which ends with a line."""
    return _whole_records(_as_utf8(stream, encoding))


def _as_utf8(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    decoder, size = None, tuning.TEXT_CHUNK_BYTES
    try:
        while chunk := stream.read(size) + stream.readline(size):
            if decoder is None and encoding is None and chunk.isascii():
                yield chunk
                continue
            decoder = decoder or codecs.getincrementaldecoder(encoding or _encoding_of(chunk))()
            yield decoder.decode(chunk).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Its text cannot be decoded ({error}). " + advice("Name its {encoding}.")
        ) from None


def _encoding_of(chunk: bytes) -> str:
    """By a byte order mark, or else UTF-8 if the text is valid as that, or else Windows-1252."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if chunk.startswith(mark):
            return encoding
    is_last = len(chunk) < tuning.TEXT_CHUNK_BYTES  # any other may end in mid-character
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk, final=is_last)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _whole_records(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Line feeds only, with no record split between two chunks."""
    carried = b""
    for chunk in chunks:
        chunk = carried + chunk if carried else chunk
        end = _end_of_records(chunk)
        chunk, carried = chunk[:end], chunk[end:]
        limits.LINE_BYTES.check(len(carried), "The start of a line", _LONG_LINE_REMEDY)
        if chunk:
            yield _line_feeds(chunk)
    if carried:
        ending = b"" if carried.endswith((b"\n", b"\r")) else b"\n"
        yield _line_feeds(carried.rstrip(_DOS_END_OF_FILE) + ending)


def _end_of_records(chunk: bytes) -> int:
    """Where the last whole record ends, or 0 if all of the chunk should wait for the next."""
    if (
        len(chunk) < tuning.TEXT_CHUNK_BYTES // 4
    ):  # the file ends here, so its last line need not be cut off
        return 0
    # A carriage return at the very end may be the first half of a line break.
    end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
    # A quote that stays open for several chunks is a stray one, and is not waited for.
    if not _is_inside_quotes(chunk, 0, end) or len(chunk) >= 4 * tuning.TEXT_CHUNK_BYTES:
        return end
    before_quote = chunk.rfind(b"\n", 0, chunk.rfind(b'"', 0, end)) + 1
    return 0 if _is_inside_quotes(chunk, 0, before_quote) else before_quote


def _is_inside_quotes(data: bytes, start: int, end: int) -> bool:
    """Whether a quote that opens after `start` is still open at `end`."""
    has_quote = data.find(b'"', start, end) >= 0  # much quicker than counting
    return has_quote and data.count(b'"', start, end) % 2 == 1


def _line_feeds(chunk: bytes) -> bytes:
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
