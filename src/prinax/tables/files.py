"""Reading one file, by the format that its extension names."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import IO, cast

from prinax.dataset import Dataset
from prinax.errors import InputError
from prinax.tables import array_files, cell_ranger, stores
from prinax.tables.choose import with_missing_codes, with_roles
from prinax.tables.parquet import read_parquet
from prinax.tables.reading import Reading
from prinax.tables.text_files import read_delimited, read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_file(name: str, reading: Reading) -> Dataset:
    path = Path(name)
    suffix = Path(name.lower().rstrip("/").removesuffix(".gz")).suffix
    try:
        if name == "-":
            return _read_text(cast("io.BufferedReader", sys.stdin.buffer), reading)
        if suffix in _WORKBOOKS:
            return read_workbook(path, reading)
        if suffix in (".parquet", ".pq"):
            return with_missing_codes(read_parquet(path, reading), reading)
        if suffix == ".npy":
            source, row_shape = array_files.read_npy(path)
            return with_roles(Dataset(source, row_shape=row_shape), reading)
        if suffix == ".npz":
            return with_roles(Dataset(array_files.read_npz(path, reading.key)), reading)
        if suffix in (".h5", ".hdf5", ".hdf", ".h5ad", ".zarr"):
            return with_roles(stores.read_store(path, reading), reading)
        if suffix == ".mtx":
            source = array_files.read_matrix_market(path)
            return with_roles(cell_ranger.with_names_beside(source, path), reading)
        with path.open("rb") as stream:
            return _read_text(stream, reading)
    except (InputError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        remedy = "" if isinstance(error, InputError) else ". It is damaged or cut short."
        raise InputError(f"{'Standard input' if name == '-' else name}: {error}{remedy}") from None


def _read_text(stream: io.BufferedReader, reading: Reading) -> Dataset:
    is_zipped = hasattr(stream, "peek") and stream.peek(2)[:2] == b"\x1f\x8b"
    return read_delimited(cast("IO[bytes]", gzip.open(stream)) if is_zipped else stream, reading)
