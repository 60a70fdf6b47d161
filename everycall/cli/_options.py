"""Flags that mean the same in every command that has them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
SECONDS = click.FloatRange(min=0, max=1e8, min_open=True)

out = click.option(
    "--out",
    type=FOLDER,
    default=Path("result"),
    show_default=True,
    metavar="DIR",
    help="The results folder, which holds one catalog folder a library.",
)
python = click.option(
    "--python",
    type=FILE,
    metavar="PATH",
    help="Use this interpreter as it is, in place of the library's own environment.",
)
processes = click.option(
    "-n",
    "--num-processes",
    "processes",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    metavar="N",
    help="Parallel workers; 0 means the logical cores minus 2, and at least 1.",
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else on stdout."
)
library_list = click.option(
    "--file",
    type=FILE,
    metavar="FILE",
    help="A library list of your own, in place of the shipped one.",
)
hints = click.option("--hints", type=FILE, metavar="FILE", help="Calls of your own, one a line.")
time_limit = click.option(
    "--time-limit", type=SECONDS, metavar="SECONDS", help="Stop early, ready to resume."
)
used_by = click.option(
    "--used-by",
    multiple=True,
    metavar="SCRIPT_OR_LIB",
    help="Keep only what this script or library reaches. May be repeated.",
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The port on 127.0.0.1.  [default: any free one]",
)


def try_limit(default: float) -> Callable[[Any], Any]:
    return click.option(
        "--try-limit",
        type=SECONDS,
        default=default,
        show_default=True,
        metavar="SECONDS",
        help="How long one call may take before it counts as hung.",
    )
