"""Progress on standard error, with the time left."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeAlias

from rich import progress
from rich.console import Console

Tick: TypeAlias = Callable[[], None]
"""Call it once for each step that is done."""

_POLL_SECONDS = 0.2
_LOG_SECONDS = 30


@contextmanager
def progress_bar(description: str, *, steps: int) -> Iterator[Tick]:
    """Show a bar on a terminal. In a log, write a line every half minute."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _LogLines(console, description, steps).tick
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console, speed_estimate_period=600) as bar:
        task = bar.add_task(description, total=steps)
        yield lambda: bar.advance(task)


class _LogLines:
    def __init__(self, console: Console, description: str, steps: int) -> None:
        self._console, self._description, self._steps = console, description, steps
        self._started = self._last_line = time.monotonic()
        self._done = 0

    def tick(self) -> None:
        self._done += 1
        now = time.monotonic()
        if now - self._last_line >= _LOG_SECONDS:
            self._last_line = now
            seconds_left = (now - self._started) * max(self._steps / self._done - 1, 0)
            left = timedelta(seconds=round(seconds_left))
            self._console.out(f"{self._description}: {self._done}/{self._steps}, {left} left")


@dataclass(frozen=True)
class FileTick:
    """A tick that another process or machine can see: one more byte in a file."""

    path: Path

    def __call__(self) -> None:
        with self.path.open("ab") as file:
            file.write(b".")


@contextmanager
def following(path: Path, tick: Tick) -> Iterator[FileTick]:
    """Yield a tick for workers, and pass each of their calls on to `tick`."""
    path.touch()
    finished = threading.Event()

    def follow() -> None:
        seen, is_last_look = 0, False
        while not is_last_look:
            is_last_look = finished.wait(_POLL_SECONDS)
            for _ in range(path.stat().st_size - seen):
                tick()
                seen += 1

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield FileTick(path)
    finally:
        finished.set()
        follower.join()
