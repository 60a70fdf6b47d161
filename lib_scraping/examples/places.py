"""What `--examples` names: a folder, a git repository or a documentation site."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import Library
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.repositories import Repository, without_password
from everycall.lib_scraping.examples.script import Script
from everycall.lib_scraping.files import user_path

Place = Path | Repository | str
"""A string is the URL of a site."""


def locate(given: str, library: Library) -> Place:
    """Touches no network, so that a slip is reported before any long work."""
    address = given.strip()
    if address.lower() == "github":
        if not library.github:
            raise InputError(
                f"The library list names no GitHub repository for {library.name}. Add it to the "
                "library's header, or pass the repository's URL to --examples."
            )
        return Repository(f"https://github.com/{library.github}")
    if address and os.path.exists(path := user_path(given)):  # noqa: PTH110
        return path
    if repository := Repository.at(address):
        return repository
    if re.match(r"https?://[^\s/\[\]]|https?://\[[\da-f:]+\]", address, re.IGNORECASE):
        return address
    raise InputError(
        f"--examples {without_password(given)!r} is no folder, git URL or http(s) URL, "
        "nor the word github."
    )


def gather(
    places: Sequence[Place],
    scratch: Path,
    *,
    library: str,
    version: str | None,
    pages: int,
    say: Callable[[str], None],
) -> list[Script]:
    """Every script in these places. Their files are copied into `scratch`."""
    # These bring a Markdown parser and a web client, which most scrapes never need.
    from everycall.lib_scraping.examples.folders import read_folder
    from everycall.lib_scraping.examples.sites import read_site

    scripts = []
    for number, place in enumerate(places):
        label = without_password(place.url if isinstance(place, Repository) else str(place))
        say(f"Reading the examples in {label}")
        if isinstance(place, Repository):
            place = place.clone(scratch / f"clone-{number}", version)
        if isinstance(place, Path):
            found = read_folder(place, scratch / str(number), root_of(library), say)
        else:
            found = read_site(place, pages, say)
        say(f"Files and pages with code in {label}: {len(found):,}")
        scripts += found
    return scripts
