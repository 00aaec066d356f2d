"""What every kind of storage offers: one pass over its blocks, by rows or by columns.

A subclass gives `shape`, `dtype` and `read`. Threads run the pass unless it overrides `reduce`.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise, starmap
from typing import Any, Literal, NamedTuple

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, quiet, spans
from prinax._util.progress import Progress
from prinax._util.threads import own_threads, run_parallel, shared_out, thread_count
from prinax.matrix.block import Block, FullBlock

type BlockFunction[T] = Callable[[slice, Block], T]
RowFunction = BlockFunction[FullBlock]
Blocks = Iterator[tuple[slice, Block]]


class Pairing(NamedTuple):
    """How rows become 16-bit integers for a cross product."""

    #: Every value times this is a whole number. With None, values are rounded at random instead.
    gain: int | None
    #: Rows that one int32 sums. For rounded values, a shorter run gives smaller steps.
    run: int
    #: Threads that share one cross product, each adding to its own squares of it.
    threads: int = 1


@dataclass(frozen=True)
class BlockPlan:
    """How one pass is divided: the rows in a block, and the most threads that may share them."""

    rows: int
    workers: int = 2**10
    progress: Progress | None = None
    #: The memory layout for a stacked result.
    order: Literal["C", "F"] = "C"
    #: The first pass sums these blocks by a compiled kernel.
    compiled: bool = False
    #: Or it multiplies them as integers.
    pairing: Pairing | None = None
    #: Threads that share each block of a lone worker, and add to one cross product.
    sharing: int = 1


class Matrix(ABC):
    """A matrix that is read in blocks of rows. Its transpose gives blocks of columns."""

    shape: tuple[int, int]
    dtype: DType
    sparse = False
    #: Rows are slow to read in this storage order, as in CSC; the transpose reads quickly.
    against_grain = False
    #: The values of a row lie apart in memory, and those of a column together.
    strided = False
    #: Reads are cheapest in multiples of this many rows.
    granule = 1
    #: Blocks are NumPy or SciPy arrays in this process.
    is_local = True
    #: Blocks are arrays of another library, such as a GPU's.
    is_on_device = False
    #: Products are made in float64 whatever the dtype.
    always_double = False
    #: Though not local, its blocks sum float32 products in runs as short as BLAS's.
    sums_in_runs = False
    #: Seconds that one pass spends on fetching the data, beyond the arithmetic.
    fetch_seconds = 0.0

    @property
    def entries(self) -> int:
        """How many values are stored."""
        return self.shape[0] * self.shape[1]

    @property
    def stored_bytes(self) -> int:
        """About how much room those take, with their indices."""
        return self.entries * (self.dtype.itemsize + 4 * self.sparse)

    def exact_length(self) -> int:
        """The number of rows. For a lazy matrix, `shape` holds a guess until a pass is made."""
        return self.shape[0]

    @abstractmethod
    def read(self, span: slice) -> Block:
        """These rows."""

    def transposed(self) -> Matrix | None:
        """The transpose, or None if the storage cannot be read by columns."""
        return None

    def for_many_passes(self) -> Matrix:
        """The same matrix, rearranged if it is small and that makes passes quicker."""
        return self

    def selection(self, rows: slice | Array | None, columns: Array | None) -> Matrix | None:
        """These rows and columns, or None if they can only be taken from each block in turn."""
        return None

    def tallies(self) -> tuple[Array, Array] | None:
        """The few values that each column can hold, and how often it does, if that is known."""
        return None

    def rows_holding(self, entries: int) -> int:
        """About how many rows hold that many stored values."""
        rows = max(entries * self.shape[0] // max(self.entries, 1), 1)
        return rows if rows < 192 else rows - rows % 192  # suits every kernel's unrolling

    def blocks_of(self, entries: int, progress: Progress | None = None) -> BlockPlan:
        """A pass in blocks of about that many stored values."""
        return BlockPlan(self.rows_holding(entries), progress=progress)

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        """One pass: each worker turns a run of blocks into a small result, merged in row order."""
        length = self.shape[0]
        if plan.progress:
            plan.progress.begin_pass(length)
        if length <= plan.rows:
            whole = slice(0, length)
            return work(iter([(whole, self.read(whole))]))
        parts = self.runs(plan)
        if len(parts) == 1:
            return work(self._blocks(parts[0], plan, threading.Event()))
        with own_threads(needed=True):
            results = run_parallel(lambda part, stop: work(self._blocks(part, plan, stop)), parts)
            while len(results) > 2:  # neighbours merge side by side, since the results may be large
                pairs = [results[at : at + 2] for at in range(0, len(results), 2)]
                results = shared_out(quiet(partial(reduce, merge)), pairs, len(pairs))
        return reduce(merge, results)

    def runs(self, plan: BlockPlan) -> list[slice]:
        """Each worker's rows. Where blocks are fewer than threads, they are cut smaller."""
        length = self.shape[0]
        if plan.workers == 1 or length <= plan.rows:
            return [slice(0, length)]
        pieces = max(-(-length // plan.rows), self.entries // tuning.BAND_ENTRIES)
        return self._split(min(plan.workers, thread_count(), pieces))

    def fold[T](self, function: BlockFunction[T], merge: Callable[[T, T], T], plan: BlockPlan) -> T:
        """One pass that merges a result for each block, in row order."""
        return self.reduce(lambda blocks: reduce(merge, starmap(function, blocks)), merge, plan)

    def collect[T](self, function: BlockFunction[T], plan: BlockPlan) -> list[T]:
        """One pass that lists a result for each block, in row order."""
        return self.reduce(lambda blocks: list(starmap(function, blocks)), list.__add__, plan)

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        """One pass that turns each block into as many rows of `width` values.

        The result is of the matrix's own kind: lazy for Dask, on the device for a device array.
        """
        if 0 < self.shape[0] <= plan.rows:
            return np.asarray(self.collect(function, plan)[0].values, dtype, plan.order)
        out = np.empty((self.shape[0], width), dtype, plan.order)

        def fill(span: slice, block: Block) -> None:
            out[span] = function(span, block).values

        self.collect(fill, plan)
        return out

    def fetch(self, stacked: Any) -> Array:
        """A result of `stack` as a NumPy array."""
        return np.asarray(stacked)

    def _split(self, n_threads: int) -> list[slice]:
        """Up to `n_threads` runs of rows with about equal work, one for each thread."""
        length = self.shape[0]
        granules = (round(edge / self.granule) for edge in self._balanced_edges(n_threads))
        edges = (min(count * self.granule, length) for count in granules)
        return [slice(*pair) for pair in pairwise(sorted({0, *edges, length}))]

    def _balanced_edges(self, n_threads: int) -> list[int]:
        return [self.shape[0] * part // n_threads for part in range(1, n_threads)]

    def _blocks(self, part: slice, plan: BlockPlan, stop: threading.Event) -> Blocks:
        for read in spans(part.start, part.stop, -(-plan.rows // self.granule) * self.granule):
            slab = self.read(read)
            for span in spans(0, read.stop - read.start, plan.rows):
                if stop.is_set():
                    raise InterruptedError
                yield slice(read.start + span.start, read.start + span.stop), slab.rows(span)
                if plan.progress:
                    plan.progress.advance(span.stop - span.start)
