"""Reading a .pcz file: its summary, its rows, and its codes."""

import math
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from prinax._util.arrays import Array, result_dtype
from prinax._util.threads import in_order
from prinax._util.words import counted, format_bytes, printable
from prinax.compression.chunks import Chunks, Decoded, DecodedLabels
from prinax.compression.container import ContainerReader
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.messages import bad_option
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.prep.prepared import Preparation

Rows = slice | range | tuple[int | None, int | None] | None


def decompress(path: str | PathLike[str], rows: Rows = None) -> Any:
    """The data that `compress` stored, in its shape and dtype.

    A table comes back as a frame with its names, IDs and labels: pandas if it was, else polars.
    `rows` is a slice, a range or a (start, stop) pair, and decodes only the chunks that hold it.
    """
    return Archive(path).read(rows)


class Archive:
    """A .pcz file. Opening reads only its header, and printing it gives a summary.

    The file is not held open. If it is replaced or removed, reading raises `FileFormatError`.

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
    notes
        What does not come back as it was, such as columns that are lost in the error.
    input_notes
        What `compress` understood about its input, and which rows and columns it used. The file
        does not keep these.
    """

    input_notes: tuple[str, ...] = ()

    def __init__(self, path: str | PathLike[str]) -> None:
        self._file = ContainerReader(path)
        header = self._header = self._file.header
        with self._file.guard():
            self.shape: tuple[int, ...] = tuple(map(int, header["shape"]))
            self.dtype = np.dtype(header["dtype"])
            self._chunks = Chunks(self._file, self.shape)
            self.n_components, self.n_features = self._chunks.n_components, self._chunks.width
            names = header["names"]
            self.names: tuple[str, ...] | None = names and tuple(map(str, names))
            if names and len(names) != self.n_features:
                raise ValueError("its header has the wrong number of names")
            self.mode, self.scaled = str(header["mode"]), bool(header["scaled"])
            self.size, self.raw_size = self._file.size, math.prod(self.shape) * self.dtype.itemsize
            self.ratio = self.raw_size / self.size
            self.kept, self.rmse = 1 - float(header["loss"]), float(header["rmse"])
            worst, worst_rmse = header["worst_column"]
            self.worst_column: str | int = self.names[worst] if self.names else int(worst)
            self.worst_rmse = float(worst_rmse)
            self.notes = tuple(map(str, header.get("notes", ())))
            self._label_names = [str(name) for name in header["label_names"]]
            self._id_name = None if header["id_name"] is None else str(header["id_name"])
            self._column_order = tuple(map(str, header["column_order"]))

    def read(self, rows: Rows = None) -> Any:
        """What `decompress` gives."""
        span, step = self._span(rows)
        values = self._decoded(codes=False).gather(span, in_order)[::step]
        if self.names is None:
            return values.reshape(len(values), *self.shape[1:])
        from prinax.io.frames.results import labelled_frame

        table = self.dataset().take_rows(span)
        return labelled_frame(table, values, self._header.get("frame") or "polars", span, step)

    def codes(self, rows: Rows = None) -> Array:
        """The rows' scores under `model`, n x k, without decoding them to full width."""
        span, step = self._span(rows)
        return self._decoded(codes=True).gather(span, in_order)[::step]

    @cached_property
    def model(self) -> Model:
        """The model of the stored axes: `model.inverse_transform(codes)` gives the rows back."""
        scheme = self._decoded(codes=True).scheme
        with self._file.guard():
            total, residual, dimensions, *sigmas = map(float, self._header["norms"])
            singular_values = np.array(sigmas).reshape(scheme.n_components)
        reason = "the axes of a compressed file, rounded to the precision that its target needs"
        return Model(
            components=np.ascontiguousarray(scheme.axes.T, result_dtype(self.dtype)),
            singular_values=singular_values,
            resolved=singular_values > 0,
            total_norm=total,
            residual_norm=residual,
            residual_dimensions=dimensions,
            _columns=scheme.columns,
            n_samples=self.shape[0],
            total_weight=self.shape[0],
            ddof=1,
            centered=True,
            scaled=self.scaled,
            whiten=False,
            _preparation=Preparation(self.names, self.shape[1]),
            info=FitInfo("compressed", reason, 0, 1e-7, 1 - self.kept),
            _files=(self._file.real_path,),
        )

    def dataset(self, codes: bool = False) -> Dataset:
        """The rows or their codes, decoded as they are read, to fit or to write elsewhere."""
        has_ids = self._id_name is not None
        stored = enumerate(self._label_names, start=has_ids)
        return Dataset(
            self._decoded(codes),
            names=self.model._component_names if codes else self.names,
            ids=DecodedLabels(self._chunks, 0) if has_ids else None,
            id_name=self._id_name or "id",
            labels={name: DecodedLabels(self._chunks, column) for column, name in stored},
            column_dtypes=() if codes else self._chunks.scheme.column_dtypes,
            column_order=self._column_order,
            row_shape=None if codes else self.shape[1:],
            files=(self._file.real_path,),
        )

    def __repr__(self) -> str:
        shape = " x ".join(f"{length:,}" for length in self.shape)
        units = " standard deviations" * self.scaled
        row_bytes = self.size / self.shape[0]
        lines = [
            f"{shape} {self.dtype.name} in {format_bytes(self.size)}: {row_bytes:,.1f} "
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
            remedy = "A looser target would shrink it."
            lines.append(f"The file is no smaller than the raw numbers. {remedy}")
        return "\n".join([*lines, *map(printable, self.notes)])

    def _decoded(self, codes: bool) -> Decoded:
        if codes and self.mode == "lossless":
            raise InputError(f"{self._file.path} is lossless, and has no codes. Use decompress.")
        return Decoded(self._chunks, codes)

    def _span(self, rows: Rows) -> tuple[slice, int]:
        if isinstance(rows, range):
            rows = slice(rows.start, rows.stop, rows.step)
        elif isinstance(rows, tuple) and len(rows) == 2:
            rows = slice(*rows)
        if not isinstance(rows, slice | None) or (rows and (rows.step or 1) < 1):
            raise bad_option("rows", rows, "must be a forward slice, a range or (start, stop).")
        start, stop, step = (rows or slice(None)).indices(self.shape[0])
        return slice(start, max(start, stop)), step
