"""What a cell of text holds: a number, a missing value, or words."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from prinax.errors import InputError
from prinax.messages import advice

MISSING_SPELLINGS = (
    *("NA", "N/A", "n/a", "N.A.", "NaN", "<NA>", "NULL", "null", "None", "nil", "missing", r"\N"),
    *("?", ".", "-", "--", "–", "—", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"),
)

_SPACES = " \u00a0\u2009\u202f'’"
_ORNAMENTS = "%$€£¥ \u00a0\u202f"


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    thousands, lakhs = rf"(?:[{group}{_SPACES}]\d{{3}})+", rf"(?:[{group}]\d\d)+[{group}]\d{{3}}"
    grouped = rf"[1-9]\d{{0,2}}(?:{thousands}|{lakhs})"
    return re.compile(
        rf"[+-]?(?:(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
        r"|(?i:inf|infinity))"
    )


_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
#: A number with a flag of the kind that statistical offices add, or with the stars of a test.
_FLAGGED = re.compile(r"(.*\d|:)(?: [bcdefnprsuz]{1,3}| ?\*{1,3})")
NON_DETECT = re.compile(r"[<>] ?[\d.,]+|<?(n\.d\.?|ND|nd|[Bb][Dd][Ll]|LO[DQ])")
_NEARLY_NUMBER = re.compile(rf"{NON_DETECT.pattern}|[-+]?\d[\d.,]*( [a-zµ]{{1,3}}| ?\*+)|:( \w+)?")
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}


class Kind(IntEnum):
    EMPTY = 0
    MISSING = 1
    NUMBER = 2
    TEXT = 3


class Row(NamedTuple):
    line: int
    cells: list[str]

    def padded(self, width: int) -> Row:
        """With exactly that many cells."""
        return Row(self.line, (self.cells + [""] * width)[:width])

    def is_blank(self) -> bool:
        return not any(cell.strip() for cell in self.cells)


class NotANumberError(Exception):
    """A cell among numbers holds something else."""


def _bare(cell: str) -> str:
    cell = cell.strip().replace("−", "-")
    if cell[:1] == "(" and cell[-1:] == ")":  # an accountant's minus
        cell = "-" + cell[1:-1]
    sign = cell[:1] if cell[:1] in ("+", "-") else ""
    return sign + cell[len(sign) :].strip(_ORNAMENTS)


def is_fraction(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d*[.,]\d+\s*", cell))


def _marks(bare: str) -> list[str]:
    """The decimal marks under which the cell is a number."""
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare)]


def spellings(na: str | Sequence[str]) -> list[str]:
    """What a user calls missing, as cells are compared with it."""
    words = [na] if isinstance(na, str | int | float) else na
    return [str(word).strip().lower() for word in words]


def _values_of(words: list[str], mark: str) -> list[float]:
    """A word such as -99.9 is taken as it is typed, whatever the file's decimal mark."""
    marks = ((word, "." if _PLAIN_NUMBER.fullmatch(word) else mark) for word in words)
    return [float(w.translate(_TO_PLAIN[m])) for w, m in marks if _PATTERNS[m].fullmatch(w)]


class NumberFormat:
    """How one file writes its numbers. The decimal mark stays None until a cell shows it."""

    def __init__(self, decimal: str | None = None, na: str | Sequence[str] = ()) -> None:
        self.decimal = decimal
        self.last_missing = ""
        #: No cell showed the decimal mark, so it is the one that usually goes with the separator.
        self.is_by_convention = False
        given = spellings(na)
        self._missing = {word.lower() for word in MISSING_SPELLINGS}.union(given)
        self._codes = {mark: _values_of(given, mark) for mark in _PATTERNS}

    @property
    def missing_codes(self) -> list[float]:
        """Numbers that stand for a missing value, such as -999 or -Inf, however they are spelt."""
        return self._codes[self.decimal or "."]

    def kind(self, cell: str) -> Kind:
        """A cell is a number if it is one with either decimal mark."""
        cell = cell.strip()
        if not cell:
            return Kind.EMPTY
        if cell.lower() in self._missing:
            self._note_missing(cell)
            return Kind.MISSING
        return Kind.NUMBER if _PLAIN_NUMBER.fullmatch(cell) or _marks(_bare(cell)) else Kind.TEXT

    def settle(self, cells: Iterable[str], separator: str | None) -> None:
        """Decide the decimal mark from cells of numeric columns, or say that they cannot."""
        if self.decimal is not None:
            return
        votes = {".": 0, ",": 0}
        doubtful, has_whole = "", False
        for cell in map(_bare, cells):
            if "." not in cell and "," not in cell:
                has_whole = has_whole or cell[-1:].isdigit()
                continue
            marks = _marks(cell)
            if len(marks) == 2:
                doubtful = doubtful or cell
            elif marks:
                votes[marks[0]] += 1
                if votes[marks[0]] > 100:
                    break
        if any(votes.values()):
            self.decimal = max(votes, key=votes.__getitem__)
        elif doubtful:
            self.decimal = _mark_by_convention(doubtful, has_whole, separator)
            self.is_by_convention = True

    def numbers(self, cells: list[str]) -> list[float]:
        if self.decimal != "," and "_" not in "".join(cells):
            try:
                values = list(map(float, cells))
            except ValueError:
                pass
            else:
                codes = self.missing_codes
                return [math.nan if v in codes else v for v in values] if codes else values
        return [self.number(cell) for cell in cells]

    def number(self, cell: str) -> float:
        cell, mark = cell.strip(), self.decimal or "."
        if not cell or cell.lower() in self._missing:
            self._note_missing(cell)
            return math.nan
        if _PATTERNS[mark].fullmatch(cell) or _PATTERNS[mark].fullmatch(cell := _bare(cell)):
            value = float(cell.translate(_TO_PLAIN[mark]))
            return math.nan if value in self.missing_codes else value
        if cell.lower() in ("true", "false"):  # such a column is read only when it is asked for
            return float(cell.lower() == "true")
        raise NotANumberError

    def _note_missing(self, cell: str) -> None:
        """The fast parser can be told one word. It finds the codes among its numbers."""
        if cell and not _PATTERNS[self.decimal or "."].fullmatch(cell):
            self.last_missing = cell

    def flagged(self, cell: str) -> float | None:
        """The number in a cell such as "125 b", NaN for the colon that stands for none, or None."""
        found = _FLAGGED.fullmatch(cell)
        if cell == ":" or (found and found[1] == ":"):
            return math.nan
        with suppress(NotANumberError):
            return self.number(found[1]) if found else None
        return None


def words_among_numbers(cells: list[str], numbers: NumberFormat) -> list[int]:
    """Where a column that is mostly numbers holds text. A column of words or codes has no such."""
    kinds = [numbers.kind(cell) for cell in cells]
    plain = [cell for cell, kind in zip(cells, kinds, strict=True) if kind is Kind.NUMBER]
    odd = [at for at, kind in enumerate(kinds) if kind is Kind.TEXT]
    words = [cells[at].strip() for at in odd if not _NEARLY_NUMBER.fullmatch(cells[at].strip())]
    filled, spellings = len(plain) + len(odd), set(words)
    if not plain:  # "10 mg" under a few doses is a label, and "12.5 kg" under many a measurement
        return (
            odd
            if not words and len({cells[at] for at in odd}) >= (10 if filled < 40 else 20)
            else []
        )
    are_codes = len(words) >= filled / 5 and sum(word[0].isupper() for word in spellings) >= 5
    is_one_word = len(spellings) <= 2 and len(set(plain)) >= max(filled / 10, 5)  # such as "trace"
    return odd if (len(words) < filled / 2 and not are_codes) or is_one_word else []


def ambiguous_mark_error(cell: str) -> InputError:
    mark = "," if "," in cell else "."
    return InputError(
        f"The number {cell!r} is ambiguous: its {mark!r} may be a decimal mark or a thousands "
        "separator. " + advice("Say which is the decimal mark, with {decimal=','} or {decimal='.'}")
    )


def _mark_by_convention(cell: str, has_whole: bool, separator: str | None) -> str:
    """Every marked cell is like 1,234 or 1.234, which may be a fraction or thousands."""
    mark = "," if "," in cell else "."
    if separator == "," or (mark == "." and separator != ";"):
        return "."
    if separator == ";" and not has_whole:
        return mark
    raise ambiguous_mark_error(cell)
