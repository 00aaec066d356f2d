"""Sums over rows whose rounding errors do not grow with the number of rows.

Where terms repeat, as in a run of equal rows, every addition rounds the same way, so a plain sum
of m terms errs by up to m/6 of ε instead of √m. Every long sum is therefore made of short runs.
"""

import numpy as np

from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType

#: Terms in a run that NumPy adds one after another.
SHORT_RUN = {FLOAT32: 32, FLOAT64: 256}
#: Rows for one matrix product, and the longest runs that BLAS cuts them into by itself.
PRODUCT_RUN, BLAS_RUN = 4096, 384
#: The most terms that one entry of a dense cross product gains in plain sums, over all its levels.
CROSS_PRODUCT_TERMS = {FLOAT32: 512, FLOAT64: 768}
#: Parts that a running sum adds plainly, before it carries them into its compensated sum.
_PARTS_PER_CARRY = 32
#: Rows that one QR reduces.
_QR_RUN = 256


def worst_rounding(terms: float, dtype: DType) -> float:
    """The relative error of a plain sum of this many terms, if all its roundings lean one way."""
    return terms / 6 * EPSILON[dtype]


class RunningSum:
    """A compensated float64 sum of arrays. A short one needs no memory beyond its first part."""

    def __init__(self) -> None:
        self._recent: Array
        self._carried: Array | None = None
        self._parts = 0

    def add(self, part: Array) -> None:
        """Add `part`, whose memory the sum may reuse."""
        if self._parts:
            self._recent += part
        else:
            self._recent = np.require(part, FLOAT64, "W")
        self._parts += 1
        # A part that was summed in float32 has lost far more than float64 will.
        if self._parts % _PARTS_PER_CARRY == 0 and part.dtype == FLOAT64:
            self._carry()

    def total(self) -> Array:
        return self._recent if self._carried is None else self._carried + self._recent

    def _carry(self) -> None:
        """Move the recent sum into the carried one, and leave behind what rounds off."""
        before = np.zeros_like(self._recent) if self._carried is None else self._carried
        self._carried = before + self._recent
        before -= self._carried
        self._recent += before


def column_sums(values: Array, weights: Array | None = None) -> Array:
    """`weights @ values`, in float64."""
    row = np.ones(len(values), values.dtype) if weights is None else weights.astype(values.dtype)
    run = SHORT_RUN[values.dtype]
    if len(row) <= run:
        return np.asarray(row @ values, FLOAT64)
    runs, rest = _runs(values, run)
    whole = len(row) - len(rest)
    run_sums = (row[:whole].reshape(-1, 1, run) @ runs)[:, 0].astype(FLOAT64, copy=False)
    return np.asarray(column_sums(run_sums) + row[whole:] @ rest)


def column_squares(values: Array) -> Array:
    """Each column's sum of squares, in float64."""
    runs, rest = _runs(values, SHORT_RUN[values.dtype])
    run_sums = np.einsum("rij,rij->rj", runs, runs).astype(FLOAT64, copy=False)
    return np.asarray(column_sums(run_sums) + np.einsum("ij,ij->j", rest, rest))


def cross_product(values: Array) -> Array:
    """`values.T @ values`."""
    if len(values) <= 2 * PRODUCT_RUN:
        return values.T @ values
    total = RunningSum()
    for first in range(0, len(values), PRODUCT_RUN):
        run = values[first : first + PRODUCT_RUN]
        total.add(run.T @ run)
    return total.total()


def triangular_factor(above: Array, values: Array) -> Array:
    """The R of a QR of `above` stacked on `values`. Each run of rows is reduced by itself first."""
    width = values.shape[1]
    run = max(_QR_RUN, 8 * width)
    while len(values) >= 2 * run:
        runs, rest = _runs(values, run)
        factors = np.asarray(np.linalg.qr(runs, mode="r"))
        values = np.concatenate([factors.reshape(-1, width), rest])
    return stacked_factor(above, values)


def stacked_factor(*parts: Array) -> Array:
    """R of the QR factorisation of these matrices, put one above another."""
    stacked = np.empty((sum(map(len, parts)), parts[0].shape[1]), order="F")
    return np.asarray(np.linalg.qr(np.concatenate(parts, out=stacked), mode="r"))


def _runs(values: Array, length: int) -> tuple[Array, Array]:
    """A view of the rows as a stack of whole runs, and the rows that are left over."""
    count = len(values) // length
    whole, rest = values[: count * length], values[count * length :]
    return whole.reshape(count, length, values.shape[1]), rest
