"""Which columns are measurements, and which are IDs, labels or weights. Files and frames alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.column_spec import ColumnSpec
from prinax.io.fitted_columns import match_columns
from prinax.io.header import Header
from prinax.io.ids import Sample, are_distinct, holds_dates, is_axis, is_counter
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

    @property
    def numeric(self) -> list[int]:
        """The measurements, then any weights."""
        return self.measurements if self.weights is None else [*self.measurements, self.weights]

    @property
    def texts(self) -> list[int]:
        """Any ID, then the labels."""
        return self.labels if self.id is None else [self.id, *self.labels]


def assign_roles(
    header: Header,
    kinds: Sequence[Kind],
    sample: Sample,
    request: ReadRequest,
    has_ids: bool = False,
) -> Roles:
    """`sample(column)` gives a column's first values. With `has_ids`, rows are named already."""
    if request.as_text:
        return Roles(labels=list(range(header.width)))
    roles = Roles(
        id=single_column(header, request.options["id"], "id"),
        labels=header.find(request.options["label"], "label", request.elsewhere),
        weights=single_column(header, request.options["weights"], "weights", request.elsewhere),
    )
    excluded = set(header.find(request.options["exclude"], "exclude"))
    claimed = {roles.id, roles.weights, *roles.labels, *excluded}
    chosen = model_columns(header, request, claimed)
    free = sorted(set(range(header.width)) - claimed - set(chosen or ()))
    dates = {c for c in free if kinds[c] is Kind.NUMBER and holds_dates(header, c, sample)}
    counters = [c for c in free if is_counter(header, c, kinds[c], sample)]
    counting = set(counters)
    is_transposed = request.options["transpose"]
    texts = [c for c in free if (kinds[c] is Kind.TEXT or c in dates) and c not in counting]
    if roles.id is None and not has_ids:
        ranked = sorted([*counters, *texts], key=lambda c: (c not in counting, c))
        roles.id = next((c for c in ranked if are_distinct(sample(c))), None)
        if roles.id is None and is_transposed:
            roles.id = next(iter(ranked), 0 if 0 in free and is_axis(header, sample) else None)
        if roles.id is not None:
            role = "the variables' names" if is_transposed else "the rows' IDs"
            roles.notes.append(f"Took {_described(header, roles.id)} as {role}.")
    counters, texts = ([c for c in group if c != roles.id] for group in (counters, texts))
    if counters:
        names = listing([_described(header, column) for column in counters])
        roles.notes.append(f"Left out as IDs: {names}. " + advice("{columns} brings one back."))
    if texts:
        roles.notes.append(
            f"{'Left out' if is_transposed else 'Kept as labels'}: {header.listed(texts)}."
        )
    roles.labels += sorted([*counters, *texts])
    rest = sorted(set(free) - {roles.id, *roles.labels})
    roles.measurements = rest if chosen is None else chosen
    if chosen is not None and request.scores:
        roles.labels += rest
    elif chosen is not None and rest and request.options["columns"] is None:
        roles.notes.append(f"Left out, not in the model: {header.listed(rest)}.")
    if not roles.measurements:
        raise InputError(
            f"No column of numbers is left among {listing(header.names)}. "
            + advice(
                "Check that they hold numbers, not text, and for a file that its {separator} was "
                "understood."
            )
        )
    return roles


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
    return match_columns(header, request.expected, request.placement, claimed)


def single_column(
    header: Header, spec: ColumnSpec, option_name: str, elsewhere: Header | None = None
) -> int | None:
    found = header.find(spec, option_name, elsewhere)
    if len(found) > 1:
        raise InputError(option(option_name) + f" takes one column, but was given {len(found)}.")
    return found[0] if found else None


def _described(header: Header, column: int) -> str:
    return repr(header.names[column]) if header.is_named(column) else f"column {column + 1}"
