"""The .pcz container: checksummed sections, and a header at the end that lists them.

docs/formats.md describes the layout.
"""

import json
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from os import PathLike
from typing import IO, Any

import numpy as np

from prinax._util.arrays import Array, DType
from prinax.errors import FileFormatError, MemoryLimitError, PrinaxError

MAGIC, VERSION = b"\x89PCZ\r\n\x1a\n", 2

_START = struct.Struct("<8sI")
_END = struct.Struct("<QI4s")  # the header's length and checksum
_END_MAGIC = b"PCZ."
_MOST_HEADER_BYTES = 2**28


class ContainerWriter:
    def __init__(self, file: IO[bytes], version: int) -> None:
        self.file = file
        self.sections: list[tuple[int, int]] = []
        file.seek(0)
        file.truncate()
        file.write(_START.pack(MAGIC, version))

    def add(self, section: bytes) -> None:
        self.sections.append((len(section), zlib.crc32(section)))
        self.file.write(section)

    def close(self, header: dict[str, Any]) -> int:
        """Write the header, and give the size of the file."""
        text = json.dumps(header | {"sections": self.sections}, separators=(",", ":"))
        packed = zlib.compress(text.encode())
        self.file.write(packed + _END.pack(len(packed), zlib.crc32(packed), _END_MAGIC))
        return self.file.tell()


class ContainerReader:
    """Reads sections on demand, from any thread. The file is open only during a read."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path, self.real_path = os.fspath(path), os.path.realpath(path)
        with open(path, "rb") as file, self.guard():
            self.size = os.fstat(file.fileno()).st_size
            self.header = self._read_header(file)

    def section(self, number: int) -> bytes:
        """One section, if the file is the same. Its end has a checksum of the other checksums."""
        offset, (length, checksum) = int(self._offsets[number]), self.header["sections"][number]
        with suppress(FileNotFoundError), open(self.real_path, "rb") as file:
            file.seek(self.size - _END.size)
            if file.read(_END.size + 1) == self._end:
                return _checked(file, offset, length, checksum, f"section {number}")
        raise FileFormatError(
            f"{self.path} has been replaced or removed since it was opened. Open it again."
        )

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Whatever goes wrong while the file's contents are interpreted, the file is damaged."""
        try:
            yield
        except PrinaxError, OSError:
            raise
        except MemoryError:
            raise MemoryLimitError(
                f"{self.path} needs more memory than is available. Read fewer rows at a time."
            ) from None
        except Exception as error:
            raise FileFormatError(
                f"{self.path} is damaged ({error}). Restore it from a copy, or compress again."
            ) from None

    def _read_header(self, file: IO[bytes]) -> dict[str, Any]:
        start = file.read(_START.size)
        if not start or not MAGIC.startswith(start[:8]):
            raise FileFormatError(
                f"{self.path} is not a prinax compressed file, or its start is damaged."
            )
        if self.size < _START.size + _END.size:
            raise ValueError("it is cut short")
        self.version = version = _START.unpack(start)[1]
        if not 1 <= version <= VERSION:
            raise FileFormatError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{VERSION}. It is from a newer release, or damaged. Upgrade prinax."
            )
        file.seek(self.size - _END.size)
        self._end = file.read()
        length, checksum, magic = _END.unpack(self._end)
        position = self.size - _END.size - length
        if magic != _END_MAGIC or position < _START.size:
            raise ValueError("its end is missing, so it may be cut short")
        packed = _checked(file, position, length, checksum, "its header")
        header: dict[str, Any] = json.loads(inflate(packed, _MOST_HEADER_BYTES))
        if version != 1 + ("clusters" in header):
            raise ValueError("its version and its header disagree")
        lengths = [length for length, _checksum in header["sections"]]
        if min(lengths) < 0 or _START.size + sum(lengths) != position:
            raise ValueError("its sections do not add up to its size")
        self._offsets = np.cumsum([_START.size, *lengths])
        return header


def _checked(file: IO[bytes], offset: int, length: int, checksum: int, name: str) -> bytes:
    file.seek(offset)
    data = file.read(length)
    if zlib.crc32(data) != checksum:
        raise ValueError(f"{name} fails its checksum")
    return data


def joined(parts: Sequence[bytes]) -> bytes:
    return struct.pack(f"<{len(parts) + 1}I", len(parts), *map(len, parts)) + b"".join(parts)


def split(data: bytes) -> list[bytes]:
    (count,) = struct.unpack_from("<I", data)
    lengths = np.frombuffer(data, "<u4", count, 4).tolist()
    edges = accumulate(lengths, initial=4 + 4 * count)
    return [data[first:stop] for first, stop in pairwise(edges)]


def inflate(data: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj()
    result = inflater.decompress(data, most + 1)
    if not inflater.eof or len(result) > most:
        raise ValueError("a part is larger than its header says")
    return result


def pack_array(values: Array) -> bytes:
    """Losslessly. Bytes of like significance go together, which deflates far better."""
    little = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1)
    planes = little.view(np.uint8).reshape(-1, values.itemsize).T
    return zlib.compress(planes.tobytes(), level=1 if values.size > 2**16 else 9)


def unpack_array(data: bytes, count: int, dtype: DType) -> Array:
    planes = np.frombuffer(inflate(data, count * dtype.itemsize), np.uint8)
    little = planes.reshape(dtype.itemsize, count).T.copy().view(dtype.newbyteorder("<"))
    return little.reshape(count).astype(dtype, copy=False)
