"""Reading a .pcz file: its summary, its rows, and its codes."""

import math
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from prinax.arrays import Array, result_dtype, spans
from prinax.blocks.dense import DenseBlock
from prinax.compression.container import ContainerReader, split
from prinax.compression.labels import unpack_labels
from prinax.compression.scheme import Scheme
from prinax.dataset import Dataset
from prinax.errors import InputError, MemoryLimitError
from prinax.info import FitInfo
from prinax.memory import memory_limit
from prinax.model import Model
from prinax.sources.base import Source
from prinax.text import counted, format_bytes, printable
from prinax.threads import in_order

CHUNK_CELLS = 2**21
_MOST_DEFLATION = 1040  # zlib's limit, which bounds what a section can truthfully claim to hold

Rows = slice | range | tuple[int | None, int | None] | None


def decompress(path: str | PathLike[str], rows: Rows = None) -> Any:
    """The data that `compress` stored, in its shape and dtype.

    A table comes back as a frame with its names, IDs and labels: pandas if it was, else polars.
    `rows` is a slice, a range or a (start, stop) pair, and decodes only the chunks that hold it.
    """
    return Archive(path).read(rows)


class Archive:
    """An open .pcz file. Opening reads only its header, and printing it gives a summary.

    Attributes
    ----------
    shape, dtype
        Those of the data.
    size, raw_size, ratio
        The file's bytes, those of the bare numbers, and the second over the first.
    n_components
        The number of codes in a row.
    kept, rmse
        The share of the variance that comes back, and the root-mean-square error of a cell.
    worst_column, worst_rmse
        The column with the largest error, and that error. Errors are in standardised units
        if `scaled` is true.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self._file = ContainerReader(path)
        header = self._header = self._file.header
        with self._file.guard():
            self.shape: tuple[int, ...] = tuple(map(int, header["shape"]))
            self.dtype = np.dtype(header["dtype"])
            self.names: tuple[str, ...] | None = header["names"] and tuple(
                map(str, header["names"])
            )
            self.n_components, self.chunk_rows = int(header["k"]), int(header["chunk_rows"])
            self.n_features = math.prod(self.shape[1:])
            self._check_claims()
            self.mode, self.scaled = str(header["mode"]), bool(header["scaled"])
            self.size, self.raw_size = self._file.size, math.prod(self.shape) * self.dtype.itemsize
            self.ratio = self.raw_size / self.size
            self.kept, self.rmse = 1 - float(header["loss"]), float(header["rmse"])
            worst, self.worst_rmse = (
                int(header["worst_column"][0]),
                float(header["worst_column"][1]),
            )
            self.worst_column: str | int = self.names[worst] if self.names else worst
            self._label_names = [str(name) for name in header["label_names"]]
            self._id_name = None if header["id_name"] is None else str(header["id_name"])
            self._column_order = tuple(map(str, header["column_order"]))

    def read(self, rows: Rows = None) -> Any:
        """What `decompress` gives."""
        span, step = self._span(rows)
        values = _Decoded(self, codes=False).gather(span, in_order)[::step]
        if self.names is None:
            return values.reshape(len(values), *self.shape[1:])
        from prinax.tables.styles import labelled_frame

        table = self.dataset().take_rows(span)
        return labelled_frame(table, values, self._header.get("frame") or "polars", span, step)

    def codes(self, rows: Rows = None) -> Array:
        """The rows' scores under `model`, n x k, without decoding them to full width."""
        span, step = self._span(rows)
        return _Decoded(self, codes=True).gather(span, in_order)[::step]

    @cached_property
    def model(self) -> Model:
        """The model of the stored axes: `model.inverse_transform(codes)` gives the rows back."""
        scheme = self._with_axes()
        with self._file.guard():
            total, residual, dimensions, *sigmas = map(float, self._header["norms"])
            singular_values = np.array(sigmas).reshape(scheme.count)
        reason = "the axes of a compressed file, rounded to the precision that its target needs"
        return Model(
            components=np.ascontiguousarray(scheme.axes.T, result_dtype(self.dtype)),
            singular_values=singular_values,
            resolved=singular_values > 0,
            total_norm=total,
            residual_norm=residual,
            residual_dimensions=dimensions,
            columns=scheme.columns,
            n_samples=self.shape[0],
            total_weight=self.shape[0],
            ddof=1,
            centered=True,
            scaled=self.scaled,
            whiten=False,
            feature_names=self.names,
            info=FitInfo("compressed", reason, 0, 1e-7, 1 - self.kept),
        )

    def dataset(self, codes: bool = False) -> Dataset:
        """The rows or their codes, decoded as they are read, to fit or to write elsewhere."""
        has_ids = self._id_name is not None
        labels = {name: _Labels(self, at) for at, name in enumerate(self._label_names, has_ids)}
        return Dataset(
            _Decoded(self, codes),
            self.model.component_names if codes else self.names,
            _Labels(self, 0) if has_ids else None,
            self._id_name or "id",
            labels,
            column_order=self._column_order,
            row_shape=None if codes else self.shape[1:],
        )

    def __repr__(self) -> str:
        shape = " x ".join(f"{length:,}" for length in self.shape)
        units = " standard deviations" * self.scaled
        lines = [
            f"{shape} {self.dtype.name} in {format_bytes(self.size)}: "
            f"{self.size / self.shape[0]:,.1f} "
            f"bytes a row, against {format_bytes(self.raw_size)} raw (ratio {self.ratio:.3g})."
        ]
        if self.mode == "lossless":
            lines.append("Stored losslessly, with no components.")
        else:
            lines += [
                f"{counted(self.n_components, f'{self.mode} component')}, keeping {self.kept:.4%} "
                "of the variance.",
                f"Root-mean-square error {self.rmse:.4g}{units}; the worst column, "
                f"{printable(repr(self.worst_column))}, has {self.worst_rmse:.4g}.",
            ]
        if self.ratio <= 1:
            lines.append(
                "The file is no smaller than the raw numbers. A looser target would shrink it."
            )
        return "\n".join(lines)

    def _check_claims(self) -> None:
        length, sections = self.shape[0], self._header["sections"]
        if not (
            min(self.shape) >= 1
            and 1 <= self.chunk_rows <= max(CHUNK_CELLS // self.n_features, 1)
            and len(sections) == 1 + 2 * -(-length // self.chunk_rows)
            and 32 * self.n_features <= _MOST_DEFLATION * sections[0][0]
            and 0 <= self.n_components <= min(length, self.n_features)
            and self.n_components * self.n_features
            <= max(64 * _MOST_DEFLATION * sections[0][0], 2**20)
            and len(self.names or range(self.n_features)) == self.n_features
        ):
            raise ValueError("its header claims a size that its contents cannot have")

    @cached_property
    def _scheme(self) -> Scheme:
        _require_memory(24 * self.n_components * self.n_features, f"The axes of {self._file.path}")
        with self._file.guard():
            scheme = Scheme.unpack(self._file.section(0), self._header, self.n_features)
            scheme.prepare()
        return scheme

    def _with_axes(self) -> Scheme:
        if self.mode == "lossless":
            raise InputError(f"{self._file.path} is lossless, and has no codes. Use decompress.")
        return self._scheme

    def _span(self, rows: Rows) -> tuple[slice, int]:
        if isinstance(rows, range):
            rows = slice(rows.start, rows.stop, rows.step)
        elif isinstance(rows, tuple) and len(rows) == 2:
            rows = slice(*rows)
        if not isinstance(rows, slice | None) or (rows and (rows.step or 1) < 1):
            raise InputError(f"rows={rows!r} must be a forward slice, a range or (start, stop).")
        start, stop, step = (rows or slice(None)).indices(self.shape[0])
        return slice(start, max(start, stop)), step

    def _chunks(self, span: slice) -> list[slice]:
        stop = min(-(-span.stop // self.chunk_rows) * self.chunk_rows, self.shape[0])
        return spans(span.start - span.start % self.chunk_rows, stop, self.chunk_rows)

    def _labels(self, column: int, span: slice) -> Array:
        parts = []
        with self._file.guard():
            for chunk in self._chunks(span) or self._chunks(slice(0, 1)):
                packed = split(self._file.section(2 + 2 * (chunk.start // self.chunk_rows)))
                parts.append(unpack_labels(packed[column], chunk.stop - chunk.start))
        return np.concatenate(parts)[span.start % self.chunk_rows :][: span.stop - span.start]


class _Decoded(Source):
    def __init__(self, archive: Archive, codes: bool) -> None:
        self.archive, self.codes, self.granule = archive, codes, archive.chunk_rows
        self.scheme = archive._with_axes() if codes else archive._scheme
        self.shape = archive.shape[0], archive.n_components if codes else archive.n_features
        self.dtype = result_dtype(archive.dtype) if codes else archive.dtype
        self.fetch_seconds = 1e-8 * self.entries

    def read(self, span: slice) -> DenseBlock:
        return DenseBlock(self.gather(span, map))

    def gather(self, span: slice, run: Any) -> Array:
        """`run` maps a function over the chunks, with or without threads."""
        file, scheme, shape = (
            self.archive._file,
            self.scheme,
            (span.stop - span.start, self.shape[1]),
        )
        _require_memory(math.prod(shape) * self.dtype.itemsize, f"{shape[0]:,} rows of {file.path}")

        def fill(chunk: slice) -> None:
            section, length = (
                file.section(1 + 2 * (chunk.start // self.granule)),
                chunk.stop - chunk.start,
            )
            if self.codes:
                values = np.multiply(scheme.decode_codes(section, length), scheme.step, dtype=float)
            else:
                values = scheme.decode(section, length)
            first, stop = max(chunk.start, span.start), min(chunk.stop, span.stop)
            out[first - span.start : stop - span.start] = values[
                first - chunk.start : stop - chunk.start
            ]

        with file.guard():
            out = np.empty(shape, self.dtype)
            list(run(fill, self.archive._chunks(span)))
        return out


class _Labels:
    """One column of labels, decoded for the rows that are asked for."""

    def __init__(self, archive: Archive, column: int) -> None:
        self.archive, self.column = archive, column

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return self.archive._labels(self.column, self.archive._span(rows)[0])
        return np.asarray(self)[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


def _require_memory(needed: int, what: str) -> None:
    if needed > (available := memory_limit(None, needed)):
        raise MemoryLimitError(
            f"{what} take {format_bytes(needed)}, and {format_bytes(available)} is available. "
            "Read a range of rows, or use `prinax decompress`, which streams."
        )
