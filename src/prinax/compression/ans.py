"""A stack of symbols that takes about as many bits as they have information: range ANS."""

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, quiet
from prinax.matrix.kernels import coding, native
from prinax.matrix.kernels.coding import SLOTS


@quiet
def run(name: str, n_symbols: int, *arrays: Array) -> None:
    """Run a loop of the coder: compiled, if the whole job has so many symbols as to repay that."""
    least = tuning.COMPILED_SYMBOLS / (16 if native.is_loaded() else 1)
    if not (n_symbols >= least and native.run(name, *arrays)):
        getattr(coding, name)(*arrays)


def slot_starts(counts: Array) -> Array:
    """Where each token's slots start, and the end. Each has one, and its share of the rest."""
    length, sums = counts.shape[-1], np.cumsum(counts, axis=-1, dtype=float)
    shares = ((sums - counts) * ((SLOTS - length) / sums[..., -1:])).astype(np.int64)
    starts = np.full((*counts.shape[:-1], length + 1), SLOTS, np.int32)
    starts[..., :-1] = shares + np.arange(length)
    return starts


def new_stack(most_words: int) -> tuple[Array, Array]:
    """The words and the cursor of an empty stack."""
    return np.empty(most_words + 2, np.uint32), np.zeros(2, np.uint64)


def stack_bytes(words: Array, cursor: Array) -> bytes:
    """The words, and then those of the state that are needed, the lower first."""
    state, count = cursor.tolist()
    n_state_bytes = 4 * -(-state.bit_length() // 32)
    return words[:count].astype("<u4").tobytes() + int(state).to_bytes(n_state_bytes, "little")


def opened_stack(data: bytes) -> tuple[Array, Array]:
    """The reverse of `stack_bytes`."""
    words = np.frombuffer(data, "<u4").astype(np.uint32)
    return words, np.array([int.from_bytes(data[-8:], "little"), max(len(words) - 2, 0)], np.uint64)
