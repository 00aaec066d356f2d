"""One cross product that many threads add to, where memory has no room for one each."""

import math
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, quiet
from prinax._util.threads import shared_out
from prinax.matrix.base import BlockFunction
from prinax.matrix.block import Block
from prinax.matrix.summation import RunningSum

#: A block's rows of V, and their part of the sums that are wanted beside VᵀV.
Terms = BlockFunction[tuple[Block, Array]]


class SharedCross:
    """VᵀV, and some sums. Threads make a block's rows of V together, then multiply it by tiles."""

    def __init__(self, width: int, dtype: DType, threads: int, sparse: bool = False) -> None:
        """With `sparse`, V is multiplied without filling in its zeros."""
        self.width, self.dtype, self.threads, self.sparse = width, dtype, threads, sparse
        self.sums = RunningSum()
        self.tiles = [(*tile, RunningSum()) for tile in tiles(width, threads)]
        self.bands = _bands(width, _band_count(width, threads))

    def add(self, terms: Terms, span: slice, block: Block) -> None:
        columns = (self._sparse_columns if self.sparse else self._dense_columns)(terms, span, block)

        @quiet
        def multiply(tile: tuple[int, int, RunningSum]) -> None:
            first, second, total = tile
            product = columns[first].T @ columns[second]
            total.add(product.toarray() if self.sparse else product)

        shared_out(multiply, self.tiles, self.threads)

    def totals(self) -> tuple[Array, Array]:
        """The sums and the whole cross product, in float64."""
        cross = np.empty((self.width, self.width))

        @quiet
        def place(tile: tuple[int, int, RunningSum]) -> None:
            rows, columns, total = self.bands[tile[0]], self.bands[tile[1]], tile[2].total()
            cross[rows, columns], cross[columns, rows] = total, total.T

        shared_out(place, self.tiles, self.threads)
        return self.sums.total(), cross

    def _dense_columns(self, terms: Terms, span: slice, block: Block) -> list[Any]:
        """The block's rows of V, in bands of columns."""
        values = np.empty((block.shape[0], self.width), self.dtype)

        @quiet
        def fill(band: slice) -> Array:
            rows = slice(span.start + band.start, span.start + band.stop)
            part, sums = terms(rows, block.rows(band))
            values[band] = part.dense()
            return sums

        count = min(self.threads, -(-values.size // tuning.SHARED_BAND_ENTRIES), len(values))
        self.sums.add(np.sum(shared_out(fill, _bands(len(values), count), self.threads), axis=0))
        return [values[:, band] for band in self.bands]

    def _sparse_columns(self, terms: Terms, span: slice, block: Block) -> list[Any]:
        part: Any
        part, sums = terms(span, block)
        self.sums.add(sums)
        return shared_out(lambda band: part.matrix[:, band], self.bands, self.threads)


def tiles(width: int, threads: int) -> list[tuple[int, int]]:
    """The pairs of bands that cover half of a symmetric matrix, with the quick ones last."""
    pairs = combinations_with_replacement(range(_band_count(width, threads)), 2)
    return sorted(pairs, key=lambda pair: pair[0] == pair[1])


def _band_count(width: int, threads: int) -> int:
    """Enough for two tiles a thread, so that none waits long for the last."""
    return max(min(math.ceil(2 * threads**0.5), width // tuning.LEAST_TILE_COLUMNS), 1)


def _bands(length: int, count: int) -> list[slice]:
    return [slice(*edges) for edges in pairwise(length * at // count for at in range(count + 1))]
