"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Self, TypeVar

import click

from everycall.cli._output import console, printable
from everycall.lib_scraping.observer import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def stages() -> Iterator[Callable[[str, float, float], None]]:
    """A function to call with a stage's title, its work done and its total.

    Short work leaves nothing in a log, and so imports nothing.
    """
    if sys.stderr.isatty():
        with _new_bar() as bar:
            task = bar.add_task("", total=None)
            yield lambda title, done, total: bar.update(
                task, description=title, completed=done, total=total
            )
        return
    last_line = time.monotonic()

    def say(title: str, done: float, total: float) -> None:
        nonlocal last_line
        if time.monotonic() > last_line + _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            click.echo(f"{title}: {done / (total or 1):.0%}", err=True)

    yield say


def tracked(title: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """The items, as one stage."""
    with stages() as show:
        show(title, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            show(title, done, total)


def _new_bar() -> "Progress":
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    return Progress(
        *columns,
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=600,
    )


class Meter(Observer):
    """Shows work that can be resumed: counts, and the time that is left."""

    detail = ""
    """What to show between the two, in place of the last name."""

    def __init__(self, time_limit: float | None = None) -> None:
        self._end = time.monotonic() + (time_limit or math.inf)
        self._bar = _new_bar()
        self._console = self._bar.console
        self._task = self._bar.add_task("")

    def note(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def begin(self, total: int, done: int) -> None:
        self._last_line = time.monotonic()
        self._bar.reset(self._task, total=total, completed=done, description=f"{done}/{total}")
        if done:
            self.note(f"{done:,} of {total:,} are done from earlier runs")
        if self._console.is_terminal:
            self._bar.start()

    def advance(self, name: str) -> None:
        self._bar.advance(self._task)
        (task,) = self._bar.tasks
        left = ""
        if task.time_remaining is not None:
            seconds = min(task.time_remaining, max(self._end - time.monotonic(), 0))
            left = f", {timedelta(0, round(seconds))} left"
        text = f"{task.completed:,}/{task.total:,}, {self.detail or name}{left}"
        self._bar.update(self._task, description=text)
        is_due = time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES or task.finished
        if is_due and not self._console.is_terminal:
            self._last_line = time.monotonic()
            self.note(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
