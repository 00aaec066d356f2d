"""The T² and Q of a row that a fit left out, simulated from the fit's spectrum alone.

In Gaussian data a row's whitened scores point in a uniformly random direction, whatever the
covariance. Taking the row out changes the cross product by rank one, so the spectrum decides how
the row lies to the model of the other rows. That is how a new row lies to a model.
"""

import numpy as np

from prinax._util.arrays import Array

_DRAWS = 4000
_BINS = 16  # on each side of the last component, where eigenvalues are too many to take singly


def left_out_distances(
    kept: Array, dimensions: float, discarded: int, degrees: float
) -> tuple[Array, Array, Array]:
    """Draws of T² over the degrees of freedom, and of Q over the residual sum of squares.

    The third array holds the T² of the same draws if the components stood out clearly.
    `kept` holds the kept eigenvalues as multiples of the sum of the `discarded` others, which are
    in effect spread over `dimensions`. The cross product has `degrees` of freedom with the row.
    """
    kept = np.sort(kept).clip(max=1e6)
    edges = _bin_edges(len(kept))
    upper = np.add.reduceat(kept, edges[:-1]) / np.diff(edges)
    lower, lower_counts = _discarded_spectrum(discarded, dimensions, min(kept[0], 10))
    values, counts = np.r_[upper, lower], np.r_[np.diff(edges), lower_counts]
    halves = np.append(counts, max(degrees - counts.sum(), 0)) / 2
    squares = np.random.default_rng(0).standard_gamma(halves, (_DRAWS, len(halves)))
    row = squares[:, :-1] / squares.sum(axis=1, keepdims=True) * values

    # Without the row, the discarded eigenvalues lie inside the circle through the largest of them,
    # and the kept ones outside. Cauchy's formula gives sums over either as means round the circle.
    # The points crowd towards the real axis, where the eigenvalues are.
    steps = np.linspace(-12, 12, 28)
    circle = lower[0] * np.exp(2j * np.arctan(np.exp(steps)))
    weights = 1 / np.cosh(steps)
    weights /= weights.sum()
    with_row = row @ (1 / (values[:, None] - circle))  # xᵀ(S − z)⁻¹x
    without_row = with_row / (1 - with_row)  # by Sherman and Morrison
    t2 = (without_row @ weights).real
    q = -(without_row @ (circle * weights)).real
    logarithms = np.log(np.abs(1 - with_row)) + 1j * np.angle(1 - with_row)
    residual = 1 - (logarithms @ (circle * weights)).real
    clear = squares[:, : len(upper)].sum(axis=1) / squares[:, len(upper) :].sum(axis=1)
    return t2, np.maximum(q, 0) / np.maximum(residual, 1e-9), clear


def _bin_edges(count: int) -> Array:
    """Ranks from 0 to `count`: one apart at first, and then ever farther."""
    if count <= _BINS:
        return np.arange(count + 1)
    skipped = np.geomspace(1, count - _BINS + 1, _BINS + 1).round().astype(int) - 1
    return np.asarray(np.arange(_BINS + 1) + skipped)


def _discarded_spectrum(count: int, dimensions: float, most: float) -> tuple[Array, Array]:
    """Falling eigenvalues below `most` that add up to 1, and how often each occurs.

    A model stores only how evenly they are spread, so they follow the Beta law that is as even.
    """
    from scipy.special import betainc, betaincinv

    edges = _bin_edges(count)
    counts, mean = np.diff(edges), min(1 / (count * most), 1 - 1e-6)
    low, high = -5.0, 16.0  # bounds on the logarithm of the law's first parameter
    for _ in range(16):
        middle = (low + high) / 2
        a, b = np.exp(middle), np.exp(middle) * (1 - mean) / mean
        values = -np.diff(betainc(a + 1, b, betaincinv(a, b, 1 - edges / count))) / counts
        is_too_even = counts @ np.square(values) < 1 / dimensions
        low, high = (low, middle) if is_too_even else (middle, high)
    return values, counts
