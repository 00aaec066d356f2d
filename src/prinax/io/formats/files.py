"""Reading one file or folder, by the format that its first bytes or its extension name."""

import gzip
import io
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import cast

from prinax.errors import InputError
from prinax.io.column_options import with_missing_codes, with_roles
from prinax.io.dataset import Dataset
from prinax.io.formats import array_files, cell_ranger, signatures, stores
from prinax.io.formats.delimited import read_delimited
from prinax.io.formats.gzipped import unpacked
from prinax.io.formats.matrix_market import read_matrix_market
from prinax.io.formats.parquet import read_parquet
from prinax.io.formats.parquet_folders import parts_in
from prinax.io.request import ReadRequest
from prinax.matrix.stamp import Stamp

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET, _HDF5 = (".parquet", ".pq"), (".h5", ".hdf5", ".hdf", ".h5ad")
_BINARY = (*_WORKBOOKS, *_PARQUET, *_HDF5, ".npy", ".npz")
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")


def read_file(name: str, request: ReadRequest) -> Dataset:
    path = Path(name)
    try:
        if name == "-":
            return _read_stream(_standard_input(), None, request)
        dataset = _read_folder(path, request) if path.is_dir() else _read_whole(path, request)
    except (InputError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        remedy = "" if isinstance(error, InputError) else ". It is damaged or cut short."
        raise InputError(f"{'Standard input' if name == '-' else name}: {error}{remedy}") from None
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
        return with_missing_codes(read_parquet(parts, request), request)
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
    head = stream.peek(signatures.HEAD_BYTES)[: signatures.HEAD_BYTES]
    named = Path(path.name.lower().removesuffix(".gz")).suffix if path else ""
    suffix = signatures.format_of(head) or named
    if suffix not in (*_WORKBOOKS, ".npz"):  # these are zip archives or Office documents
        signatures.refuse_other_format(head)
    if suffix == ".mtx":
        matrix = read_matrix_market(stream)
        dataset = cell_ranger.with_names_beside(matrix, path) if path else Dataset(matrix)
        return with_roles(dataset, request)
    if suffix not in _BINARY:
        if request.options["encoding"] is None:
            signatures.refuse_binary(head)
        return read_delimited(stream, request)
    if path is None or stream is not file or not file.seekable():
        raise InputError(
            f"{suffix} data cannot be read from a pipe or through gzip. Give the unpacked file."
        )
    return _read_binary(path, suffix, request)


def _read_binary(path: Path, suffix: str, request: ReadRequest) -> Dataset:
    if suffix in _WORKBOOKS:
        from prinax.io.formats.workbooks import read_workbook

        return read_workbook(path, request)
    if suffix in _PARQUET:
        return with_missing_codes(read_parquet({path: {}}, request), request)
    if suffix in _HDF5:
        return with_roles(stores.read_hdf5(path, request), request)
    if suffix == ".npz":
        return with_roles(Dataset(array_files.read_npz(path, request.options["key"])), request)
    matrix, row_shape = array_files.read_npy(path)
    return with_roles(Dataset(matrix, row_shape=row_shape), request)
