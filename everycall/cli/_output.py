"""Where commands print: results on stdout, progress and warnings on stderr."""

import json
import re
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, because names and errors come from other people's code."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def printable(text: str) -> str:
    """Text without the control characters by which it could command a terminal or a CI runner."""
    plain = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)
    return re.sub(r"(?m)^(\s*):(?=:)|##(?=\[)", lambda match: f"{match[0]} ", plain)
