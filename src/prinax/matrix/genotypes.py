"""Genotype calls as PLINK packs them, two bits each, which are decoded a block at a time.

Rows are samples and columns are variants. The storage has a row of bytes for each variant, so the
transpose is what reads quickly. A call's two bits choose one of its variant's four `values`.
"""

import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import FLOAT32, FLOAT64, Array, spans
from prinax.matrix.base import BlockPlan, Matrix
from prinax.matrix.block import Block
from prinax.matrix.dense import DenseBlock
from prinax.matrix.kernels import native

#: The count of the first allele that each code stands for. The second code is a missing call.
DOSAGES = np.array([2, np.nan, 1, 0])
MISSING = 1
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)
_SECONDS_PER_CALL = 1e-10


@dataclass(frozen=True, eq=False)
class Calls:
    """Some samples and variants of the `packed` bytes, by their positions there."""

    packed: Matrix
    samples: Array
    variants: Array

    @cached_property
    def counts(self) -> Array:
        """How many samples have each of the four codes, for each variant."""
        chosen = np.zeros(-(-self.packed.shape[1] // 8) * 32, np.uint8)
        chosen[self.samples] = 1
        mask = (chosen.reshape(-1, 4) << _SHIFTS).sum(axis=1, dtype=np.uint8).view("<u8")

        def count(_span: slice, block: Block) -> Array:
            words = np.zeros((block.shape[0], len(mask)), "<u8")
            words.view(np.uint8)[:, : block.shape[1]] = block.dense()
            low, high = words & mask, words >> np.uint64(1) & mask
            lows, highs, both = (
                np.bitwise_count(w).sum(axis=1, dtype=int) for w in (low, high, low & high)
            )
            return np.column_stack(
                [len(self.samples) - lows - highs + both, lows - both, highs - both, both]
            )

        rows = _PackedVariants(self)
        return np.concatenate(rows.collect(count, rows.blocks_of(tuning.CACHED_ENTRIES)))

    def missing_by_sample(self) -> Array:
        """How many calls each sample lacks."""

        def count(_span: slice, block: Block) -> Array:
            packed = block.dense()
            marks = packed & ~(packed >> 1)
            return np.stack(
                [(marks >> shift & 1).sum(axis=0, dtype=np.uint8) for shift in _SHIFTS], 1
            ).astype(int)

        most_in_a_byte = BlockPlan(255)
        return np.asarray(
            _PackedVariants(self).fold(count, operator.add, most_in_a_byte).ravel()[self.samples]
        )

    def take(self, samples: slice | Array | None, variants: Array | None) -> Calls:
        own = self.samples if samples is None else self.samples[samples]
        taken = Calls(
            self.packed, own, self.variants if variants is None else self.variants[variants]
        )
        if len(own) == len(self.samples) and "counts" in vars(self):
            vars(taken)["counts"] = self.counts if variants is None else self.counts[variants]
        return taken

    def bytes_of(self, span: slice) -> Array:
        """A row of bytes for each of these variants."""
        rows = self.variants[span]
        first, last = int(rows.min()), int(rows.max())
        if last - first > 4 * len(rows):  # they lie far apart, as in a cohort of another order
            return np.concatenate(
                [self.packed.read(slice(at, at + 1)).dense() for at in rows.tolist()]
            )
        return np.asarray(self.packed.read(slice(first, last + 1)).dense()[rows - first])

    def decoded(self, span: slice, values: Array) -> Array:
        """A row for each of these variants, whose four values are in the rows of `values`."""
        packed, samples = self.bytes_of(span), self.samples
        out = np.empty((len(packed), len(samples)), values.dtype)
        if len(samples) * len(self.variants) >= tuning.COMPILED_CALLS:
            if self._starts_at_first and native.run("decode_calls", packed, values, out):
                return out
            if native.run("decode_chosen_calls", packed, values, samples, out):
                return out
        codes = packed[:, samples >> 2] >> _SHIFTS[samples & 3] & 3
        return np.take_along_axis(values, codes, axis=1)

    @cached_property
    def _starts_at_first(self) -> bool:
        """Whether the samples are the first ones, in their order."""
        return bool(np.array_equal(self.samples, np.arange(len(self.samples))))


class _PackedVariants(Matrix):
    def __init__(self, calls: Calls) -> None:
        self.calls, self.dtype = calls, calls.packed.dtype
        self.shape = len(calls.variants), calls.packed.shape[1]

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.calls.bytes_of(span))


class GenotypeMatrix(Matrix):
    """By default the values count each variant's first allele, and a missing call is NaN."""

    against_grain = strided = True

    def __init__(
        self, calls: Calls, values: Array | None = None, dtype: np.dtype | None = None
    ) -> None:
        self.calls, self.shape = calls, (len(calls.samples), len(calls.variants))
        self.dtype = dtype or (FLOAT32 if self.entries > tuning.FLOAT64_CALLS else FLOAT64)
        self.values = np.ascontiguousarray(
            np.broadcast_to(DOSAGES if values is None else values, (self.shape[1], 4)), self.dtype
        )
        self.fetch_seconds = calls.packed.fetch_seconds + _SECONDS_PER_CALL * self.entries
        self.granule = self.rows_holding(
            4 * tuning.LARGE_ENTRIES
        )  # each read goes through the file

    @property
    def stored_bytes(self) -> int:
        return self.entries // 4

    def read(self, span: slice) -> DenseBlock:
        calls, out = (
            self.calls.take(span, None),
            np.empty((self.shape[1], span.stop - span.start), self.dtype),
        )
        for part in spans(0, self.shape[1], calls.packed.rows_holding(tuning.SCANNED_ENTRIES)):
            out[part] = calls.decoded(part, self.values[part])
        return DenseBlock(out.T)

    def transposed(self) -> Matrix:
        return _ByVariant(self)

    def selection(self, rows: slice | Array | None, columns: Array | None) -> GenotypeMatrix:
        values = self.values if columns is None else self.values[columns]
        return GenotypeMatrix(self.calls.take(rows, columns), values, self.dtype)

    def tallies(self) -> tuple[Array, Array]:
        return self.values, self.calls.counts


class _ByVariant(Matrix):
    def __init__(self, rows: GenotypeMatrix) -> None:
        self.rows, self.shape, self.dtype = rows, rows.shape[::-1], rows.dtype
        self.fetch_seconds = rows.fetch_seconds

    @property
    def stored_bytes(self) -> int:
        return self.rows.stored_bytes

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.rows.calls.decoded(span, self.rows.values[span]))

    def transposed(self) -> Matrix:
        return self.rows
