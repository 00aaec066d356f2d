"""Axes with few non-zero entries, by the truncated power method (Yuan and Zhang 2013).

With S = ZᵀZ, a step is v ← Sv, cut to its largest entries and normalised. No step lowers vᵀSv, but
the steps can settle on columns that are not the best, so several starts run side by side.

Each axis is then deflated by its Schur complement, S ← S − SvvᵀS / vᵀSv (Mackey 2009), which
regresses its scores out of every column. So the next vᵀSv is variance that no earlier axis has:
the adjusted variance of Zou, Hastie and Tibshirani (2006).

Vectors are rows here.
"""

from collections.abc import Sequence

import numpy as np

from prinax._util.arrays import Array
from prinax.standardize.scatter import Scatter

#: Starts from dense directions. As many come from their peaks, and the rest from large columns.
_DENSE_STARTS = 5
N_STARTS = 16
#: The search ends once no start gains this share in a step. The winner is then solved exactly.
_SETTLED, _MOST_STEPS = 1e-4, 40
#: A column with less than this share of its variance left holds only rounding.
_SPENT = 1e-11
#: Variances this close are equal, so that rounding, and with it the rows' order, picks no winner.
_TIE = 1e-9


class _Deflated:
    """S − CᵀC, where a row of C is Sv / √(vᵀSv) for an axis that has been found."""

    def __init__(self, scatter: Scatter) -> None:
        self.scatter, self.diagonal = scatter, scatter.diagonal
        self.removed = np.zeros((0, len(self.diagonal)))

    def times(self, vectors: Array) -> Array:
        return self.deflating(vectors, self.scatter.times(vectors))

    def deflating(self, vectors: Array, products: Array) -> Array:
        """The vectors' products with this matrix, from those with S."""
        return np.asarray(
            (products - vectors @ self.removed.T @ self.removed) * (self.diagonal > 0)
        )

    def best_axis_on(self, columns: Array) -> Array:
        removed, axis = self.removed[:, columns], np.zeros(len(self.diagonal))
        leading = np.linalg.eigh(self.scatter.block(columns) - removed.T @ removed)[1][:, -1]
        axis[columns] = leading * (np.abs(leading) > 1e-14)
        return axis

    def remove(self, row: Array) -> None:
        self.removed = np.vstack([self.removed, row])
        left = self.diagonal - np.square(row)
        self.diagonal = left * (left > _SPENT * self.scatter.diagonal)


def sparse_axes(scatter: Scatter, dense_axes: Array, counts: Sequence[int]) -> tuple[Array, Array]:
    """Unit axes V with these counts of non-zeros, and the upper triangular R with RᵀR = VSVᵀ.

    There are fewer axes than counts if the variance runs out.
    """
    S, axes = _Deflated(scatter), []
    basis, products = _leading_space(scatter, dense_axes)
    for count in counts:
        if not S.diagonal.any():
            break
        starts = _starts(S, basis, S.deflating(basis, products))
        axis, product = _solved(S, _best_start(S, starts, count), count)
        axes.append(axis)
        S.remove(product / np.sqrt(axis @ product))
    return np.array(axes), np.triu(S.removed @ np.transpose(axes))


def _leading_space(scatter: Scatter, dense_axes: Array) -> tuple[Array, Array]:
    """An orthonormal basis of the dense axes and roughly the next few, and its product with S."""
    more = np.random.default_rng(0).standard_normal((_DENSE_STARTS, dense_axes.shape[1]))
    products = np.vstack([dense_axes, more])
    for _ in range(4):
        basis = np.linalg.qr(products.T)[0].T
        products = scatter.times(basis)
    return basis, products


def _starts(S: _Deflated, basis: Array, products: Array) -> Array:
    """The leading directions that are left, the column at each one's peak, and the largest columns.

    A dense direction can mix groups of columns whose variances are alike. One column cannot.
    """
    rotation = np.linalg.eigh(products @ basis.T)[1][:, ::-1]
    directions = rotation[:, :_DENSE_STARTS].T @ products
    peaks = _sizes(directions).argmax(axis=1).tolist()
    largest = np.argsort(-_sizes(S.diagonal), kind="stable")[:N_STARTS].tolist()
    columns = list(dict.fromkeys(peaks + largest))[: N_STARTS - len(directions)]
    singles = np.zeros((len(columns), len(S.diagonal)))
    singles[np.arange(len(columns)), columns] = 1
    return np.vstack([directions, singles])


def _best_start(S: _Deflated, products: Array, count: int) -> Array:
    """The vector of most variance that the starts lead to."""
    variances = np.zeros(len(products))
    # Cutting gradually lets a start find its columns before it is held to a few.
    for allowed in (4 * count, 2 * count, *[count] * _MOST_STEPS):
        vectors = _truncated(products, allowed)
        products = S.times(vectors)
        if allowed == count:
            last, variances = variances, np.einsum("ij,ij->i", vectors, products)
            if (variances - last).max() <= _SETTLED * variances.max():
                break
    if count == 1:  # the best is known, and a start wins only by a tie
        vectors = np.vstack([vectors, _truncated(S.diagonal[None], 1)])
        variances = np.square(vectors) @ S.diagonal
    return np.asarray(vectors[np.argmax(variances >= (1 - _TIE) * variances.max())])


def _solved(S: _Deflated, vector: Array, count: int) -> tuple[Array, Array]:
    """The exact axis on the vector's columns, once no step improves on them, and its product."""
    variance, columns = -np.inf, np.flatnonzero(vector)
    while True:
        axis = S.best_axis_on(columns)
        product = S.times(axis[None])
        last, variance = variance, axis @ product[0]
        tried, columns = columns, np.flatnonzero(_truncated(product, count))
        if np.array_equal(tried, columns) or variance <= (1 + _TIE) * last:
            return axis, product[0]


def _truncated(vectors: Array, count: int) -> Array:
    """Each vector's `count` largest entries, at length 1. Of entries that tie, the first stay."""
    sizes, count = _sizes(vectors), min(count, vectors.shape[1])
    least = np.partition(sizes, -count, axis=1)[:, -count, None]
    is_above, is_tied = sizes > least, sizes == least
    room = count - is_above.sum(axis=1, keepdims=True)
    kept = vectors * (is_above | (is_tied & (is_tied.cumsum(axis=1) <= room)))
    lengths = np.linalg.norm(kept, axis=1, keepdims=True)
    return np.asarray(kept / np.where(lengths > 0, lengths, 1))


def _sizes(vectors: Array) -> Array:
    """Each entry's size beside its vector's largest, in few enough digits for equals to tie."""
    sizes = np.abs(vectors)
    largest = sizes.max(axis=-1, keepdims=True)
    return np.asarray(sizes / np.where(largest > 0, largest, 1), np.float32)
