"""Streams that may be compressed, unpacked only as far as real data would go."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from typing import IO, Any

from prinax._util import limits
from prinax.errors import InputError

EXTENSIONS = (".gz", ".bz2", ".xz", ".zst")
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
#: Matches the start of any stream that can be unpacked.
PACKED_START = b"|".join(_OPENERS)


def unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    for signature, opener in _OPENERS.items():
        if re.match(signature, stream.peek(10)):
            return io.BufferedReader(_Unpacking(stream, opener))
    return stream


class _Counted:
    """Counts what is read, since a pipe cannot tell its position."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.count = stream, 0

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        self.count += len(data)
        return data


class _Unpacking(io.RawIOBase):
    def __init__(self, stream: IO[bytes], opener: Callable[[Any], Any]) -> None:
        self.packed = _Counted(stream)
        self.content = _Counted(opener(self.packed))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.content.read(min(len(buffer), 2**20))
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"{error}. It is damaged or cut short.") from None
        remedy = "If it really is data, unpack it first."
        limits.TEXT_INFLATION.check(self.content.count, self.packed.count, "Its start", remedy)
        buffer[: len(data)] = data
        return len(data)
