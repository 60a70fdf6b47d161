"""Which of a library's callables a scrape is asked for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.select import full_name, matches
from everycall.lib_scraping.scraper.inputs import read_names


@dataclass(frozen=True)
class Selection:
    """It is false if it holds the whole library."""

    listed: tuple[str, ...] = ()
    """From `--names`. A catalog of these alone is as whole as its user wants it."""
    patterns: tuple[str, ...] = ()
    exact: tuple[str, ...] = ()
    """The patterns that are full names."""

    @classmethod
    def of(cls, file: Path | None, patterns: Sequence[str], library: str) -> Self:
        own = tuple(dict.fromkeys(map(full_name, patterns)))
        exact = (p for p in own if re.fullmatch(r"[\w.]+", p) and is_within(p, library))
        return cls(tuple(read_names(file, library)) if file else (), own, tuple(exact))

    def __bool__(self) -> bool:
        return bool(self.listed or self.patterns)

    @property
    def names(self) -> list[str]:
        return [*self.listed, *self.exact]

    @property
    def needs_whole_list(self) -> bool:
        return not self or len(self.exact) < len(self.patterns)

    def holds(self, paths: Iterable[str]) -> bool:
        """Whether a callable with this name and these aliases is asked for."""
        return not self or any(
            path in self.listed or any(matches(path, each) for each in self.patterns)
            for path in paths
        )

    def searched_after(self, earlier: tuple[str, ...] | None) -> tuple[str, ...]:
        """A catalog's `patterns` after this scrape. `earlier` is None if there was no catalog."""
        if not self or earlier == ():
            return ()
        return tuple(sorted({*(earlier or ()), *self.patterns}))
