"""The envelope of models and summaries: an .npz archive with a JSON header, and no pickle."""

import json
import zipfile
from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from prinax._util.arrays import Array, portable_dtype
from prinax._util.files import atomic_write
from prinax.errors import FileFormatError

Header = dict[str, Any]


def write_npz(
    path: str | PathLike[str], kind: str, version: int, header: Header, arrays: dict[str, Array]
) -> None:
    text = json.dumps({"format": f"prinax-{kind}", "version": version, **header})
    portable: dict[str, Any] = {
        name: array.astype(portable_dtype(array.dtype).newbyteorder("<"), copy=False)
        for name, array in arrays.items()
    }
    with atomic_write(path) as file:
        np.savez(file, header=np.bytes_(text), **portable)


def read_npz[T](
    path: str | PathLike[str],
    kind: str,
    version: int,
    interpret: Callable[[Header, dict[str, Array]], T],
) -> T:
    """`interpret(header, arrays)`, where any error means that the file is damaged."""
    foreign = FileFormatError(
        f"{path} is not a prinax {kind}. Give a file that prinax saved as one."
    )
    with open(path, "rb") as file:
        if file.read(4) != b"PK\x03\x04":
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                if "header.npy" not in archive.namelist():
                    raise foreign
                header = json.loads(_member(archive, "header").item())
                if header["format"] != f"prinax-{kind}":
                    raise foreign
                if header["version"] > version:
                    raise FileFormatError(
                        f"{path} has {kind} format version {header['version']}, which is newer "
                        f"than this release reads ({version}). Upgrade prinax."
                    )
                names = {name.removesuffix(".npy") for name in archive.namelist()} - {"header"}
                return interpret(header, {name: _member(archive, name) for name in names})
        except FileFormatError:
            raise
        except Exception as error:  # zipfile, zlib, NumPy and json each have their own
            raise FileFormatError(
                f"{path} is damaged ({error}). Restore it from a copy, or make it again."
            ) from None


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        if stream.read(1):  # reaching the end is also what tests the checksum
            raise ValueError(f"{name} has the wrong length")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
