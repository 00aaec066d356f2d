"""Bytes that are slow to make and always the same, kept from one process to the next."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prinax._util.files import atomic_write
from prinax.errors import InputError


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """`make()`, or what it gave before. `name` must change whenever that would."""
    for folder in _folders():
        with suppress(OSError, zlib.error):  # zlib's checksum finds a damaged file
            return zlib.decompress((folder / name).read_bytes())
    content = make()
    for folder in _folders():
        with suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder / name) as file:
                file.write(zlib.compress(content))
            break
    return content


def _folders() -> Iterator[Path]:
    yield Path(__file__).parents[1] / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("prinax")
