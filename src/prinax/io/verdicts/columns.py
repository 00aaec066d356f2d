"""The verdict on one column of numbers by itself, from its name and all its values."""

from typing import Literal

import numpy as np

from prinax._util.arrays import Array
from prinax.io.names import CALENDAR, LABEL_WORDS, NameSays, name_says, words_of
from prinax.io.verdicts.values import are_whole, is_even, is_sorted

#: An "id" names the rows if no two are alike, and is a label otherwise.
Verdict = Literal["measurement", "id", "label", "doubt"]

#: Fewer values can count from 1 to n, or be all different, by chance.
ENOUGH_ROWS = 8
COUNTS_ROWS = "holds each of"
NAMED_AS_LABEL = "is named like a label"
_FEW_LEVELS, _LEAST_CODE = 12, 10_000
_SMALL_TABLE = 2**18  # cells
# Under these names, distinct whole numbers can only be a key. The others may measure something.
_KEYS = {"no", "No", "nr", "Nr", "#", "index", "Index", "idx", "key", "name", "Name", "serial"}


def column_verdict(
    name: str, values: Array, is_unnamed: bool, is_first: bool, declares_labels: bool
) -> tuple[Verdict, str]:
    """The verdict, and the evidence for it. `values` has NaN where a cell holds no number."""
    says = None if is_unnamed else name_says(name)
    numbers = values[np.isfinite(values)]
    if not len(numbers):
        return "measurement", ""
    words, (levels, counts) = words_of(name), np.unique(numbers, return_counts=True)
    if says == "time" and _are_in_calendar(levels, words[0]):
        return "id", "times"
    if not are_whole(levels):
        if says == "label" and len(words) == 1:
            return _label_verdict(words, has_few=False, declares_labels=declares_labels)
        is_replicate = words[:1] == ["sample"] and _number_replicates(numbers)
        return ("id", "named as an ID") if is_replicate else ("measurement", "")
    n = len(numbers)
    if says == "id":
        return "id", "named as an ID"
    has_few = len(levels) <= min(_FEW_LEVELS, n / 2)
    if says == "label" or (says == "factor" and has_few):
        return _label_verdict(words, has_few, declares_labels)
    if _are_dates(levels) and (len(levels) >= 6 or "date" in words):
        return "id", "dates"
    if is_unnamed and len(levels) == n:
        return "id", "unnamed, and all different"
    if _number_rows(name, says, numbers, levels, is_first):
        return "id", "row numbers"
    if len(levels) == n >= ENOUGH_ROWS:
        if _are_regular_times(levels):
            return "id", "times"
        if _count_on(levels) and levels[0] in (0, 1):
            return "doubt", f"{COUNTS_ROWS} {levels[0]:.0f} to {levels[-1]:.0f} once"
    elif is_unnamed and len(levels) >= 0.8 * n and np.median(levels) >= _LEAST_CODE:
        return "doubt", "has no name, and holds whole numbers that seldom repeat, like IDs"
    elif repeats := _rows_per_subject(levels, counts):
        return "doubt", f"holds {len(levels):,} codes, mostly {repeats:,} times each, like IDs"
    return "measurement", ""


def _label_verdict(words: list[str], has_few: bool, declares_labels: bool) -> tuple[Verdict, str]:
    """The verdict under a name for a label. A compound, such as "sales target", says less."""
    is_compound = words[-1] in LABEL_WORDS and not LABEL_WORDS.issuperset(words)
    if declares_labels and is_compound:
        return "measurement", ""
    if declares_labels:  # as the target of a regression is
        return "doubt", f"{NAMED_AS_LABEL}, but declared numeric"
    if is_compound and not has_few:
        return "doubt", f"{NAMED_AS_LABEL}, but holds many different numbers"
    return "label", "named as a label"


def _are_in_calendar(levels: Array, unit: str) -> bool:
    least, most = CALENDAR.get(unit, (1, 0))
    may_be_fraction = most > 1000  # 1958.2 is a year, and 3.5 hours are a duration
    return bool(least <= levels[0] <= levels[-1] <= most and (may_be_fraction or are_whole(levels)))


def _number_replicates(numbers: Array) -> bool:
    """Replicates of samples that are numbered on: 1.1, 1.2, 2.1 and so on."""
    steps = set(np.diff(np.sort(numbers) // 1))
    return steps == {0, 1} and np.allclose(numbers[numbers % 1 < 0.15] % 1, 0.1)


def _count_on(levels: Array) -> bool:
    return bool(levels[-1] - levels[0] == len(levels) - 1)


def _number_rows(
    name: str, says: NameSays | None, numbers: Array, levels: Array, is_first: bool
) -> bool:
    """Whether a name that may be one for rows stands over whole numbers that bear this out."""
    n, may_lead = len(numbers), is_first and len(numbers) >= ENOUGH_ROWS
    if says in ("row", "factor", "time") and len(levels) == n > 1:
        is_counter = _count_on(levels) and (levels[0] <= 1 or n >= ENOUGH_ROWS)
        if is_counter or name in _KEYS or (may_lead and len(name) > 2 and is_sorted(numbers)):
            return True
    is_rising = len(levels) > 1 and (np.diff(numbers) >= 0).all()  # with several rows to a subject
    return bool(says == "row" and may_lead and is_rising and (len(name) > 2 or name in _KEYS))


def _are_regular_times(levels: Array) -> bool:
    """One year after another, or seconds since 1970 at even steps."""
    are_years = levels[0] >= 1800 and 1950 <= levels[-1] <= 2100 and _count_on(levels)
    return bool(are_years or (levels[0] >= 1e9 and levels[-1] <= 2.2e9 and is_even(levels)))


def _rows_per_subject(levels: Array, counts: Array) -> int:
    """How often each of many codes comes up, if nearly all do so equally often. Else 0."""
    usual = int(np.median(counts))
    if len(levels) < 10 or usual < 2 or (counts == usual).mean() < 0.8:
        return 0
    are_numbered = _count_on(levels) and levels[0] == 1
    are_codes = levels[0] >= _LEAST_CODE and (levels % 10 > 0).mean() > 0.5
    return usual if are_numbered or are_codes else 0


def may_need_verdict(head: Array, n_rows: int) -> Array:
    """For each column, whether its first rows leave open that it counts rows or holds codes."""
    if n_rows * head.shape[1] <= _SMALL_TABLE:
        return are_whole(head)
    rising = np.sort(head, axis=0)
    with np.errstate(invalid="ignore"):
        may_count = ~((np.diff(rising, axis=0) == 0).any(axis=0) | (rising > n_rows).any(axis=0))
        may_be_dates = ~((head < 180001) | (head > 21001231)).any(axis=0)
        may_group = (np.diff(head, axis=0) >= 0).all(axis=0) & (head[-1] > head[0])
    return np.asarray(are_whole(head) & (may_count | may_be_dates | may_group))


def _are_dates(numbers: Array) -> bool:
    """Months such as 199001, or days such as 20240301."""
    if numbers[0] >= 10**7:
        if not ((numbers % 100 >= 1) & (numbers % 100 <= 31)).all():
            return False
        numbers = numbers // 100
    years, months = np.divmod(numbers, 100)
    return bool(((years >= 1800) & (years <= 2100) & (months >= 1) & (months <= 12)).all())
