"""A call's preamble: the statements at its top that import names and set seeds."""

import re
from collections.abc import Sequence

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.probe.run.scope import ALIASES, star_import

_SEEDINGS = "|".join(
    re.escape(f.seed_line.removesuffix("(seed)")) for f in frameworks.ADAPTERS if f.seed_line
)
_ALIASES = "|".join(f"{short} = {re.escape(full)}" for short, full in ALIASES.items())
_IMPORT = re.compile(rf"(import|from) .*|(\w+) = [\w.]+\.\2|{_ALIASES}")


def belongs(statement: str) -> bool:
    return _IMPORT.fullmatch(statement) is not None or is_seeding(statement)


def is_seeding(statement: str) -> bool:
    return re.fullmatch(rf"({_SEEDINGS})\(0\)", statement) is not None


def imports_in(preamble: Sequence[str]) -> tuple[str, ...]:
    """For whoever sets the seeds: `torch.manual_seed` takes longer than most calls."""
    return tuple(line for line in preamble if not is_seeding(line))


def for_function(preamble: Sequence[str], code: str) -> list[str]:
    """Its imports, as they may stand in a function: with a star spelled out. For probes only."""
    used, lines = syntax.free_names(syntax.module(code)), []
    for line in imports_in(preamble):
        if star := re.fullmatch(r"from (\S+) import \*", line):
            names = sorted(used & star_import(star[1]).keys())
            lines += [f"from {star[1]} import {name}" for name in names]
        else:
            lines.append(line)
    return list(dict.fromkeys(lines))


def from_star_imports(modules: Sequence[str], code: str) -> tuple[str, ...]:
    """What the reader of a `.dil` does before it evaluates some code."""
    words = set(re.findall(r"(?<![\w.])(\w+)\.", code))
    # A library's own names go before those of the frameworks.
    ordered = sorted(modules, key=lambda module: root_of(module) == root_of(modules[0]))
    roots = {*map(root_of, modules), *map(root_of, ALIASES.values())}
    return (
        *(f"from {module} import *" for module in ordered),
        *(f"import {root}" for root in sorted(roots & words)),
        *(f"import {full} as {short}" for short, full in ALIASES.items() if short in words),
    )
