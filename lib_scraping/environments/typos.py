"""Keeps a mistyped name from having someone else's package installed, which runs its code."""

import pkgutil
from pathlib import Path

from packaging.utils import canonicalize_name

from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import cache
from everycall.lib_scraping.environments.libraries import Library, known_names
from everycall.lib_scraping.errors import InputError

_SHORTEST = 5
"""Short names are one letter apart by chance, or on purpose, as `jax` and `rax` are."""


def refuse_a_typo(library: Library, out: Path | None) -> None:
    """Raises `InputError` if its name is one slip from that of a library which the user has."""
    catalogs = (file.parent.name for file in out.glob("*/requirements.txt")) if out else ()
    beside = (module.name for module in pkgutil.iter_modules([".", "src"]))
    known = {*known_names(), *map(cache.library_of, cache.cached()), *beside}
    by_spelling = {canonicalize_name(name): name for name in {*known, *map(root_of, catalogs)}}
    if not library.is_guessed or (own := canonicalize_name(library.name)) in by_spelling:
        return
    for spelling, name in sorted(by_spelling.items()):
        if len(spelling) >= _SHORTEST and _shortened(spelling) & _shortened(own):
            raise InputError(
                f"Nothing was installed for {library.name}. Did you mean {name}? If not, "
                f"`everycall scrape {library.name} --package {library.requirements[0]}` goes ahead."
            )


def _shortened(word: str) -> set[str]:
    """Two words share one of these if a letter was added, dropped, changed or moved."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
