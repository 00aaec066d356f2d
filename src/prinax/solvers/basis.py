"""An orthonormal basis that grows by blocks, in bounded memory."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import EPSILON, FLOAT32, FLOAT64, Array, DType, aligned_zeros, line_width
from prinax.errors import ConvergenceError
from prinax.matrix.base import BlockPlan
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseMatrix
from prinax.messages import advice

# Two rounds of Gram-Schmidt are nearly always enough; the rest are for a block that runs out.
_ROUNDS = 8
# The range of squared lengths within which one round leaves a block orthonormal to rounding.
_ONE_ROUND = {FLOAT32: 0.03, FLOAT64: 1e-3}


class Basis:
    """The first `count` columns of `vectors` are orthonormal."""

    def __init__(self, size: int, dtype: DType, compiled: bool) -> None:
        self.size, self.dtype, self.compiled = size, dtype, compiled
        self.vectors: Array = np.empty((size, 0), dtype)
        self.count = 0
        self.random = np.random.default_rng(0)

    def reserve(self, capacity: int) -> None:
        if capacity > self.vectors.shape[1]:
            grown = np.empty((self.size, capacity), self.dtype)
            grown[:, : self.count] = self.vectors[:, : self.count]
            self.vectors = grown

    def append(self, block: Array) -> None:
        self.vectors[:, self.count : self.count + block.shape[1]] = block
        self.count += block.shape[1]

    def rotate(self, first: int, rotation: Array) -> None:
        """Replace the vectors from `first` on by these combinations of them, in place."""
        active, rotation = self.vectors[:, first : self.count], rotation.astype(self.dtype)

        def combine(span: slice, block: Block) -> None:
            active[span, : rotation.shape[1]] = block.dense() @ rotation

        DenseMatrix(active).collect(combine, _block_plan(active))
        self.count = first + rotation.shape[1]

    def random_block(self, width: int) -> Array:
        return self.orthonormalize(self._noise(width), self.count)[0]

    def orthonormalize(self, image: Array, recent: int) -> tuple[Array, Array, Array]:
        """Q, C and R with image = basis · C + Q · R, and Q orthonormal and new to the basis.

        Nearly all of the image's overlap should lie with the vectors from `recent` on. Where the
        image runs out of new directions, Q gets random ones, with zero rows in R.
        """
        width = image.shape[1]
        block = aligned_zeros(self.size, width, self.dtype)
        block[:] = image
        overlaps, triangle = np.zeros((self.count, width)), np.eye(width)
        overlaps[recent:] = self._project_out(block, recent)
        for attempt in range(_ROUNDS):
            removed = self._project_out(block, 0)
            overlaps += removed @ triangle
            wide = block.astype(FLOAT64, copy=False)
            squares, turn = np.linalg.eigh(wide.T @ wide)
            before = max(squares[-1], np.square(removed).sum(axis=0).max())
            lengths = np.sqrt(np.maximum(squares, EPSILON[self.dtype] * 64 * before))
            # Two rounds lift any direction that is more than rounding up to unit length.
            lost = squares <= (1e-2 if attempt >= 3 else -np.inf if before else np.inf)
            lengths[lost] = 1
            triangle = np.where(lost, 0, lengths)[:, None] * turn.T @ triangle
            turned = aligned_zeros(self.size, width, self.dtype)
            block = np.matmul(block, (turn / lengths).astype(self.dtype), out=turned)
            if lost.any():
                block[:, lost] = self._noise(int(lost.sum())) / self.size**0.5
            elif squares[0] >= _ONE_ROUND[self.dtype] * before:
                return block, overlaps, triangle
        raise ConvergenceError(
            "The Krylov basis lost orthogonality. " + advice("Use {solver='svd'}.")
        )

    def _noise(self, width: int) -> Array:
        return (self.random.random((self.size, width)) - 0.5).astype(self.dtype, copy=False)

    def _project_out(self, block: Array, first: int) -> Array:
        """Remove from `block` its overlap with the vectors from `first` on, and return that."""
        vectors = self.vectors[:, first : self.count]
        width, compiled = block.shape[1], self.compiled and block.shape[1] == line_width(self.dtype)
        if not vectors.size:
            return np.zeros((0, width))

        def measure(span: slice, part: Block) -> Array:
            return part.T.times(block[span], compiled).dense().astype(FLOAT64, copy=False)

        matrix, plan = DenseMatrix(vectors), _block_plan(vectors)
        overlap = matrix.fold(measure, lambda a, b: a + b, plan)
        negated = (-overlap).astype(self.dtype)
        matrix.collect(lambda span, part: part.add_product(negated, block[span], compiled), plan)
        return overlap


def _block_plan(vectors: Array) -> BlockPlan:
    cached_rows = tuning.CACHED_BYTES // (vectors.shape[1] * vectors.itemsize)
    return BlockPlan(max(cached_rows, tuning.LEAST_BASIS_ROWS))
