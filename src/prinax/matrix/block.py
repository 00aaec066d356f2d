"""What the layers above may ask of a block."""

from typing import Any, Protocol, Self

import numpy as np

from prinax._util.arrays import Array, DType

LOW_BITS = 0x7FF  # a 64-bit integer without these is exact in float64


class Block(Protocol):
    """A piece of a matrix. No method changes the values that it was made from."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def T(self) -> Self: ...

    def rows(self, span: slice) -> Self: ...

    def take(self, rows: Array | None, columns: Array | None) -> Self:
        """The rows and columns at these positions. None takes them all."""

    def shifted(self, shift: Array | None, dtype: DType) -> Self:
        """The block minus `shift` in each row, in `dtype`. Copies only if it has to."""

    def scaled_rows(self, factors: Array) -> Self:
        """Each row times its factor. A factor of 0 clears a dense row even where it overflowed."""

    def ldexp(self, exponents: Array) -> Self:
        """Each column times its own power of two, in float64."""

    def times(self, panel: Array, compiled: bool = False) -> FullBlock:
        """`block @ panel`. A panel is a tall, thin array: a few vectors side by side."""

    def add_product(self, panel: Any, out: Array, compiled: bool = False) -> None:
        """`out += block @ panel`, where `panel` is an array or another block's `values`."""

    def cross(self, compiled: bool = False) -> Array:
        """The block's transpose times itself."""

    def column_sums(self, weights: Array | None) -> Array:
        """Each column's sum, with a weight for each row."""

    def column_squares(self) -> Array:
        """Each column's sum of squares."""

    def column_range(self) -> tuple[Array, Array]:
        """The least and greatest value of each column; NaN where a column holds one."""

    def sample(self, rows: Array) -> tuple[Array | slice, Array]:
        """The columns that may be shifted without filling in zeros, and their values in `rows`."""

    def filled(self) -> FullBlock:
        """The block with its zeros written out, where it lies."""

    def dense(self) -> Array:
        """The block as a NumPy array."""

    def non_finite(self) -> tuple[Array, Array, Array]:
        """The rows, columns and values of the cells that hold NaN or infinity."""


class FullBlock(Block, Protocol):
    """A block that stores every cell, in `values`."""

    values: Any

    def minus_outer(self, column: Array | None, row: Array, in_place: bool = False) -> Self:
        """The block minus the outer product column · rowᵀ. A `column` of None is all ones."""

    def triangular_factor(self, above: Array) -> Array:
        """The R of a QR of `above` stacked on the block."""


def needs_exact_shift(stored: DType, shift: Array) -> bool:
    """Whether converting to float64 first would lose digits that the shift is about to expose."""
    return stored.kind in "iu" and stored.itemsize == 8 and bool(np.abs(shift).max() > 2.0**52)


def split_bits(integers: Any) -> tuple[Array, Array]:
    """Two float64 arrays that add up to 64-bit integers exactly."""
    low = integers & LOW_BITS
    return (integers - low).astype(np.float64), low.astype(np.float64)
