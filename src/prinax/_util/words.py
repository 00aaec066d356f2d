"""Sizes, lists and users' text, as people read and write them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from prinax.messages import Message, RowNames, bad_option

_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")
_LISTED = 6


def listing(items: Any, describe: Callable[[Any], str] = str, most: int = _LISTED) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(describe, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def naming_rows(rows: Any, describe: Callable[[Any], str] = str) -> Message:
    """A listing of rows for a note. Where the note is stored, it only counts them."""
    return Message(RowNames(listing(rows, describe), counted(len(rows), "row")))


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,500 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Names such as PC1, PC2, PC3."""
    return tuple(f"{prefix}{number}" for number in range(1, count + 1))


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal obeys none of them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines, with the first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)])
        for row in rows
    ]


def format_bytes(count: float) -> str:
    power = min((len(str(int(count))) - 1) // 3, len(_UNITS) - 1)
    return f"{count / 1000**power:.{1 if power else 0}f} {_UNITS[power]}"


def parse_bytes(size: int | float | str, name: str) -> int:
    """A positive count of bytes from a number, or from text such as "2GB" or "512 MiB"."""
    found = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgtp])(i?))?b?\s*", str(size).lower())
    if found:
        power = "kmgtp".index(found[2]) + 1 if found[2] else 0
        if count := int(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return count
    raise bad_option(name, size, "is not a size. Give bytes, or text such as '2GB'.")


def natural_order(name: str) -> str:
    """A key that sorts a9 before a10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
