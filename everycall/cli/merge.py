"""`everycall merge`"""

from pathlib import Path

import click

from everycall.cli import _options


@click.command()
@click.argument(
    "folders",
    nargs=-1,
    required=True,
    metavar="DIR...",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@_options.out
@_options.as_json
def command(folders: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Join the shards of a scrape, of `vary` or of `check`.

    Each DIR is the --out folder of one run with `--shard I/N`. Nothing is written if a shard is
    missing or unfinished, or if the shards are not of the same versions.

    \b
    Example:
      everycall merge part1 part2 part3 --out result
    """
    from everycall.analyzer.checks.findings import shards
    from everycall.cli._output import print_json
    from everycall.cli._scrape_view import print_summary, summarise

    summaries = [
        summarise(catalog, out / catalog.library)
        | ({"findings": len(joined.found.findings)} if joined else {})
        for catalog, joined in shards.merge_all(folders, out)
    ]
    if as_json:
        print_json(summaries)
    else:
        for summary in summaries:
            print_summary(summary)
            if "findings" in summary:
                click.echo(f"Findings of the checks: {summary['findings']:,}")
