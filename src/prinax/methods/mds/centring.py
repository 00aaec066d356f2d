"""The eigenpairs of H K H, where H = I − 11ᵀ/n centres a symmetric n x n matrix K.

K is −D²/2 for classical MDS, and the kernel matrix for kernel PCA. It is made a block at a time.
"""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, line_width, spans
from prinax._util.memory import memory_limit, require_memory
from prinax._util.threads import in_order, run_parallel, thread_count
from prinax.errors import InputError, NoVarianceError
from prinax.matrix.summation import CROSS_PRODUCT_TERMS, worst_rounding
from prinax.methods.assembly import fix_signs
from prinax.solvers.contract import Contract
from prinax.solvers.krylov import krylov
from prinax.solvers.lapack import eigenpairs
from prinax.solvers.spectrum import Request

#: Gives the block of K at these rows and columns.
Entries = Callable[[slice, slice], Array]

_DEFAULT_MEMORY = 10**9
# K holds squares, so it knows its eigenvalues only to within the rounding of the largest.
_CONTRACT = Contract(1e-10, 1e-6, 1e-9, 1e-11)
_LEAST_POSITIVE_SHARE = 1e-12  # of the largest eigenvalue; a smaller one is rounding
_PROBES, _STEPS = 16, 12  # the random vectors of `negative_sum`, and its products with them


class DoubleCentred:
    """H K H. Only K's lower triangle is made, and as much of it is kept as `memory` allows."""

    dtype, compiled, runs_own_threads, cancelled = FLOAT64, False, True, 0.0
    rounding = worst_rounding(CROSS_PRODUCT_TERMS[FLOAT64], FLOAT64)

    def __init__(self, entries: Entries, size: int, memory: int | str | None) -> None:
        self.entries, self.size, self._memory = entries, size, memory
        budget = memory_limit(memory, 32 * size * size)
        budget = min(budget // 2, _DEFAULT_MEMORY) if memory is None else budget
        self.allowance = budget // 4
        self._blocks = spans(0, size, max(tuning.KERNEL_MATRIX_ENTRIES // size, 48))
        sizes = np.cumsum([8 * (rows.stop - rows.start) * rows.stop for rows in self._blocks])
        self._n_kept_blocks = int(np.searchsorted(sizes, budget - self.allowance, side="right"))
        self._kept: dict[int, Array] = {}
        self._mirror_top: float | None = None
        self._matrix_bytes = 40 * size**2
        # Making K again costs more than the products, so then wide blocks that need few passes win.
        is_kept = self._n_kept_blocks == len(self._blocks)
        self.width = line_width(FLOAT64) * (2 if is_kept else 6)
        self.seconds = size * size * (1e-9 if is_kept else 4e-9)

    def times(self, panel: Array) -> Array:
        product = self.uncentred_times(panel - panel.mean(axis=0))
        product -= product.mean(axis=0)
        return product if self._mirror_top is None else self._mirror_top * panel - product

    exact_times = times

    def mirrored(self, top: float) -> Self:
        """top · I − H K H, whose largest eigenvalue stands for the least of this one."""
        mirrored = copy.copy(self)
        mirrored._mirror_top = top
        return mirrored

    def uncentred_times(self, panel: Array) -> Array:
        """K · panel. Each block of the lower triangle also serves as its mirror image."""

        def work(numbers: range, stop: threading.Event) -> Array:
            total = np.zeros(panel.shape[::-1])
            for number in numbers:
                if stop.is_set():
                    break
                rows, block = self._blocks[number], self._block(number)
                total[:, rows] += (block @ panel[: rows.stop]).T
                total[:, : rows.start] += panel[rows].T @ block[:, : rows.start]
            return total

        threads = min(thread_count(), len(self._blocks))
        parts = [range(first, len(self._blocks), threads) for first in range(threads)]
        return np.asarray(np.sum(run_parallel(work, parts), axis=0).T)

    @property
    def matrix_fits(self) -> bool:
        return self._matrix_bytes <= memory_limit(self._memory, self._matrix_bytes)

    def matrix(self) -> Array:
        """The whole of H K H as an array."""
        what = f"Finding every eigenvalue of {self.size:,} rows"
        remedy = "Ask for a few components, or allow more memory."
        require_memory(self._matrix_bytes, self._memory, what, remedy)
        whole = np.array(self.entries(slice(0, self.size), slice(0, self.size)), FLOAT64)
        whole -= whole.mean(axis=0)
        whole -= whole.mean(axis=1, keepdims=True)
        return whole

    def _block(self, number: int) -> Array:
        if (block := self._kept.get(number)) is None:
            rows = self._blocks[number]
            block = np.asarray(self.entries(rows, slice(0, rows.stop)), FLOAT64)
            if number < self._n_kept_blocks:
                self._kept[number] = block
        return block


@dataclass(frozen=True, eq=False)
class Embedding:
    """The algebraically largest eigenpairs of H K H, with what it takes to place new rows."""

    values: Array
    vectors: Array
    column_means: Array

    @property
    def is_positive(self) -> Array:
        largest = float(np.abs(self.values[:1]).max(initial=0))
        return self.values > _LEAST_POSITIVE_SHARE * largest

    @property
    def coordinates(self) -> Array:
        """The fitted rows' scores. They are 0 where the eigenvalue is not positive."""
        return np.asarray(self.vectors * np.sqrt(self.values * self.is_positive))

    def place(self, entries: Callable[[slice], Array], length: int) -> Array:
        """Coordinates from new rows' entries of K against the fitted rows (Gower 1968)."""
        gains = self.is_positive / np.sqrt(np.where(self.is_positive, self.values, 1))
        panel = (self.vectors - self.vectors.mean(axis=0)) * gains

        def place_block(rows: slice) -> Array:
            return np.asarray((entries(rows) - self.column_means) @ panel)

        blocks = spans(0, length, max(tuning.KERNEL_MATRIX_ENTRIES // len(panel), 48))
        return np.concatenate([np.zeros((0, len(gains))), *in_order(place_block, blocks)])


def embed(operator: DoubleCentred, n_components: int | None) -> Embedding:
    """Find the leading eigenpairs, with their signs fixed. None asks for every one."""
    size = operator.size
    column_means = operator.uncentred_times(np.full((size, 1), 1 / size))[:, 0]
    if not np.isfinite(column_means).all():
        raise InputError(
            f"A kernel value or distance of row {np.argmin(np.isfinite(column_means))} is not "
            "finite. Check the data, and the parameters of the kernel or the metric."
        )
    if not np.ptp(operator.entries(slice(0, 1), slice(0, size))) and not np.ptp(column_means):
        raise NoVarianceError(
            "Every row is the same, so there is nothing to place. Check the input."
        )
    if n_components is None or size <= max(tuning.QUICK_EIGH_SIZE, 8 * n_components):
        values, vectors = eigenpairs(operator.matrix())
    else:
        spectrum = krylov(operator, Request(n_components, None, 0.0, size, _CONTRACT))
        values, vectors = spectrum.values, spectrum.vectors
    if values[0] <= 1e-14 * np.abs(column_means).sum():
        raise NoVarianceError(
            "The centred kernel has no positive eigenvalue, so there is nothing to place. Check "
            "its parameters. If it holds distances, use prinax.mds."
        )
    vectors = vectors[:, :n_components].copy()
    fix_signs(vectors.T)
    return Embedding(values[:n_components].copy(), vectors, column_means)


def negative_sum(operator: DoubleCentred) -> float:
    """Estimate the sum of the negative eigenvalues, by block Lanczos quadrature.

    Each Ritz value stands for as many eigenvalues as its share of the probes suggests. One that
    has converged stands for itself alone, so the largest eigenvalues add no sampling error.
    """
    size, width = operator.size, _PROBES * _STEPS
    basis, projected = np.empty((size, width), order="F"), np.zeros((width, width))
    block = np.random.default_rng(0).standard_normal((size, _PROBES))
    for start in range(0, width, _PROBES):
        earlier, stop = basis[:, :start], start + _PROBES
        block = np.linalg.qr(block)[0]
        basis[:, start:stop] = block = np.linalg.qr(block - earlier @ (earlier.T @ block))[0]
        block = operator.times(block)
        projected[:stop, start:stop] = overlaps = basis[:, :stop].T @ block
        block -= basis[:, :stop] @ overlaps
    values, vectors = np.linalg.eigh(projected, "U")
    counts = np.square(vectors[:_PROBES]).sum(axis=0) * size / _PROBES
    residuals = np.linalg.norm(np.linalg.qr(block, mode="r") @ vectors[-_PROBES:], axis=0)
    counts[(residuals < 0.05 * np.abs(values)) & (counts < 3)] = 1
    is_negative = values < -1e-10 * values[-1]
    return float(values[is_negative] @ counts[is_negative])
