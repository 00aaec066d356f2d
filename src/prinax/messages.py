"""Notes and errors as values, which the library and the command each word in their own way.

A message is built with `+`, from plain text and from the pieces that this module makes:

    f"{name!r} is text. " + advice("Name it with {label}, or try {header=False}.")
    "Leave them out with " + option(exclude=names) + "."

Each is a `str` that reads as Python does: `label=`, `header=False`, `exclude=['a b']`. The command
prints `--label`, `--no-header`, `--exclude 'a b'`. Plain text is never reworded, so that is where
users' names and values go. An f-string or `join` around a message turns it into plain text.
"""

import re
import sys
import warnings
from ast import literal_eval
from typing import Any, LiteralString, NamedTuple

from prinax.errors import InputError


class Option(NamedTuple):
    """An option by its name in Python. Its value is `...` where a message gives none."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


class Either(NamedTuple):
    """Words that differ between the library and the command by more than an option's spelling."""

    library: str
    command: str

    def __str__(self) -> str:
        return self.library


class RowNames(NamedTuple):
    """Words that name rows, and the words that replace them when a message is stored."""

    named: str
    anonymous: str

    def __str__(self) -> str:
        return self.named


Part = str | Option | Either | RowNames


class Message(str):
    """Text in the library's wording, which remembers its parts.

    A copy, and so a saved or pickled model, counts the rows that the original names.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Message:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in parts_of(part))
        return message

    def __add__(self, other: str) -> Message:
        return Message(self, other)

    def __radd__(self, other: str) -> Message:
        return Message(other, self)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        stored = tuple(p.anonymous if isinstance(p, RowNames) else p for p in self.parts)
        is_plain = all(isinstance(part, str) for part in stored)
        return (str, ("".join(map(str, stored)),)) if is_plain else (Message, stored)


def advice(template: LiteralString) -> Message:
    """Fixed text in which braces mark options: "Use {solver='auto'}, or a larger {tol}."."""
    parts = re.split(r"\{(.*?)\}", template)  # text, an option, text, and so on
    parts[1::2] = map(_parsed_option, parts[1::2])
    return Message(*parts)


def _parsed_option(field: str) -> Option:
    name, _, value = field.partition("=")
    return Option(name, literal_eval(value) if value else ...)


def option(name: str | None = None, /, **setting: Any) -> Message:
    """One option whose name or value varies: `option(name)`, or `option(tol=tol)`."""
    (mentioned,) = [Option(name)] if name else [Option(*item) for item in setting.items()]
    return Message(mentioned)


def bad_option(name: str, value: Any, complaint: str) -> InputError:
    """The error for a value that an option cannot have. `complaint` continues its sentence."""
    return InputError(Message(Option(name, value), " ", complaint))


def either(*, library: str, command: str) -> Message:
    return Message(Either(library, command))


def parts_of(message: Part) -> tuple[Part, ...]:
    return message.parts if isinstance(message, Message) else (message,)


def warn_caller(message: str) -> None:
    """Warn at the line that called prinax, however deep inside it the cause was found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "prinax":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def message_of(error: BaseException) -> str:
    """What an error says, with its parts, which `str(error)` would lose."""
    said = error.args[0] if len(error.args) == 1 else None
    return said if isinstance(said, Message) else str(error)


#: Starts a line of a message. A line break in plain text is the user's, and is not obeyed.
NEW_LINE = Message(Either("\n", "\n"))
