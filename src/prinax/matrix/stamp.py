"""Noticing that a file has changed while it is in use."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

from prinax.errors import InputError


class Stamp:
    """The sizes and times of an open file, or of all the files at a path.

    An open file is followed if it is renamed or replaced, since what is read stays the same.
    """

    def __init__(self, target: IO[bytes] | Path) -> None:
        self.target = target
        self.states = self._states()

    @property
    def size(self) -> int:
        return sum(size for size, _time in self.states)

    def check(self) -> None:
        """Call this after reading: what was read is then known to be what was stamped."""
        if self._states() != self.states:
            raise changed(self.target if isinstance(self.target, Path) else self.target.name)

    def _states(self) -> list[tuple[int, int]]:
        found = []
        if isinstance(self.target, Path):
            for path in sorted([self.target, *self.target.rglob("[!.]*")]):
                with suppress(FileNotFoundError):
                    found.append(path.stat())
        else:
            found.append(os.fstat(self.target.fileno()))
        return [(file.st_size, file.st_mtime_ns) for file in found if stat.S_ISREG(file.st_mode)]


def changed(name: object) -> InputError:
    return InputError(
        f"{name} changed or was cut short while it was being read. "
        "Wait until it is written, or read a copy."
    )
