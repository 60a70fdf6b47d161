"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import time
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from everycall.cli._output import console, printable

_SECONDS_BETWEEN_LINES = 15


class Meter:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("")
        self._total = self._done = self._done_before = 0
        self._began = self._last_line = 0.0

    def begin(self, total: int, done: int = 0) -> None:
        """`done` counts work from an earlier run, which says nothing about this one's speed."""
        self._total, self._done, self._done_before = total, done, done
        self._began = self._last_line = time.monotonic()
        if done:
            self.print(f"{done:,} of {total:,} are done from earlier runs")
        if self._console.is_terminal:
            self._bar.update(self._task, total=total, completed=done, description=f"{done}/{total}")
            self._bar.start()

    def advance(self, detail: str = "") -> None:
        self._done += 1
        now = time.monotonic()
        pace = (now - self._began) / (self._done - self._done_before)
        left = timedelta(seconds=round(pace * (self._total - self._done)))
        text = ", ".join(filter(None, (f"{self._done:,}/{self._total:,}", detail, f"{left} left")))
        self._bar.update(self._task, completed=self._done, description=text)
        is_due = now - self._last_line > _SECONDS_BETWEEN_LINES or self._done == self._total
        if is_due and not self._console.is_terminal:
            self._last_line = now
            self.print(text)

    def print(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
