"""`everycall validate`"""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.validate.model import Validation

_LISTED = 10
_SEEN = {
    "both": "seen by both",
    "static": "only statically",
    "run time": "only at run time",
    "not compared": "outside the static graph",
}


@click.command()
@click.argument("library")
@click.option("--passes", is_flag=True, help="Also compile each call, and record the passes.")
@_replay.settings
@_options.as_json
def command(as_json: bool, **options: Any) -> int:
    """Replay LIBRARY's catalog, and record what each call runs underneath.

    The exit code is 1 if a call no longer replays, or never reaches its target.

    \b
    Example:
      everycall validate kornia -n 4
      everycall validate kornia 'kornia.filters.*' --passes
    """
    from everycall.analyzer.checks.validate.run import ValidateSettings, validate

    with Meter() as observer:
        found = validate(ValidateSettings(**options), observer)
    if as_json:
        print_json(_replay.as_data(found))
    else:
        click.echo(printable("\n".join(_lines(found))))
    return int(bool(found.findings))


def _lines(found: "Validation") -> list[str]:
    reach, replays = found.reach, found.replays
    good = len(replays) - len(found.findings)
    title = _replay.title(found.library, found.version)
    lines = [f"{title}: {good:,} of {len(replays):,} calls replay and reach their target"]
    for replay in found.findings:
        error = (replay.error or "").partition("\n")[0][:120]
        lines.append(f"  {replay.name}  {replay.outcome}{error and f': {error}'}")
    recorded = Counter(
        operators=sum(bool(replay.operators) for replay in replays),
        profiles=sum(replay.profile is not None for replay in replays),
        passes=sum(replay.passes is not None for replay in replays),
    )
    lines += _replay.counted("Calls with", +recorded)
    lines += ["", f"Static graph: {reach.scope}"]
    if reach.functions:
        share = f"{reach.executed:,} of its {reach.functions:,} functions"
        lines.append(f"The calls execute {share} ({reach.executed / reach.functions:.1%})")
        edges = {str(who): count for who, count in reach.edges.items()}
        rows = [[label, edges[who]] for who, label in _SEEN.items() if who in edges]
        lines += ["", *_replay.table(["edges", ""], rows)]
    if reach.unreached:
        count = f"{len(reach.unreached):,} of {reach.public:,}"
        lines += ["", f"Public functions that nothing reaches: {count}"]
        lines += [f"  {name}" for name in reach.unreached[:_LISTED]]
        if len(reach.unreached) > _LISTED:
            lines.append(f"  and {len(reach.unreached) - _LISTED:,} more, which --json prints")
    return lines
