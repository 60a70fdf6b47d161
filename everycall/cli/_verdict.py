"""The flags and the output that `check` and `audit` share."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.findings.verdict import Verdict
    from everycall.analyzer.checks.model import Finding
    from everycall.lib_scraping.workers.session import Settings

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_STDOUT = Path("-")
_CAUSES_SHOWN, _NAMES_SHOWN = 20, 3
_FLAGS = (
    _options.cluster,
    click.option(
        "--baseline", type=_FILE, metavar="FILE", help="Known failures: only others fail."
    ),
    click.option(
        "--update-baseline", is_flag=True, help="Add new failures to it, drop stale lines."
    ),
    click.option("--markdown", type=_FILE, metavar="FILE", help="Write Markdown too; - is stdout."),
    click.option("--junit", type=_FILE, metavar="FILE", help="Write JUnit XML too; - is stdout."),
    _options.as_json,
)


def flags(command: _replay.Command) -> _replay.Command:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def deliver(
    run: Callable[[Meter], "Verdict"],
    settings: "Settings",
    tally: Callable[["Verdict"], list[str]],
    markdown: Path | None,
    junit: Path | None,
    as_json: bool,
    cluster: str | None,
) -> int:
    """Run, write the verdict wherever it is asked for, and give the exit code."""
    from everycall.analyzer.checks.findings import annotations, summaries
    from everycall.analyzer.checks.findings.verdict import StoppedCheckError, Verdict
    from everycall.cli import _cluster
    from everycall.lib_scraping.files import is_stream, replace_files

    on_stdout = [markdown, junit].count(_STDOUT) + as_json
    if on_stdout > 1:
        raise click.UsageError("Only one of --json, --markdown and --junit can go to stdout.")
    formats = ((markdown, summaries.markdown), (junit, summaries.junit))
    wanted = {path: render for path, render in formats if path}
    # However this run ends, the files of an earlier one must not pass for its own.
    unfinished = Verdict(library=settings.library, stopped="The check has not finished.")
    files = [path for path in wanted if path != _STDOUT and not is_stream(path)]
    replace_files({path: wanted[path](unfinished).encode() for path in files})

    def write(verdict: Verdict) -> None:
        if as_json:
            print_json(_replay.as_data(verdict))
        for path, render in wanted.items():
            if path == _STDOUT:
                click.echo(printable(render(verdict)), nl=False)
            else:
                replace_files({path: render(verdict).encode()})

    try:
        with Meter(settings.time_limit) as observer:
            verdict = _cluster.verdict(cluster) if cluster else run(observer)
    except StoppedCheckError as stop:
        write(stop.verdict)
        raise
    if not on_stdout:
        _print(verdict, tally(verdict), settings.out / verdict.library)
    write(verdict)
    annotations.show(verdict.findings)
    for problem in verdict.problems:
        click.echo(printable(problem), err=True)
    return int(not verdict.passed)


def _print(verdict: "Verdict", tally: list[str], folder: Path) -> None:
    lines = [_replay.title(verdict.library, verdict.version), "", *tally]
    for finding in verdict.findings[:_CAUSES_SHOWN]:
        lines += ["", *_described(finding, folder)]
    if rest := verdict.findings[_CAUSES_SHOWN:]:
        lines += ["", f"Further findings: {len(rest):,}"]
    if verdict.stale:
        lines += ["", "Stale lines of the baseline, which --update-baseline drops:"]
        lines += [f"  line {line.number}: {line}" for line in verdict.stale]

    new = len(verdict.new_failures)
    failures = f"{new:,} new, {verdict.known:,} known" if verdict.known else f"{new:,}"
    counts = f"Failures: {failures}. Findings: {len(verdict.findings):,}."
    lines += ["", f"{counts} All results are in {folder / 'checks.json'} and findings.json"]
    click.echo(printable("\n".join(lines)))


def _described(finding: "Finding", folder: Path) -> list[str]:
    from everycall.analyzer.checks.findings.bug_report import SIDES

    first, more = finding.failures[0], len(finding.names) - _NAMES_SHOWN
    outcome = f"{finding.outcome}: " * (first.wrong_side != "library")
    lines = [f"{first.under}: {outcome}{finding.cause}"]
    lines += [f"  | {finding.line.text}"] if finding.line else []
    lines += [f"  {line}" for line in finding.code.splitlines()]
    if first.wrong_side == "library":
        lines += [f"  {first.cause}: {first.detail}".partition("\n")[0]]
    elif finding.outcome == "differs":
        lines += [f"  {first.detail}. {SIDES[first.wrong_side]}"]
    if finding.stage:
        lines += [f"  It first goes wrong at {finding.stage}. The finding's id is {finding.id}."]
    lines += [
        f"  in {', '.join(finding.names[:_NAMES_SHOWN])}" + f" and {more:,} more" * (more > 0)
    ]
    return [*lines, f"  $ python {shlex.quote(str(folder / finding.reproducer))}"]
