"""A column of few different values, held as a small number for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array


@dataclass(frozen=True, eq=False)
class Coded:
    """Row i holds `values[codes[i]]`. It can stand wherever an array of labels does."""

    codes: Array
    values: Array

    @classmethod
    def of(cls, cells: Coded | Array) -> Coded:
        if isinstance(cells, Coded):
            return cells
        if cells.dtype != object:
            return cls(*np.unique(cells, return_inverse=True)[::-1])
        listed = cells.tolist()
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(listed))}
        codes = np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))
        return cls(codes, np.fromiter(numbers, object, len(numbers)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Coded:
        return Coded(self.codes[rows], self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values[self.codes], dtype)
