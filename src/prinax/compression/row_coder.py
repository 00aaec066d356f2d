"""Rows of codes as few bytes, in short runs that can each be decoded alone.

A code is coded by the frequencies of its context: the size that is usual for its column in its
row's cluster, corrected by how large the row's earlier codes were beside theirs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prinax._util.arrays import Array, DType, spans
from prinax.compression import ans
from prinax.compression.container import joined, pack_array, split, unpack_array
from prinax.compression.entropy import decode_matrix, encode_matrix
from prinax.matrix.kernels.coding import N_CONTEXTS, N_TOKENS

RUN_ROWS = 64
#: A level counts usual sizes in steps of √2, from 2^-8 on.
_LEAST_LEVEL, _MOST_LEVEL = -16, 106
_HALF_OCTAVES = np.array([1.0, 1.4375])


@dataclass(frozen=True, eq=False)
class RowCoder:
    #: For each cluster and column, the level of its codes' usual size.
    levels: Array
    #: For each context, and last for the clusters, the root of each token's count.
    roots: Array

    @classmethod
    def learned(cls, mean_sizes: Array, codes: Array, clusters: Array) -> RowCoder:
        """For codes whose mean sizes in each cluster are these, and of which this is a sample."""
        levels = np.rint(2 * np.log2(np.maximum(mean_sizes, 1e-9))).clip(_LEAST_LEVEL, _MOST_LEVEL)
        bare = cls(levels.astype(np.int64), np.zeros(0))
        contexts, tokens = bare._contexts(codes, clusters)
        pairs = np.append(
            contexts.astype(np.uint16) * np.uint16(N_TOKENS) + tokens,
            N_CONTEXTS * N_TOKENS + clusters,
        )
        counts = np.bincount(pairs, minlength=(N_CONTEXTS + 1) * N_TOKENS).reshape(-1, N_TOKENS)
        return cls(bare.levels, np.rint(np.sqrt(counts)).astype(np.int64))

    def encode(self, codes: Array, clusters: Array) -> bytes:
        contexts, runs = self._contexts(codes, clusters)[0], []
        for span in spans(0, len(codes), RUN_ROWS):
            words, cursor = ans.new_stack(3 * RUN_ROWS * (codes.shape[1] + 1))
            ans.run(
                "push_rows",
                codes.size,
                codes[span],
                clusters[span],
                contexts[span],
                self._starts,
                words,
                cursor,
            )
            runs.append(ans.stack_bytes(words, cursor))
        lengths = np.array([len(run) // 4 for run in runs], np.uint32)
        return joined([pack_array(lengths), b"".join(runs)])

    def decode(self, data: bytes, length: int, rows: Array, dtype: DType) -> tuple[Array, Array]:
        """The codes and the clusters of these of the `length` rows, which are in order."""
        packed_lengths, stacks = split(data)
        lengths = unpack_array(packed_lengths, -(-length // RUN_ROWS), np.dtype(np.uint32))
        edges = (4 * np.append(0, np.cumsum(lengths, dtype=np.int64))).tolist()
        width, scratch = self.levels.shape[1], _scratch()
        runs, places = np.unique(rows // RUN_ROWS, return_inverse=True)
        places = places * RUN_ROWS + rows % RUN_ROWS
        codes = np.empty((len(runs) * RUN_ROWS, width), dtype)
        clusters = np.empty(len(codes), np.int64)
        ends = places[np.searchsorted(places, RUN_ROWS * np.arange(1, len(runs) + 1)) - 1] + 1
        for number, (run, end) in enumerate(zip(runs.tolist(), ends.tolist(), strict=True)):
            stack, span = (
                ans.opened_stack(stacks[edges[run] : edges[run + 1]]),
                slice(number * RUN_ROWS, end),
            )
            ans.run(
                "pop_rows",
                length * width,
                self._starts,
                self._usual,
                *scratch,
                *stack,
                clusters[span],
                codes[span],
            )
        kept = slice(len(rows)) if len(rows) == length else places
        return codes[kept], clusters[kept]

    def pack(self) -> bytes:
        changes = np.diff(self.levels, axis=1, prepend=0)
        return joined([encode_matrix(changes), encode_matrix(self.roots)])

    @classmethod
    def unpack(cls, data: bytes, shape: tuple[int, int]) -> RowCoder:
        changes, roots = split(data)
        levels = np.cumsum(decode_matrix(changes, shape, np.int64), axis=1)
        found = decode_matrix(roots, (N_CONTEXTS + 1, N_TOKENS), np.int64)
        return cls(levels.clip(_LEAST_LEVEL, _MOST_LEVEL), found.clip(0, 2**20))

    def _contexts(self, codes: Array, clusters: Array) -> Array:
        out = np.empty((2, *codes.shape), np.uint8)
        ans.run("find_contexts", codes.size, codes, clusters, self._usual, *_scratch(), out)
        return out

    @cached_property
    def _usual(self) -> Array:
        sizes = np.ldexp(_HALF_OCTAVES[self.levels & 1], self.levels >> 1)
        return np.array([sizes, 1 / (1 + sizes)])

    @cached_property
    def _starts(self) -> Array:
        """A context that the sample lacked has equal frequencies."""
        counts = np.square(self.roots)
        return ans.slot_starts(counts + ~counts.any(axis=1, keepdims=True))


def _scratch() -> tuple[Array, Array]:
    number = np.zeros(1)
    return number, number.view(np.uint64)
