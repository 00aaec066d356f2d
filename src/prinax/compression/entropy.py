"""Matrices of whole numbers as few bytes.

Most quantised scores are zero, so a stream holds only the others: the gap before each, its size
and its sign. Columns of like spread share a band, rows of like activity share a class, and each
band of each class is one stream with its own frequencies.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from prinax._util.arrays import Array
from prinax.compression import ans
from prinax.compression.container import inflate, joined, pack_array, split
from prinax.matrix.kernels.coding import DIRECT, LIMB_BITS, N_TOKENS, SLOTS

_NONZEROS_PER_STREAM = 1500
_MOST_CLASSES, _MOST_BANDS = 12, 24


def encode_matrix(numbers: Array) -> bytes:
    is_set = numbers != 0
    streams = max(int(np.count_nonzero(is_set)) // _NONZEROS_PER_STREAM, 1)
    class_count = max(min(int(streams**0.5 / 1.5), _MOST_CLASSES, len(numbers) // 32), 1)
    class_count = class_count if _rows_differ(is_set) else 1
    classes = _classes(is_set, class_count)
    edges = _band_edges(numbers, min(streams // class_count + 3, _MOST_BANDS))
    writer = _Writer()
    writer.put(classes)
    signs = []
    for number in range(class_count):
        rows = numbers[classes == number]
        for first, stop in pairwise(edges):
            band = rows[:, first:stop].ravel()
            places = np.flatnonzero(band != 0)
            values = band[places]
            writer.put(np.diff(places, prepend=-1) - 1)
            writer.put(np.abs(values) - 1)
            signs.append(values < 0)
    outline = np.array([class_count, len(edges), *edges, *writer.tables], np.uint32)
    packed_signs = np.packbits(np.concatenate([np.zeros(0, bool), *signs]))
    return joined([pack_array(outline), writer.words(), packed_signs.tobytes()])


def decode_matrix(data: bytes, shape: tuple[int, int], dtype: Any) -> Array:
    packed_outline, words, packed_signs = split(data)
    most = 4 * (64 + (2 * _MOST_CLASSES * _MOST_BANDS + 1) * (N_TOKENS + 1))
    shuffled = np.frombuffer(inflate(packed_outline, most), np.uint8)
    class_count, edge_count, *rest = shuffled.reshape(4, -1).T.copy().view("<u4").ravel().tolist()
    reader = _Reader(words, rest[edge_count:])
    signs = 1 - 2 * np.unpackbits(np.frombuffer(packed_signs, np.uint8)).view(np.int8)
    classes, used = reader.get(shape[0]), 0
    numbers = np.zeros(shape, dtype)
    for number in range(min(class_count, _MOST_CLASSES)):
        rows = np.flatnonzero(classes == number)
        for first, stop in pairwise(rest[:edge_count]):
            band = np.zeros(len(rows) * (min(stop, shape[1]) - first), dtype)
            places = np.cumsum(reader.get(len(band)) + 1) - 1
            band[places] = (reader.get(len(band)) + 1) * signs[used : used + len(places)]
            numbers[rows, first:stop] = band.reshape(len(rows), stop - first)
            used += len(places)
    return numbers


def _rows_differ(is_set: Array) -> bool:
    """Whether some rows are busier than by chance, so that classes repay their bits."""
    sample = is_set[:: max(len(is_set) // 256, 1)]
    return bool(sample.sum(axis=1).var() > 2 * sample.var(axis=0).sum())


def _classes(is_set: Array, count: int) -> Array:
    """Equal groups of rows, from the quietest to the busiest."""
    activity = np.add.reduce(is_set.view(np.uint8), axis=1, dtype=np.uint32)
    classes = np.empty(len(is_set), np.int64)
    classes[np.argsort(activity, kind="stable")] = np.arange(len(is_set)) * count // len(is_set)
    return classes


def _band_edges(numbers: Array, count: int) -> list[int]:
    """Where the columns' mean size has fallen by another equal factor."""
    if not numbers.shape[1]:
        return [0]
    sample = numbers[:: max(len(numbers) // 512, 1)]
    sizes = np.log(np.abs(sample).mean(axis=0) + 0.5 / len(sample))
    envelope = (np.minimum.accumulate(sizes) + np.maximum.accumulate(sizes[::-1])[::-1]) / 2
    levels = (envelope[0] - envelope) // max((envelope[0] - envelope[-1]) / count * 1.001, 0.2)
    return [0, *(np.flatnonzero(np.diff(levels)) + 1).tolist(), numbers.shape[1]]


def _limbs(bits: Array) -> list[tuple[int, Array, Array]]:
    """The low bits of large numbers, in pieces that the coder can take: offset, owners, bits."""
    pieces = []
    for offset in range(0, int(bits.max(initial=0)), LIMB_BITS):
        owners = np.flatnonzero(bits > offset)
        pieces.append((offset, owners, np.minimum(bits[owners] - offset, LIMB_BITS)))
    return pieces


class _Writer:
    def __init__(self) -> None:
        self.tables: list[int] = []
        #: The first slots of some symbols, and how many slots each has.
        self._steps: list[tuple[Array, Array]] = []

    def put(self, numbers: Array) -> None:
        """Numbers from 0 to 2^53."""
        tokens = numbers.astype(np.int32)
        large = np.flatnonzero(numbers >= DIRECT)
        values = numbers[large].astype(np.int64)
        bits = np.frexp(values)[1].astype(np.int64) - 3
        tokens[large] = DIRECT + 4 * (bits - 2) + (values >> bits) - 4
        counts = np.bincount(tokens)
        self.tables += [len(counts), *counts.tolist()]
        if np.count_nonzero(counts) > 1:
            starts = ans.slot_starts(counts)
            self._steps.append((starts[tokens], np.diff(starts)[tokens]))
        for offset, owners, n_bits in _limbs(bits):
            limbs = values[owners] >> offset & (1 << n_bits) - 1
            self._steps.append((limbs * (SLOTS >> n_bits), SLOTS >> n_bits))

    def words(self) -> bytes:
        if not self._steps:
            return b""
        starts, sizes = (
            np.concatenate(part, dtype=np.int32) for part in zip(*self._steps, strict=True)
        )
        words, cursor = ans.new_stack(len(starts))
        ans.run("push_symbols", len(starts), starts, sizes, words, cursor)
        return ans.stack_bytes(words, cursor)


class _Reader:
    def __init__(self, words: bytes, tables: list[int]) -> None:
        self._stack, self._n_symbols = ans.opened_stack(words), 4 * len(words)  # a guess
        self._tables, self._at = tables, 0

    def get(self, most: int) -> Array:
        length = self._tables[self._at]
        counts = np.array(self._tables[self._at + 1 : self._at + 1 + length], np.int64)
        self._at += 1 + length
        total = int(counts.sum())
        if total > most or length > N_TOKENS:
            raise ValueError("a stream is longer than its chunk")
        numbers = np.full(total, length - 1, np.int64)
        if np.count_nonzero(counts) > 1:
            ans.run("pop_tokens", self._n_symbols, ans.slot_starts(counts), *self._stack, numbers)
        if length > DIRECT:
            large = np.flatnonzero(numbers >= DIRECT)
            bits, leading = np.divmod(numbers[large] - DIRECT + 8, 4)
            values = (leading + 4) << bits
            for offset, owners, n_bits in _limbs(bits):
                limbs = np.empty(len(owners), np.int64)
                ans.run("pop_limbs", self._n_symbols, n_bits, *self._stack, limbs)
                values[owners] += limbs << offset
            numbers[large] = values
        return numbers
