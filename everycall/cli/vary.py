"""`everycall vary`"""

from typing import Any

import click

from everycall.cli import _options


@click.command()
@click.argument("library")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@_options.processes
@_options.out
@_options.python
@_options.hints
@click.option("--fresh", is_flag=True, help="Ignore the last samples, and make them all anew.")
@_options.shard
@_options.cluster
@_options.time_limit
@_options.try_limit(10)
@_options.sources
@click.option("--debug", is_flag=True, help="Print each query to the model.")
@_options.as_json
def command(debug: bool, as_json: bool, cluster: str | None, **options: Any) -> None:
    """Make samples: further calls of each entry in LIBRARY's catalog that try something new.

    They vary dtypes, shapes, values, layouts, options and modes, and include inputs that the
    library refuses. A run that was stopped resumes, and an entry that has not changed is skipped.

    \b
    Example:
      everycall vary kornia.filters -n 2
      everycall show kornia.filters.sobel --samples
    """
    from everycall.cli import _vary_view
    from everycall.cli._output import print_json
    from everycall.lib_scraping.vary.run import VarySettings

    if cluster:
        from everycall.cli import _cluster

        summary = _vary_view.on_cluster(_cluster.run(cluster, "vary", options)[0], options["out"])
    else:
        summary = _vary_view.run(VarySettings(**options), debug)
    if as_json:
        print_json(summary)
    else:
        _vary_view.print_summary(summary)
