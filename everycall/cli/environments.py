"""`everycall environments`"""

import click

from everycall.cli import _options
from everycall.cli._output import print_json
from everycall.lib_scraping.errors import InputError


@click.command()
@click.option("--remove", metavar="LIBRARY", help="Delete this library's environment; * for all.")
@_options.as_json
def command(remove: str | None, as_json: bool) -> None:
    """List the cached environments, or remove some.

    \b
    Example:
      everycall environments --remove kornia
    """
    from everycall.lib_scraping.environments import cache

    if remove:
        doomed = [f for f in cache.cached() if remove in ("*", cache.library_of(f))]
        if not doomed and remove != "*":
            raise InputError(f"No environment is cached for {remove}. Leave out --remove to list.")
        if busy := [cache.library_of(folder) for folder in doomed if not cache.remove(folder)]:
            raise InputError(f"A run is using the environment of {busy[0]}. Retry when it ends.")
    folders = cache.cached()
    if as_json:
        print_json(
            [
                {"library": cache.library_of(f), "folder": str(f), "bytes": cache.size(f)}
                for f in folders
            ]
        )
        return
    for folder in folders:
        click.echo(f"{cache.library_of(folder):<16} {cache.size(folder) >> 20:>6,} MiB  {folder}")
    if not folders:
        click.echo(f"No environment is cached in {cache.cache_folder()}.")
