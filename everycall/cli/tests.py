"""`everycall tests`"""

from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.export.run import Export

_LEFT_OUT_SHOWN, _WIDTH = 5, 200


@click.command()
@click.argument("library")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option(
    "-o", "folder", type=_options.FOLDER, required=True, metavar="DIR", help="Where to write them."
)
@click.option(
    "--update", is_flag=True, help="Take on the results that have changed, and list them."
)
@_options.processes
@_options.out
@_options.python
@_options.time_limit
@_options.try_limit(60)
@_options.as_json
def command(as_json: bool, **options: Any) -> int:
    """Write pytest files that hold LIBRARY to what its calls and samples give today.

    They need pytest and the library, and not everycall. If a result has changed since they were
    last written, nothing is written without --update, and the exit code is 1.

    \b
    Example:
      everycall tests kornia.filters -o tests/generated
    """
    from everycall.analyzer.checks.export.run import ExportSettings, export

    with Meter() as observer:
        done = export(ExportSettings(**options), observer)
    if as_json:
        print_json(_replay.as_data(done))
    else:
        click.echo(printable("\n".join(_lines(done))))
    return int(not done.is_written)


def _lines(done: "Export") -> list[str]:
    def listed(title: str, items: dict[str, str], most: int | None = None) -> list[str]:
        rows = [f"  {key}: {why}"[:_WIDTH] for key, why in items.items()]
        return [f"{title}: {len(rows):,}", *rows[:most]] * bool(rows)

    if not done.is_written:
        advice = "Nothing was written. If these are intended, add --update."
        return [*listed("Results that have changed", done.changed), advice]
    return [
        *listed("Results that were updated", done.changed),
        *listed("Calls that are left out", done.left_out, _LEFT_OUT_SHOWN),
        f"Wrote {done.tests:,} tests of {done.library} to {done.folder}. "
        f"Of random calls, which check only shapes and dtypes: {done.random:,}",
    ]
