"""Records which rules make a call, and lets a benchmark take any of them away.

A rule is named for its family and itself: `start:sibling`, `name:axis`, `repair:make_square`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from everycall.lib_scraping.calls.program import Program

IMPROVEMENT = "improve:"

Item = TypeVar("Item")


def named_after(family: str, pattern: str) -> str:
    """A row of a table is called by the first word in its pattern."""
    return family + str(re.findall(r"(?<!\\)[a-z][a-z\d_]+", pattern)[0]).strip("_")


class Rules:
    """Those of one search. `without` names rules, or whole families, that it must not use."""

    def __init__(self, without: Sequence[str] = ()) -> None:
        self.without = tuple(without)
        self._used: set[tuple[str, str]] = set()

    def allows(self, rule: str) -> bool:
        return rule not in self.without and rule[: rule.index(":") + 1] not in self.without

    def use(self, rule: str, parameter: str = "") -> bool:
        """Whether it may be used. One used for a `parameter` counts if the call passes that."""
        if is_allowed := self.allows(rule):
            self._used.add((rule, parameter))
        return is_allowed

    def offer(self, rule: str, items: Iterable[Item], parameter: str = "") -> Iterator[Item]:
        """What a rule proposes. It counts as used once an item has been taken."""
        return (item for item in (items if self.allows(rule) else ()) if self.use(rule, parameter))

    def behind(self, call: Program) -> set[str]:
        passed = {"", *(name for _, name in call.slots())}
        return {rule for rule, parameter in self._used if parameter in passed}
