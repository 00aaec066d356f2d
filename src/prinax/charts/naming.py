"""Names that are short enough for a chart, and can still be told apart."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[^\W_]+|[\W_]+")


def short_names(names: Sequence[str], most_letters: int = 24) -> list[str]:
    """Long names lose what all of them share, and then their middles, as far as that is safe."""
    long = list(dict.fromkeys(name for name in names if len(name) > most_letters))
    words = [_WORD.findall(name) for name in long]
    shared = set(words[0]).intersection(*words) if len(long) > 1 else set()
    brief, cut = [_without(each, shared) for each in words], _without_shared_ends(long)
    hollow = ([_without_middle(name, most_letters) for name in each] for each in (brief, cut))
    for shortened in (*hollow, cut):
        if len(set(shortened).difference(names)) == len(long):
            replacements = dict(zip(long, shortened, strict=True))
            return [replacements.get(name, name) for name in names]
    return list(names)


def _without(words: list[str], shared: set[str]) -> str:
    marked = "".join("\0" if word in shared and word.isalnum() else word for word in words)
    return re.sub(r"[\W_]*\0[\W_]*", "…", marked)


def _without_shared_ends(names: list[str]) -> list[str]:
    """Three shared letters stay at each end, to show where the rest stands."""
    start, end = (max(_shared_start([name[::way] for name in names]) - 3, 0) for way in (1, -1))
    return ["…" * bool(start) + name[start : len(name) - end] + "…" * bool(end) for name in names]


def _shared_start(names: list[str]) -> int:
    pairs = zip(min(names, default=""), max(names, default=""), strict=False)
    return next((at for at, (first, last) in enumerate(pairs) if first != last), 0)


def _without_middle(name: str, most_letters: int) -> str:
    half = most_letters // 2
    return name if len(name) <= most_letters else f"{name[: half - 1]}…{name[-half:]}"
