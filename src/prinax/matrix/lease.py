"""Mapping a file safely: touching the map of a file that was cut short kills the process.

On Linux a read lease makes any writer wait in `open` until the lease is given up. It is given up
as soon as a writer is waiting and no window is in use.
"""

import mmap
import os
import signal
import sys
import threading
import weakref
from contextlib import suppress
from typing import IO

if sys.platform == "linux":
    import fcntl


class Lease:
    """A read lease on a file. Until `release`, a writer waits, for up to the system's 45 s."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._windows: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self._holder: int | None = None
        if sys.platform == "linux":
            with suppress(OSError):  # the file is another user's, remote, or open for writing
                # A lease belongs to one opening of the file, so each has its own.
                self._holder = os.open(f"/proc/self/fd/{file.fileno()}", os.O_RDONLY)
                # A writer is announced by a signal. SIGIO would end the process; this is ignored.
                fcntl.fcntl(self._holder, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(self._holder, fcntl.F_SETLEASE, fcntl.F_RDLCK)

    @property
    def is_held(self) -> bool:
        """It was granted, and no writer is waiting."""
        if sys.platform == "linux" and self._holder is not None:
            return fcntl.fcntl(self._holder, fcntl.F_GETLEASE) == fcntl.F_RDLCK
        return False

    def window(self, start: int, size: int) -> memoryview | None:
        """These bytes of the file, mapped, or None if a writer could take them away."""
        with self._lock:
            if self.is_held:
                file, lead = self._file.fileno(), start % mmap.ALLOCATIONGRANULARITY
                window = mmap.mmap(file, lead + size, access=mmap.ACCESS_READ, offset=start - lead)
                self._windows.add(window)
                return memoryview(window)[lead:]
        if not self._windows:
            self.release()
        return None

    def release(self) -> None:
        with self._lock:
            if sys.platform == "linux" and self._holder is not None:
                with suppress(OSError):  # it was never granted
                    fcntl.fcntl(self._holder, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                os.close(self._holder)
                self._holder = None
