"""`everycall libraries`"""

from pathlib import Path

import click

from everycall.cli import _options
from everycall.cli._output import console, print_json


@click.command()
@_options.library_list
@_options.as_json
def command(file: Path | None, as_json: bool) -> None:
    """Print the library list.

    \b
    Example:
      everycall libraries --file my_libraries.txt
    """
    from rich.table import Table

    from everycall.lib_scraping.environments import read_libraries

    libraries = read_libraries(file)
    if as_json:
        shown = ("name", "frameworks", "github", "requirements")
        print_json([{key: getattr(library, key) for key in shown} for library in libraries])
        return
    table = Table("Library", "Frameworks", "GitHub", "Requirements", box=None, pad_edge=False)
    for library in libraries:
        requirements = dict.fromkeys(line.partition(";")[0] for line in library.requirements)
        table.add_row(
            library.name, ", ".join(library.frameworks), library.github, ", ".join(requirements)
        )
    console().print(table)
