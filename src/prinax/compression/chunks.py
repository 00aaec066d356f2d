"""The chunks of an open .pcz file, decoded as they are asked for."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prinax._util.arrays import Array, result_dtype
from prinax._util.memory import require_memory
from prinax.compression.container import ContainerReader, split
from prinax.compression.labels import unpack_labels
from prinax.compression.scheme import Scheme
from prinax.matrix.base import Matrix
from prinax.matrix.dense import DenseBlock

CHUNK_CELLS = 2**21
_MOST_DEFLATION = 1040  # zlib's limit, which bounds what a section can truthfully claim to hold


class Wanted(NamedTuple):
    """A chunk, some of its rows in order, and where each stands among all that are wanted."""

    chunk: slice
    rows: Array
    places: Array


class Chunks:
    """Section 0 is the scheme. Each chunk then has one section of rows, and one of labels."""

    def __init__(self, file: ContainerReader, shape: tuple[int, ...]) -> None:
        self.file, self.length, self.width = file, shape[0], math.prod(shape[1:])
        self.chunk_rows, self.n_components = int(file.header["chunk_rows"]), int(file.header["k"])
        if min(shape) < 1 or not self._is_plausible():
            raise ValueError("its header claims a size that its contents cannot have")

    @cached_property
    def scheme(self) -> Scheme:
        what = f"Reading the axes of {self.file.path}"
        require_memory(24 * self.n_components * self.width, None, what, "Use a larger machine.")
        with self.file.guard():
            scheme = Scheme.unpack(self.file.section(0), self.file.header, self.width)
            scheme.prepare()
        return scheme

    def holding(self, rows: range | Array) -> list[Wanted]:
        """The chunks that hold these rows."""
        rows = np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
        order, found = np.argsort(rows, kind="stable"), []
        numbers, firsts = np.unique(rows[order] // self.chunk_rows, return_index=True)
        for number, places in zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False):
            start = number * self.chunk_rows
            chunk = slice(start, min(start + self.chunk_rows, self.length))
            found.append(Wanted(chunk, rows[places] - start, places))
        return found

    def section(self, chunk: slice, of_labels: bool = False) -> bytes:
        return self.file.section(1 + 2 * (chunk.start // self.chunk_rows) + of_labels)

    def _is_plausible(self) -> bool:
        sections = self.file.header["sections"]
        most_scheme_bytes = _MOST_DEFLATION * sections[0][0]
        return bool(
            1 <= self.chunk_rows <= max(CHUNK_CELLS // self.width, 1)
            and len(sections) == 1 + 2 * -(-self.length // self.chunk_rows)
            and 32 * self.width <= most_scheme_bytes
            and 0 <= self.n_components <= min(self.length, self.width)
            and self.n_components * self.width <= max(64 * most_scheme_bytes, 2**20)
        )


class Decoded(Matrix):
    """The rows, or with `codes` their scores."""

    def __init__(self, chunks: Chunks, codes: bool) -> None:
        self.chunks, self.codes, self.scheme = chunks, codes, chunks.scheme
        self.shape = chunks.length, chunks.n_components if codes else chunks.width
        self.dtype = result_dtype(self.scheme.dtype) if codes else self.scheme.dtype
        self.granule, self.fetch_seconds = chunks.chunk_rows, 1e-8 * self.entries

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.gather(range(span.start, span.stop), map))

    def gather(self, rows: range | Array, run: Callable[..., Iterable[None]]) -> Array:
        """These rows, in this order. `run` maps a function over chunks, with or without threads."""
        file, shape = self.chunks.file, (len(rows), self.shape[1])
        what = f"Reading {shape[0]:,} rows of {file.path}"
        remedy = "Read a range of rows, or use `prinax decompress`, which streams."
        require_memory(math.prod(shape) * self.dtype.itemsize, None, what, remedy)

        def fill(part: Wanted) -> None:
            out[part.places] = self._decoded(part.chunk, part.rows)

        with file.guard():
            out = np.empty(shape, self.dtype)
            list(run(fill, self.chunks.holding(rows)))
        return out

    def _decoded(self, chunk: slice, rows: Array) -> Array:
        section, length = self.chunks.section(chunk), chunk.stop - chunk.start
        if not self.codes:
            return self.scheme.decode(section, length, rows)
        codes = self.scheme.decode_codes(section, length, rows)
        return np.asarray(np.multiply(codes, self.scheme.step, dtype=float))


class DecodedLabels:
    """One column of labels, which indexes as an array does."""

    def __init__(self, chunks: Chunks, column: int) -> None:
        self.chunks, self.column = chunks, column

    def __getitem__(self, rows: Any) -> Any:
        chunks = self.chunks
        if isinstance(rows, slice):
            wanted = np.arange(*rows.indices(chunks.length))
        elif (wanted := np.asarray(rows)).ndim == 0:
            return self[wanted[None]][0]
        # Even no rows have the column's dtype.
        parts = chunks.holding(wanted if len(wanted) else range(1))
        with chunks.file.guard():
            labels = np.concatenate([self._decoded(part.chunk)[part.rows] for part in parts])
        return labels[np.argsort(np.concatenate([part.places for part in parts]))][: len(wanted)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def _decoded(self, chunk: slice) -> Array:
        packed = split(self.chunks.section(chunk, of_labels=True))[self.column]
        return unpack_labels(packed, chunk.stop - chunk.start)
