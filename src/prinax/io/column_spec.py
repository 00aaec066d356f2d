"""The ways in which a user may choose columns, brought to one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from prinax.errors import InputError
from prinax.io.recognize import as_series
from prinax.messages import option

#: A name, a position, or any collection of them; or a boolean for each column.
ColumnSpec = str | int | Iterable[Any] | None


@dataclass(frozen=True)
class Mask:
    """Whether each column is chosen. `keys` say which columns these are, if they came labelled."""

    is_chosen: tuple[bool, ...]
    keys: tuple[Any, ...] | None = None


def plain_spec(spec: Any, option_name: str) -> str | int | tuple[str | int | Mask, ...] | None:
    """A choice of columns as Python's own strings and ints, and masks."""
    if spec is None or isinstance(spec, str):
        return spec
    spec = as_series(spec)
    keys = tuple(spec.keys()) if hasattr(spec, "keys") else None
    if isinstance(spec, Mapping):
        are_flags = all(isinstance(_plain(value), bool) for value in spec.values())
        spec = spec.values() if are_flags else keys
    values = _plain(spec)
    if type(values) is int:
        return values
    items = tuple(map(_plain, values)) if isinstance(values, Iterable) else (values,)
    kinds = set(map(type, items))
    if kinds == {bool} and values is not items[0]:
        return (Mask(items, keys),)
    is_index = hasattr(spec, "get_loc")  # a pandas Index holds labels, even if they are numbers
    if float in kinds or (is_index and kinds - {str}):
        return (Mask((True,) * len(items), items),)
    if not all(kind is int or issubclass(kind, str | Mask) for kind in kinds):
        raise InputError(
            option(option_name)
            + f" takes names of columns, their positions, or True or False for each one, "
            f"but was given {', '.join(sorted(kind.__name__ for kind in kinds))}."
        )
    if kinds == {int} and len(set(items)) < len(items):
        raise InputError(
            option(option_name)
            + " repeats a position. It takes names or positions of columns, not values for "
            "the rows. If it is a mask, convert it with astype(bool)."
        )
    return items


def row_spec(rows: Any) -> tuple[str, ...]:
    """A choice of rows, as the text of each ID, line or position."""
    rows = _plain(rows)
    items = (
        [*map(_plain, rows)] if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]
    )
    if any(isinstance(item, bool) for item in items):
        raise InputError(option("exclude_rows") + " takes IDs, lines or positions, not a mask.")
    return tuple(map(str, items))


def items_of(spec: ColumnSpec) -> Iterable[Any]:
    """The parts of a plain choice, which may be a lone name or position."""
    return [spec] if isinstance(spec, str | int) else spec or ()


def _plain(value: Any) -> Any:
    """An array, a series or a NumPy scalar as a Python list or scalar."""
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value.to_numpy().tolist() if hasattr(value, "to_numpy") else value
