"""How much memory a job may use."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from prinax._util.words import format_bytes, parse_bytes
from prinax.errors import MemoryLimitError

_SURELY_FREE = 200 * 10**6
_OWN_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit(memory: int | str | None, wanted: float = math.inf) -> int:
    """The bytes that a job may use: those asked for, or else those that are free.

    Asking the system takes time, so it is not asked when only a little is `wanted`.
    """
    if memory is not None:
        return parse_bytes(memory, "memory")
    if wanted <= _SURELY_FREE:
        return _SURELY_FREE
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available, *(limit - used.rss for limit in _group_limits())]
    if hasattr(process, "rlimit") and (addresses := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(addresses - used.vms)
    return max(int(min(free)), _SURELY_FREE)


def _group_limits() -> Iterator[int]:
    """The limits that a container, Slurm or systemd set on this process. psutil sees only the host.

    Each control group from the process's own up to the root may have one.
    """
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _number, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            root, names = _GROUP_ROOT, ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            root, names = _GROUP_ROOT / "memory", ["memory.limit_in_bytes"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder, name in product([own, *own.parents], names):
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                yield int((root / folder / name).read_text())


def require_memory(needed: int, memory: int | str | None, what: str, remedy: str) -> None:
    """Refuse a job, named by `what`, that needs more bytes than it may use."""
    if needed > (limit := memory_limit(memory, needed)):
        raise MemoryLimitError(
            f"{what} takes about {format_bytes(needed)}, and {format_bytes(limit)} is available. "
            + remedy
        )
