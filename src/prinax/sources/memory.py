"""A NumPy array as a source."""

from prinax.arrays import Array
from prinax.blocks.dense import DenseBlock
from prinax.sources.base import Source


class ArraySource(Source):
    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = values.shape
        self.dtype = values.dtype
        self.strided = abs(values.strides[0]) < abs(values.strides[1])

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.values[span])

    def transposed(self) -> "ArraySource":
        return ArraySource(self.values.T)
