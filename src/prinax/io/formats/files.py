"""Opening one file, pipe or folder, and handing it to the reader of its format."""

import gzip
import io
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import cast

from prinax.errors import InputError
from prinax.io.column_options import with_roles
from prinax.io.dataset import Dataset
from prinax.io.formats import cell_ranger, stores
from prinax.io.formats.gzipped import unpacked
from prinax.io.formats.parquet import read_parquet
from prinax.io.formats.parquet_folders import parts_in
from prinax.io.formats.table import OpenFile, format_of
from prinax.io.formats.unreadable import refuse_other_format
from prinax.io.request import ReadRequest
from prinax.matrix.stamp import Stamp
from prinax.messages import message_of

_HEAD_BYTES = 4096
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")


def read_file(name: str, request: ReadRequest) -> Dataset:
    path = Path(name)
    try:
        if name == "-":
            return _read_stream(_standard_input(), None, request)
        dataset = _read_folder(path, request) if path.is_dir() else _read_whole(path, request)
    except (InputError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        remedy = "" if isinstance(error, InputError) else ". It is damaged or cut short."
        raise InputError(
            f"{'Standard input' if name == '-' else name}: " + message_of(error) + remedy
        ) from None
    return replace(dataset, files=tuple(dict.fromkeys([name, *dataset.files])))


def _standard_input() -> io.BufferedReader:
    stream = cast("io.BufferedReader", sys.stdin.buffer)
    return stream if hasattr(stream, "peek") else io.BufferedReader(io.BytesIO(stream.read()))


def _read_folder(folder: Path, request: ReadRequest) -> Dataset:
    if folder.suffix.lower() == ".zarr" or any((folder / n).exists() for n in _ZARR_METADATA):
        return with_roles(stores.read_zarr(folder, request), request)
    if matrix := cell_ranger.matrix_in(folder):
        return _read_whole(matrix, request)
    if parts := parts_in(folder):
        return read_parquet(parts, request)
    raise InputError(
        "It is a folder, and not one of Parquet, Zarr or Cell Ranger. "
        f"Name the files in it, as in '{folder / '*.csv'}'."
    )


def _read_whole(path: Path, request: ReadRequest) -> Dataset:
    with path.open("rb") as file:
        stamp = Stamp(file)
        try:
            dataset = _read_stream(file, path, request)
        finally:  # a change is also the true cause of an error
            stamp.check()
    return replace(dataset, files=(str(path), *dataset.files))


def _read_stream(file: io.BufferedReader, path: Path | None, request: ReadRequest) -> Dataset:
    stream = unpacked(file)
    head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
    extension = Path(path.name.lower().removesuffix(".gz")).suffix if path else ""
    opened = OpenFile(stream, head, path, extension, stream is file and file.seekable())
    file_format = format_of(opened)
    if not file_format.is_archive:
        refuse_other_format(head)
    return file_format.read(opened, request)
