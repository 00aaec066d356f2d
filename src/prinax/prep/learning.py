"""Letting each step learn from the fitted rows, in as few passes as it can."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, quiet
from prinax._util.progress import Progress
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.matrix.base import BlockFunction, Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.matrix.mapped import MappedMatrix
from prinax.prep.chain import Chain
from prinax.prep.grids import CosineOfLatitude
from prinax.prep.step import Selection, Step
from prinax.prep.stepped import SteppedMatrix, background_of
from prinax.standardize.extremes import NonFiniteError
from prinax.standardize.first_pass import Standardization, first_pass
from prinax.standardize.standardized import Standardized


def learn(chain: Chain, steps: tuple[Step, ...], raw: Dataset, progress: Progress) -> Chain:
    """The chain with these further steps, each of which has seen what the earlier ones make."""
    rows = _FittedRows(raw, chain, progress)
    for step in steps:
        if isinstance(step, CosineOfLatitude):
            raise InputError("The step coslat applies only to the PCA of a whole grid.")
        step = replace(step, learned=quiet(step.learn)(rows)) if step.learns else step
        rows = rows.after(step)
    return rows.chain


def keeping_sparse(chain: Chain) -> Chain:
    """The chain with the origin that keeps sparse rows sparse, if they need one and one exists."""
    background = background_of(chain) if chain.steps else None
    return (
        chain if background is None or not background.any() else replace(chain, origin=background)
    )


class _FittedRows:
    def __init__(self, raw: Dataset, chain: Chain, progress: Progress) -> None:
        self.raw, self.chain, self.progress = raw, chain, progress

    def after(self, step: Step) -> _FittedRows:
        rows = _FittedRows(self.raw, self.chain.then(step), self.progress)
        if isinstance(step, Selection) and "mean_and_deviation" in vars(self):
            means, deviations = self.mean_and_deviation
            kept = step.learned["kept"]
            rows.mean_and_deviation = means[kept], deviations[kept]
        return rows

    @cached_property
    def weights(self) -> Array:
        given = self.raw.weights
        return np.ones(self.raw.matrix.exact_length()) if given is None else given

    @property
    def columns(self) -> Array:
        return self.chain.kept

    def column_name(self, column: int) -> str:
        return self.raw.column_name(self.chain.kept[column])

    def collect[T](self, function: BlockFunction[T]) -> list[T]:
        matrix = self._matrix(self.chain)
        return matrix.collect(
            quiet(function), matrix.blocks_of(tuning.SCANNED_ENTRIES, self.progress)
        )

    @cached_property
    def mean_and_deviation(self) -> tuple[Array, Array]:
        chain = keeping_sparse(self.chain) if self.raw.matrix.sparse else self.chain
        matrix, total = self._matrix(chain), float(self.weights.sum())
        present = np.full(matrix.shape[1], total)
        try:
            means, spreads = self._mean_and_spread(matrix)
        except NonFiniteError:
            matrix, present = self._filled_with_means(matrix)
            means, spreads = self._mean_and_spread(matrix)
        # Weights that are shares, and a column with one value, leave no degree of freedom.
        degrees = np.where(present >= 2, present - 1, np.maximum(present, 1e-300))
        origin = 0 if chain.origin is None else chain.origin
        return means + origin, spreads * np.sqrt(total / degrees)

    def _matrix(self, chain: Chain) -> Matrix:
        """Read by rows, since columns would first need a pass for the rows' measures."""
        matrix = SteppedMatrix(self.raw, chain, FLOAT64 if chain.steps else self.raw.matrix.dtype)
        matrix.by_rows_only = True
        return matrix

    def _mean_and_spread(self, matrix: Matrix) -> tuple[Array, Array]:
        how = Standardization(scale=True, ddof=0, row_weights=self.raw.weights)
        columns = first_pass(Standardized(matrix, progress=self.progress), how, False)[1].columns
        return columns.mean, columns.spread

    def _filled_with_means(self, matrix: Matrix) -> tuple[Matrix, Array]:
        """Missing cells that add nothing to the squares, and the weight that each column has."""
        weights = self.weights

        def sums(span: slice, block: Block) -> Array:
            values = block.dense()
            is_present = ~np.isnan(values)
            return np.array(
                [weights[span] @ is_present, weights[span] @ np.where(is_present, values, 0)]
            )

        plan = matrix.blocks_of(tuning.CACHED_ENTRIES, self.progress)
        present, totals = np.sum(matrix.collect(sums, plan), axis=0)
        means = totals / np.where(present > 0, present, 1)

        def filled(block: Block, _rows: slice, columns: slice) -> Block:
            return DenseBlock(np.where(np.isnan(values := block.dense()), means[columns], values))

        complete = MappedMatrix(matrix, filled, FLOAT64, by_rows_only=True)
        complete.sparse = complete.against_grain = False
        return complete, present
