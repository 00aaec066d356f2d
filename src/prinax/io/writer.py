"""Results as CSV, TSV, Parquet or .npy, written atomically and a block at a time."""

import gzip
import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import chain, takewhile
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from prinax._util import tuning
from prinax._util.arrays import Array, DType, spans
from prinax._util.files import atomic_write, check_destination, check_not_read
from prinax._util.forks import require_polars
from prinax.errors import InputError
from prinax.io.dataset import Dataset
from prinax.io.frames.results import polars_frame
from prinax.io.header import Header
from prinax.io.text.apostrophes import guarded
from prinax.io.vectors import with_vectors_joined

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}

Part = tuple[Dataset, Array]


def table_format(path: str | PathLike[str]) -> str:
    """The format that the extension asks for, if a table can be written there."""
    check_destination(path)
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _SEPARATORS or (suffix in (".parquet", ".npy") and not name.endswith(".gz")):
        return suffix
    raise InputError(
        f"Cannot tell how to write {path}. End its name with .csv, .tsv, .parquet or .npy."
    )


def write_table(
    path: str | PathLike[str],
    dataset: Dataset,
    names: Sequence[str],
    compute: Callable[[Dataset], Any] = Dataset.to_numpy,
    row_shape: tuple[int, ...] | None = None,
    dtypes: Sequence[DType] = (),
    vectors: dict[str, int] | None = None,
) -> None:
    """Write `compute` of each block of rows under `names`, after the rows' IDs and labels.

    In Parquet, each of the `vectors` is one column.
    """
    suffix, matrix = table_format(path), dataset.matrix
    check_not_read(path, dataset.files)
    if suffix != ".npy":
        require_polars(f"Writing {path}")
    length = matrix.exact_length()
    most_written = tuning.BATCH_ENTRIES // max(len(names), 1) + 1
    rows = min(matrix.rows_holding(tuning.BATCH_ENTRIES), most_written)
    if matrix.against_grain:  # any part of the rows takes a pass over them all
        rows = most_written
    rows = math.ceil(rows / matrix.granule) * matrix.granule
    pieces = map(dataset.take_rows, spans(0, length, rows))
    parts = ((piece, _fetched(piece, compute(piece))) for piece in pieces)
    with atomic_write(path) as file:
        if suffix == ".npy":
            _write_npy(file, parts, (length, *((len(names),) if row_shape is None else row_shape)))
        elif suffix == ".parquet":
            spread = (_as_frame(part, names, dtypes, False) for part in parts)
            _write_parquet(file, (with_vectors_joined(frame, vectors or {}) for frame in spread))
        else:
            is_zipped = str(path).lower().endswith(".gz")
            frames = (_as_frame(part, names, dtypes, True) for part in parts)
            _write_text(file, frames, _SEPARATORS[suffix], is_zipped)


def _write_text(file: IO[bytes], frames: Iterator[Any], separator: str, is_zipped: bool) -> None:
    with gzip.GzipFile("", "wb", 1, file) if is_zipped else nullcontext(file) as out:
        for at, frame in enumerate(frames):
            text = io.BytesIO()  # so that a full disk raises Python's own error
            frame.write_csv(text, include_header=not at, separator=separator)
            out.write(text.getbuffer())


def _fetched(piece: Dataset, result: Any) -> Array:
    return result if isinstance(result, np.ndarray) else piece.matrix.fetch(result)


def _write_npy(file: IO[bytes], parts: Iterator[Part], shape: tuple[int, ...]) -> None:
    for at, (_piece, values) in enumerate(parts):
        if not at:
            header = {"descr": values.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        file.write(np.ascontiguousarray(values).data)


def _write_parquet(file: IO[bytes], frames: Iterator[Any]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import polars as pl
    from polars.io.plugins import register_io_source

    first = next(frames)
    # polars would wrap these in errors of its own, so they are kept here and end the batches.
    failures: list[BaseException] = []

    def batches(*_pushed_down: Any) -> Iterator[Any]:
        try:
            for frame in takewhile(lambda _frame: not failures, chain([first], frames)):
                pairs = zip(frame, first.dtypes, strict=True)
                yield pl.DataFrame([column.cast(dtype) for column, dtype in pairs])
        except BaseException as error:
            failures.append(error)

    class Sink(io.RawIOBase):
        def write(self, data: Any) -> int:
            try:
                file.write(data)
            except OSError as error:
                failures.append(error)
            return len(data)

    rows = register_io_source(batches, schema=first.schema)
    with ThreadPoolExecutor(1) as pool:  # this thread stays free to handle a signal
        try:
            pool.submit(rows.sink_parquet, cast("IO[bytes]", Sink())).result()
        except BaseException as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _as_frame(
    part: Part, names: Sequence[str], dtypes: Sequence[DType], for_spreadsheet: bool
) -> Any:
    import polars as pl

    piece, values = part
    labels = _naming_column(piece, len(values)) | piece.labels
    # The results keep their names, and a label that has one of them gives way.
    unique = Header([*names, *labels], len(names) + len(labels)).names
    texts = [_as_series(np.asarray(column), for_spreadsheet) for column in labels.values()]
    if for_spreadsheet:
        unique = guarded(pl.Series(unique)).to_list()
        texts = _all_guarded(texts, len(values))
    native = values.dtype.newbyteorder("=") if values.dtype != np.float16 else np.float32
    frame = polars_frame(values.astype(native, copy=False), unique[: len(names)], dtypes)
    named = [text.alias(name) for text, name in zip(texts, unique[len(names) :], strict=True)]
    columns = dict(zip([*labels, *names], [*named, *frame.get_columns()], strict=True))
    if len(columns) < len(unique) or tuple(names) != piece.names:
        return pl.DataFrame([*named, *frame.get_columns()])
    return pl.DataFrame([columns[name] for name in piece.in_table_order(columns)])


def _naming_column(piece: Dataset, length: int) -> dict[str, Array]:
    """The IDs. Without them, the rows' places, if their order cannot join them to the input."""
    if piece.ids is not None:
        return {piece.id_name: piece.ids}
    if not (places := piece.places).has_gaps:
        return {}
    heading = Header([*piece.labels, places.heading], len(piece.labels) + 1).names[-1]
    return {heading: places.find(np.arange(length))}


def _as_series(column: Array, as_text: bool) -> Any:
    """Labels keep their type where they all have one, and the format can hold it."""
    import polars as pl

    if column.dtype != object:
        return pl.Series(column)
    cells = column.tolist()
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and (kinds == {str} or not as_text):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(cells)).dtype != pl.Object:
                return series
    return pl.Series([*map(_label_text, cells)], dtype=pl.String)


def _label_text(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=_label_text)
    return None if cell is None else str(cell)


def _all_guarded(columns: list[Any], length: int) -> list[Any]:
    """The columns of text are guarded as one, since each call of polars has a fixed cost."""
    import polars as pl

    places = [at for at, column in enumerate(columns) if column.dtype == pl.String]
    if not places:
        return columns
    joined = guarded(pl.concat([columns[at] for at in places], rechunk=True))
    done = {at: joined.slice(number * length, length) for number, at in enumerate(places)}
    return [done.get(at, column) for at, column in enumerate(columns)]
