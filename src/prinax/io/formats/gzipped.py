"""Streams that may be gzipped, unpacked only as far as real data would go."""

import gzip
import io
from typing import IO, Any, cast

from prinax._util import limits


def unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    if not stream.peek(2).startswith(b"\x1f\x8b"):
        return stream
    return io.BufferedReader(_Unpacking(stream))


class _Counted:
    """Counts what is read, since a pipe cannot tell its position."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self.stream, self.count = stream, 0

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        self.count += len(data)
        return data


class _Unpacking(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.packed = _Counted(stream)
        self.content = _Counted(gzip.GzipFile(fileobj=cast("IO[bytes]", self.packed), mode="rb"))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.content.read(min(len(buffer), 2**20))
        remedy = "If it really is data, unpack it first."
        limits.TEXT_INFLATION.check(self.content.count, self.packed.count, "Its start", remedy)
        buffer[: len(data)] = data
        return len(data)
