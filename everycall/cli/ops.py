"""`everycall ops`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.ops.ranking import Ranking


@click.command()
@click.argument("library")
@click.option(
    "--supported",
    type=_options.FILE,
    metavar="FILE",
    help="The operators that your backend has, such as aten::add, dot_general or AddV2.",
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=20,
    show_default=True,
    metavar="N",
    help="How many rows to print; 0 means all.",
)
@_replay.settings
@_options.as_json
def command(supported: Path | None, top: int, as_json: bool, **options: Any) -> int:
    """Rank the operators that LIBRARY needs, and say which to implement next.

    The exit code is 1 if no API's operators could be recorded.

    \b
    Example:
      everycall ops kornia
      everycall ops kornia 'kornia.filters.*' --supported my_backend.txt
    """
    from everycall.analyzer.checks.ops.ranking import rank
    from everycall.analyzer.checks.ops.record import record_operators
    from everycall.analyzer.checks.ops.supported import read_supported
    from everycall.lib_scraping.workers.session import Settings

    names = read_supported(supported) if supported else []
    with Meter() as observer:
        if supported and not names:
            observer.note(f"Warning: {supported} names no operator, so none counts as supported.")
        ranking = rank(record_operators(Settings(**options), observer, names), names)
        if names and ranking.operators and not any(o.supported for o in ranking.operators):
            example = ranking.operators[0].name
            observer.note(f"Warning: {supported} names none of these operators, such as {example}.")
    if as_json:
        print_json(_replay.as_data(ranking))
    else:
        click.echo(printable("\n".join(_lines(ranking, top or None, bool(supported)))))
    return int(not ranking.apis)


def _lines(ranking: "Ranking", top: int | None, has_backend: bool) -> list[str]:
    title = _replay.title(ranking.library, ranking.version)
    lines = [f"{title}: {ranking.apis:,} APIs need {len(ranking.operators):,} operators"]
    if has_backend and ranking.apis:
        have = sum(operator.supported for operator in ranking.operators)
        share = f"{ranking.ready:,} APIs ({ranking.ready / ranking.apis:.0%})"
        lines.append(f"The backend has {have:,} of them, and can run {share}")
    elif ranking.apis:
        rows = [[o.name, o.apis, o.calls] for o in ranking.operators[:top]]
        lines += ["", *_replay.table(["most needed", "APIs", "calls"], rows)]
    if ranking.plan:
        need = {operator.name: operator.apis for operator in ranking.operators}
        rows = [
            [s.operator, need[s.operator], len(s.unblocks), s.ready] for s in ranking.plan[:top]
        ]
        heading = ["implement next", "needed by", "unblocks", "can then run"]
        lines += ["", *_replay.table(heading, rows)]
        if more := len(ranking.plan) - len(rows):
            lines.append(f"and {more:,} more, which --top 0 prints")
    if ranking.failed:
        lines += ["", f"Left out, because their calls failed: {len(ranking.failed):,}"]
        errors = list(ranking.failed.items())[:top]
        lines += [f"  {name}  {error.splitlines()[0][:120]}" for name, error in errors]
    return lines
