"""The flags and the progress display of the commands that replay a catalog's calls."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from everycall.cli import _options

if TYPE_CHECKING:
    from analyzer.checks.session import Observer

Command = TypeVar("Command", bound=Callable[..., Any])

_SECONDS = click.FloatRange(min=0, max=1e8, min_open=True)
_SETTINGS = (
    click.argument("patterns", nargs=-1, metavar="[PATTERN]..."),
    _options.processes,
    _options.out,
    _options.python,
    click.option(
        "--time-limit", type=_SECONDS, metavar="SECONDS", help="Stop early, ready to resume."
    ),
    click.option(
        "--try-limit",
        type=_SECONDS,
        default=60,
        show_default=True,
        metavar="SECONDS",
        help="How long one call may take before it counts as hung.",
    ),
)


def settings(command: Command) -> Command:
    """Adds a parameter for each field of `analyzer.checks.session.Settings` but `library`."""
    for parameter in reversed(_SETTINGS):
        command = parameter(command)
    return command


@contextlib.contextmanager
def progress() -> Iterator["Observer"]:
    from analyzer.checks.session import Observer
    from everycall.cli._progress import Meter

    class Shown(Observer):
        def note(self, message: str) -> None:
            meter.print(message)

        def begin(self, total: int, done: int) -> None:
            meter.begin(total, done)

        def advance(self, name: str) -> None:
            meter.advance(name)

    with contextlib.closing(Meter()) as meter:
        yield Shown()
