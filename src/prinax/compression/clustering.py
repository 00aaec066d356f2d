"""Finding clusters of rows that are cheap to code on axes of their own. Scores are in steps."""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import FLOAT32, Array, spans
from prinax._util.threads import in_order
from prinax.compression.local_axes import LocalAxes, members, mirror_normals

MOST_CLUSTERS, _ROWS_PER_CLUSTER = 64, 1400
#: Only this many of the leading scores are rotated, and fewer are used for a first look.
_ROTATED, _GLANCED = 256, 96
_GLANCED_AXES, _CANDIDATES, _ROUNDS = 16, 3, 6
#: A variance far below this, in squared steps, costs no bits.
_FLOOR = 0.25
#: An axis is stored if the root-mean-square entry of σ·v is at least this many steps,
_WORTHWHILE = 1.2
#: and is rounded to this many.
_AXIS_STEP = 1.7
_GRAIN = 0.25


@dataclass(frozen=True, eq=False)
class _Glance:
    """Each cluster as a Gaussian with a few axes, which is quick to try every row on."""

    means: Array
    axes: Array
    variances: Array
    leftovers: Array

    @classmethod
    def of(cls, scores: Array, clusters: Array) -> _Glance:
        def described(rows: Array) -> tuple[Array, Array, Array, float]:
            mean, variances, axes = _spectrum(scores[rows, :_GLANCED])
            rank = min(_GLANCED_AXES, len(mean) - 1)
            return mean, axes[:, :rank], variances[:rank] + _FLOOR, variances[rank:].mean() + _FLOOR

        parts = in_order(described, [rows for _cluster, rows in members(clusters)])
        return cls(*(np.array(part, FLOAT32) for part in zip(*parts, strict=True)))

    def cheapest(self, scores: Array) -> Array:
        def of_part(span: slice) -> Array:
            return np.asarray(self.costs(scores[span]).argmin(axis=1))

        return np.concatenate([*in_order(of_part, spans(0, len(scores), 1024))])

    def costs(self, scores: Array) -> Array:
        """About the nats that each row would take in each cluster."""
        n_clusters, width, rank = self.axes.shape
        rows, gains = (
            scores[:, :width].astype(FLOAT32),
            1 / self.leftovers[:, None] - 1 / self.variances,
        )
        stretched = self.axes * np.sqrt(gains.clip(0))[:, None]
        along = rows @ stretched.transpose(1, 0, 2).reshape(width, -1)
        along -= np.einsum("cj,cjr->cr", self.means, stretched).ravel()
        along = along.reshape(len(rows), n_clusters, rank)
        lengths = (
            np.vecdot(rows, rows)[:, None]
            - 2 * rows @ self.means.T
            + np.vecdot(self.means, self.means)
        )
        squares = (lengths + width * _FLOOR) / self.leftovers - np.einsum(
            "icr,icr->ic", along, along
        )
        volumes = np.log(self.variances).sum(axis=1) + (width - rank) * np.log(self.leftovers)
        return np.asarray(_nats(squares, volumes, width))


@dataclass(frozen=True, eq=False)
class Clustering:
    """Local axes, with what a writer needs to choose among them."""

    axes: LocalAxes
    glance: _Glance
    #: Of each cluster's local scores, with the floor.
    variances: Array

    def localized(self, scores: Array) -> tuple[Array, Array]:
        """Each row on the axes of the cluster that codes it most cheaply, and those clusters."""
        n_tried = min(_CANDIDATES, len(self.variances))
        tried = np.argpartition(self.glance.costs(scores), n_tried - 1, axis=1)[:, :n_tried]
        local, clusters = np.empty_like(scores), np.zeros(len(scores), np.int64)
        least = np.full(len(scores), np.inf)
        for cluster, places in members(tried.ravel()):
            rows, variances = places // n_tried, self.variances[cluster]
            own = self.axes.to_local(scores[rows], cluster)
            squares = (
                np.square(own) @ (1 / variances).astype(own.dtype) + (_FLOOR / variances).sum()
            )
            costs = _nats(squares, np.log(variances).sum(), len(variances))
            is_cheaper = ~(costs >= least[rows]) | np.isinf(least[rows])
            rows = rows[is_cheaper]
            local[rows], clusters[rows], least[rows] = own[is_cheaper], cluster, costs[is_cheaper]
        return local, clusters

    def localized_all(self, scores: Array) -> tuple[Array, Array]:
        parts = in_order(lambda span: self.localized(scores[span]), spans(0, len(scores), 4096))
        local, clusters = map(np.concatenate, zip(*parts, strict=True))
        return local, clusters


def find_clusters(scores: Array, n_rows: int) -> Clustering | None:
    """From a sample of `n_rows` rows. None if it is too small to have clusters."""
    n_clusters = min(len(scores) // _ROWS_PER_CLUSTER, MOST_CLUSTERS)
    if n_clusters < 2 or scores.shape[1] < 2:
        return None
    clusters = _k_means(scores[:, :_GLANCED_AXES].astype(FLOAT32), n_clusters)
    for _round in range(_ROUNDS):
        clusters = _Glance.of(scores, clusters).cheapest(scores)
    clustering = _with_axes(scores, clusters, n_rows / len(scores))
    return _with_axes(scores, clustering.localized_all(scores)[1], n_rows / len(scores))


def _with_axes(scores: Array, clusters: Array, rows_per_sampled: float) -> Clustering:
    groups = [rows for _cluster, rows in members(clusters)]

    def fitted(rows: Array) -> tuple[Array, Array]:
        mean, variances, axes = _spectrum(scores[rows, :_ROTATED])
        sigmas = np.sqrt(variances * len(rows) * rows_per_sampled)
        rank = min(
            np.count_nonzero(sigmas > _WORTHWHILE * len(mean) ** 0.5), len(rows) // 8, len(mean) - 1
        )
        return np.rint(mean / _GRAIN), _directions(axes[:, :rank], sigmas[:rank] / _AXIS_STEP)

    centres, directions = zip(*in_order(fitted, groups), strict=True)
    axes = LocalAxes(np.array(centres, np.int64), list(directions), _GRAIN)
    variances = [
        np.square(axes.to_local(scores[rows], at)).mean(axis=0) for at, rows in enumerate(groups)
    ]
    return Clustering(axes, _Glance.of(scores, clusters), np.array(variances, float) + _FLOOR)


def _directions(axes: Array, resolutions: Array) -> Array:
    """Each axis as whole numbers, after the reflections that the rounded ones before it make."""
    turned, directions = axes.T.astype(float), np.zeros(axes.shape[::-1], np.int64)
    for at, resolution in enumerate(resolutions.clip(max=2**20)):
        directions[at, at:] = np.rint(turned[at, at:] * resolution)
        mirror = mirror_normals(directions[at : at + 1], at)[0]
        turned[at:] -= np.outer(2 * turned[at:] @ mirror, mirror)
    return directions


def _spectrum(rows: Array) -> tuple[Array, Array, Array]:
    """The mean, the variances and the axes, the largest first."""
    mean = rows.mean(axis=0)
    rows = rows - mean
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return mean, variances[::-1].clip(0), axes[:, ::-1]


def _nats(squares: Array, volumes: Array, width: int) -> Array:
    """The cost under a Gaussian whose overall size is fitted to each row, as the coder adapts."""
    return np.asarray(width * np.log(np.maximum(squares, 1e-9)) + volumes)


def _k_means(points: Array, n_clusters: int) -> Array:
    centres = points[np.random.default_rng(0).choice(len(points), n_clusters, replace=False)]
    for _round in range(_ROUNDS):
        clusters = (np.vecdot(centres, centres) - 2 * points @ centres.T).argmin(axis=1)
        centres = np.array([points[rows].mean(axis=0) for _cluster, rows in members(clusters)])
    return np.asarray(clusters)
