"""The flags and layout that the commands which replay a catalog's calls share."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from everycall.cli import _options

Command = TypeVar("Command", bound=Callable[..., Any])

_SETTINGS = (
    click.argument("patterns", nargs=-1, metavar="[PATTERN]..."),
    _options.samples,
    _options.keep,
    _options.leave_out,
    _options.processes,
    _options.out,
    _options.python,
    _options.time_limit,
    _options.try_limit(60),
)


def settings(command: Command) -> Command:
    """Adds a parameter for each field of a replay's `Settings` but `library`."""
    for parameter in reversed(_SETTINGS):
        command = parameter(command)
    return command


def as_data(findings: object) -> object:
    import msgspec

    return msgspec.to_builtins(findings)


def title(library: str, version: str | None) -> str:
    return f"{library} {version}" if version else library


def table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines with a name on the left, and counts aligned on the right."""
    cells = [heading, *([str(row[0]), *(f"{count:,}" for count in row[1:])] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    ]


def counted(label: str, counts: Counter[Any]) -> list[str]:
    """A paragraph that lists the counts, or nothing if there are none."""
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
    return ["", f"{label}: {listed}"] if counts else []
