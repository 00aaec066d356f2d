"""Counting passes over the data, and showing them as a bar."""

import threading
import time
from typing import Any

_QUIET_SECONDS = 0.5


class Progress:
    """Counts passes. With `visible`, draws a bar on standard error once the job proves long."""

    def __init__(self, visible: bool = False) -> None:
        self.passes = 0
        self._visible = visible
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None
        self._length = self._done = 0

    def begin_pass(self, length: int) -> None:
        self.passes += 1
        self._length, self._done = length, 0

    def advance(self, rows: int) -> None:
        if not self._visible:
            return
        with self._lock:
            self._done += rows
            if self._bar is None and time.monotonic() - self._started >= _QUIET_SECONDS:
                self._bar = _start_bar()
            if self._bar is not None:
                task, title = self._bar.task_ids[0], f"pass {self.passes}"
                self._bar.update(task, description=title, total=self._length, completed=self._done)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _start_bar() -> Any:
    from rich import progress
    from rich.console import Console

    columns = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
    bar = progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar
