"""A label column as groups, or as numbers."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import natural_order
from prinax.errors import InputError
from prinax.io.names import name_says

_MOST_CODES = 12
_BLANKS = ("", "None", "nan", "NaN", "NaT", "NA", "<NA>")


@dataclass(frozen=True, eq=False)
class Label:
    """A number for each row or, if there are `groups`, its group's position. A blank is NaN."""

    name: str
    values: Array
    groups: list[str] | None = None
    #: Whether the numbers are days since 1970.
    is_date: bool = False

    @classmethod
    def read(cls, name: str, cells: Array) -> Label:
        numbers = as_floats(cells)
        if is_date := numbers is None:
            numbers = as_days(cells)
        if numbers is None:
            groups, members = grouped(cells)
            is_filled = np.array([group.strip() not in _BLANKS for group in groups], bool)
            renumbered = np.where(is_filled, np.cumsum(is_filled) - 1, np.nan)
            return cls(name, renumbered[members], [*compress(groups, is_filled)])
        known = np.flatnonzero(np.isfinite(numbers))
        values = np.full(len(numbers), np.nan)
        if _is_quantity(name, numbers[known]):
            values[known] = numbers[known]
            return cls(name, values, is_date=is_date)
        _, firsts, values[known] = np.unique(numbers[known], True, True)
        return cls(name, values, [str(cell).removesuffix(".0") for cell in cells[known[firsts]]])

    @property
    def is_known(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def is_informative(self) -> bool:
        """Whether it varies, and does more than give each row a name of its own."""
        known = self.values[self.is_known]
        return 1 < len(np.unique(known)) < len(known) + (self.groups is None)

    def take(self, rows: Array) -> Label:
        return replace(self, values=self.values[rows])


def grouped(values: Array) -> tuple[list[str], Array]:
    """The groups' names in natural order, and each row's group."""
    numbers: dict[str, int] = {}
    members = [numbers.setdefault(str(value), len(numbers)) for value in values.tolist()]
    names = sorted(numbers, key=natural_order)
    return names, np.argsort([numbers[name] for name in names])[members]


def _is_quantity(name: str, numbers: Array) -> bool:
    """Whether a numeric label measures something, as an age does, and is no code for a group."""
    distinct = np.unique(numbers)
    if len(distinct) < 3:
        return False
    if np.any(distinct != distinct.round()) or len(distinct) > len(numbers) / 2:
        return True
    return len(distinct) > _MOST_CODES and name_says(name) not in ("id", "label", "factor")


def as_floats(values: Array) -> Array | None:
    """A label as numbers, if that is what it holds. Those from a file are still text."""
    if values.dtype.kind in "fiub":
        return values.astype(float)
    from prinax.io.text.cells import NotANumberError, NumberFormat

    numbers = NumberFormat()
    try:
        numbers.settle(map(str, values[:1000]), ";")
        return np.array([numbers.number(str(value)) for value in values.tolist()])
    except NotANumberError, InputError:
        return None


def as_days(values: Array) -> Array | None:
    """Dates and times as days, if that is what a label holds. As text they must be ISO 8601."""
    if not any(re.match(r"\d{4}-\d\d-\d\d", str(value)) for value in values[:100]):
        return None
    texts = ["" if value is None else str(value) for value in values.tolist()]
    try:
        with warnings.catch_warnings(action="ignore"):  # that time zones are converted to UTC
            times = np.array(texts, "datetime64[us]")
    except ValueError:
        return None
    return np.asarray((times - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
