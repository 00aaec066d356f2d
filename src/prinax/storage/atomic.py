"""Finding inputs, and writing outputs so that each is either whole or not there."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from prinax.errors import InputError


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
    statuses = [(path, os.fstat(0) if path == "-" else os.stat(path)) for path in read]
    targets = set()
    for output in filter(None, outputs):
        target = check_destination(output)
        for path, status in statuses:
            if target.exists() and os.path.samestat(target.stat(), status):
                raise InputError(
                    f"Writing {output} would replace the input {path}. Choose another name."
                )
        if target in targets:
            raise InputError(f"Two outputs are both named {output}. Give each its own name.")
        targets.add(target)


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
    finally:
        partial.unlink(missing_ok=True)
