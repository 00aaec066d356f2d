"""Where rows stood in their source, which names those that have no ID."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prinax._util.arrays import Array


@dataclass(frozen=True, eq=False)
class Places:
    """Called with a row, it gives text such as "line 11". By default, rows count from 0."""

    #: What a file's numbers count, such as "line". None for positions, as in an array.
    unit: str | None = None
    #: The numbers of some rows, or their whole text where a number is not enough.
    find: Callable[[Array], Array] = np.asarray
    #: Rows were left out, so the order of the rest no longer says where they stood.
    has_gaps: bool = False

    @classmethod
    def of(cls, place: Callable[[int], str]) -> Places:
        return place if isinstance(place, Places) else cls(find=np.vectorize(place, [object]))

    @property
    def heading(self) -> str:
        return self.unit or "row"

    def __call__(self, row: int) -> str:
        return str(self.texts(np.array([row]))[0])

    def texts(self, rows: Array) -> Array:
        if (found := self.find(rows)).dtype == object:
            return found
        heading = self.heading
        return np.array([f"{heading} {number}" for number in found.tolist()], object)

    def take(self, kept: slice | Array, length: int) -> Places:
        """The places of some of `length` rows."""
        find = self.find
        if isinstance(kept, slice):
            return replace(self, find=lambda rows: find(rows + kept.start))
        return Places(self.unit, lambda rows: find(kept[rows]), self.has_gaps or len(kept) < length)
