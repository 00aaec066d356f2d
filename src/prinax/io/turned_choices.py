"""Choices of columns for a table that will be transposed: they may name its columns or its rows."""

import re
from typing import Any, Literal

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.column_spec import items_of
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.io.request import ReadRequest
from prinax.messages import option

_Choice = Literal["columns", "exclude"]
_CHOICES: tuple[_Choice, ...] = ("columns", "exclude")
_LOCANTS = re.compile(r"\d+(,\d+)+-[^\W\d][^,]*$")


def before_turn(request: ReadRequest, header: Header) -> ReadRequest:
    """Without the names that are not the file's columns, which wait for the turn."""
    if not request.options["transpose"]:
        return request
    options = request.options.copy()
    for choice in _CHOICES:
        own, waiting = _divided(options[choice], header)
        if waiting:
            options[choice] = own or None
    return request.with_options(**options)


def after_turn(
    request: ReadRequest, asked: ReadRequest, saved: Dataset, turned: Dataset
) -> ReadRequest:
    """With the names that waited, which now are columns."""
    if not asked.chooses_columns:
        return request
    header = Header(saved.column_order, len(saved.column_order))
    variables = Header(turned.names, turned.shape[1])
    columns, exclude = (_variables_in(asked, choice, header, variables) for choice in _CHOICES)
    return request.with_options(columns=columns, exclude=exclude)


def unchosen_rows(saved: Dataset, header: Header, request: ReadRequest) -> set[int]:
    """The rows of the file that will be left out once they are columns, and so are not judged."""
    columns, exclude = (_divided(request.options[choice], header)[1] for choice in _CHOICES)
    if saved.ids is None or not (columns or exclude):
        return set()
    variables = Header([str(name).strip() for name in saved.ids[:]], saved.shape[0])

    def rows_named(items: list[str]) -> set[int]:
        parts = [part for item in items for part in _parts_of(item, variables)]
        return {row for part in parts for row in variables.lookup(part) or ()}

    unwanted = set(range(variables.width)) - rows_named(columns) if columns else set()
    return unwanted | rows_named(exclude)


def _variables_in(request: ReadRequest, choice: _Choice, header: Header, variables: Header) -> Any:
    """The part of a choice that names variables. `header` is that of the file as it is saved."""
    own, waiting = _divided(request.options[choice], header)
    for name in own:
        if isinstance(name, str) and variables.given and variables.named(name) is not None:
            column = (header.lookup(name) or [0])[0]
            other = header.names[column] if header.named(name) is None else str(column + 1)
            raise InputError(
                option(choice)
                + f" names {name!r}, which may be a column of the file or one of its rows. "
                + "For the column, use "
                + option(None, **{str(choice): other})
                + ". For the row, rename it in the file."
            )
    for item in waiting:
        for name in _parts_of(item, variables):
            # A position counts the file's columns, so a number here has to be a variable's name.
            numbers = re.findall(r"\d+", name) if re.fullmatch(r"[\d\s:-]+", name) else []
            is_position = variables.named(name) is None and None in map(variables.named, numbers)
            if is_position or variables.lookup(name) is None:
                raise InputError(
                    option(choice) + f" names {name.strip()!r}, which is not a column of the file "
                    f"({listing(header.names)}), nor one of its rows ({listing(variables.names)})."
                )
    return waiting or None


def _parts_of(item: str, variables: Header) -> list[str]:
    return [item] if variables.lookup(item) is not None else item.split(",")


def _divided(spec: Any, header: Header) -> tuple[list[Any], list[str]]:
    """What the header has, and what it lacks. In a name such as 2,3-DPG, 2 is no position."""
    own: list[Any] = []
    waiting = []
    for item in items_of(spec):
        if not isinstance(item, str) or header.lookup(item) is not None:
            own.append(item)
            continue
        parts = [item] if _LOCANTS.match(item) else item.split(",")
        own += [part for part in parts if header.lookup(part) is not None]
        if rest := [part for part in parts if header.lookup(part) is None]:
            waiting.append(",".join(rest))
    return own, waiting
