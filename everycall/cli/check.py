"""`everycall check`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter
from everycall.lib_scraping.frameworks import ADAPTERS

if TYPE_CHECKING:
    from everycall.analyzer.checks.findings.verdict import Verdict
    from everycall.analyzer.checks.model import Finding

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_TOLERANCE = click.FloatRange(min=0, max=1e30)
_STDOUT = Path("-")
_CAUSES_SHOWN, _NAMES_SHOWN = 20, 3


@click.command()
@click.argument("library")
@click.option(
    "--under",
    multiple=True,
    metavar="BACKEND,...",
    help="".join(f"{f.name}: {', '.join(f.backends)}. " for f in ADAPTERS if f.backends)
    + "Or a compiler of your own as module:function, or a kernel as OPERATOR=module:function.  "
    "[default: the framework's first]",
)
@click.option(
    "--dynamic", is_flag=True, help="Compile once, then call with the API's other shapes."
)
@click.option("--gradients", is_flag=True, help="Compare gradients in place of results.")
@click.option("--device", metavar="DEVICE", help="Run the backend here, such as on cuda.")
@click.option("--allow-fallback", is_flag=True, help="Count a call that runs eagerly as tested.")
@_replay.settings
@_options.shard
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="In place of the dtype's tolerance.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="Likewise, the absolute one.")
@click.option("--baseline", type=_FILE, metavar="FILE", help="Known failures: only others fail.")
@click.option("--update-baseline", is_flag=True, help="Add new failures to it, drop stale lines.")
@click.option("--markdown", type=_FILE, metavar="FILE", help="Write Markdown too; - is stdout.")
@click.option("--junit", type=_FILE, metavar="FILE", help="Write JUnit XML too; - is stdout.")
@_options.as_json
def command(markdown: Path | None, junit: Path | None, as_json: bool, **options: Any) -> int:
    """Run each call of LIBRARY's catalog eagerly and under backends, and compare the results.

    Each cause of failure is a finding, with its smallest call, a standalone script and a text for
    a bug tracker. The exit code is 1 if there is a failure that the baseline does not list, or
    if nothing was compared under a backend.

    \b
    Example:
      everycall check torch.special --samples --under inductor,grad
      everycall check optax '*adam*' --under jit,vmap --junit checks.xml
    """
    from everycall.analyzer.checks.backends.run import check
    from everycall.analyzer.checks.backends.settings import CheckSettings
    from everycall.analyzer.checks.findings import summaries
    from everycall.analyzer.checks.findings.verdict import StoppedCheckError, Verdict
    from everycall.lib_scraping.files import is_stream, replace_files

    on_stdout = [markdown, junit].count(_STDOUT) + as_json
    if on_stdout > 1:
        raise click.UsageError("Only one of --json, --markdown and --junit can go to stdout.")
    settings = CheckSettings(**options)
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
        with Meter() as observer:
            verdict = check(settings, observer)
    except StoppedCheckError as stop:
        write(stop.verdict)
        raise
    if not on_stdout:
        _print(verdict, settings.out / verdict.library)
    write(verdict)
    for problem in verdict.problems:
        click.echo(printable(problem), err=True)
    return int(not verdict.passed)


def _print(verdict: "Verdict", folder: Path) -> None:
    from everycall.analyzer.checks.findings.summaries import OUTCOMES, omissions, tally

    rows = [[name, *(own[o] for o in OUTCOMES)] for name, own in tally(verdict).items()]
    lines = [_replay.title(verdict.library, verdict.version), ""]
    lines += _replay.table(["backend", *OUTCOMES], rows)
    for heading, why in omissions(verdict).items():
        lines += ["", f"{heading}: {why}"]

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
    lines = [f"{first.under}: {finding.outcome}: {finding.cause}", f"  {finding.code}"]
    if finding.outcome == "differs":
        lines += [f"  {first.detail}. {SIDES[first.wrong_side]}"]
    lines += [
        f"  in {', '.join(finding.names[:_NAMES_SHOWN])}" + f" and {more:,} more" * (more > 0)
    ]
    return [*lines, f"  $ python {shlex.quote(str(folder / finding.reproducer))}"]
