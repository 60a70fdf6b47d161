"""`everycall report`"""

from pathlib import Path

import click

from everycall.cli import _options
from everycall.cli._output import printable
from everycall.cli._progress import Meter


@click.command()
@_options.out
def command(out: Path) -> None:
    """Write a site of the results to DIR/report, which opens with no server.

    It shows the catalogs, and whatever validate, check, ops and diff have stored beside them. No
    library is imported or run.

    \b
    Example:
      everycall report --out result
    """
    from everycall.analyzer.report.site import write_report

    with Meter() as observer:
        page = write_report(out, observer)
    click.echo(printable(f"Wrote {page}"))
