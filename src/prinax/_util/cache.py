"""Bytes that are slow to make and always the same, kept from one process to the next."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prinax._util.files import atomic_write
from prinax.errors import InputError


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """The result of `make()`, from a file if it has run before. A new result needs a new name."""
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
    """The package's own cache, then the user's, for a package that cannot be written to."""
    yield Path(__file__).parents[1] / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("prinax")
