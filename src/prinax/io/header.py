"""A table's column names, and the ways in which a user may refer to them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any

from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.column_spec import ColumnSpec, Mask, items_of
from prinax.messages import option

_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?(e[+-]?\d{1,3})?")


def _folded(name: str) -> str:
    return _spaced(name).strip()


def _spaced(name: str) -> str:
    """An underscore at either end stays, as a space, so that the pattern _* is not just *."""
    return re.sub(r"[\s_]+", " ", name.strip()).casefold()


def _meaning(name: str) -> str | Decimal:
    """What two spellings of a name share. One program writes 428 where another writes 428.0."""
    folded = _folded(name)
    return Decimal(folded.replace(",", ".")) if _NUMBER.fullmatch(folded) else folded


def _sole_positions(keys: Iterable[Any]) -> dict[Any, int | None]:
    """Each key's position, or None for one that is repeated."""
    positions: dict[Any, int | None] = {}
    for position, key in enumerate(keys):
        positions[key] = None if key in positions else position
    return positions


@dataclass(frozen=True)
class Header:
    """The columns' names, made unique, and the ways in which a user may refer to them."""

    given: Sequence[str] | None
    width: int
    made_up: Sequence[str] | None = None

    @cached_property
    def names(self) -> list[str]:
        if self.given is None and self.made_up is not None:
            return list(self.made_up)
        names, taken = [], set(self.given or ())
        if len(taken) == self.width and "" not in taken:
            return list(self.given or ())
        used: set[str] = set()
        repeats: Counter[str] = Counter()
        for position, given in enumerate(self.given or [""] * self.width, 1):
            name = base = given or f"V{position}"
            while name in used or (name != given and name in taken):
                repeats[base] += 1  # the first repeat of "a" becomes "a.1"
                name = f"{base}.{repeats[base]}"
            used.add(name)
            names.append(name)
        return names

    @cached_property
    def _exact(self) -> dict[str, int]:
        exact = {name: position for position, name in enumerate(self.names)}
        # Stored models can have V1.2 for a column V1 that stands behind an unnamed first column.
        if self.given and not self.given[0] and "V1" in self.given:
            exact.setdefault("V1.2", exact["V1"])
        return exact

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        return _sole_positions(map(_folded, self.names))

    def is_named(self, column: int) -> bool:
        """Whether the table itself gave this column a name."""
        return bool(self.given and self.given[column])

    def listed(self, columns: Iterable[int]) -> str:
        return listing([self.names[column] for column in sorted(columns)])

    def named(self, name: str) -> int | None:
        """The column with this name; letter case and spacing count only where they must."""
        exact = self._exact.get(name)
        return self._loose.get(_folded(name)) if exact is None else exact

    def match(self, names: Sequence[str]) -> list[int | None]:
        """A different column for each name, or None. Other spellings count where they are clear."""
        found = [self._exact.get(name) for name in names]
        if None not in found:
            return found
        taken = set(found)
        spare = [column for column in range(self.width) if column not in taken]
        offered = _sole_positions(_meaning(self.names[column]) for column in spare)
        unmatched = [at for at, column in enumerate(found) if column is None]
        for meaning, at in _sole_positions(_meaning(names[at]) for at in unmatched).items():
            if at is not None and (offer := offered.get(meaning)) is not None:
                found[unmatched[at]] = spare[offer]
        return found

    def keyed(self, keys: Sequence[Any], option_name: str, is_ordered: bool) -> list[int]:
        """The column for each key of a dict or a Series: its name, or else its position from 0.

        Keys that are in order, one for each column, also suit a table that has no names.
        """
        names = Header([str(key) for key in keys], len(keys)).names
        found = self.match(names)
        columns = [column for column in found if column is not None]
        if len(columns) == len(keys):
            return columns
        are_positions = all(
            isinstance(key, Integral) and 0 <= int(key) < self.width for key in keys
        )
        if are_positions and not columns:
            return [int(key) for key in keys]
        if is_ordered and self.given is None and len(keys) == self.width:
            return list(range(self.width))
        raise self._unknown(names[found.index(None)], option_name)

    def find(
        self, spec: ColumnSpec, option_name: str, elsewhere: Header | None = None
    ) -> list[int]:
        """The columns that a user means. One that `elsewhere` has may be absent."""
        found: list[int] = []
        for item in items_of(spec):
            if isinstance(item, Mask):
                found += self._masked(item, option_name)
                continue
            whole = self.lookup(item)
            for part in [item] if whole is not None else str(item).split(","):
                positions = self.lookup(part)
                if positions is None and (elsewhere is None or elsewhere.lookup(part) is None):
                    raise self._unknown(str(part).strip(), option_name)
                found += positions or []
        return list(dict.fromkeys(found))

    def lookup(self, item: str | int) -> list[int] | None:
        if not isinstance(item, str):  # a Python index, from 0
            return [int(item) % self.width] if -self.width <= int(item) < self.width else None
        if (single := self._one(item)) is not None:
            return [single]
        if vector := self._entries_of(item):
            return vector
        if "*" in item:  # only this is special, since names often hold brackets
            pattern = re.compile(".*".join(map(re.escape, _spaced(item).split("*"))))
            matches = [at for at, name in enumerate(self.names) if pattern.fullmatch(_spaced(name))]
            return matches or None
        for split in re.finditer(r"[:-]", item):
            start, stop = item[: split.start()].strip(), item[split.end() :].strip()
            first, last = self._one(start or "1"), self._one(stop) if stop else self.width - 1
            if first is not None and last is not None and (split[0] == ":" or (start and stop)):
                return list(range(min(first, last), max(first, last) + 1))
        return None

    def _masked(self, mask: Mask, option_name: str) -> list[int]:
        count = len(mask.is_chosen)
        columns: Sequence[int] = range(count)
        is_counted = mask.keys == tuple(columns) and not all(mask.is_chosen)  # a default index
        if count != self.width and (mask.keys is None or is_counted):
            raise InputError(
                option(option_name)
                + f" is a mask of length {count:,}, but the table has {self.width:,} "
                f"columns: {listing(self.names)}. Give True or False for each of them."
            )
        if mask.keys is not None:
            columns = self.keyed(mask.keys, option_name, is_ordered=True)
        return list(compress(columns, mask.is_chosen))

    def _entries_of(self, name: str) -> list[int]:
        """The name of a column of vectors, v, stands for v_0, v_1 and so on."""
        columns: list[int] = []
        while (column := self.named(f"{name}_{len(columns)}")) is not None:
            columns.append(column)
        return columns

    def _one(self, item: str) -> int | None:
        position = self.named(item)
        if position is None and item.strip().isdecimal() and 1 <= int(item) <= self.width:
            return int(item) - 1
        return position

    def _unknown(self, name: str, option_name: str) -> InputError:
        close = difflib.get_close_matches(name, self.names[:5000], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(self.names)}."
        return InputError(option(option_name) + f" names {name!r}, which is not a column. {hint}")
