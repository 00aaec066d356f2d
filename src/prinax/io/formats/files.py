"""Opening one file, pipe or folder, and handing it to the reader of its format.

A new format needs a module for its reader, and an entry in `FORMATS`. A reader of bare numbers
ends with `with_roles`, which applies the options that choose columns.
"""

import io
import re
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, cast

from prinax.errors import InputError
from prinax.io.arrays import as_matrix
from prinax.io.column_options import with_roles
from prinax.io.dataset import Dataset
from prinax.io.fields import read_field
from prinax.io.formats import array_files, cell_ranger, stores
from prinax.io.formats.arff import read_arff
from prinax.io.formats.delimited import read_delimited
from prinax.io.formats.matrix_market import read_matrix_market
from prinax.io.formats.phylip import is_phylip, read_phylip
from prinax.io.formats.unpacking import EXTENSIONS, unpacked
from prinax.io.formats.unreadable import refuse_binary, refuse_other_format, refuse_other_genotypes
from prinax.io.grid import Grid
from prinax.io.recognize import is_field, kind_of
from prinax.io.request import ReadRequest
from prinax.matrix.stamp import Stamp
from prinax.messages import message_of

_HEAD_BYTES = 4096
_NETCDF_EXTENSIONS = (".nc", ".nc4", ".cdf")
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")


class OpenFile(NamedTuple):
    """A file or a pipe, unpacked if it was compressed. `head` holds the first bytes of `stream`."""

    stream: io.BufferedReader
    head: bytes
    #: None for standard input.
    path: Path | None
    #: In lower case, and without any .gz, .bz2, .xz or .zst.
    extension: str
    is_seekable: bool

    def seekable_path(self) -> Path:
        """For a reader that opens the file itself."""
        if self.path is None or not self.is_seekable:
            kind = _format_of(self).extensions
            raise InputError(
                f"{self.extension if self.extension in kind else kind[0]} data cannot be read "
                "from a pipe or a compressed file. Give the unpacked file."
            )
        return self.path


class Format(NamedTuple):
    read: Callable[[OpenFile, ReadRequest], Dataset]
    extensions: tuple[str, ...]
    #: A pattern for the first bytes, which counts for more than any extension.
    signature: bytes | None = None
    #: It starts like any zip archive or Office document, so only its extension tells it.
    is_archive: bool = False


def _text(file: OpenFile, request: ReadRequest) -> Dataset:
    if request.options["encoding"] is None:
        refuse_binary(file.head)
    is_counted = request.triangle and is_phylip(file.head)
    return (read_phylip if is_counted else read_delimited)(file.stream, request)


def _arff(file: OpenFile, request: ReadRequest) -> Dataset:
    return read_arff(file.stream, request)


def _workbook(file: OpenFile, request: ReadRequest) -> Dataset:
    from prinax.io.formats.workbooks import read_workbook

    return read_workbook(file.seekable_path(), request)


def _parquet(file: OpenFile, request: ReadRequest) -> Dataset:
    from prinax.io.formats.parquet import read_parquet

    return read_parquet({file.seekable_path(): {}}, request)


def _npy(file: OpenFile, request: ReadRequest) -> Dataset:
    matrix, row_shape = array_files.read_npy(file.seekable_path())
    grid = Grid(row_shape) if len(row_shape) > 1 else None
    return with_roles(Dataset(matrix, row_shape=row_shape, grid=grid), request)


def _npz(file: OpenFile, request: ReadRequest) -> Dataset:
    array = array_files.read_npz(file.seekable_path(), request.options["key"])
    kind = kind_of(array)
    dataset = read_field(array, kind) if is_field(array) else Dataset(as_matrix(array, kind))
    return with_roles(dataset, request)


def _hdf5(file: OpenFile, request: ReadRequest) -> Dataset:
    if file.extension in _NETCDF_EXTENSIONS and not find_spec("h5py"):
        return _netcdf(file, request)
    return with_roles(stores.read_store(file.seekable_path(), request), request)


def _netcdf(file: OpenFile, request: ReadRequest) -> Dataset:
    from prinax.io.formats.netcdf import read_netcdf

    return with_roles(read_netcdf(file.seekable_path(), request), request)


def _plink(file: OpenFile, request: ReadRequest) -> Dataset:
    from prinax.io.formats.plink import read_plink

    return with_roles(read_plink(file.seekable_path()), request)


def _matrix_market(file: OpenFile, request: ReadRequest) -> Dataset:
    matrix = read_matrix_market(file.stream)
    dataset = cell_ranger.with_names_beside(matrix, file.path) if file.path else Dataset(matrix)
    return with_roles(dataset, request)


FORMATS = (
    Format(_workbook, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), is_archive=True),
    Format(_parquet, (".parquet", ".pq"), rb"PAR1\x15"),
    Format(_npy, (".npy",), rb"\x93NUMPY"),
    Format(_npz, (".npz",), is_archive=True),
    Format(_hdf5, (".h5", ".hdf5", ".hdf", ".h5ad"), rb"\x89HDF\r\n\x1a\n"),
    Format(_netcdf, _NETCDF_EXTENSIONS, rb"CDF[\x01\x02\x05]"),
    Format(_plink, (".bim", ".fam"), rb"\x6c\x1b[\x00\x01]"),
    Format(_matrix_market, (".mtx",), rb"(?i)%%MatrixMarket\s"),
    Format(_arff, (".arff",), rb"(?i)(\s*%.*\n)*\s*@relation\s"),
)
_DELIMITED_TEXT = Format(_text, ())


def _format_of(file: OpenFile) -> Format:
    """By the first bytes, or else by the extension. Any other file is taken for delimited text."""
    signed = [each for each in FORMATS if each.signature and re.match(each.signature, file.head)]
    named = [each for each in FORMATS if file.extension in each.extensions]
    return (signed or named or [_DELIMITED_TEXT])[0]


def read_file(name: str, request: ReadRequest) -> Dataset:
    path = Path(name)
    try:
        if name == "-":
            return _read_stream(_standard_input(), None, request)
        dataset = _read_folder(path, request) if path.is_dir() else _read_whole(path, request)
    except (InputError, EOFError, zlib.error) as error:
        remedy = "" if isinstance(error, InputError) else ". It is damaged or cut short."
        source = "Standard input" if name == "-" else name
        raise InputError(f"{source}: " + message_of(error) + remedy) from None
    return replace(dataset, files=tuple(dict.fromkeys([name, *dataset.files])))


def _standard_input() -> io.BufferedReader:
    stream = cast("io.BufferedReader", sys.stdin.buffer)
    return stream if hasattr(stream, "peek") else io.BufferedReader(io.BytesIO(stream.read()))


def _read_folder(folder: Path, request: ReadRequest) -> Dataset:
    if folder.suffix.lower() == ".zarr" or any((folder / n).exists() for n in _ZARR_METADATA):
        return with_roles(stores.read_store(folder, request), request)
    if matrix := cell_ranger.matrix_in(folder):
        return _read_whole(matrix, request)
    from prinax.io.formats.parquet import read_parquet
    from prinax.io.formats.parquet_folders import parts_in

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
    name = Path(path.name.lower() if path else "")
    extension = (Path(name.stem) if name.suffix in EXTENSIONS else name).suffix
    opened = OpenFile(stream, head, path, extension, stream is file and file.seekable())
    file_format = _format_of(opened)
    if not file_format.is_archive:
        refuse_other_genotypes(head, path)
        refuse_other_format(head)
    return file_format.read(opened, request)
