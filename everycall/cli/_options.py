"""Flags that mean the same in every command that has them."""

import re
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


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/3.")
    return int(match[1]), int(match[2])


shard = click.option("--shard", metavar="I/N", callback=_shard, help="Do part I of N of the work.")
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="Run in shards on this Dask scheduler, and merge them."
)
samples = click.option(
    "--samples", is_flag=True, help="Also the samples that `everycall vary` has made."
)
keep = click.option(
    "--keep",
    multiple=True,
    metavar="LABEL,...",
    help="Only the samples that have one of these labels, such as float32 or values:nan*.",
)
leave_out = click.option(
    "--leave-out",
    multiple=True,
    metavar="LABEL,...",
    help="No sample that has one of these labels, such as complex,float64.",
)
_SOURCES = (
    click.option(
        "--examples",
        multiple=True,
        metavar="PATH_OR_URL",
        help="Learn from the tests and docs in a folder, a git repository or a site. `github` is "
        "the repository in the library list. May be repeated.",
    ),
    click.option(
        "--examples-pages",
        type=click.IntRange(min=1),
        default=200,
        show_default=True,
        metavar="N",
        help="The most pages to read of each site.",
    ),
    click.option(
        "--llm-url",
        metavar="URL",
        help="An OpenAI-compatible API to ask for more calls (or EVERYCALL_LLM_URL). "
        "Its key goes in EVERYCALL_LLM_KEY.",
    ),
    click.option("--llm-model", metavar="NAME", help="The model to ask (or EVERYCALL_LLM_MODEL)."),
    click.option(
        "--llm-budget",
        type=click.IntRange(min=0),
        metavar="TOKENS",
        help="The most that this run may spend on prompts and answers.",
    ),
    click.option(
        "--llm-requests",
        type=click.IntRange(1, 256),
        default=4,
        show_default=True,
        metavar="N",
        help="How many requests may be under way at once.",
    ),
    click.option(
        "--llm-timeout",
        type=SECONDS,
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="How long one reply may take.",
    ),
)


def sources(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags for examples and for an LLM."""
    for option in reversed(_SOURCES):
        command = option(command)
    return command
