"""The roles that are settled before a table is read: by the options, a model, or the types.

That is all for a frame. The numeric columns of a file are judged later, in `verdicts`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.categorical import categorical_columns
from prinax.io.column_spec import ColumnSpec
from prinax.io.fitted_columns import match_columns
from prinax.io.header import Header
from prinax.io.names import leading_unnamed, name_says
from prinax.io.request import ReadRequest
from prinax.io.text.cells import Kind
from prinax.messages import advice, option


@dataclass
class Roles:
    measurements: list[int] = field(default_factory=list)
    id: int | None = None
    labels: list[int] = field(default_factory=list)
    weights: int | None = None
    notes: list[str] = field(default_factory=list)
    #: These three are as in `Evidence`.
    is_open: bool = False
    open_labels: list[int] = field(default_factory=list)
    spelt: list[int] = field(default_factory=list)
    #: These two are as in `Dataset`.
    categorical: list[int] = field(default_factory=list)
    words: list[int] = field(default_factory=list)

    @property
    def numeric(self) -> list[int]:
        """The measurements, then any weights."""
        return self.measurements if self.weights is None else [*self.measurements, self.weights]

    @property
    def texts(self) -> list[int]:
        """Any ID, then the labels, then the numbers that are also kept as they were spelt."""
        return [*([] if self.id is None else [self.id]), *self.labels, *self.spelt]

    def set_aside(self, columns: list[int], header: Header) -> None:
        """Make labels of columns that were open to be measurements."""
        gone = set(columns)
        self.measurements = [column for column in self.measurements if column not in gone]
        self.labels += columns
        self.open_labels = sorted(self.open_labels + columns)
        if not (self.measurements or self.categorical):
            raise no_numbers_error(header)


def assign_roles(
    header: Header, kinds: Sequence[Kind], is_whole: Callable[[int], bool], request: ReadRequest
) -> Roles:
    """`is_whole(column)` says whether a numeric column seems to hold only whole numbers."""
    if request.as_text:
        return Roles(labels=list(range(header.width)))
    options = request.options
    roles = Roles(
        id=single_column(header, options["id"], "id"),
        labels=header.find(options["label"], "label", request.elsewhere),
        weights=single_column(header, options["weights"], "weights", request.elsewhere),
    )
    claimed = {roles.id, roles.weights, *roles.labels, *header.find(options["exclude"], "exclude")}
    if request.categorical is not None:
        _claim_categorical(roles, header, kinds, request)
        claimed.update(roles.categorical, roles.words)
    chosen = model_columns(header, request, claimed)
    free = sorted(set(range(header.width)) - claimed - set(chosen or ()))
    words = [column for column in free if kinds[column] is Kind.TEXT]
    numbers = [column for column in free if kinds[column] is Kind.NUMBER]
    unnamed, names = leading_unnamed(header.given), header.names
    keyed = [c for c in numbers if (c < unnamed or name_says(names[c])) and is_whole(c)]
    if chosen is None:
        roles.measurements, roles.is_open, roles.spelt = free, True, keyed
        roles.words = roles.words or words
        roles.set_aside(words, header)
        return roles
    roles.measurements = chosen
    rest = sorted(set(free) - {*words, *keyed})
    roles.set_aside(sorted([*words, *keyed]), header)
    if request.scores:
        roles.labels += rest
    elif rest and options["columns"] is None:
        roles.notes.append(f"Left out, not in the model: {header.listed(rest)}.")
    return roles


def _claim_categorical(
    roles: Roles, header: Header, kinds: Sequence[Kind], request: ReadRequest
) -> None:
    options = request.options
    barred = {roles.id, roles.weights, *header.find(options["exclude"], "exclude")}
    offered = header.find(options["columns"], "columns") or range(header.width)
    words = [c for c in offered if kinds[c] is Kind.TEXT and c not in {*barred, *roles.labels}]
    named, roles.words = categorical_columns(header, words, request)
    roles.categorical = named
    if not request.new_rows:
        roles.categorical = sorted({*named, *roles.words} - barred)
    roles.labels += [column for column in roles.categorical if column not in roles.labels]


def no_numbers_error(header: Header) -> InputError:
    return InputError(
        f"No column of numbers is left among {listing(header.names)}. "
        + advice(
            "Check that they hold numbers, and for a file that its {separator} was understood. "
            "For columns of words, fit takes {categorical='all'}."
        )
    )


def choose_ids(
    header: Header, columns: list[int], cells: Callable[[int], Any], is_transposed: bool
) -> int | None:
    """Which of these labels names the rows, if any does.

    It is the first whose cells all differ. One that is unnamed, or named as an ID, goes first.
    Variables need real names, so there a row counter gives way even to names with a few repeats.
    """
    unnamed, names = leading_unnamed(header.given), header.names
    ranked = sorted(columns, key=lambda c: (c >= unnamed and name_says(names[c]) != "id", c))
    if is_transposed:
        counters = [c for c in ranked if _is_counter(cells(c), is_unnamed=c < unnamed)]
        if counters:
            ranked = [c for c in ranked if c not in counters and _seldom_repeat(cells(c))] or ranked
    distinct = (column for column in ranked if _are_distinct(cells(column)))
    return next(distinct, ranked[0] if is_transposed and ranked else None)


def role_notes(
    header: Header, chosen: int | None, columns: list[int], is_transposed: bool
) -> list[str]:
    """Notes that say which column names the rows, and what became of these others."""
    notes = []
    if chosen is not None:
        name = repr(header.names[chosen]) if header.is_named(chosen) else f"column {chosen + 1}"
        role = "the variables' names" if is_transposed else "the rows' IDs"
        notes.append(f"Took {name} as {role}.")
    if others := [column for column in columns if column != chosen]:
        notes.append(
            f"{'Left out' if is_transposed else 'Kept as labels'}: {header.listed(others)}."
        )
    return notes


def aside_notes(reasons: dict[str, str]) -> list[str]:
    """A note on any columns of numbers that are not measured, from each one's reason."""
    groups = [
        f"{listing([name for name in reasons if reasons[name] == why])} ({why})"
        for why in dict.fromkeys(reasons.values())
    ]
    note = f"Left out of the measurements: {'; '.join(groups)}."
    return [note + advice(" To use one, list it with the others in {columns}.")] if groups else []


def _is_counter(cells: Any, is_unnamed: bool) -> bool:
    """Whether cells count from 0 or 1. A saved index has no name, and may be filtered or sorted."""
    texts = list(map(str, cells[:64]))
    counts = ([str(start + row) for row in range(len(texts))] for start in (0, 1))
    return all(map(str.isdecimal, texts)) if is_unnamed else texts in counts


def _seldom_repeat(cells: Any) -> bool:
    return len(set(map(str, cells))) >= 0.8 * len(cells)


def _are_distinct(cells: Any) -> bool:
    # A short stretch settles most columns of groups, without a look at the rest.
    return all(len(set(map(str, part))) == len(part) for part in (cells[:64], cells))


def model_columns(
    header: Header, request: ReadRequest, claimed: set[int | None]
) -> list[int] | None:
    """The measurements that a model or the user asks for, or None if they are still to be found."""
    if request.scores and request.options["columns"] is None:
        numbers = {int(name[2:]) for name in header.names if re.fullmatch(r"PC[1-9]\d{0,6}", name)}
        if numbers:
            request = replace(request, expected=tuple(f"PC{n + 1}" for n in range(max(numbers))))
    has_names = request.expected is not None and header.given is not None
    if request.options["columns"] is not None and not has_names:
        return [c for c in header.find(request.options["columns"], "columns") if c not in claimed]
    return match_columns(
        header, request.expected, request.placement, claimed, request.allows_absent
    )


def single_column(
    header: Header, spec: ColumnSpec, option_name: str, elsewhere: Header | None = None
) -> int | None:
    found = header.find(spec, option_name, elsewhere)
    if len(found) > 1:
        raise InputError(option(option_name) + f" takes one column, but was given {len(found)}.")
    return found[0] if found else None
