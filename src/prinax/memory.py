"""How much memory a job may use."""

import math
from contextlib import suppress
from pathlib import Path

from prinax.errors import MemoryLimitError
from prinax.text import format_bytes, parse_bytes

_SURELY_FREE = 200 * 10**6
# A container's limit, under control groups of version 2 and 1. psutil sees only the host.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit(memory: int | str | None, wanted: float = math.inf) -> int:
    """The bytes that a job may use: those asked for, or else those that are free.

    A job that wants few is not made to wait while the machine is asked.
    """
    if memory is not None:
        return parse_bytes(memory, "memory")
    if wanted <= _SURELY_FREE:
        return _SURELY_FREE
    import psutil

    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            free = min(free, int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return max(free, _SURELY_FREE)


def require_memory(needed: int, memory: int | str | None, what: str, remedy: str) -> None:
    if needed > (limit := memory_limit(memory, needed)):
        raise MemoryLimitError(
            f"{what} takes about {format_bytes(needed)}, and {format_bytes(limit)} is available. "
            f"{remedy}"
        )
