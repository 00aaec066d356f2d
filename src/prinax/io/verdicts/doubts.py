"""What could be read in more than one way, and the stop that names all of it at once."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any, NamedTuple

from prinax.errors import InputError
from prinax.io.column_spec import items_of
from prinax.io.header import Header
from prinax.messages import NEW_LINE, either, option
from prinax.options import ReadOptions

_MOST_SHOWN = 12
_ADDED_TO = ("label", "exclude", "exclude_rows", "na")


class Doubt(NamedTuple):
    """The evidence, and the options for each reading, by its condition. The likeliest is first."""

    evidence: str
    readings: dict[str, dict[str, Any]]


class DoubtError(InputError):
    """A table can be read in more than one way."""


def stop(doubts: list[Doubt], given: ReadOptions) -> DoubtError:
    lines: list[str] = []
    for evidence, readings in doubts[:_MOST_SHOWN]:
        lines += [
            evidence,
            *(f"    {when}: " + _typed([way], given) for when, way in readings.items()),
        ]
    if len(doubts) > _MOST_SHOWN:
        lines.append(f"{len(doubts) - _MOST_SHOWN:,} more are in doubt too.")
    if len(doubts) > 1:
        likeliest = (way for doubt in doubts for way in [*doubt.readings.values()][:1])
        lines.append("The first reading of each: " + _typed(likeliest, given))
    message = "Stopped, since it is not clear which cells are data."
    for line in lines:
        message = message + NEW_LINE + "  " + line
    return DoubtError(message)


def _typed(readings: Iterable[dict[str, Any]], given: Any) -> str:
    """The options of these readings together. A list keeps what the user had in it already."""
    merged: dict[str, Any] = {}
    for name, value in (item for reading in readings for item in reading.items()):
        if name in _ADDED_TO:
            own = [item for item in items_of(given[name]) if isinstance(item, str | int | float)]
            value = list(dict.fromkeys([*merged.get(name, own), *value]))
        merged[name] = value
    first, *others = (option(**{name: value}) for name, value in merged.items())
    for other in others:
        first = first + either(library=", ", command=" ") + other
    return first


def column_spec(header: Header, names: Iterable[str]) -> list[str]:
    """A short way to type exactly these columns: a pattern, or names and ranges."""
    wanted = list(names)
    columns = sorted(column for column in header.match(wanted) if column is not None)
    start, end = _shared_start(wanted), _shared_start([name[::-1] for name in wanted])[::-1]
    for pattern in (f"{start.rstrip()}*", f"*{end.lstrip()}"):
        if len(columns) > 2 and len(pattern) > 3 and header.lookup(pattern) == columns:
            return [pattern]
    chosen, spec = set(columns), []
    firsts = [column for column in columns if column - 1 not in chosen]
    lasts = [column for column in columns if column + 1 not in chosen]
    for first, last in zip(firsts, lasts, strict=True):
        named, run = header.names[first : last + 1], list(range(first, last + 1))
        ranges = f"{named[0]}:{named[-1]}", f"{first + 1}:{last + 1}"
        fitting = [each for each in ranges if len(run) > 2 and header.lookup(each) == run]
        spec += fitting[:1] or named
    return spec


def _shared_start(names: list[str]) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    return "".join(letter for letter, _same in pairs)
