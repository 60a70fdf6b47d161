"""`everycall download`"""

from pathlib import Path

import click

from everycall.cli import _options
from everycall.cli._output import print_json, printable
from everycall.lib_scraping.errors import InputError


@click.command()
@click.option("--run-id", default="", metavar="ID", help="That run's results, not the latest.")
@click.option(
    "--repo",
    metavar="OWNER/NAME",
    help="The repository that runs the workflow.  [default: this checkout's origin]",
)
@_options.out
@_options.as_json
def command(run_id: str, repo: str | None, out: Path, as_json: bool) -> None:
    """Fetch the catalogs that the GitHub workflow made.

    Folders of the same names are replaced, and the old ones moved to .replaced/ in the results
    folder. The token is GH_TOKEN, GITHUB_TOKEN or that of `gh auth login`.

    \b
    Example:
      everycall download --run-id 17000000123
    """
    from everycall.lib_scraping.workflow import archive, store
    from everycall.lib_scraping.workflow.github import connect

    wanted = store.parse_run_id(run_id)
    github = connect(repo, lambda message: click.echo(printable(message), err=True))
    copy = store.find(github, wanted)
    if copy is None:
        raise InputError(
            f"{github.repository} has no results to download. Run its Scrape workflow first."
        )
    replaced = store.restore(github, copy, out)
    if as_json:
        print_json({"run_id": copy.run_id, "out": str(out), "replaced": replaced})
        return
    click.echo(f"Wrote the results of run {copy.run_id} to {out}")
    if replaced:
        click.echo(printable(f"Moved to {out / archive.REPLACED}: {', '.join(replaced)}"))
