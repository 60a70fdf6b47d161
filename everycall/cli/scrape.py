"""`everycall scrape`"""

import re
from typing import Any

import click

from everycall.cli import _options


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/3.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("library")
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
@click.option("--shard", metavar="I/N", callback=_shard, help="Do part I of N of the work.")
@_options.time_limit
@_options.try_limit(10)
@click.option(
    "--examples",
    multiple=True,
    metavar="PATH_OR_URL",
    help="Learn from the tests and docs in a folder, a git repository or a site. `github` is the "
    "repository in the library list. May be repeated.",
)
@click.option(
    "--examples-pages",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    metavar="N",
    help="The most pages to read of each site.",
)
@click.option(
    "--llm-url",
    metavar="URL",
    help="An OpenAI-compatible API to ask about what search leaves over (or EVERYCALL_LLM_URL). "
    "Its key goes in EVERYCALL_LLM_KEY.",
)
@click.option("--llm-model", metavar="NAME", help="The model to ask (or EVERYCALL_LLM_MODEL).")
@click.option("--llm-first", is_flag=True, help="Ask the model before searching.")
@click.option(
    "--llm-budget",
    type=click.IntRange(min=0),
    metavar="TOKENS",
    help="The most that this run may spend on prompts and answers.",
)
@click.option(
    "--llm-requests",
    type=click.IntRange(1, 256),
    default=4,
    show_default=True,
    metavar="N",
    help="How many requests may be under way at once.",
)
@click.option(
    "--llm-timeout",
    type=_options.SECONDS,
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long one reply may take.",
)
@click.option("--debug", is_flag=True, help="Print each outcome, and each query to the model.")
@_options.as_json
def command(debug: bool, as_json: bool, **options: Any) -> None:
    """Find a verified call for every public callable of LIBRARY.

    LIBRARY is a name that Python imports, such as optax or torch.nn. A run that was stopped
    resumes, and a second run proves the old calls again and searches only for the rest.

    \b
    Example:
      everycall scrape kornia -n 2
      everycall scrape kornia --examples github
      everycall scrape optax --llm-url http://localhost:11434/v1 --llm-model qwen3-coder
    """
    from everycall.cli import _scrape_view
    from everycall.cli._output import print_json
    from lib_scraping.scraper import Settings, scrape

    settings = Settings(**options)
    with _scrape_view.ProgressView(debug) as view:
        catalog = scrape(settings, view)
    summary = _scrape_view.summarise(catalog, settings.folder, view.usage)
    if as_json:
        print_json(summary)
    else:
        _scrape_view.print_summary(summary)
