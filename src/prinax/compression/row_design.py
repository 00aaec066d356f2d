"""Choosing the scheme for many rows: its coder's frequencies, and local axes where they pay."""

from dataclasses import dataclass, replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array
from prinax.compression.chunks import CHUNK_CELLS
from prinax.compression.clustering import Clustering, find_clusters
from prinax.compression.design import ERROR_PER_BIT
from prinax.compression.job import Job
from prinax.compression.local_axes import members
from prinax.compression.row_coder import RowCoder
from prinax.compression.scheme import Scheme, quantized

_FEWEST_ROWS, _JUDGED_EVERY = 4096, 8


@dataclass(frozen=True, eq=False)
class RowDesign:
    """Makes schemes that share the axes of `base`, for steps near its own."""

    base: Scheme
    #: A sample's scores in the steps of `base`, each row on the axes of its cluster.
    scores: Array
    clusters: Array
    clustering: Clustering | None = None

    def scheme(self, step: float) -> Scheme:
        gain, clustering = self.base.step / step, self.clustering
        codes = quantized(self.scores * gain)
        sizes = np.zeros((len(clustering.variances) if clustering else 1, codes.shape[1]))
        for cluster, rows in members(self.clusters):
            sizes[cluster] = np.abs(codes[rows]).mean(axis=0)
        coder = RowCoder.learned(sizes, *self._thinned(codes))
        scheme = self.base.with_step(step, coder=coder)
        if clustering is None:
            return scheme

        def localize(scores: Array) -> tuple[Array, Array]:
            local, clusters = clustering.localized(scores / gain)
            return local * gain, clusters

        local = replace(clustering.axes, grain=clustering.axes.grain * gain)
        return scheme.with_step(step, local=local, localize=localize)

    def cost(self, scores: Array, n_rows: int) -> float:
        """Such a row's squared error at the step of `base`, plus the worth of all its bits."""
        scheme, clusters = self.scheme(self.base.step), np.zeros(len(scores), np.int64)
        if self.clustering:
            scores, clusters = self.clustering.localized_all(scores)
        assert scheme.coder is not None
        coded = scheme.coder.encode(codes := quantized(scores), clusters)
        n_bytes = len(coded) / len(codes) + len(scheme.pack()[0]) / n_rows
        return float(np.square(scores - codes).sum() / len(codes) + 8 * ERROR_PER_BIT * n_bytes)

    def _thinned(self, rows: Array) -> tuple[Array, Array]:
        every = rows.size // tuning.COMPRESSION_SAMPLE_ENTRIES + 1
        return rows[::every].copy(), self.clusters[::every].copy()


def design_rows(job: Job, base: Scheme) -> RowDesign | None:
    """None for data that is too small to repay a coder's tables, or to need short runs."""
    (n, p), width = job.dataset.shape, base.n_components
    if n < _FEWEST_ROWS or n * p <= CHUNK_CELLS or not width:
        return None
    entries = tuning.COMPRESSION_SAMPLE_ENTRIES if job.is_fast else tuning.CLUSTERED_ENTRIES
    count = min(n, max(entries // width, 16), tuning.CLUSTERED_ROWS)
    base.prepare()  # that takes a pass, which must not start inside the next
    scores = job.random_rows(count, base.scores)[1]
    shared = RowDesign(base, scores, np.zeros(count, np.int64))
    if job.is_fast:
        return shared
    fitted, judged = _held_out(scores, n)
    if (clustering := find_clusters(fitted, n)) is None:
        return shared
    local = RowDesign(base, *clustering.localized_all(fitted), clustering)
    return local if local.cost(judged, n) < shared.cost(judged, n) else shared


def _held_out(sample: Array, n_rows: int) -> tuple[Array, Array]:
    """Rows to fit local axes on, and rows to judge them by.

    Axes flatter the rows that they were fitted on, so those have the same share of the judges as
    they have of the data.
    """
    places = np.arange(0, len(sample), _JUDGED_EVERY)
    is_unseen = np.random.default_rng(0).random(len(places)) * n_rows >= len(sample)
    return np.delete(sample, places[is_unseen], axis=0), sample[places]
