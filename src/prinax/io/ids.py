"""Recognising a column that only tells rows apart, by its name and its first values."""

import re
from collections.abc import Callable
from itertools import chain, pairwise, takewhile
from typing import Any

from prinax.io.header import Header
from prinax.io.text.cells import Kind
from prinax.io.totals import FOOT_ROWS

Sample = Callable[[int], list[Any]]

_ID_WORDS = {"id", "ids", "uid", "uuid", "barcode", "sampleid"}
_ENTITIES = {
    *("sample", "subject", "patient", "participant", "specimen", "respondent", "individual"),
    *("row", "obs", "observation", "case", "record", "run", "serial", "sr", "sl", "s"),
}
_COUNTERS = {"no", "nr", "num", "number", "index", "idx", "code", "key", "name", "names", "#"}
_GENERIC = _ENTITIES | _COUNTERS | {e + end for e in _ENTITIES for end in ("id", "no", "names")}
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|#")
_WHOLE_NUMBER = re.compile(r"(-?\d{1,30})(?:[.,]0*)?")
_AXIS_NAME = re.compile(r"(?i)wave|entrez|raman|(nm|ppm|m/?z|cm-1|time|year|gene|probe|feature)\b")
_DATE_NAME = re.compile(r"(?i)date|datum|fecha")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_0__")


def is_id_name(name: str) -> bool:
    """Names such as id, Sample_No or subject. NO is a gas, and "heat index" a measurement."""
    if name[-1:].isdecimal():  # ID1 and ID2 are genes
        return False
    words = _words(name)
    is_generic = _GENERIC.issuperset(words) and words not in ([], ["s"]) and name != "NO"
    return is_generic or _says_id(words)


def is_counter(header: Header, column: int, kind: Kind, sample: Sample) -> bool:
    """Whether a column only tells rows apart, though it may hold numbers."""
    if kind is Kind.EMPTY:
        return False
    if (names := header.given) is not None:
        if column < 3 and all(map(_UNNAMED.fullmatch, names[: column + 1])):
            return kind is Kind.TEXT or are_distinct(sample(column))
        if is_id_name(names[column]):
            return kind is Kind.TEXT or _are_codes(_words(names[column]), sample(column))
    if column or kind is Kind.TEXT:
        return False
    whole = _whole_numbers(sample(column))
    counts = range(len(whole)), range(1, len(whole) + 1)
    return len(whole) >= 8 and whole in map(list, counts)


def is_axis(header: Header, sample: Sample) -> bool:
    """Whether the first column numbers the variables, as wavelengths do, and is no observation."""
    if header.given is None or header.width < 3:
        return False
    if _AXIS_NAME.match(header.given[0]):
        return True
    whole = _whole_numbers(sample(0))
    are_codes = len(whole) >= 8 and are_distinct(whole) and not _whole_numbers(sample(1))
    return are_codes or (_is_sorted(sample(0)) and not _is_sorted(sample(1)))


def are_distinct(values: list[Any]) -> bool:
    named = without_last_blanks(values)
    return len(set(map(str, named))) == len(named)


def without_last_blanks(cells: list[Any]) -> list[Any]:
    """A few rows at the foot, such as means, may have no name."""
    blanks = len(list(takewhile(lambda cell: not str(cell).strip(), reversed(cells))))
    return cells[: len(cells) - blanks] if blanks <= min(FOOT_ROWS, len(cells) // 3) else cells


def holds_dates(header: Header, column: int, sample: Sample) -> bool:
    """Dates that are written as numbers, such as 20240301."""
    name = header.given[column] if header.given else ""
    if not _DATE_NAME.search(name):
        return False
    whole = _whole_numbers(sample(column))
    are_spelt_out = all(_COMPACT_DATE.fullmatch(str(number)) for number in whole)
    return bool(whole) and (are_spelt_out or bool(_DATE_NAME.fullmatch(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _are_codes(words: list[str], values: list[Any]) -> bool:
    """Under a name like an ID's. Other fractions are measurements, such as an inner diameter."""
    if whole := _whole_numbers(values):
        return _says_id(words) or are_distinct(whole)
    # Replicates of samples that are numbered on: 1.1, 1.2, 2.1 and so on.
    found = [re.fullmatch(r"(\d+)[.,]\d\d?", str(value).strip()) for value in values]
    steps = {int(b[1]) - int(a[1]) if a and b else None for a, b in pairwise(found)}
    return words[0] == "sample" and steps == {0, 1}


def _says_id(words: list[str]) -> bool:
    first, last = (words[0], words[-1]) if words else ("", "")
    return last in _ID_WORDS or (first == "id" and not last.isdigit())


def _is_sorted(cells: list[Any]) -> bool:
    texts = [str(cell).replace(",", ".") for cell in cells]
    values = [float(text) for text in texts if re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", text)]
    return len(set(values)) == len(texts) >= 8 and sorted(values) in (values, values[::-1])


def _whole_numbers(values: list[Any]) -> list[int]:
    """The values that are there, if all are whole numbers; the last may be words like Total."""
    texts = (text for value in values if (text := str(value).strip()) not in ("", "nan", "NA"))
    whole: list[int] = []
    for text in texts:
        if (found := _WHOLE_NUMBER.fullmatch(text)) is None:
            are_words = all(word[0].isalpha() or word[0] == "%" for word in chain([text], texts))
            return whole if are_words else []
        whole.append(int(found[1]))
    return whole
