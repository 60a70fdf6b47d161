"""The APIs that scripts or other libraries reach, by their static call graphs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from everycall.analyzer.callgraph import queries
from everycall.analyzer.callgraph.build import build
from everycall.analyzer.callgraph.locate import locate
from everycall.analyzer.callgraph.settings import Settings
from everycall.analyzer.checks.probe.surface import Api
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Entry


def check_user(user: str) -> None:
    """Raises `InputError` for a script that cannot be analyzed, before any environment is built."""
    if (settings := Settings().aimed_at(user)).ext:
        locate(settings)


def used_by(
    users: Iterable[str],
    entries: Sequence[Entry],
    apis: Mapping[str, Api],
    python: Path,
    library: str,
) -> list[Entry]:
    """The entries that any user calls or names, itself or through the library's own code."""
    reached = {name for user in users for name in _reached(user, python, root_of(library))}

    def is_used(entry: Entry) -> bool:
        paths = [path for path in (entry.name, *entry.aliases) if path in apis]
        names = {*paths, *(apis[path].definition for path in paths)}
        return any(name in reached or f"{name}.__init__" in reached for name in names)

    return list(filter(is_used, entries))


def _reached(user: str, python: Path, package: str) -> set[str]:
    graph = build(Settings(python=python, include_modules=(package,)).aimed_at(user))
    return queries.used_from(graph, graph.modules)
