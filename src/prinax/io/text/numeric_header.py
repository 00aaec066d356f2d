"""Whether a first row that is mostly numbers names the columns, as wavelengths or years do."""

import numpy as np

from prinax._util.arrays import Array
from prinax.errors import InputError
from prinax.io.ids import is_id_name
from prinax.io.text.cells import Kind, NotANumberError, NumberFormat, Row, is_fraction
from prinax.messages import advice


def is_header(rows: list[Row], kinds: Array, numeric: Array, numbers: NumberFormat) -> bool:
    """Raises if it could be either."""
    if len(rows) < 2:
        return False
    if _heads_row_names(rows, kinds):
        return True
    values = _rough_values(rows, np.flatnonzero(numeric & (kinds[0] == Kind.NUMBER)), numbers)
    row, rest = values[0], values[1:]
    with np.errstate(invalid="ignore"):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        reach = (high - low) * max(1, 10 / len(rest))
        is_outside = ((row < low - reach) | (row > high + reach)).mean() >= 0.75 and len(rest) > 2
        is_whole_over_fractions = not (row % 1).any() and (rest % 1 > 0).mean() > 0.75
    is_sorted = len(row) >= 3 and _is_sorted(row) and np.mean([*map(_is_sorted, rest)]) < 0.5
    is_even = len(row) >= 3 and _is_even(row) and np.mean([*map(_is_even, rest)]) < 0.5
    has_words = (numeric & (kinds[0] == Kind.TEXT)).any()
    oddities = [is_outside, is_whole_over_fractions, is_even or is_sorted, has_words]
    is_long_series = (is_sorted and len(row) >= 10) or (is_even and len(row) >= 6)
    if is_long_series or sum(map(bool, oddities)) >= 2:
        return True
    if is_outside or is_even or has_words or (is_whole_over_fractions and len(row) > 1):
        raise InputError(
            f"Line {rows[0].line} could be the columns' names or the first row of data. "
            + advice("Say which, with {header=True} or {header=False}.")
        )
    return False


def _heads_row_names(rows: list[Row], kinds: Array) -> bool:
    """Whether the first row has a number, a word such as ID, or a blank above the rows' names."""
    first, below = kinds[0], kinds[1:]
    if ((below == Kind.TEXT).all(axis=0) & (first == Kind.NUMBER)).any():
        return True
    words = (rows[0].cells[column].strip() for column in np.flatnonzero(first == Kind.TEXT))
    if any(map(is_id_name, words)):
        return True
    has_blank_corner = first[0] == Kind.EMPTY and (below[:, 0] != Kind.EMPTY).all()
    return bool(has_blank_corner) and not any(is_fraction(row.cells[0]) for row in rows[1:])


def _rough_values(rows: list[Row], columns: Array, numbers: NumberFormat) -> Array:
    cells = [[(row.cells[c] if c < len(row.cells) else "") for c in columns[:500]] for row in rows]
    trial = NumberFormat(numbers.decimal)
    trial.settle((cell for row in cells for cell in row), ",")

    def value(cell: str) -> float:
        try:
            return trial.number(cell)
        except NotANumberError:
            return np.nan

    return np.array([[value(cell) for cell in row] for row in cells])


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= 0.95)


def _is_even(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps[0] != 0 and np.abs(steps - steps[0]).max() <= 1e-6 * abs(steps[0]))
