"""`everycall scrape`"""

import time
from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from everycall.cli import _options


@click.command()
@click.argument("library")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option(
    "--package",
    metavar="NAME",
    help="The distribution to install, if pip knows LIBRARY by another name. For a folder or a "
    "distribution, the package in it.",
)
@_options.processes
@_options.out
@_options.python
@_options.library_list
@click.option("--latest", is_flag=True, help="Lift the pins on the frameworks' versions.")
@click.option(
    "--frozen", type=_options.FILE, metavar="FILE", help="Rebuild a catalog's requirements.txt."
)
@click.option(
    "--names", type=_options.FILE, metavar="FILE", help="Only these callables, one a line."
)
@_options.hints
@click.option("--fresh", is_flag=True, help="Ignore the last catalog, and search for every call.")
@_options.shard
@_options.cluster
@_options.time_limit
@_options.try_limit(10)
@_options.sources
@click.option("--llm-first", is_flag=True, help="Ask the model before searching.")
@click.option("--samples", is_flag=True, help="Then make samples, as `everycall vary` does.")
@click.option("--debug", is_flag=True, help="Print each outcome, and each query to the model.")
@_options.as_json
def command(samples: bool, debug: bool, as_json: bool, cluster: str | None, **options: Any) -> None:
    """Find a verified call for every public callable of LIBRARY.

    LIBRARY is a name that Python imports, such as optax or torch.nn, a distribution such as
    scikit-learn, or the path of a checkout. Patterns such as '*blur*' choose some of its
    callables. A run that was stopped resumes. After a change, a second run proves the old calls
    again and searches only for the rest.

    \b
    Example:
      everycall scrape . -n 2
      everycall scrape kornia --examples github
      everycall scrape optax --llm-url http://localhost:11434/v1 --llm-model qwen3-coder
    """
    from everycall.cli import _scrape_view, _vary_view
    from everycall.cli._output import print_json
    from everycall.lib_scraping.llm import endpoint
    from everycall.lib_scraping.scraper import Settings, scrape
    from everycall.lib_scraping.vary.run import after_scrape

    source = click.get_current_context().get_parameter_source("python")
    if (options["latest"] or options["frozen"]) and source is ParameterSource.DEFAULT_MAP:
        options["python"] = None
    settings = Settings(**options)
    began = time.monotonic()
    view = _scrape_view.ProgressView(debug)
    if cluster:
        from everycall.cli import _cluster

        catalog = _cluster.run(cluster, "scrape", options)[0]
    if not cluster or endpoint.url_from(settings.llm_url):  # a model is asked from here only
        with view:
            catalog = scrape(replace(settings, fresh=settings.fresh and not cluster), view)
    settings = replace(settings, library=catalog.library)
    summary = _scrape_view.summarise(catalog, settings.folder, view.usage)
    if samples and (catalog.verified or catalog.shard):  # `merge` misses a shard that has none
        following = after_scrape(settings, time.monotonic() - began, view.usage)
        if cluster:
            _cluster.run(
                cluster, "vary", options | vars(following) | {"llm_url": None, "llm_first": False}
            )
            summary["samples"] = _vary_view.on_cluster(catalog, settings.out)
        else:
            summary["samples"] = _vary_view.run(following, debug)
    if as_json:
        print_json(summary)
    else:
        _scrape_view.print_summary(summary)
        if "samples" in summary:
            _vary_view.print_summary(summary["samples"])
