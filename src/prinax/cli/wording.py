"""Notes and errors for standard error, with each option as the flag that a user would type."""

import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import PurePath
from typing import Any

import prinax
from prinax._util.words import printable
from prinax.messages import NEW_LINE, Either, Message, Option, Part, parts_of

_OTHER_FLAGS = {"n_components": "-k", "components": "--pcs", "sample_weight": "--weights"}
#: Options whose values may be joined by commas, and whose positions count from 1.
_COLUMN_OPTIONS = {"columns", "exclude", "id", "label", "weights"}


def for_command(message: str) -> Message:
    """The message with its options spelt as flags, quoted so that they can be pasted."""
    return Message(*map(_reworded, parts_of(message)))


def as_typed(arguments: Sequence[str]) -> str:
    """The command line for others to read, so without the folders of paths from the root."""
    words = []
    for argument in arguments:
        value = re.sub(r"^(--[\w-]+=|-o)", "", argument)
        shown = PurePath(value).name if PurePath(value).is_absolute() else value
        words.append(argument.removesuffix(value) + shown)
    return " ".join(["prinax", *map(_quoted, words)])


def flag(name: str) -> str:
    return _OTHER_FLAGS.get(name) or "--" + name.replace("_", "-")


def _reworded(part: Part) -> Part:
    if isinstance(part, Option):
        return _as_flag(*part)
    return part.command if isinstance(part, Either) else part


def _as_flag(name: str, value: Any) -> str:
    if value is ... or value is True:
        return flag(name)
    if value is False:
        return flag(f"no_{name}")
    values = value if isinstance(value, list | tuple) else [value]
    if name == "components":
        values = [",".join(map(str, values))]
    if name in _COLUMN_OPTIONS:
        values = [str(item + 1) if isinstance(item, int) else str(item) for item in values]
        if not any("," in item or item != item.strip() for item in values):
            values = [",".join(values)]
    return " ".join(f"{flag(name)} {_quoted(str(item))}" for item in values)


def _quoted(text: str) -> str:
    """One word for the shell. A character that would not survive printing is given by its code."""
    if text.isprintable():
        return shlex.quote(text)
    letters = (c if c.isprintable() and c not in "\\'" else f"\\U{ord(c):08x}" for c in text)
    return f"$'{''.join(letters)}'"


def note(*lines: str) -> None:
    for line in lines:
        for is_break, parts in groupby(parts_of(line), lambda part: part in NEW_LINE.parts):
            if not is_break:
                print(printable(for_command(Message(*parts))), file=sys.stderr)


def units_notes(model: prinax.Model) -> list[str]:
    """What must be said of rebuilt rows."""
    notes = [f"Rebuilt rows are in the units that {model.prep} gives."] * bool(
        model._preparation.chain
    )
    return notes + ["Each level has a column, near 1 if the row has it."] * bool(model.levels)


def complain(message: str) -> None:
    with suppress(OSError):  # standard error may be what failed
        note("prinax: " + message)
