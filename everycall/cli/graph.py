"""`everycall graph`"""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from everycall.cli import _options
from everycall.cli._output import console
from everycall.cli._progress import stages
from everycall.lib_scraping.errors import InputError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from everycall.analyzer.callgraph.model import CallGraph
    from everycall.analyzer.callgraph.settings import Settings

_DEFAULT_OUTPUT = Path("callgraph")
_FILE = click.Path(path_type=Path)


def _patterns(flag: str, help: str) -> Callable[[Any], Any]:
    """A flag that can be repeated, and whose setting is its plural."""
    name = f"{flag.removeprefix('--').replace('-', '_')}s"
    return click.option(flag, name, multiple=True, metavar="PATTERN", help=help)


@click.command()
@click.option("--lib", metavar="NAME", help="A package (torch.nn, or nn for short) or a folder.")
@click.option("--ext", type=_FILE, metavar="SCRIPT", help="A script, with all that it reaches.")
@click.option("--namespace", metavar="NS", help="Keep only what is defined in this namespace.")
@click.option("--function", metavar="FN", help="Keep only what this function or class reaches.")
@click.option("--callees", metavar="FN", help="Print what a function calls, as a tree.")
@click.option("--callers", metavar="FN", help="Print what calls a function, as a tree.")
@click.option("--path", nargs=2, metavar="FROM TO", help="Print the shortest chain of calls.")
@click.option(
    "--depth",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    metavar="N",
    help="The depth of a tree.",
)
@click.option("--unresolved", is_flag=True, help="List the calls whose callee was not found.")
@click.option(
    "-o",
    "--output",
    type=_options.FOLDER,
    metavar="DIR",
    help=f"Where files go.  [default: {_DEFAULT_OUTPUT}, or none if something else is printed]",
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["json", "dot", "svg", "html"], case_sensitive=False),
    multiple=True,
    help="Write only these, beside the level logs.",
)
@click.option(
    "--max-level",
    type=click.IntRange(min=0),
    metavar="N",
    help="The cut-off of the level logs; 0 for none.  [default: 3]",
)
@click.option("--show-hidden", is_flag=True, help="Keep names such as _private in the logs.")
@_options.used_by
@click.option(
    "--attribute-dump",
    multiple=True,
    metavar="PATTERN",
    help="Dump only these attributes, such as torch.nn or '*'.",
)
@_patterns("--include-module", "Follow calls into these dependencies, and no others.")
@_patterns("--include-path", "The same, by file or folder.")
@_patterns("--exclude-module", "Do not analyze these modules.")
@_patterns("--exclude-path", "The same, by file or folder.")
@click.option("--with-tests", is_flag=True, help="Analyze a library's tests too.")
@click.option(
    "--max-depth",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many calls deep to follow dependencies.  [default: 10]",
)
@click.option(
    "--engine",
    type=click.Choice(["everycall", "pyan"], case_sensitive=False),
    help="pyan runs pyan3, if it is installed.  [default: everycall]",
)
@click.option("--config", type=_FILE, metavar="FILE", help="TOML settings, which flags overrule.")
@_options.python
@_options.out
@_options.as_json
def command(
    callees: str | None,
    callers: str | None,
    path: tuple[str, str] | None,
    depth: int,
    unresolved: bool,
    config: Path | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Draw the call graph of a library or script, without running it.

    --used-by thins out only the level at the cut-off.

    \b
    Example:
      everycall graph --lib torch.nn
      everycall graph --lib nn --callees Linear.__init__
      everycall graph --ext train.py --include-module torch.optim
    """
    from everycall.analyzer.callgraph.build import build
    from everycall.analyzer.callgraph.render.data import to_json

    if sum(map(bool, (callees, callers, path))) > 1:
        raise InputError("Give only one of --callees, --callers and --path.")
    settings = _settings(config, flags)
    # The process ends with this command, and searching a large graph for garbage takes seconds.
    gc.disable()
    with stages() as progress:
        graph = build(settings, progress)
    for problem in graph.problems:
        click.echo(f"Left out {problem.file}: {problem.reason}.", err=True)

    answer = None
    if path:
        graph, answer = _path(graph, *path)
    elif name := callees or callers:
        graph, answer = _tree(graph, name, depth, upward=bool(callers))
    folder = settings.output or (None if as_json or answer or unresolved else _DEFAULT_OUTPUT)
    if folder:
        _write(graph, settings, folder, quietly=as_json)
    if as_json:
        click.echo(to_json(graph), nl=False)
    else:
        _print(graph, answer, unresolved)


def _settings(config: Path | None, flags: dict[str, object]) -> "Settings":
    from msgspec.structs import replace

    from everycall.analyzer.callgraph.settings import Settings, read_settings

    source = click.get_current_context().get_parameter_source
    given = {
        key: value for key, value in flags.items() if source(key) is ParameterSource.COMMANDLINE
    }
    if "lib" in given or "ext" in given:
        given = {"lib": None, "ext": None, **given}
    return replace(read_settings(config) if config else Settings(), **given)


def _tree(
    graph: "CallGraph", name: str, depth: int, *, upward: bool
) -> tuple["CallGraph", "RenderableType"]:
    from everycall.analyzer.callgraph import queries
    from everycall.analyzer.callgraph.render.terminal import call_tree

    name = queries.find(graph, name)
    return queries.reached(graph, name, depth, upward=upward), call_tree(
        graph, name, depth, upward=upward
    )


def _path(graph: "CallGraph", source: str, target: str) -> tuple["CallGraph", "RenderableType"]:
    from everycall.analyzer.callgraph import queries
    from everycall.analyzer.callgraph.render.terminal import path_tree

    edges = queries.shortest_path(graph, source, target) or []
    answer = path_tree(edges) if edges else f"No call leads from {source} to {target}."
    return queries.restricted(graph, (), edges), answer


def _write(graph: "CallGraph", settings: "Settings", folder: Path, *, quietly: bool) -> None:
    from everycall.analyzer.callgraph.render.files import write_files

    files = write_files(graph, settings, folder)
    pages = [f" Open {file}." for file in files if file.suffix == ".html"]
    click.echo(f"Wrote {len(files)} files to {folder}.{''.join(pages)}", err=quietly)


def _print(graph: "CallGraph", answer: "RenderableType | None", unresolved: bool) -> None:
    from everycall.analyzer.callgraph.render.terminal import summary, unresolved_lines

    if answer:
        terminal = console()
        # A name that is folded in a pipe cannot be searched for.
        terminal.width = terminal.width if terminal.is_terminal else 1000
        terminal.print(answer)
    for line in unresolved_lines(graph) if unresolved else ():
        click.echo(line)
    if not answer:
        click.echo(summary(graph))
