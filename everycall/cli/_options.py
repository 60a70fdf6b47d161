"""Flags that mean the same in every command that has them."""

from pathlib import Path

import click

out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path("result"),
    show_default=True,
    metavar="DIR",
    help="The results folder, which holds one catalog folder a library.",
)
python = click.option(
    "--python",
    type=click.Path(dir_okay=False, path_type=Path),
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
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A library list of your own, in place of the shipped one.",
)
