"""`everycall check`"""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter
from lib_scraping.frameworks import ADAPTERS

if TYPE_CHECKING:
    from analyzer.checks.check.baseline import Verdict

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_TOLERANCE = click.FloatRange(min=0, max=1e30)
_STDOUT = Path("-")
_CAUSES_SHOWN, _CALLS_SHOWN = 20, 3


@click.command()
@click.argument("library")
@click.option(
    "--under",
    multiple=True,
    metavar="BACKEND,...",
    help="".join(f"{f.name}: {', '.join(f.backends)}. " for f in ADAPTERS if f.backends)
    + "Or a compiler of your own, as module:function.  [default: the framework's first]",
)
@_replay.settings
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="In place of the dtype's tolerance.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="Likewise, the absolute one.")
@click.option("--baseline", type=_FILE, metavar="FILE", help="Known failures: only others fail.")
@click.option("--update-baseline", is_flag=True, help="Add new failures to it, drop stale lines.")
@click.option("--markdown", type=_FILE, metavar="FILE", help="Write Markdown too; - is stdout.")
@click.option("--junit", type=_FILE, metavar="FILE", help="Write JUnit XML too; - is stdout.")
@_options.as_json
def command(markdown: Path | None, junit: Path | None, as_json: bool, **options: Any) -> int:
    """Run each call of LIBRARY's catalog eagerly and under backends, and compare the results.

    Each failure gets a standalone script that reproduces it. The exit code is 1 if there is a
    failure that the baseline does not list.

    \b
    Example:
      everycall check kornia --under dynamo,export
      everycall check optax '*adam*' --under jit,vmap --junit checks.xml
    """
    from analyzer.checks.check import formats
    from analyzer.checks.check.run import CheckSettings, check
    from lib_scraping.files import replace_files

    on_stdout = [markdown, junit].count(_STDOUT) + as_json
    if on_stdout > 1:
        raise click.UsageError("Only one of --json, --markdown and --junit can go to stdout.")
    settings = CheckSettings(**options)
    with Meter() as observer:
        verdict = check(settings, observer)
    if as_json:
        print_json(_replay.as_data(verdict))
    elif not on_stdout:
        _print(verdict, settings.out / verdict.library)
    for path, render in ((markdown, formats.markdown), (junit, formats.junit)):
        if path == _STDOUT:
            click.echo(printable(render(verdict)), nl=False)
        elif path:
            replace_files({path: render(verdict).encode()})
    return int(bool(verdict.new_failures))


def _print(verdict: "Verdict", folder: Path) -> None:
    from analyzer.checks.check.formats import OUTCOMES, by_cause, tally

    rows = [[name, *(own[o] for o in OUTCOMES)] for name, own in tally(verdict.checks).items()]
    lines = [_replay.title(verdict.library, verdict.version), ""]
    lines += _replay.table(["backend", *OUTCOMES], rows)
    reasons = Counter(check.cause for check in verdict.checks if check.outcome == "not comparable")
    lines += _replay.counted("Not comparable", reasons)

    groups = by_cause(verdict.new_failures)
    for group in groups[:_CAUSES_SHOWN]:
        first = group[0]
        lines += ["", f"{first.backend}: {len(group):,} {first.outcome}: {first.cause}"]
        for check in group[:_CALLS_SHOWN]:
            lines.append(f"  {check.name}" + f"  {check.detail}" * (check.outcome != "unsupported"))
        lines += [f"  and {len(group) - _CALLS_SHOWN:,} more"] * (len(group) > _CALLS_SHOWN)
        lines.append(f"  $ python {shlex.quote(str(folder / (first.reproducer or '')))}")
    if rest := groups[_CAUSES_SHOWN:]:
        lines += ["", f"{sum(map(len, rest)):,} more failures have {len(rest):,} other causes."]
    if verdict.stale:
        lines += ["", "Stale lines of the baseline, which --update-baseline drops:"]
        lines += [f"  line {line.number}: {line}" for line in verdict.stale]

    new = len(verdict.new_failures)
    known = sum(check.failed for check in verdict.checks) - new
    failures = f"{new:,} new, {known:,} known" if known else f"{new:,}"
    lines += ["", f"Failures: {failures}. All results are in {folder / 'checks.json'}"]
    click.echo(printable("\n".join(lines)))
