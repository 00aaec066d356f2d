"""Whether polars can run here. A fork does not copy its threads, and it would wait for ever."""

import os
import sys

from prinax.errors import PrinaxError

_has_lost_threads = False
_forking_with_threads = False


def polars_can_run() -> bool:
    return not _has_lost_threads


def require_polars(job: str) -> None:
    if _has_lost_threads:
        raise PrinaxError(
            f"{job} needs polars, which hangs in a process that was forked after it had run. "
            'Start the workers with spawn: multiprocessing.get_context("spawn").Pool().'
        )


def _has_polars_threads(process: int) -> bool:
    """Whether polars has started its threads. Only Linux tells; elsewhere, its import counts."""
    if "polars" not in sys.modules or sys.platform != "linux":
        return "polars" in sys.modules
    from contextlib import suppress
    from pathlib import Path

    for path in Path(f"/proc/{process}/task").glob("*/comm"):
        with suppress(OSError):  # the thread has ended
            if path.read_bytes().startswith((b"polars-0", b"async-executor")):
                return True
    return False


def _before_fork() -> None:
    global _forking_with_threads
    _forking_with_threads = _has_lost_threads or _has_polars_threads(os.getpid())


def _in_child() -> None:
    global _has_lost_threads
    _has_lost_threads = _forking_with_threads


def watch_forks() -> None:
    """Record from now on whether a fork leaves polars without its threads."""
    global _has_lost_threads
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_child=_in_child)
    # A worker may be the first to import prinax, when the fork is already past.
    pools = sys.modules.get("multiprocessing")
    if pools and pools.parent_process() and pools.get_start_method(allow_none=True) == "fork":
        _has_lost_threads = _has_polars_threads(os.getppid())
