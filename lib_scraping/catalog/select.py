"""Finds entries by name, alias or shell-style pattern."""

import difflib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.catalog.folder import load_all
from everycall.lib_scraping.catalog.model import Catalog, Entry
from everycall.lib_scraping.errors import InputError

_SHORT_NAMES = {short: full for f in frameworks.ADAPTERS for short, full in f.aliases.items()}


def select(out: Path, patterns: Iterable[str]) -> list[tuple[Catalog, Entry]]:
    """The entries in a results folder that match any pattern, each once, with their catalogs.

    A pattern that matches nothing raises an `InputError` that suggests close names.
    """
    found: dict[str, tuple[Catalog, Entry]] = {}
    for pattern in map(full_name, patterns):
        root = root_of(pattern)
        catalogs = (root.isidentifier() and load_all(out, root)) or load_all(out)
        if not catalogs:
            raise InputError(f"There is no catalog in {out}. `everycall scrape LIBRARY` makes one.")
        matches = [(c, entry) for c in catalogs for entry in matching(c, pattern)]
        if not matches:
            raise InputError(no_match_message(pattern, catalogs))
        for catalog, entry in matches:
            if entry.name not in found or not found[entry.name][1].calls:
                found[entry.name] = (catalog, entry)
    return [found[name] for name in sorted(found)]


def full_name(name: str) -> str:
    """`tf.nn.relu` as `tensorflow.nn.relu`."""
    root, dot, rest = name.strip().partition(".")
    return f"{_SHORT_NAMES.get(root, root)}.{rest}" if dot else root


def matches(name: str, pattern: str) -> bool:
    """A bare word matches every name that ends in it."""
    return fnmatchcase(name, pattern if "." in pattern or "*" in pattern else f"*.{pattern}")


def matching(catalog: Catalog, pattern: str) -> list[Entry]:
    return [
        entry
        for entry in catalog.entries.values()
        if any(matches(name, pattern) for name in (entry.name, *entry.aliases))
    ]


def no_match_message(pattern: str, catalogs: Sequence[Catalog]) -> str:
    names = (name for catalog in catalogs for name in catalog.entries)
    return no_match_among(pattern, names, ", ".join(catalog.library for catalog in catalogs))


def no_match_among(pattern: str, known: Iterable[str], library: str) -> str:
    by_ending: dict[str, list[str]] = {}
    for name in known:
        by_ending.setdefault(last_part(name).lower(), []).append(name)
    endings = difflib.get_close_matches(last_part(pattern).lower(), by_ending, n=10)
    names = [name for ending in endings for name in by_ending[ending]]
    if close := difflib.get_close_matches(pattern, names, n=5, cutoff=0):
        return f"No entry matches {pattern}. Did you mean {', '.join(close)}?"
    return f"No entry matches {pattern} in {library}."
