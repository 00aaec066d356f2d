"""The verdict on one column of numbers by itself, from its name and all its values."""

from typing import Literal

import numpy as np

from prinax._util.arrays import Array
from prinax.io.names import CALENDAR, name_says, words_of
from prinax.io.verdicts.values import are_whole, is_sorted

#: An "id" names the rows if no two are alike, and is a label otherwise.
Verdict = Literal["measurement", "id", "label", "doubt"]

#: Fewer values can count from 1 to n, or be all different, by chance.
ENOUGH_ROWS = 8
_FEW_LEVELS = 12
# Under these names, distinct whole numbers can only be a key. The others may measure something.
_KEYS = {"no", "No", "nr", "Nr", "#", "index", "Index", "idx", "key", "name", "Name", "serial"}


def column_verdict(
    name: str, values: Array, is_unnamed: bool, is_first: bool
) -> tuple[Verdict, str]:
    """The verdict, and the evidence for it. `values` has NaN where a cell holds no number."""
    says = None if is_unnamed else name_says(name)
    numbers = values[np.isfinite(values)]
    if not len(numbers):
        return "measurement", ""
    words, levels = words_of(name), np.unique(numbers)
    if says == "time" and words[0] in CALENDAR:
        least, most = CALENDAR[words[0]]
        may_be_fraction = most > 1000  # 1958.2 is a year, and 3.5 hours are a duration
        if least <= levels[0] and levels[-1] <= most and (may_be_fraction or are_whole(levels)):
            return "id", "times"
    if not are_whole(levels):
        if says == "label" and len(words) == 1:
            return "label", "named as a label"
        # Replicates of samples that are numbered on: 1.1, 1.2, 2.1 and so on.
        is_replicate = words[:1] == ["sample"] and set(np.diff(np.sort(numbers) // 1)) == {0, 1}
        is_replicate = is_replicate and np.allclose(numbers[numbers % 1 < 0.15] % 1, 0.1)
        return ("id", "named as an ID") if is_replicate else ("measurement", "")
    are_distinct, n = len(levels) == len(numbers), len(numbers)
    if says == "id":
        return "id", "named as an ID"
    if says == "label" or (says == "factor" and len(levels) <= min(_FEW_LEVELS, n / 2)):
        return "label", "named as a label"
    if _are_dates(levels) and (len(levels) >= 6 or "date" in words):
        return "id", "dates"
    counts_on = are_distinct and levels[-1] - levels[0] == n - 1
    if is_unnamed and are_distinct:
        return "id", "unnamed, and all different"
    if says in ("row", "factor", "time") and are_distinct and n > 1:
        is_series = is_first and len(name) > 2 and n >= ENOUGH_ROWS and is_sorted(numbers)
        if (counts_on and (levels[0] <= 1 or n >= ENOUGH_ROWS)) or is_series or name in _KEYS:
            return "id", "row numbers"
    is_rising = n >= ENOUGH_ROWS and len(levels) > 1 and (np.diff(numbers) >= 0).all()
    if says == "row" and is_first and is_rising and (len(name) > 2 or name in _KEYS):
        return "id", "row numbers"  # of subjects that have several rows each
    if counts_on and levels[0] in (0, 1) and n >= ENOUGH_ROWS:
        return "doubt", f"holds each of {levels[0]:.0f} to {levels[-1]:.0f} once"
    return "measurement", ""


def may_need_verdict(head: Array, n_rows: int) -> Array:
    """For each column, whether its first rows leave open that it counts rows or holds dates."""
    rising = np.sort(head, axis=0)
    with np.errstate(invalid="ignore"):
        may_count = ~((np.diff(rising, axis=0) == 0).any(axis=0) | (rising > n_rows).any(axis=0))
        may_be_dates = ~((head < 180001) | (head > 21001231)).any(axis=0)
    return np.asarray(are_whole(head) & (may_count | may_be_dates))


def _are_dates(numbers: Array) -> bool:
    """Months such as 199001, or days such as 20240301."""
    if numbers[0] >= 10**7:
        if not ((numbers % 100 >= 1) & (numbers % 100 <= 31)).all():
            return False
        numbers = numbers // 100
    years, months = np.divmod(numbers, 100)
    return bool(((years >= 1800) & (years <= 2100) & (months >= 1) & (months <= 12)).all())
