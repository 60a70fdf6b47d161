"""`everycall tests`"""

from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.export.run import Export

_SHOWN, _WIDTH = 10, 200


@click.command()
@click.argument("library")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option(
    "-o", "folder", type=_options.FOLDER, required=True, metavar="DIR", help="Where to write them."
)
@click.option(
    "--update", is_flag=True, help="Change or remove the tests that no longer pass, and list them."
)
@click.option("--every-sample", is_flag=True, help="In place of the fewest that reach as much.")
@_options.keep
@_options.leave_out
@_options.processes
@_options.out
@_options.python
@_options.time_limit
@_options.try_limit(60)
@_options.as_json
def command(as_json: bool, **options: Any) -> int:
    """Write pytest files that hold LIBRARY to what its calls and samples give today.

    They need pytest and the library, and not everycall. Tests that are there stay. If one no
    longer passes, nothing is written without --update, and the exit code is 1.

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
        click.echo(printable("\n".join(_lines(done, options["update"]))))
    return int(not done.is_written or not done.tests)


def _lines(done: "Export", is_update: bool) -> list[str]:
    def listed(title: str, items: dict[str, str], most: int | None = None) -> list[str]:
        rows = [f"  {key}: {why}"[:_WIDTH] for key, why in items.items()]
        return [f"{title}: {len(rows):,}", *rows[:most]] * bool(rows)

    if not done.is_written:
        advice = "Nothing was written. If these are intended, add --update."
        return [*listed("Tests that no longer pass", done.changed), advice]
    removed = {test: done.changed[test] for test in done.removed}
    updated = {test: why for test, why in done.changed.items() if test not in removed}
    converted = "Converted" if is_update else "--update converts these"
    earlier = f"{converted} from the form of an earlier release: {', '.join(done.earlier)}"
    return [
        *listed("Tests that were removed", removed),
        *listed("Tests that were updated", updated),
        *[f"Results that `everycall audit` doubts, which got no test: {len(done.doubted):,}"]
        * bool(done.doubted),
        *(f"  {call}\n    {why}" for call, why in [*done.doubted.items()][:_SHOWN]),
        *listed("Calls that are left out", done.left_out, _SHOWN),
        *listed("Tests that check only a part of their run", done.partly_checked, _SHOWN),
        *[earlier] * bool(done.earlier),
        f"{done.tests:,} tests of {done.library} are in {done.folder}, {done.added:,} of them new.",
    ]
