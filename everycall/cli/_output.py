"""Where commands print: results on stdout, progress and warnings on stderr."""

import json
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
