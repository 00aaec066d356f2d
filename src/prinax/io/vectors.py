"""Columns of vectors, which count as the columns v_0, v_1 and so on while they are data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any


def vector_lengths_of(entries: Iterable[str]) -> dict[str, int]:
    """Each vector's name and length, from the names of all their entries."""
    return dict(Counter(name.rpartition("_")[0] for name in entries))


def entry_names(name: str, length: int) -> list[str]:
    return [f"{name}_{at}" for at in range(length)]


def whole_vectors(vectors: dict[str, int], names: Sequence[str]) -> dict[str, int]:
    """Those whose every entry is among these names."""
    known = set(names)
    fitting = ((name, length) for name, length in vectors.items() if 0 < length <= len(known))
    return {name: n for name, n in fitting if known.issuperset(entry_names(name, n))}


def with_vectors_joined(frame: Any, vectors: dict[str, int]) -> Any:
    """A pandas or polars frame with each vector as one column, where its first entry stood."""
    for name, length in vectors.items():
        entries = entry_names(name, length)
        place, values = list(frame.columns).index(entries[0]), frame[entries].to_numpy().copy("C")
        if hasattr(frame, "insert_column"):
            import polars as pl

            gone = set(entries)
            others = [column for column in frame.get_columns() if column.name not in gone]
            frame = pl.DataFrame([*others[:place], pl.Series(name, values), *others[place:]])
        else:
            frame = frame.drop(columns=entries)
            frame.insert(place, name, list(values))
    return frame
