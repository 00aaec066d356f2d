"""Finding inputs, and writing outputs so that each is either whole or not there."""

import glob
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from prinax.errors import InputError

_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]
#: The process that is writing each file, so that a forked child does not remove its parent's.
_partial_files: dict[Path, int] = {}


def expand_paths(patterns: Any) -> list[str]:
    """The files that a path, a glob or a list of them names."""
    listed = [patterns] if isinstance(patterns, str | PathLike) else patterns
    paths = []
    for given in filter(None, listed):
        pattern: str = os.path.expanduser(given)
        is_literal = pattern == "-" or os.path.exists(pattern)
        found = [pattern] if is_literal else sorted(glob.glob(pattern))
        if not found:
            raise FileNotFoundError(2, "No such file. Check the name and the folder", pattern)
        paths += found
    return paths


def check_outputs(outputs: Iterable[Any], inputs: Any) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    read = expand_paths(inputs)
    targets = set()
    for output in filter(None, outputs):
        check_not_read(output, read)
        target = os.path.normcase(check_destination(output))
        if target in targets:
            raise InputError(f"Two outputs are both named {output}. Give each its own name.")
        targets.add(target)


def check_not_read(output: str | PathLike[str], files: Iterable[str]) -> None:
    """Refuse to replace one of these files under any of its names, or a file in such a folder."""
    target = Path(output).resolve()
    if not target.is_file():
        return
    places = [place.stat() for place in (target, *target.parents)]
    for path in files:
        with suppress(FileNotFoundError):  # it has gone since it was read
            status = os.fstat(0) if path == "-" else os.stat(path)
            if any(os.path.samestat(status, place) for place in places):
                raise InputError(
                    f"Writing {output} would replace the input {path}. Choose another name."
                )


def check_destination(path: str | PathLike[str]) -> Path:
    """The real file that `path` names, if a file can be put there."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file. Give a file's name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
    return target


@contextmanager
def atomic_write(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """A file that replaces `path` only if the block ends without an error."""
    target = check_destination(path)
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with _removed_at_end(partial):
            with partial.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = os.fspath(path)
        raise


@contextmanager
def _removed_at_end(partial: Path) -> Iterator[None]:
    """Remove the file when the block ends, or when a signal ends the process.

    A signal that the program handles itself is left to it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [stop for stop in _STOP_SIGNALS if is_main and signal.getsignal(stop) == signal.SIG_DFL]
    _partial_files[partial] = os.getpid()
    try:
        for stop in fatal:
            signal.signal(stop, _clean_up_and_stop)
        yield
    finally:
        partial.unlink(missing_ok=True)
        del _partial_files[partial]
        for stop in fatal:
            signal.signal(stop, signal.SIG_DFL)


def _clean_up_and_stop(stop: int, _frame: object) -> None:
    for partial, process in list(_partial_files.items()):
        if process == os.getpid():
            with suppress(OSError):
                partial.unlink()
    signal.signal(stop, signal.SIG_DFL)
    signal.raise_signal(stop)
