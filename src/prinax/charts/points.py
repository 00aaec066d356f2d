"""Rows or variables as the points of charts: all of them, or a sample that stands for all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import printable
from prinax.charts.marks import Records, records
from prinax.charts.naming import short_names

#: All points are kept up to this many, with this many numbers among them.
_MOST_POINTS, _MOST_NUMBERS = 100_000, 3_000_000
#: A sample of more has at most this size.
_SAMPLED_POINTS, _SAMPLED_NUMBERS = 30_000, 400_000
#: It has all of a group up to this size, and about as many of a larger one.
_LEAST_OF_GROUP = 150


@dataclass(frozen=True, eq=False)
class Points:
    """A chart takes two columns of `coordinates` as its x and y, beside the other `fields`."""

    coordinates: Array
    fields: dict[str, Any]

    def records(self, pair: Sequence[int], **more: Any) -> Records:
        x, y = self.coordinates[:, pair].T
        return records(x=x, y=y, **self.fields, **more)


def name_fields(names: Iterable[Any]) -> dict[str, list[str]]:
    texts = [printable(str(name)) for name in names]
    return {"name": texts, "short": short_names(texts)}


def sample(
    shape: tuple[int, int], rankings: Iterable[tuple[Array, int]], groupings: Iterable[Array] = ()
) -> tuple[Array, Array]:
    """Which points are kept, and how many each stands for.

    Each ranking is a value for every point, and how many of the largest must be kept.
    """
    length, width = shape
    if length <= _MOST_POINTS and length * width <= _MOST_NUMBERS:
        return np.arange(length), np.ones(length)
    chances = np.full(length, min(_SAMPLED_POINTS, _SAMPLED_NUMBERS / width) / length)
    for members in groupings:
        chances = np.maximum(chances, _LEAST_OF_GROUP / np.bincount(members)[members])
    for values, count in rankings:
        chances[largest(values, count)] = 1
    kept = np.flatnonzero(np.random.default_rng(0).random(length) < chances)
    return kept, 1 / chances[kept].clip(max=1)


def largest(values: Array, count: int) -> Array:
    """The positions of the largest values, the largest first."""
    top = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return top[np.lexsort((top, -values[top]))]
