"""Scoring new rows that lack some of a model's columns, without drawing them towards the mean.

An absent cell is given its own reconstruction, z = VΦVᵀz, where Φ shrinks the weak components. With
roots R = V√Φ, that is R·c for the codes c that solve (I − RₐᵀRₐ)·c = Rᵀz, where Rₐ has the absent
rows of R, and z has zeros there.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prinax._util.arrays import FLOAT64, Array, result_dtype, spans
from prinax._util.words import listing
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.header import Header
from prinax.matrix.base import Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.matrix.genotypes import MISSING, GenotypeMatrix
from prinax.matrix.mapped import MappedMatrix
from prinax.standardize.columns import ColumnStatistics
from prinax.standardize.standardized import Standardized

#: The share of a model's columns that new rows must have.
LEAST_OVERLAP = 1 / 3


def widened(rows: Dataset, names: tuple[str, ...], fitted: Array | slice) -> tuple[Dataset, Array]:
    """The rows with zeros for the named columns that they lack, and which fitted ones those are."""
    is_absent = np.array([at is None for at in Header(rows.names, rows.shape[1]).match(names)])
    lacks_fitted, lacking = is_absent[fitted], listing(np.array(names, object)[is_absent])
    if np.mean(~lacks_fitted) < LEAST_OVERLAP:
        raise InputError(
            f"The data has {np.sum(~lacks_fitted):,} of the {len(lacks_fitted):,} fitted columns, "
            f"and needs a third of them. It lacks {lacking}. Check that both use the same names."
        )
    present = np.flatnonzero(~is_absent)

    def widen(block: Any, _rows: slice, _columns: slice) -> Any:
        return _placed(block, present, len(names))

    matrix = MappedMatrix(rows.matrix, widen, rows.matrix.dtype, by_rows_only=True)
    matrix.shape, matrix.against_grain = (rows.shape[0], len(names)), False
    note = f"Imputed the {is_absent.sum():,} of the model's {len(names):,} columns that the data "
    note += f"lacks: {lacking}."
    return replace(rows, matrix=matrix, names=names, column_dtypes=()).noting(note), lacks_fitted


@dataclass(frozen=True, eq=False)
class Filler:
    """Fills the absent columns of prepared rows from a model. `roots` is p x k."""

    columns: ColumnStatistics
    roots: Array
    is_absent: Array

    def filled(self, matrix: Matrix) -> Matrix:
        """Dense or sparse rows, whatever they hold in those columns."""
        absent, dtype = np.flatnonzero(self.is_absent), result_dtype(matrix.dtype)
        to_codes = np.linalg.solve(self._system, (self.roots * ~self.is_absent[:, None]).T).T
        codes_of = Standardized(matrix, self.columns).multiplier(to_codes)
        to_cells = self.roots[absent].T * self.columns.scale[absent]

        def fill(block: Any, rows: slice, _columns: slice) -> Block:
            cells = codes_of(rows, block).dense() @ to_cells + self.columns.mean[absent]
            if isinstance(block, DenseBlock):
                values = block.values.astype(dtype)
                values[:, absent] = cells
                return DenseBlock(values)
            from scipy.sparse import csr_array

            from prinax.matrix.sparse import SparseBlock

            changes = SparseBlock(csr_array(cells - block.take(None, absent).dense()))
            return SparseBlock(
                (block.matrix.tocsr() + _placed(changes, absent, matrix.shape[1]).csr).astype(dtype)
            )

        filled = MappedMatrix(matrix, fill, dtype, by_rows_only=True)
        filled.against_grain = False
        return filled

    def filled_calls(self, matrix: GenotypeMatrix, excess: Array) -> Matrix:
        """Genotypes, in which each missing call is filled too, by its sample's share `excess`."""
        if not (self.is_absent.any() or excess.any()):
            return matrix
        roots, is_missing = self.roots, np.zeros(matrix.values.shape)
        is_missing[~self.is_absent, MISSING] = 1
        marks = GenotypeMatrix(matrix.calls, is_missing, matrix.dtype)
        products = Standardized(matrix, self.columns).times(roots)
        codes, poor = np.linalg.solve(self._system, products.T).T, np.flatnonzero(excess)
        for span in spans(0, len(poor), marks.granule):
            rows = marks.selection(poor[span], None).read(slice(0, span.stop - span.start))
            for sample, marked in zip(
                poor[span], np.ascontiguousarray(rows.values > 0), strict=True
            ):
                lacking = roots[marked]
                system = self._system - excess[sample] * lacking.T @ lacking
                codes[sample] = np.linalg.solve(system, products[sample])
        return _FilledCalls(
            matrix, marks, self.is_absent, excess, codes, roots * self.columns.scale[:, None]
        )

    @property
    def _system(self) -> Array:
        lacking = self.roots[self.is_absent].astype(FLOAT64)
        return np.asarray(np.eye(self.roots.shape[1]) - lacking.T @ lacking)


def _placed(block: Any, columns: Array, width: int) -> Any:
    """A wider block of zeros, with this one's columns at these positions."""
    if isinstance(block, DenseBlock):
        values = np.zeros((block.shape[0], width), block.values.dtype)
        values[:, columns] = block.values
        return DenseBlock(values)
    from scipy.sparse import csr_array

    from prinax.matrix.sparse import SparseBlock

    csr = block.matrix.tocsr()
    indices = columns.astype(csr.indices.dtype)[csr.indices]
    return SparseBlock(csr_array((csr.data, indices, csr.indptr), (block.shape[0], width)))


class _FilledCalls(MappedMatrix):
    """The calls plus `codes` · `axes`ᵀ, in the absent variants and in the marked calls."""

    def __init__(
        self,
        calls: GenotypeMatrix,
        marks: GenotypeMatrix,
        is_absent: Array,
        excess: Array,
        codes: Array,
        axes: Array,
    ) -> None:
        self.parts = calls, marks, is_absent, excess, codes, axes
        by_variant = marks.transposed()

        def fill(block: Block, rows: slice, columns: slice) -> Block:
            marked = marks.read(rows).values if rows.stop else by_variant.read(columns).dense().T
            shares = marked * excess[rows, None] + is_absent[columns]
            filled = block.dense() + shares * (axes[columns] @ codes[rows].T).T
            return DenseBlock(filled.astype(calls.dtype))

        super().__init__(calls, fill, calls.dtype)

    def selection(self, rows: slice | Array | None, columns: Array | None) -> Matrix | None:
        if rows is None or columns is not None:
            return None
        calls, marks, is_absent, excess, codes, axes = self.parts
        taken = calls.selection(rows, None), marks.selection(rows, None)
        return _FilledCalls(*taken, is_absent, excess[rows], codes[rows], axes)
