"""What all searches in one worker share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve, root_of, text_of
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.run.state import Watch


@dataclass
class Context:
    library: str
    index: Index
    frameworks: list[str]
    watch: Watch
    fatal: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The tries that have cost a worker, each with its reason and error. None is run again."""
    derived: dict[str, list[str]] = field(default_factory=dict)
    """What searches made for the sake of others have found: the code, and then its rules.

    Each depends on nothing but its key.
    """

    def looking_up_near(self, near: str) -> Callable[[str], str | None]:
        return partial(self.look_up, near=near)

    def look_up(self, word: str, near: str) -> str | None:
        """The full name of something that an example for `near` uses without importing it."""
        if word == last_part(near):
            return near
        if syntax.is_builtin(word):
            return None
        for adapter in sorted(frameworks.ADAPTERS, key=lambda f: f.name not in self.frameworks):
            if word in adapter.aliases:
                return word
            if word in adapter.customary_names:
                return adapter.customary_names[word]
        if word in (root_of(near), *frameworks.BY_NAME):
            return word
        parts = near.split(".")
        for end in range(len(parts) - 1, 0, -1):
            owner = ".".join(parts[:end])
            found = attribute_of(resolve(owner), word)
            is_foreign = isinstance(found, ModuleType) and root_of(found.__name__) != parts[0]
            if found is not None and len(word) > 1 and not word.startswith("_"):
                return found.__name__ if is_foreign else f"{owner}.{word}"
        if exact := [name for name in self.index.called(word) if last_part(name) == word]:
            return exact[0] if len(word) > 1 else None
        home = getattr(sys.modules.get(text_of(resolve(near), "__module__")), "__dict__", {})
        if isinstance(home.get(word), ModuleType) and "._" not in home[word].__name__:
            return str(home[word].__name__)
        if isinstance(home.get(word), type):
            return self.index.path_of(home[word])
        return word if word in sys.stdlib_module_names else None
