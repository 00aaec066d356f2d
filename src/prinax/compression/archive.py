"""Reading a .pcz file: its summary, its rows, and its codes."""

import math
from dataclasses import replace
from functools import cached_property
from numbers import Integral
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
from prinax.io.grid import Grid
from prinax.io.vectors import whole_vectors
from prinax.matrix.dense import DenseMatrix
from prinax.model.info import FitInfo
from prinax.model.model import Model
from prinax.prep.prepared import Preparation

Rows = int | list[int] | Array | slice | range | tuple[int | None, int | None] | None


def decompress(path: str | PathLike[str], rows: Rows = None) -> Any:
    """The data that `compress` stored, in its shape and dtype.

    A table comes back as a frame with its names, IDs and labels: pandas if it was, else polars.
    `rows` is a slice, a range, a (start, stop) pair, a list or an array of positions in any order,
    or one position, which gives that row alone. Only the parts that hold them are decoded.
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
            columns = [*(self.names or ()), *self._label_names]
            self._vectors = whole_vectors(dict(header.get("vectors", {})), columns)
            self._id_name = None if header["id_name"] is None else str(header["id_name"])
            self._column_order = tuple(map(str, header["column_order"]))

    def read(self, rows: Rows = None) -> Any:
        """What `decompress` gives."""
        wanted = self._positions(rows)
        values = self._decoded(codes=False).gather(wanted, in_order)
        if self.names is None:
            values = values.reshape(len(values), *self.shape[1:])
            return values[0] if isinstance(rows, Integral) else values
        from prinax.io.frames.results import labelled_frame

        return labelled_frame(self.dataset(), values, self._header.get("frame") or "polars", wanted)

    def codes(self, rows: Rows = None) -> Array:
        """The rows' scores under `model`, n x k, without decoding them to full width."""
        codes = self._decoded(codes=True).gather(self._positions(rows), in_order)
        return codes[0] if isinstance(rows, Integral) else codes

    @cached_property
    def model(self) -> Model:
        """The model of the stored axes: `model.inverse_transform(codes)` gives the rows back.

        Unlike `read`, that neither clips them to the data's range nor rounds them to its dtype.
        """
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
            centered=bool(self._header.get("centered", True)),
            scaled=self.scaled,
            whiten=False,
            _preparation=Preparation(
                self.names,
                self.n_features,
                grid=Grid(self.shape[1:]) if len(self.shape) > 2 else None,
            ),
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
            vectors={} if codes else self._vectors,
            row_shape=None if codes else self.shape[1:],
            files=(self._file.real_path,),
        )

    def _listed(self, rows: list[int], codes: bool) -> Dataset:
        """These rows of `dataset`, in memory."""
        table, wanted = self.dataset(codes), np.asarray(self._positions(rows))
        values = DenseMatrix(self._decoded(codes).gather(wanted, in_order))
        return replace(table.take_rows(wanted), matrix=values)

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

    def _positions(self, rows: Rows) -> range | Array:
        length = self.shape[0]
        if isinstance(rows, range):
            rows = slice(rows.start, rows.stop, rows.step)
        elif isinstance(rows, tuple) and len(rows) == 2:
            rows = slice(*rows)
        if isinstance(rows, slice | None):
            return range(length)[rows or slice(None)]
        positions = np.atleast_1d(rows)
        if positions.ndim > 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise InputError("rows takes a list of whole positions, one position, or a slice.")
        if len(outside := positions[(positions < -length) | (positions >= length)]):
            raise InputError(f"There is no row {outside[0]}: they run from 0 to {length - 1:,}.")
        return positions.astype(np.int64) % length
