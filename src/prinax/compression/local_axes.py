"""Axes of each cluster's own, as a rotation of the scores on the axes that all rows share.

A rotation is a product of reflections, each of which turns one of the cluster's axes into the next
coordinate. It is exactly orthogonal however coarsely they are rounded, so that costs no error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prinax._util.arrays import FLOAT64, Array, DType
from prinax.compression.container import joined, split
from prinax.compression.entropy import decode_matrix, encode_matrix


@dataclass(frozen=True, eq=False)
class LocalAxes:
    #: For each cluster, its mean on the leading shared axes, in grains.
    centres: Array
    #: For each cluster, a row of whole numbers for each axis: its direction in the coordinates
    #: that the earlier reflections leave. Row j starts with j zeros.
    directions: list[Array]
    #: The size of one unit of `centres`, in steps.
    grain: float

    @property
    def width(self) -> int:
        """How many of the leading scores are rotated."""
        return int(self.centres.shape[1])

    def to_local(self, scores: Array, cluster: int) -> Array:
        """Rows of one cluster, changed in place."""
        leading = scores[:, : self.width]
        normals, turned = self._factors(cluster, scores.dtype)
        leading -= (self.centres[cluster] * self.grain).astype(scores.dtype)
        leading -= leading @ turned.T @ normals
        return scores

    def to_shared(self, codes: Array, clusters: Array) -> Array:
        """The reverse of `to_local`, for rows of any clusters."""
        scores = codes.copy()
        for cluster, rows in members(clusters):
            leading = codes[rows, : self.width]
            normals, turned = self._factors(cluster, codes.dtype)
            leading -= leading @ normals.T @ turned
            scores[rows, : self.width] = leading + self.centres[cluster] * self.grain
        return scores

    def pack(self) -> bytes:
        """Like axes of all clusters go together, since their entries are of like size."""
        ranks = [len(each) for each in self.directions]
        rows = np.concatenate(self.directions)[_by_axis(ranks)]
        parts = np.array([ranks]), self.centres, rows
        return joined([encode_matrix(part) for part in parts])

    @classmethod
    def unpack(cls, data: bytes, shape: tuple[int, int], grain: float) -> LocalAxes:
        packed_ranks, centres, directions = split(data)
        ranks = decode_matrix(packed_ranks, (1, shape[0]), np.int64)[0].clip(0, shape[1]).tolist()
        rows = np.empty((sum(ranks), shape[1]), np.int64)
        rows[_by_axis(ranks)] = decode_matrix(directions, rows.shape, np.int64)
        return cls(
            decode_matrix(centres, shape, np.int64), np.split(rows, np.cumsum(ranks)[:-1]), grain
        )

    def _factors(self, cluster: int, dtype: DType) -> tuple[Array, Array]:
        """N and M, such that the reflections together take a row y to y − y·Mᵀ·N."""
        if (key := (cluster, dtype)) not in self._cache:
            normals = mirror_normals(self.directions[cluster])
            overlaps = np.tril(normals @ normals.T, -1) + np.eye(len(normals)) / 2
            turned = np.linalg.solve(overlaps, normals)
            self._cache[key] = normals.astype(dtype), turned.astype(dtype)
        return self._cache[key]

    @cached_property
    def _cache(self) -> dict[tuple[int, DType], tuple[Array, Array]]:
        return {}


def mirror_normals(directions: Array, first: int = 0) -> Array:
    """The unit normals of the mirrors that turn these rows into the axes from `first` on."""
    found = directions.astype(FLOAT64)
    own = np.einsum("ii->i", found[:, first : first + len(found)])
    lengths = np.sqrt(np.vecdot(found, found))
    own += np.copysign(lengths + (lengths == 0), own)
    found /= np.sqrt(np.vecdot(found, found))[:, None]
    return found


def members(clusters: Array) -> Iterator[tuple[int, Array]]:
    """Each cluster that has rows, with their positions."""
    order = np.argsort(clusters, kind="stable")
    found, starts = np.unique(clusters[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


def _by_axis(ranks: list[int]) -> Array:
    return np.argsort(np.concatenate([np.arange(rank) for rank in ranks]), kind="stable")
