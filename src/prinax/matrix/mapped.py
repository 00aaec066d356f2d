"""A matrix whose blocks pass through a function on their way out."""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any

from prinax._util.arrays import Array, DType
from prinax.matrix.base import BlockPlan, Blocks, Matrix, RowFunction
from prinax.matrix.block import Block

Change = Callable[[Block, slice, slice], Block]


class MappedMatrix(Matrix):
    """`inner` with `change(block, rows, columns)` applied, which never sees a transposed block."""

    def __init__(
        self,
        inner: Matrix,
        change: Change,
        dtype: DType,
        flipped: bool = False,
        by_rows_only: bool = False,
    ) -> None:
        self.inner, self.change, self.flipped = inner, change, flipped
        self._changed = partial(_changed, change, flipped)
        self.shape, self.dtype = inner.shape, dtype
        self.sparse, self.against_grain = inner.sparse, inner.against_grain
        self.fetch_seconds, self.is_local = inner.fetch_seconds, inner.is_local
        self.is_on_device = inner.is_on_device
        self.always_double, self.sums_in_runs = inner.always_double, inner.sums_in_runs
        self.granule, self.strided, self.by_rows_only = inner.granule, inner.strided, by_rows_only

    @property
    def entries(self) -> int:
        return self.inner.entries if self.sparse else self.shape[0] * self.shape[1]

    def read(self, span: slice) -> Block:
        return self._changed(span, self.inner.read(span))[1]

    def transposed(self) -> Matrix | None:
        inner = None if self.by_rows_only else self.inner.transposed()
        return inner and MappedMatrix(inner, self.change, self.dtype, not self.flipped)

    def exact_length(self) -> int:
        self.shape = self.inner.exact_length(), self.shape[1]
        return self.shape[0]

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        changed = self._changed  # what is sent to a Dask worker must not hold the matrix
        return self.inner.stack(lambda *part: function(*changed(*part)), width, dtype, plan)

    def fetch(self, stacked: Any) -> Array:
        return self.inner.fetch(stacked)

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        changed = self._changed
        return self.inner.reduce(lambda blocks: work(starmap(changed, blocks)), merge, plan)


def _changed(change: Change, flipped: bool, span: slice, block: Block) -> tuple[slice, Block]:
    if flipped:
        return span, change(block.T, slice(None), span).T
    return span, change(block, span, slice(None))
