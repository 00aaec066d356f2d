"""An array of many axes that cannot be flattened without a copy, such as one in a file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from prinax._util.arrays import Array, DType
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseBlock

_BYTES_PER_SECOND = 5e8


class StackMatrix(Matrix):
    """A row for each index of the first axis. `load` makes a slice of the stack a NumPy array."""

    def __init__(self, stack: Any, dtype: DType, load: Callable[[Any], Array] = np.asarray) -> None:
        self.array, self.dtype, self.load = stack, dtype, load
        self.shape = stack.shape[0], math.prod(stack.shape[1:])
        self.fetch_seconds = self.entries * dtype.itemsize / _BYTES_PER_SECOND

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.load(self.array[span]).reshape(-1, self.shape[1]))
