"""Numbers ready for a pass, with the names and labels that belong to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prinax.arrays import Array
from prinax.errors import InputError
from prinax.sources.base import Source
from prinax.standardize.extremes import NonFiniteError
from prinax.text import listing


@dataclass(frozen=True, eq=False)
class Dataset:
    """A source of measurements, and what was learnt about them on the way in.

    `row_numbers` gives each row's place in a file, for messages; `wrap` turns a result with one
    row for each of these back into the caller's kind of frame.
    """

    source: Source
    names: tuple[str, ...] | None = None
    ids: Array | None = None
    id_name: str = "id"
    labels: dict[str, Array] = field(default_factory=dict)
    weights: Array | None = None
    notes: tuple[str, ...] = ()
    row_numbers: Array | None = None
    wrap: Callable[[Array, Sequence[str] | None], Any] | None = None

    def column_name(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def explain(self, error: NonFiniteError, nan_remedy: str) -> InputError:
        """The error with this data's own names for the place."""
        row = (
            f"row {error.row}"
            if self.row_numbers is None
            else f"line {self.row_numbers[error.row]}"
        )
        if self.ids is not None:
            row += f" ({str(self.ids[error.row])!r})"
        is_nan = np.isnan(error.value)
        found = "a missing value (NaN)" if is_nan else f"infinity ({error.value})"
        message = f"The data has {found} at {row}, column {self.column_name(error.column)}."
        if error.counts is not None and error.counts.sum() > 1:
            columns = np.flatnonzero(error.counts)
            counts = [
                f"{self.column_name(column)} ({error.counts[column]:,})" for column in columns
            ]
            kind = "missing" if is_nan else "missing or infinite"
            message += f" {error.counts.sum():,} cells are {kind}, in columns {listing(counts)}."
        remedy = nan_remedy if is_nan else "Replace it with a number, or with NaN if it is missing."
        return InputError(f"{message} {remedy}")
