"""`everycall passes`"""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from everycall.analyzer.passes.compilers import COMPILERS
from everycall.cli import _options
from everycall.cli._output import console, print_json
from everycall.cli._progress import tracked
from everycall.lib_scraping.errors import InputError

if TYPE_CHECKING:
    from everycall.analyzer.passes.dumps import Dumps, Folder

_dump_dir = click.argument("dump_dir", type=_options.FOLDER)


@click.group()
def command() -> None:
    """Record, compare and view what compiler passes do.

    \b
    Example:
      everycall passes record model.py:build --compiler torch --run static
      everycall passes record model.py:build --compiler torch --run dynamic --dynamic
      everycall passes compare result/passes static dynamic
      everycall passes view result/passes
    """


@command.command()
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--compiler",
    type=click.Choice(list(COMPILERS), case_sensitive=False),
    help="A finding knows its own.",
)
@click.option("--run", metavar="NAME", help="The run's name.  [default: the compiler's]")
@click.option("--model", metavar="NAME", help="Another name for the model, if there is one target.")
@click.option("--dynamic", is_flag=True, help="Compile with dynamic shapes.")
@click.option("--freezing", is_flag=True, help="torch: take the weights as constants.")
@click.option(
    "--disable",
    metavar="PASS",
    multiple=True,
    help="Switch off the passes with this name or pattern. Can be repeated.",
)
@click.option(
    "-o",
    "--dump-dir",
    type=_options.FOLDER,
    metavar="DIR",
    help="Where the dumps go.  [default: passes, in the results folder or beside the finding]",
)
@_options.out
@_options.python
@_options.processes
@_options.as_json
def record(
    targets: tuple[str, ...],
    compiler: str | None,
    run: str | None,
    model: str | None,
    dynamic: bool,
    freezing: bool,
    disable: tuple[str, ...],
    dump_dir: Path | None,
    out: Path,
    python: Path | None,
    processes: int,
    as_json: bool,
) -> None:
    """Compile models, and record what each pass did.

    A TARGET is a catalog entry's name or a pattern, a finding's id, or FILE.py:FUNCTION for a
    function that takes no arguments and returns (model, inputs).

    \b
    Example:
      everycall passes record 'kornia.filters.*' --compiler torch
      everycall passes record 86d187e3
      everycall passes record model.py:build --compiler jax --run unfused --disable fusion
    """
    import msgspec

    from everycall.analyzer.checks.findings import passes as findings
    from everycall.analyzer.passes import record as recording
    from everycall.analyzer.passes import terminal
    from everycall.lib_scraping.workers import worker_count

    ids = {x: findings.find(x, out) for x in targets if re.fullmatch("[0-9a-fA-F]{8}", x)}
    if missing := [x for x, found in ids.items() if not found and not x.isidentifier()]:
        raise InputError(f"There is no finding {missing[0]} in {out}.")
    found = [each for each in ids.values() if each]
    compiler = compiler or next(map(findings.compiler_of, found), None)
    if not compiler:
        raise click.UsageError(f"Missing option '--compiler'. Choose from {', '.join(COMPILERS)}.")
    for each in found:
        if each.framework not in COMPILERS[compiler].frameworks:
            raise InputError(f"{compiler} cannot compile the finding {each.name}.")
    # Beside the finding, where the report looks for it.
    home = out / (found[0].library or "") if found else out
    settings = recording.Settings(
        compiler, run or compiler, dump_dir or home / "passes", dynamic, freezing, disable
    )
    found += recording.plan([x for x in targets if not ids.get(x)], compiler, out)
    if model:
        if len(found) > 1:
            raise InputError(f"--model names one model, and there are {len(found)}.")
        found = [dataclasses.replace(found[0], name=model)]
    pending = recording.record(
        found, settings, out=out, python=python, processes=worker_count(processes)
    )
    outcomes = list(tracked(f"Compiling with {compiler}", pending, len(found)))
    outcomes.sort(key=lambda outcome: outcome.model)
    if all(outcome.error for outcome in outcomes):
        raise InputError(f"Nothing was recorded. {outcomes[0].model}: {outcomes[0].error}")
    for pattern in disable:
        if not any(pattern in outcome.disabled for outcome in outcomes):
            _warn(f"--disable {pattern} met no pass that can be switched off.")
    if as_json:
        document = {"run": settings.run, "dump_dir": str(settings.dump_dir), "models": outcomes}
        print_json(msgspec.to_builtins(document))
    else:
        console().print(*terminal.recording(outcomes, settings), sep="\n", soft_wrap=True)


@command.command()
@_dump_dir
@click.argument("run_a")
@click.argument("run_b")
@click.option("--attributes", is_flag=True, help="Compare node attributes and shapes too.")
@_options.as_json
def compare(dump_dir: Path, run_a: str, run_b: str, attributes: bool, as_json: bool) -> int:
    """Say how the passes of two runs differ. Exits with 1 if they do.

    \b
    Example:
      everycall passes compare result/passes static dynamic
    """
    import msgspec

    from everycall.analyzer.passes import terminal
    from everycall.analyzer.passes.compare import runs
    from everycall.analyzer.passes.dumps import Folder

    dumps = _read(Folder(dump_dir), allow_empty=False)
    comparison = runs.compare(dumps, run_a, run_b, attributes=attributes)
    if as_json:
        print_json(msgspec.to_builtins(comparison))
    else:
        console().print(*terminal.comparison(comparison), sep="\n", soft_wrap=True)
    return int(comparison.differs)


@command.command()
@_dump_dir
@_options.port
@click.option(
    "--html",
    type=_options.FILE,
    metavar="FILE",
    help="Write the viewer as one standalone page, and serve nothing.",
)
def view(dump_dir: Path, port: int, html: Path | None) -> None:
    """Browse and compare dumps, ours or PassViz's, in a browser.

    \b
    Example:
      everycall passes view result/passes
      everycall passes view result/passes --html passes.html
    """
    from everycall.analyzer.passes.dumps import Folder
    from everycall.analyzer.passes.view import page
    from everycall.analyzer.web.server import serve
    from everycall.lib_scraping.files import replace_files

    folder = Folder(dump_dir)
    dumps = _read(folder, allow_empty=html is None)
    if html is None:
        serve(page.routes(folder), port)
        return
    if left_out := page.left_out(dumps):
        _warn(left_out)
    saved = page.standalone(dumps, lambda work: tracked("Drawing", work, len(work)))
    replace_files({html: saved.encode()})
    click.echo(f"Wrote {html}")


def _read(folder: "Folder", *, allow_empty: bool) -> "Dumps":
    dumps = folder.read()
    for problem in dumps.problems:
        _warn(f"{problem} It is skipped.")
    if dumps.advice:
        if not allow_empty:
            raise InputError(dumps.advice)
        _warn(dumps.advice)
    return dumps


def _warn(message: str) -> None:
    from everycall.analyzer.passes.terminal import printable

    console(stderr=True).print(printable(f"Warning: {message}"), soft_wrap=True)
