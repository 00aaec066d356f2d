"""Which columns are measurements, and which are IDs, labels or weights. Files and frames alike."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prinax.errors import InputError
from prinax.tables.cells import Kind
from prinax.tables.header import Header
from prinax.tables.reading import ColumnSpec, Reading
from prinax.text import listing

_ENTITIES = {
    *("sample", "subject", "patient", "participant", "specimen", "respondent", "individual"),
    *("row", "obs", "observation", "case", "record", "run", "serial", "sr", "sl", "s"),
}
_COUNTERS = {"no", "nr", "num", "number", "index", "idx", "code", "key", "name", "names", "#"}
_GENERIC = _ENTITIES | _COUNTERS | {e + end for e in _ENTITIES for end in ("id", "no", "names")}
_AXIS_NAME = re.compile(r"(?i)wave|entrez|raman|(nm|ppm|m/?z|cm-1|time|year|gene|probe|feature)\b")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_0__")


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|#", name)]


def _says_id(name: str) -> bool:
    words = _words(name) or [""]
    is_numbered = words[-1].isdigit()  # ID1 and ID2 are genes
    return (words[0] == "id" and not is_numbered) or words[-1] in (
        "id",
        "ids",
        "uid",
        "uuid",
        "barcode",
        "sampleid",
    )


def is_id_name(name: str) -> bool:
    """Names such as id, Sample_No or subject. NO is a gas, and "heat index" a measurement."""
    words = _words(name)
    is_generic = all(word in _GENERIC for word in words) and words != ["s"]
    return _says_id(name) or (bool(words) and is_generic and name != "NO")


@dataclass
class Roles:
    measurements: list[int] = field(default_factory=list)
    id: int | None = None
    labels: list[int] = field(default_factory=list)
    weights: int | None = None
    notes: list[str] = field(default_factory=list)


def assign_roles(
    header: Header,
    kinds: Sequence[Kind],
    sample: Callable[[int], list[Any]],
    reading: Reading,
    has_ids: bool = False,
) -> Roles:
    """`sample(column)` gives a column's first values. With `has_ids`, rows are named already."""
    if reading.as_text:
        return Roles(labels=list(range(header.width)))
    roles = Roles(
        id=_single(header, reading.id, "--id"),
        labels=header.find(reading.label, "--label", reading.elsewhere),
        weights=_single(header, reading.weights, "--weights", reading.elsewhere),
    )
    excluded = set(header.find(reading.exclude, "--exclude"))
    claimed = {roles.id, roles.weights, *roles.labels, *excluded}
    chosen = model_columns(header, reading, claimed)
    free = sorted(set(range(header.width)) - claimed - set(chosen or ()))
    counters = [c for c in free if _is_counter(header, c, kinds[c], sample)]
    texts = [c for c in free if kinds[c] is Kind.TEXT and c not in counters]
    if roles.id is None and not has_ids:
        ranked = sorted([*counters, *texts], key=lambda c: (c not in counters, c))
        roles.id = next((c for c in ranked if _are_distinct(sample(c))), None)
        if roles.id is None and reading.transpose:
            roles.id = next(iter(ranked), 0 if 0 in free and _is_axis(header, sample) else None)
        if roles.id is not None:
            roles.notes.append(f"Took {_described(header, roles.id)} as the rows' IDs.")
    counters, texts = ([c for c in group if c != roles.id] for group in (counters, texts))
    if counters:
        names = listing([_described(header, column) for column in counters])
        roles.notes.append(f"Left out as IDs: {names}. --columns brings one back.")
    if texts:
        roles.notes.append(
            f"Kept as labels, being text: {listing([header.names[c] for c in texts])}."
        )
    roles.labels += sorted([*counters, *texts])
    rest = sorted(set(free) - {roles.id, *roles.labels})
    roles.measurements = rest if chosen is None else chosen
    if chosen is not None and reading.scores:
        roles.labels += rest
    elif chosen is not None and rest and reading.columns is None:
        roles.notes.append(
            f"Left out, not in the model: {listing([header.names[c] for c in rest])}."
        )
    if not roles.measurements:
        raise InputError(
            f"No column of numbers is left among {listing(header.names)}. Check that they hold "
            "numbers, not text, and for a file that its --separator was understood."
        )
    return roles


def model_columns(header: Header, reading: Reading, claimed: set[int | None]) -> list[int] | None:
    """The measurements that a model or the user asks for, or None if they are still to be found."""
    if reading.scores and reading.columns is None:
        numbers = {int(name[2:]) for name in header.names if re.fullmatch(r"PC[1-9]\d{0,6}", name)}
        if numbers:
            reading = replace(reading, expected=tuple(f"PC{n + 1}" for n in range(max(numbers))))
    if reading.expected is None or (header.given is None and reading.columns is not None):
        if reading.columns is None:
            return None
        return [c for c in header.find(reading.columns, "--columns") if c not in claimed]
    found = [header.named(name) for name in reading.expected]
    absent = [name for name, column in zip(reading.expected, found, strict=True) if column is None]
    # Made-up names match only a table that has the same layout, not one that is cut to size.
    is_cut = header.given is None and header.width - len(claimed - {None}) == len(found)
    if not absent and len(set(found)) == len(found) and not is_cut:
        return [column for column in found if column is not None]
    was_unnamed = all(re.fullmatch(r"V\d+", name) for name in reading.expected) and len(
        absent
    ) == len(found)
    if header.given is None or was_unnamed:  # with no names on one side, only the order is left
        return None
    raise InputError(
        f"The model needs columns that the data lacks: {listing(absent or reading.expected)}. "
        f"The data has {listing(header.names)}. Add or rename them."
    )


def _single(
    header: Header, spec: ColumnSpec, option: str, elsewhere: Header | None = None
) -> int | None:
    found = header.find(spec, option, elsewhere)
    if len(found) > 1:
        raise InputError(f"{option} takes one column, but {spec!r} names {len(found)}.")
    return found[0] if found else None


def _described(header: Header, column: int) -> str:
    is_named = header.given is not None and header.given[column]
    return repr(header.names[column]) if is_named else f"column {column + 1}"


def _is_counter(
    header: Header, column: int, kind: Kind, sample: Callable[[int], list[Any]]
) -> bool:
    """Whether a column only tells rows apart, though it may hold numbers."""
    name = None if header.given is None else header.given[column]
    if kind is Kind.EMPTY:
        return False
    if name is not None and _UNNAMED.fullmatch(name):
        if (
            all(map(_UNNAMED.fullmatch, header.given[:column] if header.given else ()))
            and column < 3
        ):
            return kind is Kind.TEXT or _are_distinct(sample(column))
    elif name is not None and is_id_name(name):
        whole = _whole_numbers(sample(column))
        return kind is Kind.TEXT or bool(whole and (_says_id(name) or _are_distinct(whole)))
    if column or kind is Kind.TEXT:
        return False
    whole = _whole_numbers(sample(column))
    return (
        len(whole) >= 8
        and whole[0] in (0, 1)
        and whole == [*range(whole[0], whole[0] + len(whole))]
    )


def _is_axis(header: Header, sample: Callable[[int], list[Any]]) -> bool:
    """Whether the first column numbers the variables, as wavelengths do, and is no observation."""
    if header.given is None or header.width < 3:
        return False
    if _AXIS_NAME.match(header.given[0]):
        return True

    def is_sorted(column: int) -> bool:
        texts = [str(value).replace(",", ".") for value in sample(column)]
        values = [float(text) for text in texts if re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", text)]
        return len(set(values)) == len(texts) >= 8 and values in (
            sorted(values),
            sorted(values)[::-1],
        )

    whole = _whole_numbers(sample(0))
    are_codes = len(whole) >= 8 and _are_distinct(whole) and not _whole_numbers(sample(1))
    return are_codes or (is_sorted(0) and not is_sorted(1))


def _whole_numbers(values: list[Any]) -> list[int]:
    """The values that are there, if all are whole numbers; a last one may be a word like Total."""
    texts = [text for value in values if (text := str(value).strip()) not in ("", "nan", "NA")]
    found = [re.fullmatch(r"(-?\d{1,30})(?:[.,]0*)?", text) for text in texts]
    while found and found[-1] is None and texts[len(found) - 1][0].isalpha():
        found.pop()
    return [int(match[1]) for match in found if match] if all(found) else []


def _are_distinct(values: list[Any]) -> bool:
    return len(set(map(str, values))) == len(values)
