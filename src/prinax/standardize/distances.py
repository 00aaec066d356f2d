"""How far the standardised rows lie from the mean, and from the plane of some axes."""

import operator
from dataclasses import replace

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, quiet, spans
from prinax.matrix.base import RowFunction
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.standardize.standardized import Standardized


def distance_measure(Z: Standardized, axes: Array, whitening: Array) -> RowFunction:
    """The function from a block to three squared lengths for each row.

    They are those of the row, of its part beyond `axes` (Q), and of its scores times
    `whitening` (T²).
    """
    formula, multiply, sparse = Z.careful_formula, Z.multiplier(axes), Z.matrix.sparse
    rows = max(tuning.BAND_ENTRIES // Z.size, min(axes.shape[1], 256), 1)

    def measure(span: slice, block: Block) -> DenseBlock:
        squares = np.zeros((block.shape[0], 3))
        if sparse:
            scores, lengths = multiply(span, block).dense(), formula.row_squares(span, block)
            beyond = lengths - _row_squares(scores)
            squares[:] = np.column_stack([lengths, beyond, _row_squares(scores * whitening)])
        # Subtracting the squared scores keeps rows sparse, but cancels for rows near the plane.
        for part in spans(0, block.shape[0], rows):
            if not (squares[part, 1] > 1e-6 * squares[part, 0]).all():
                standardized = formula.explicit(part, block.rows(part)).dense()
                scores = standardized @ axes
                parts = standardized, standardized - scores @ axes.T, scores * whitening
                squares[part] = np.column_stack([*map(_row_squares, parts)])
        return DenseBlock(squares)

    return measure


def distances_by_columns(Z: Standardized, axes: Array, whitening: Array) -> Array | None:
    """What `distance_measure` gives, for dense storage that is slow to read by rows.

    None for other storage, and where a row is so near the plane that its Q would cancel.
    """
    if Z.matrix.sparse or not Z.matrix.against_grain or (A := Z.transposed()) is None:
        return None

    def squares(span: slice, block: Block) -> Array:
        return A.careful_formula.explicit(span, block).column_squares()

    lengths = A.matrix.fold(squares, operator.add, A.matrix.blocks_of(tuning.CACHED_ENTRIES))
    scores = Z.times(axes)
    beyond = lengths - _row_squares(scores)
    is_sound = (beyond > 1e-6 * lengths).all()
    return (
        np.column_stack([lengths, beyond, _row_squares(scores * whitening)]) if is_sound else None
    )


def residual_sums(Z: Standardized, axes: Array) -> tuple[float, float]:
    """The weighted sums of Q and Q², where Q is a row's squared distance from `axes`."""
    roots = Z.root_weights
    unweighted = replace(Z, root_weights=None, dtype=FLOAT64, compiled=False, max_deferred_mean=0)
    measure = distance_measure(unweighted, axes, np.zeros(axes.shape[1]))

    @quiet
    def sums(span: slice, block: Block) -> Array:
        distances = measure(span, block).dense()[:, 1]
        weights = np.ones(len(distances)) if roots is None else np.square(roots[span])
        distances[weights == 0] = 0
        return np.array([weights @ distances, weights @ np.square(distances)])

    first, second = Z.matrix.fold(sums, quiet(lambda a, b: a + b), Z.block_plan(axes.shape[1]))
    return float(first), float(second)


def _row_squares(values: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", values, values))
