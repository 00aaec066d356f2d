"""The loops of the entropy coder, range ANS, as docs/formats.md defines it.

They are plain Python too, and run as that where they are short or cannot be compiled. A `cursor`
holds the coder's state and the number of words on its stack. A row of `starts` is a distribution:
each token's first slot of 2^24, and then 2^24. Whatever the words, nothing is read out of bounds.
"""

from typing import Any

import numpy as np

from prinax._util.arrays import Array

#: Smaller numbers are their own token. Larger ones keep three leading bits in it.
DIRECT = 16
N_TOKENS = DIRECT + 4 * 59
SLOTS = 2**24
LIMB_BITS = 16
#: Contexts for each doubling of the expected size, from that of 2^-8 on.
_CONTEXTS_PER_OCTAVE, _LEAST_OCTAVE = 4, -8
N_CONTEXTS = 252

_ONE, _SLOT_BITS, _WORD_BITS, _ROOM_BITS = map(np.uint64, (1, 24, 32, 40))
_SLOT_MASK, _WORD_MASK = np.uint64(SLOTS - 1), np.uint64(2**32 - 1)
_BITS_BELOW_CONTEXT = np.uint64(50)
_FIRST_CONTEXT = (1023 + _LEAST_OCTAVE) * _CONTEXTS_PER_OCTAVE
#: How much of a row's record is remembered at each code, and how much trust goes to its cluster's.
_MEMORY, _PRIOR = 0.984375, 4.0


def _push(state: Any, start: Any, size: Any, words: Array, count: Any) -> tuple[Any, Any]:
    if state >> _ROOM_BITS >= np.uint64(size):
        words[count] = state & _WORD_MASK
        state, count = state >> _WORD_BITS, count + 1
    whole = state // np.uint64(size)
    return (whole << _SLOT_BITS) + state - whole * np.uint64(size) + np.uint64(start), count


def _pop(state: Any, start: Any, size: Any, words: Array, count: Any) -> tuple[Any, Any]:
    state = (state >> _SLOT_BITS) * np.uint64(size) + (state & _SLOT_MASK) - np.uint64(start)
    if state <= _WORD_MASK and count > 0:
        return state << _WORD_BITS | np.uint64(words[count - 1]), count - 1
    return state, count


def _pop_token(state: Any, starts: Array, words: Array, count: Any) -> tuple[Any, Any, Any]:
    slot, token = np.int64(state & _SLOT_MASK), 0
    while starts[token + 1] <= slot:
        token += 1
    state, count = _pop(state, starts[token], starts[token + 1] - starts[token], words, count)
    return token, state, count


def _pop_bits(state: Any, n_bits: Any, words: Array, count: Any) -> tuple[Any, Any, Any]:
    value = np.int64(state & _SLOT_MASK) >> 24 - n_bits
    state, count = _pop(state, value << 24 - n_bits, SLOTS >> n_bits, words, count)
    return value, state, count


def push_symbols(starts: Array, sizes: Array, words: Array, cursor: Array) -> None:
    """Push symbols, given as their slots, so that the first comes off first."""
    state, count = cursor[0], np.int64(cursor[1])
    for at in range(len(starts) - 1, -1, -1):
        state, count = _push(state, starts[at], sizes[at], words, count)
    cursor[0], cursor[1] = state, count


def pop_tokens(starts: Array, words: Array, cursor: Array, out: Array) -> None:
    state, count = cursor[0], np.int64(cursor[1])
    for at in range(len(out)):
        out[at], state, count = _pop_token(state, starts, words, count)
    cursor[0], cursor[1] = state, count


def pop_limbs(n_bits: Array, words: Array, cursor: Array, out: Array) -> None:
    state, count = cursor[0], np.int64(cursor[1])
    for at in range(len(out)):
        out[at], state, count = _pop_bits(state, n_bits[at], words, count)
    cursor[0], cursor[1] = state, count


def _token_of(size: Any) -> tuple[Any, Any]:
    """The token of a size, and how many of its low bits that leaves."""
    if size < DIRECT:
        return size, 0
    n_bits = 2
    while size >> n_bits >= 8:
        n_bits += 1
    return 4 * n_bits + (size >> n_bits) + 4, n_bits


def _context(seen: float, expected: float, usual: float, number: Array, bits: Array) -> Any:
    """The context of a code whose usual size is this, in a row with this record so far.

    `number` and `bits` are one float64 in two guises. Its exponent and first two bits count.
    """
    number[0] = usual * ((seen + _PRIOR) / (expected + _PRIOR))
    return min(max(np.int64(bits[0] >> _BITS_BELOW_CONTEXT) - _FIRST_CONTEXT, 0), N_CONTEXTS - 1)


def find_contexts(
    codes: Array, clusters: Array, usual: Array, number: Array, bits: Array, out: Array
) -> None:
    """Each code's context and token, in `out[0]` and `out[1]`.

    `usual[0]` holds each cluster's usual sizes, and `usual[1]` the weight of each in the record.
    """
    for row in range(len(codes)):
        sizes, weights = usual[0, clusters[row]], usual[1, clusters[row]]
        seen = expected = 0.0
        for at in range(codes.shape[1]):
            size = np.int64(abs(codes[row, at]))
            out[0, row, at] = _context(seen, expected, sizes[at], number, bits)
            out[1, row, at] = _token_of(size)[0]
            seen = seen * _MEMORY + size * weights[at]
            expected = expected * _MEMORY + sizes[at] * weights[at]


def push_rows(
    codes: Array, clusters: Array, contexts: Array, starts: Array, words: Array, cursor: Array
) -> None:
    """Push each row's cluster and codes. The last row of `starts` is for the clusters."""
    state, count = cursor[0], np.int64(cursor[1])
    for row in range(len(codes) - 1, -1, -1):
        for at in range(codes.shape[1] - 1, -1, -1):
            size, own = np.int64(abs(codes[row, at])), starts[contexts[row, at]]
            token, n_bits = _token_of(size)
            rest = 2 * size + (codes[row, at] < 0)
            for limb in range(n_bits // LIMB_BITS if size else -1, -1, -1):
                width = min(n_bits + 1 - limb * LIMB_BITS, LIMB_BITS)
                value = rest >> limb * LIMB_BITS & (1 << width) - 1
                state, count = _push(state, value << 24 - width, SLOTS >> width, words, count)
            state, count = _push(state, own[token], own[token + 1] - own[token], words, count)
        own, token = starts[N_CONTEXTS], clusters[row]
        state, count = _push(state, own[token], own[token + 1] - own[token], words, count)
    cursor[0], cursor[1] = state, count


def pop_rows(
    starts: Array, usual: Array, number: Array, bits: Array, words: Array, cursor: Array,
    clusters: Array, codes: Array,
) -> None:  # fmt: skip
    """The reverse of `push_rows`."""
    state, count = cursor[0], np.int64(cursor[1])
    for row in range(len(codes)):
        cluster, state, count = _pop_token(state, starts[N_CONTEXTS], words, count)
        clusters[row] = cluster = min(cluster, usual.shape[1] - 1)
        sizes, weights = usual[0, cluster], usual[1, cluster]
        seen = expected = 0.0
        for at in range(codes.shape[1]):
            own = starts[_context(seen, expected, sizes[at], number, bits)]
            size, state, count = _pop_token(state, own, words, count)
            rest = 0
            if size:
                n_bits = 0 if size < DIRECT else (size - 8) // 4
                for offset in range(0, n_bits + 1, LIMB_BITS):
                    width = min(n_bits + 1 - offset, LIMB_BITS)
                    value, state, count = _pop_bits(state, width, words, count)
                    rest += value << offset
                size = size if size < DIRECT else (size % 4 + 4 << n_bits) + (rest >> 1)
            codes[row, at] = size * (1 - 2 * (rest & 1))
            seen = seen * _MEMORY + size * weights[at]
            expected = expected * _MEMORY + sizes[at] * weights[at]
