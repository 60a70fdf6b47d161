"""`everycall cache`"""

import click

from everycall.cli import _options
from everycall.cli._output import print_json
from everycall.lib_scraping.errors import InputError


@click.command()
@click.option("--clear", metavar="KIND", help="Delete everything of this kind, or `all`.")
@_options.as_json
def command(clear: str | None, as_json: bool) -> None:
    """Show what everycall keeps in your cache folder, or clear it.

    \b
    Example:
      everycall cache --clear compiled
    """
    from everycall.lib_scraping.environments import cache, upkeep

    if clear not in (None, "all", *upkeep.KINDS):
        raise InputError(f"--clear takes all, or one of: {', '.join(upkeep.KINDS)}.")
    limit = upkeep.limit()
    left = [i for i in upkeep.items() if clear not in ("all", i.kind) or not upkeep.remove(i)]
    sizes = {kind: sum(item.size for item in left if item.kind == kind) for kind in upkeep.KINDS}
    if as_json:
        print_json({"folder": str(cache.cache_folder()), "limit": limit, "bytes": sizes})
    else:
        for kind, size in sizes.items():
            click.echo(f"{kind:<13} {size >> 20:>7,} MiB  {upkeep.KINDS[kind]}")
        total = f"{sum(sizes.values()) / (1 << 30):.1f} of at most {limit / (1 << 30):g} GiB"
        click.echo(f"{total} in {cache.cache_folder()}")
    if busy := [item.path for item in left if clear in ("all", item.kind)]:
        raise InputError(f"A run is using {busy[0]}, so it was kept. Retry when that ends.")
