"""What every part of one search works on: the target, and the calls of other callables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.guess.objects import ObjectMaker
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.rules import Rules
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.verify import forms

DEPTH = 2
_TRIES_FOR_SIBLINGS = 12
"""A sibling that is hard to call is no shortcut."""
_SHARE_FOR_CALLERS = 0.4


@dataclass(frozen=True)
class Effort:
    depth: int = DEPTH
    """How deeply the searches for its object arguments may nest."""
    whole: bool = True
    """Off, the call only makes an object, for use as another call's argument."""
    steps: int = 0
    """How many earlier steps a method's object may be taken through."""
    tries: float = 0
    """Its budget, if not the usual one."""


FULL = Effort(steps=2)


class Problem:
    """`derive` gives the code of another callable's call, if a smaller search finds one."""

    def __init__(
        self,
        target: Target,
        context: Context,
        framework: Framework,
        effort: Effort,
        rules: Rules,
        derive: Callable[[Target, Effort], str | None],
    ) -> None:
        self.target, self.context, self.framework = target, context, framework
        self.rules, self._effort, self._derive = rules, effort, derive
        objects = ObjectMaker(context.index, self._make, target.near)
        is_layer = forms.must_be_run(target.thing)
        self.guesser = Guesser(framework, objects, last_part(target.name), is_layer, rules=rules)
        self.examples: list[Program] = []
        self.complaint: Callable[[], str] = str
        """Gives the error of the best try so far."""
        # A method's receiver is worth as deep a search as its class gets.
        self._depth_for_parts = effort.depth - (target.kind != "method")

    def sibling_call(self, sibling: Target) -> str | None:
        depth = self._depth_for_parts
        effort = Effort(depth, tries=_TRIES_FOR_SIBLINGS if depth < DEPTH else 0)
        return self._derive(sibling, effort) if self._effort.depth else None

    def caller_call(self, caller: Target) -> str | None:
        tries = self.framework.tries * _SHARE_FOR_CALLERS
        return self._derive(caller, Effort(DEPTH - 1, tries=tries))

    def earlier_call(self, earlier: Target) -> str | None:
        depth, steps = self._effort.depth, self._effort.steps
        return self._derive(earlier, Effort(depth, steps=steps - 1)) if steps else None

    def _make(self, name: str) -> str | None:
        if not self._effort.depth or name == self.target.name:
            return None
        return self._derive(Target.named(name), Effort(self._depth_for_parts, whole=False))
