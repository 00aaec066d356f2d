"""How one file turns rows into bytes and back: its mean, scale, axes and step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from prinax._util.arrays import FLOAT32, FLOAT64, Array, DType, result_dtype
from prinax.compression.container import joined, pack_array, split, unpack_array
from prinax.compression.entropy import decode_matrix, encode_matrix
from prinax.compression.local_axes import LocalAxes
from prinax.compression.row_coder import RowCoder
from prinax.matrix.block import Block, needs_exact_shift
from prinax.matrix.dense import DenseBlock, DenseMatrix
from prinax.matrix.kernels.coding import N_TOKENS
from prinax.solvers.dual import completed
from prinax.standardize.columns import PER_COLUMN, ColumnStatistics
from prinax.standardize.standardized import Standardized

# A score that only just rounds to ±1 costs more in bits than it saves in error.
DEAD_ZONE = 0.57
_MOST_ROTATED = 512


def quantized(steps: Array) -> Array:
    """Scores, in units of the step, as whole numbers. Those in the dead zone become 0."""
    codes: Array = np.rint(steps)
    codes *= np.abs(steps) > DEAD_ZONE
    return codes


@dataclass(frozen=True, eq=False)
class Scheme:
    """What a file's writer and reader share to turn a chunk of rows into bytes and back.

    `mode` is "quantized", "plain" (float scores) or "lossless" (the values themselves).
    `stored_axes` is p x k: whole numbers when quantised, whose directions alone count. `step` is
    the size of one unit of a code, and `working` the precision that rows are rebuilt in.
    """

    mode: str
    dtype: DType
    columns: ColumnStatistics
    stored_axes: Array
    step: float = 1.0
    working: DType = FLOAT64
    #: See `Dataset.column_dtypes`. Rebuilt values are rounded to these.
    column_dtypes: tuple[DType, ...] = ()
    #: Many rows are coded in short runs, each on the shared axes or on its cluster's `local` ones.
    coder: RowCoder | None = None
    local: LocalAxes | None = None
    #: A writer's function from scores in steps to local scores and clusters.
    localize: Callable[[Array], tuple[Array, Array]] | None = None

    @property
    def version(self) -> int:
        """The first version of the format that holds it."""
        return 2 if self.coder else 1

    @property
    def n_components(self) -> int:
        return int(self.stored_axes.shape[1])

    @cached_property
    def axes(self) -> Array:
        """The stored axes, made orthonormal again if they were rounded."""
        if self.mode != "quantized" or not self.n_components:
            return self.stored_axes
        rounded = self.stored_axes.astype(FLOAT64)
        directions = rounded / np.linalg.norm(rounded, axis=0)
        axes = completed(directions, np.zeros(self.n_components, bool))
        return np.asarray(axes * np.sign(np.einsum("ij,ij->j", axes, rounded)))

    def with_step(self, step: float, **changes: Any) -> Scheme:
        """A changed scheme that need not work its axes out again."""
        changed = replace(self, step=step, **changes)
        vars(changed)["axes"] = self.axes
        return changed

    def prepare(self) -> None:
        """Work out the axes now, so that threads can share the scheme."""
        _ = self._scorer, self._rebuilder

    def scores(self, values: Array) -> Array:
        """Rows on the shared axes, in steps."""
        return np.asarray(self._scorer(slice(None), DenseBlock(values)).dense())

    def rebuild(self, codes: Array, limits: Array) -> Array:
        """Rows in the original dtype, within the least and greatest value that they had."""
        deviations = codes.astype(self.working, copy=False) @ self._rebuilder
        rows = self._with_mean(deviations, limits)
        for dtype, columns in self._narrower_columns.items():
            rows[:, columns] = _nearest(rows[:, columns], dtype)
        return rows

    def encode(self, block: Block) -> tuple[bytes, Array]:
        """A chunk's bytes, and the rows that they will give back."""
        values = block.dense()
        if self.mode == "lossless":
            return pack_array(values.T), values
        codes = self.scores(values)
        limits = np.array([values.min(), values.max()], self.dtype)
        if self.mode == "plain":
            codes = codes.astype(result_dtype(self.dtype))
            packed = pack_array(codes.T)
        elif self.coder is None:
            codes = quantized(codes)
            packed = encode_matrix(codes.astype(_whole_dtype(codes)))
        else:
            codes, clusters = (
                self.localize(codes) if self.localize else (codes, np.zeros(len(codes), int))
            )
            packed = self.coder.encode(codes := np.ascontiguousarray(quantized(codes)), clusters)
            codes = self.local.to_shared(codes, clusters) if self.local else codes
        return joined([pack_array(limits), packed]), self.rebuild(codes, limits)

    def decode_codes(self, chunk: bytes, length: int, rows: Array) -> Array:
        """The scores, in steps, of these of a chunk's `length` rows, which are in order."""
        packed = split(chunk)[1]
        if self.coder:
            codes, clusters = self.coder.decode(packed, length, rows, self.working)
            return self.local.to_shared(codes, clusters) if self.local else codes
        if self.mode == "quantized":
            return decode_matrix(packed, (length, self.n_components), self.working)[rows]
        codes = unpack_array(packed, length * self.n_components, result_dtype(self.dtype))
        return codes.reshape(self.n_components, length).T[rows]

    def decode(self, chunk: bytes, length: int, rows: Array) -> Array:
        if self.mode == "lossless":
            width = len(self.columns.mean)
            return unpack_array(chunk, length * width, self.dtype).reshape(width, length).T[rows]
        limits = unpack_array(split(chunk)[0], 2, self.dtype)
        if self.coder:
            return self.rebuild(self.decode_codes(chunk, length, rows), limits)
        return self.rebuild(self.decode_codes(chunk, length, np.arange(length)), limits)[rows]

    def pack(self) -> tuple[bytes, dict[str, Any]]:
        """The scheme's own section, and its part of the header."""
        is_whole = self.mode == "quantized"
        axes = encode_matrix(self.stored_axes) if is_whole else pack_array(self.stored_axes)
        vectors = np.concatenate([getattr(self.columns, name) for name in PER_COLUMN])
        header: dict[str, Any] = {
            "mode": self.mode,
            "dtype": self.dtype.str,
            "working": self.working.name,
            "k": self.n_components,
            "step": self.step,
        }
        if self.column_dtypes:
            header["column_dtypes"] = [dtype.str for dtype in self.column_dtypes]
        parts = [pack_array(vectors), axes]
        if self.coder:
            header["clusters"] = len(self.coder.levels)
            parts.append(self.coder.pack())
        if self.local:
            header |= {"rotated": self.local.width, "grain": self.local.grain}
            parts.append(self.local.pack())
        return joined(parts), header

    @classmethod
    def unpack(cls, section: bytes, header: dict[str, Any], width: int) -> Scheme:
        mode, dtype, n_components = header["mode"], np.dtype(header["dtype"]), header["k"]
        own = tuple(map(np.dtype, header.get("column_dtypes", ())))
        are_numbers = all(each.kind in "fiub" for each in (dtype, *own)) and len(own) in (0, width)
        if mode not in ("quantized", "plain", "lossless") or not are_numbers:
            raise ValueError("its header has an unknown mode or dtype")
        vectors, packed, *more = split(section)
        columns = ColumnStatistics(*unpack_array(vectors, 4 * width, FLOAT64).reshape(4, width))
        working = {"float32": FLOAT32, "float64": FLOAT64}[header["working"]]
        if mode == "quantized":
            axes = decode_matrix(packed, (width, n_components), np.int64)
        else:
            axes = unpack_array(packed, width * n_components, result_dtype(dtype))
            axes = axes.reshape(width, n_components)
        coder = local = None
        if "clusters" in header:
            n_clusters, n_rotated = int(header["clusters"]), int(header.get("rotated", 0))
            if not (
                0 < n_clusters <= N_TOKENS and 0 <= n_rotated <= min(n_components, _MOST_ROTATED)
            ):
                raise ValueError("its header claims clusters that it cannot have")
            coder = RowCoder.unpack(more[0], (n_clusters, n_components))
            if n_rotated:
                local = LocalAxes.unpack(more[1], (n_clusters, n_rotated), float(header["grain"]))
        return cls(mode, dtype, columns, axes, float(header["step"]), working, own, coder, local)

    def _with_mean(self, deviations: Array, limits: Array) -> Array:
        mean, remainder = self.columns.mean, self.columns.mean_remainder
        if needs_exact_shift(self.dtype, mean):
            # float64 cannot hold such values, so whole deviations are added as integers.
            base = np.clip(np.rint(mean), *np.nextafter(limits.astype(FLOAT64), 0))
            steps = np.rint(deviations + ((mean - base) + remainder)).clip(-(2.0**62), 2.0**62)
            rows = base.astype(self.dtype) + steps.astype(np.int64).astype(self.dtype)
            return np.asarray(np.clip(rows, *limits))
        deviations += mean.astype(self.working)
        np.clip(deviations, *limits.astype(self.working), out=deviations)
        if self.dtype.kind != "f":
            np.rint(deviations, out=deviations)
        return np.asarray(deviations, self.dtype)

    @cached_property
    def _narrower_columns(self) -> dict[DType, list[int]]:
        return {
            dtype: [column for column, own in enumerate(self.column_dtypes) if own == dtype]
            for dtype in set(self.column_dtypes) - {self.dtype}
        }

    @cached_property
    def _scorer(self) -> Any:
        shape = DenseMatrix(np.empty((0, len(self.axes)), self.dtype))
        standardized = Standardized(shape, self.columns, dtype=self.working)
        return standardized.multiplier(self.axes / self.step)

    @cached_property
    def _rebuilder(self) -> Array:
        return np.asarray(self.axes.T * (self.columns.scale * self.step), self.working)


def _nearest(values: Array, dtype: DType) -> Array:
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    limits = np.iinfo(dtype)
    most = np.floor(np.nextafter(limits.max + 1.0, 0))  # float64 rounds the largest int64 up
    return np.asarray(np.rint(values, dtype=FLOAT64).clip(limits.min, most))


def _whole_dtype(codes: Array) -> type:
    largest = max(codes.max(initial=0), -codes.min(initial=0))
    return np.int8 if largest < 2**7 else np.int16 if largest < 2**15 else np.int64
