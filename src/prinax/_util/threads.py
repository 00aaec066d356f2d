"""Threads over blocks, with BLAS held to one thread while they run."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from itertools import islice, takewhile
from typing import Any


def _blas() -> Any:
    return _loaded_blas("scipy.linalg" in sys.modules)


@cache
def _loaded_blas(_with_scipy: bool) -> Any:
    """SciPy may bring a second BLAS, with threads of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Cores:
    """The process's one pool of threads, and the limit that holds BLAS back while it runs.

    Only the thread that set a BLAS limit can lift it again, so fits take turns.
    """

    def __init__(self) -> None:
        self.turn = threading.RLock()
        self.settings = threading.Lock()
        self.threads = 1
        self.limiter: Any = None
        self.pool: ThreadPoolExecutor | None = None
        self.idle_pools: dict[int, ThreadPoolExecutor] = {}


_cores = _Cores()


def _forget_parent_fits() -> None:
    """Start afresh in a forked child, which has its parent's locks but none of its threads."""
    global _cores
    if _cores.limiter is not None:
        _cores.limiter.restore_original_limits()
    _cores = _Cores()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_fits)


def thread_count() -> int:
    """As many threads as the user allows BLAS."""
    with _cores.settings:
        if _cores.limiter is not None:
            return _cores.threads
        counts = [library.num_threads for library in _blas().lib_controllers]
        return int(min(counts or _counts_from_environment()))


def _counts_from_environment() -> Iterator[int]:
    """The limits on threads, for a BLAS that cannot be asked, such as Apple's Accelerate."""
    yield len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM"):
        outermost = os.environ.get(f"{library}_THREADS", "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost):
            yield int(outermost)


def own_threads(needed: bool) -> AbstractContextManager[object]:
    """Keep the pool open, if `needed`, so that many short passes start their threads only once."""
    return _pool() if needed and thread_count() > 1 else nullcontext()


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    """The pool, with BLAS held to one thread. A nested call shares the outer one's."""
    cores = _cores
    with cores.turn:
        if cores.pool is not None:
            yield cores.pool
            return
        cores.threads = thread_count()
        limit = ExitStack()
        try:
            with cores.settings:
                cores.limiter = limit.enter_context(_blas().limit(limits=1))
            # MKL and OpenMP builds keep a limit for each thread, so each worker sets its own.
            if cores.threads not in cores.idle_pools:  # starting threads takes a millisecond
                pool = ThreadPoolExecutor(cores.threads, "prinax", _limit_this_thread)
                cores.idle_pools = {cores.threads: pool}
            cores.pool = cores.idle_pools[cores.threads]
            yield cores.pool
        finally:
            with cores.settings:
                limit.close()
                cores.limiter = cores.pool = None


def _limit_this_thread() -> None:
    for library in _blas().lib_controllers:
        if library.num_threads != 1 and (
            library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
        ):
            library.set_num_threads(1)


def run_parallel[T](task: Callable[[Any, threading.Event], T], parts: Sequence[Any]) -> list[T]:
    """`task(part, stop)` for each part. An error or Ctrl-C sets `stop` for the other tasks."""
    stop = threading.Event()
    with _pool() as pool:
        others = [pool.submit(task, part, stop) for part in parts[1:]]
        try:
            return [task(parts[0], stop), *(future.result() for future in others)]
        except BaseException:
            stop.set()
            wait(others)
            raise


def shared_out[T](task: Callable[[Any], T], items: Sequence[Any], threads: int) -> list[T]:
    """`map`, where each of these threads takes the next item as soon as it is free."""
    if threads == 1 or len(items) == 1:
        return [*map(task, items)]
    waiting, results = iter(range(len(items))), {}

    def work(_part: int, stop: threading.Event) -> None:
        for at in takewhile(lambda _at: not stop.is_set(), waiting):
            results[at] = task(items[at])

    run_parallel(work, range(min(threads, len(items))))
    return [results[at] for at in range(len(items))]


def in_order[T](task: Callable[[Any], T], items: Sequence[Any]) -> Generator[T]:
    """`map` on our threads, which run only a few items ahead of the caller."""
    threads = thread_count() if len(items) > 1 else 1
    if threads == 1:
        yield from map(task, items)
        return
    with _pool() as pool:
        waiting: deque[Future[T]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(task, item))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            wait(waiting)


def read_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The same items, with the next one fetched while the caller works on this one."""
    upcoming = _in_background(lambda: list(islice(items, 1)))
    while item := upcoming.result():
        upcoming = _in_background(lambda: list(islice(items, 1)))
        yield item.pop()


def interruptible[T](call: Callable[[], T]) -> T:
    """Run a long LAPACK call on another thread, so that this one can still answer Ctrl-C."""
    return _in_background(call).result()


def _in_background[T](call: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True, name="prinax-background").start()
    return outcome
