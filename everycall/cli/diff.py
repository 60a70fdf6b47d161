"""`everycall diff`"""

import itertools
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from analyzer.checks.model import Diff

_SUMMARY_WIDTH = 200
_HEADINGS = {
    "removed": "Removed",
    "raises": "New exceptions",
    "shapes": "Changed shapes or types",
    "values": "Changed values",
    "signature": "Changed signatures",
    "no longer raises": "No longer raising",
    "added": "Added",
}


@click.command()
@click.argument("old")
@click.argument("new")
@_options.used_by
@_replay.settings
@click.option(
    "--old-python", type=_options.FILE, metavar="PATH", help="An interpreter that has OLD."
)
@click.option(
    "--new-python", type=_options.FILE, metavar="PATH", help="An interpreter that has NEW."
)
@_options.as_json
def command(as_json: bool, **options: Any) -> int:
    """Replay the same calls in two releases of a library, and report what changed.

    OLD and NEW are each a result folder, or a release as pip spells it. The exit code is 1 if
    anything changed.

    \b
    Example:
      everycall diff kornia==0.8.1 kornia==0.8.2 --used-by train.py
      everycall diff last-week/optax result/optax '*adam*'
    """
    from analyzer.checks.diff.run import DiffSettings, diff

    with Meter() as observer:
        found = diff(DiffSettings(**options), observer)
    if as_json:
        print_json(_replay.as_data(found))
    else:
        click.echo(printable("\n".join(_lines(found))))
    return int(bool(found.changes))


def _lines(found: "Diff") -> list[str]:
    old, new = (version or "(no version)" for version in (found.old_version, found.version))
    scope = f"{found.apis:,} APIs, {found.replayed:,} calls replayed"
    lines = [f"{found.library} {old} to {new}: {scope}"]
    for kind, group in itertools.groupby(found.changes, key=lambda change: change.kind):
        changes = list(group)
        lines += ["", f"{_HEADINGS[kind]} ({len(changes):,})"]
        lines += [f"  {c.name}  {c.summary[:_SUMMARY_WIDTH]}".rstrip() for c in changes]
    lines += ["", "No changes."] * (not found.changes)
    return lines + _replay.counted("Not compared", Counter(found.not_compared.values()))
