"""A Dask array as a matrix: a pass runs where the chunks are, and merges as a tree."""

import copy
import math
import uuid
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, spans
from prinax.matrix.base import BlockPlan, Blocks, Matrix, RowFunction
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock, as_numbers

_FAN_IN = 4
_GUESSED_LENGTH, _GUESSED_DENSITY = 2**30, 0.05
_BYTES_PER_SECOND = 1e9  # making a chunk again, which each pass has to do


class DaskMatrix(Matrix):
    is_local = False

    def __init__(self, array: Any) -> None:
        if math.isnan(array.shape[1]):
            array = array[:].compute_chunk_sizes()
        self.original, self.dtype = array, array.dtype
        self.sparse = not isinstance(array._meta, np.ndarray)
        self.array = array if array.numblocks[1] == 1 else self._in_whole_rows(array)
        self._set_lengths(self.array.chunks[0])

    def _in_whole_rows(self, array: Any) -> Any:
        joined_bytes = array.chunksize[0] * array.shape[1] * array.itemsize
        can_recut = not (self.sparse or math.isnan(array.shape[0]))
        is_large = can_recut and joined_bytes > tuning.JOINED_CHUNK_BYTES
        return array.rechunk({0: "auto", 1: -1} if is_large else {1: -1})

    def _set_lengths(self, lengths: Any) -> None:
        self.lengths = None if any(map(math.isnan, lengths)) else list(map(int, lengths))
        length = _GUESSED_LENGTH if self.lengths is None else sum(self.lengths)
        self.shape = length, self.array.shape[1]
        self.fetch_seconds = self.entries * self.dtype.itemsize / _BYTES_PER_SECOND

    @property
    def entries(self) -> int:
        return int(super().entries * (_GUESSED_DENSITY if self.sparse else 1))

    def exact_length(self) -> int:
        if self.lengths is None:
            self.reduce(lambda _blocks: 0, max, BlockPlan(_GUESSED_LENGTH))
        return self.shape[0]

    def read(self, span: slice) -> Block:
        return _as_block(self._sized()[span].compute())

    def transposed(self) -> DaskMatrix | None:
        if self.sparse or math.isnan(self.original.shape[0]):
            return None
        return DaskMatrix(self.original.T)

    def selection(self, rows: slice | Array | None, columns: Array | None) -> DaskMatrix:
        array = self.array if rows is None else self._sized()[rows]
        return DaskMatrix(array if columns is None else array[:, columns])

    def reduce[T](
        self, work: Callable[[Blocks], T], merge: Callable[[T, T], T], plan: BlockPlan
    ) -> T:
        if plan.progress:
            plan.progress.begin_pass(self.shape[0])
        chunks = self.array.to_delayed().ravel()
        shared = dask.delayed(_Shared(work), traverse=False)  # in the graph once, not once a chunk
        on_chunk, merged = dask.delayed(_on_chunk), dask.delayed(_merged)
        placed = zip(chunks, self._starts(), strict=False)
        level = [on_chunk(shared, chunk, start, plan.rows) for chunk, start in placed]
        while len(level) > 1:
            level = [merged(merge, *level[group]) for group in spans(0, len(level), _FAN_IN)]
        results: list[T]
        results, lengths = level[0].compute()
        self._set_lengths(lengths)
        if plan.progress:
            plan.progress.advance(self.shape[0])
        no_rows = slice(0, 0), DenseBlock(np.zeros((0, self.shape[1])))
        return results[0] if results else work(iter([no_rows]))

    def stack(self, function: RowFunction, width: int, dtype: DType, plan: BlockPlan) -> Any:
        shared, starts, rows = _Shared(function), self._starts(), plan.rows
        task = partial(_stacked_chunk, shared, starts, rows, np.empty((0, width), dtype))
        chunks = self.array.chunks[0], (width,)
        return da.map_blocks(task, self.array, chunks=chunks, meta=np.empty((0, 0), dtype))

    def _starts(self) -> list[int]:
        """Each chunk's first row, or zeros while their lengths are unknown."""
        return [0, *accumulate(self.lengths or [0] * self.array.numblocks[0])]

    def _sized(self) -> Any:
        """The array with its chunks' lengths filled in."""
        self.exact_length()
        array, lengths = self.array, tuple(self.lengths or ())
        return da.Array(array.dask, array.name, (lengths, array.chunks[1]), meta=array._meta)


class _Shared:
    """Holds a function as data, which Dask would otherwise take for a task."""

    def __init__(self, function: Any) -> None:
        self.function, self.token = function, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token


def _as_block(chunk: Any) -> Block:
    if isinstance(chunk, np.ndarray):
        return DenseBlock(as_numbers(chunk))
    from prinax.matrix.sparse import sparse_block

    matrix = chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk
    return sparse_block(sparse_block(matrix).matrix.tocsr())


def _blocks(chunk: Any, start: int, rows: int) -> Blocks:
    whole = _as_block(chunk)
    for span in spans(0, chunk.shape[0], rows):
        yield slice(start + span.start, start + span.stop), whole.rows(span)


def _on_chunk(work: _Shared, chunk: Any, start: int, rows: int) -> tuple[list[Any], list[int]]:
    """The result, or none for an empty chunk, and the chunk's length."""
    return [work.function(_blocks(chunk, start, rows))] if chunk.shape[0] else [], [chunk.shape[0]]


def _merged(merge: Any, *parts: tuple[list[Any], list[int]]) -> tuple[list[Any], list[int]]:
    results = [result for found, _lengths in parts for result in found]
    # A merge may reuse its first argument, and this may run again after a worker is lost.
    merged = [reduce(merge, results[1:], copy.deepcopy(results[0]))] if results else []
    return merged, [length for _found, lengths in parts for length in lengths]


def _stacked_chunk(
    shared: _Shared, starts: list[int], rows: int, empty: Array, chunk: Any, block_id: Any
) -> Array:
    blocks = _blocks(chunk, starts[block_id[0]], rows)
    results = (shared.function(span, block).values for span, block in blocks)
    return np.concatenate([empty, *results], dtype=empty.dtype)
