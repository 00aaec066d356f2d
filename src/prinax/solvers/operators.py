"""Symmetric matrices that are known only by their products."""

from dataclasses import replace
from typing import Protocol

from prinax._util import tuning
from prinax._util.arrays import FLOAT64, Array, DType, line_width
from prinax.matrix import costs
from prinax.matrix.dense import DenseMatrix
from prinax.standardize.standardized import Standardized


class Operator(Protocol):
    size: int
    dtype: DType
    #: Vectors in one product, and the seconds that it takes by the cost model.
    width: int
    seconds: float
    compiled: bool
    runs_own_threads: bool
    #: Bytes that a solver's own vectors should stay within.
    allowance: int
    #: The size of any terms that cancel inside a product, and leave their rounding behind.
    cancelled: float
    #: The worst relative error of the long sums inside a float64 product.
    rounding: float

    def times(self, panel: Array) -> Array: ...

    def exact_times(self, panel: Array) -> Array:
        """The product in float64, to check one made in float32."""


class NormalOperator:
    """AᵀA, for a standardised matrix A."""

    runs_own_threads = True

    def __init__(self, A: Standardized, n_components: int) -> None:
        self.A = A
        self.size, self.dtype, self.compiled = A.size, A.dtype, A.compiled
        self.width = costs.block_width(A.matrix, A.dtype, n_components)
        self.seconds = costs.pass_seconds(A.matrix, A.dtype, self.width, A.compiled)
        self.allowance = A.allowance
        self.cancelled = A.weight * A.deferred_mean_square
        self.rounding = A.product_rounding(self.width)

    def times(self, panel: Array) -> Array:
        return self.A.normal_times(panel)

    def exact_times(self, panel: Array) -> Array:
        return replace(self.A, dtype=FLOAT64).normal_times(panel)


class MatrixOperator:
    """A symmetric float64 matrix in memory."""

    dtype = FLOAT64
    width = line_width(FLOAT64)
    cancelled = rounding = 0.0

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.size = len(matrix)
        self.seconds = self.seconds_for(self.size)
        self.allowance = 2 * matrix.nbytes
        self.compiled = self.runs_own_threads = self.size >= tuning.COMPILED_MATRIX_SIZE

    @staticmethod
    def seconds_for(size: int) -> float:
        return (2.5e-10 if size >= tuning.COMPILED_MATRIX_SIZE else 4.5e-10) * size * size

    def times(self, panel: Array) -> Array:
        if not self.compiled:
            return (panel.T @ self.matrix).T
        return Standardized(DenseMatrix(self.matrix), compiled=True).times(panel)

    exact_times = times
