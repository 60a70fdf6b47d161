"""`everycall trace`"""

import shlex
from pathlib import Path

import click

from everycall.cli import _options
from everycall.cli._output import print_json, printable
from everycall.cli._progress import stages, tracked
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.errors import InputError

_path = click.argument("path", type=click.Path(path_type=Path))


@click.group()
def command() -> None:
    """Record, summarize and view profiler traces.

    TORCH_PROFILER_LOG_LEVEL sets how much is logged: DEBUG, INFO, WARNING or ERROR.

    \b
    Example:
      everycall trace summary log
      everycall trace view log
    """


@command.command()
@_path
@click.option(
    "--operations",
    type=_options.FILE,
    metavar="FILE",
    help="Also write each step's layers and collectives to this file, as JSON.",
)
@_options.processes
@_options.as_json
def summary(path: Path, operations: Path | None, processes: int, as_json: bool) -> None:
    """Print each step's phases and collectives, and the slowest rank.

    PATH is a log folder, or any Chrome trace.

    \b
    Example:
      everycall trace summary log --operations operations.json
    """
    import json

    from everycall.analyzer.traces import loading
    from everycall.analyzer.traces.read.discovery import find
    from everycall.analyzer.traces.view import lanes, terminal
    from everycall.analyzer.traces.view.summary import summarize
    from everycall.lib_scraping.files import replace_files

    if operations and operations.resolve() in (file.path.resolve() for file in find(path)):
        raise InputError(f"--operations would overwrite the trace {operations}. Name another file.")
    loading.configure_logging()
    with stages() as show:
        log = loading.load(path, _count(processes), lambda share: show("Reading traces", share, 1))
    loading.report(log)
    if operations:
        replace_files({operations: json.dumps(lanes.operations(log), indent=2).encode() + b"\n"})
    if as_json:
        print_json(summarize(log))
    else:
        click.echo(printable(terminal.render(summarize(log))))


@command.command()
@_path
@_options.port
def view(path: Path, port: int) -> None:
    """Serve the timeline, the DAG, the communication table and the operator tree.

    PATH is a log folder, which is rescanned every 10 seconds, or any Chrome trace.

    \b
    Example:
      everycall trace view log --port 6007
    """
    from everycall.analyzer.traces import loading
    from everycall.analyzer.traces.read.discovery import find
    from everycall.analyzer.traces.view import app
    from everycall.analyzer.traces.view.monitor import Monitor
    from everycall.analyzer.web.server import serve

    loading.configure_logging()
    if not find(path):
        click.echo(f"There is no trace under {path} yet; watching for one.", err=True)
    with Monitor(path) as monitor:
        serve(app.routes(monitor), port)


@command.command()
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "-o",
    "--logdir",
    type=_options.FOLDER,
    default=Path("log"),
    show_default=True,
    metavar="DIR",
    help="The log folder, which gets one run a target.",
)
@click.option(
    "--framework",
    type=click.Choice(frameworks.having("profiler"), case_sensitive=False),
    help="Only this framework's profiler; by default that of each call's tensors.",
)
@click.option(
    "--steps",
    type=click.IntRange(1, 10_000),
    default=3,
    show_default=True,
    metavar="N",
    help="How many calls to profile, after one to warm up.",
)
@_options.out
@_options.python
@_options.processes
@_options.as_json
def record(
    targets: tuple[str, ...],
    logdir: Path,
    framework: str | None,
    steps: int,
    out: Path,
    python: Path | None,
    processes: int,
    as_json: bool,
) -> None:
    """Profile catalog entries, or a model of your own, on the CPU.

    A TARGET is an entry's name, a pattern, or FILE.py:FUNCTION for a function that takes no
    arguments and returns (model, inputs).

    \b
    Example:
      everycall trace record 'kornia.filters.*blur*'
      everycall trace record model.py:build --python venv/bin/python
    """
    from everycall.analyzer.traces.record import plan, run

    found = plan(targets, out, framework)
    pending = run(found, logdir, out=out, python=python, steps=steps, processes=_count(processes))
    done = list(tracked("Recording", pending, len(found)))
    failures = [f"{each.name} could not be recorded: {each.error}" for each in done if each.error]
    if not python and any("No module named" in failure for failure in failures):
        failures.append("Name an interpreter that has its imports with --python.")
    recorded = sum(not each.error for each in done)
    if not recorded:
        raise InputError(printable("\n".join(failures)))
    for failure in failures:
        click.echo(printable(failure), err=True)
    if as_json:
        rows = [{**vars(each), "file": each.file and str(each.file)} for each in done]
        print_json({"recordings": rows})
    else:
        click.echo(f"Recorded {recorded} of {len(done)}. To look at them:")
        click.echo(f"  everycall trace view {shlex.quote(str(logdir))}")


def _count(processes: int) -> int:
    """Importing the workers takes longer than reading a small trace, so only `-n 0` does."""
    if processes:
        return processes
    from everycall.lib_scraping.workers import worker_count

    return worker_count(processes)
