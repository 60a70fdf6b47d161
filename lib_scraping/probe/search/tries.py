"""Runs the calls of one search, each at most once, and keeps its budget."""

from __future__ import annotations

import re
import time

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.frameworks.blocks import Block
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.runner import FullNames, Outcome, RefusedError, Runner
from everycall.lib_scraping.probe.sandbox import audit
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.schemas import conformed
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.verify import forms
from everycall.lib_scraping.probe.verify.proof import SEEDS

_MAX_ELEMENTS = 400_000
_MORE_SEEDS = range(10, 40)
"""A transform that picks one of a dozen operations can pass ten seeds though one of them fails."""
_RUNS_IF_UNSURE = 10
_SLOW = 0.5
"""CPU seconds. A solver that takes this long to give up is left to the seeds of the proof."""
_LIGHT, HEAVY = 20_000, 1_000_000
"""Models by their number of weights."""

_REFUSAL = re.compile(r"\(\): argument '(\w+)'.{0,14} must be [\w. ]+, not (int|float|Tensor)$")

# A search ends after this many mishaps. Those that take long count as several.
_MISHAPS = 6
_SLOW_MISHAPS = {"hung": 3, audit.NETWORK: 3}


class Tries:
    """`doubtful` says that an earlier call of this target passed under some seeds only."""

    def __init__(
        self,
        target: Target,
        context: Context,
        framework: Framework,
        budget: float,
        doubtful: bool,
        block: Block | None = None,
    ) -> None:
        self.budget = budget
        self._target, self._context, self._framework = target, context, framework
        self._doubtful = doubtful
        self._block = block
        self._runner = Runner(framework, FullNames(), reuses_models=not block, block=block)
        self._mishaps = 0
        self._tried: set[tuple[str, bool]] = set()
        self._refused: set[tuple[str, str]] = set()
        """Parameters, each with a type for which a native function has refused it."""
        self._has_built = False
        self._heavy = ""
        """The code of a large model. Its inputs are varied, and never its construction."""

    def has_more_than(self, reserve: float) -> bool:
        return self.budget > reserve and self._mishaps < _MISHAPS

    def attempt(self, proposed: Program, runs: int = 1) -> Outcome | None:
        """None for a call that is not worth running. One that works must do so `runs` times."""
        if not (call := conformed(proposed)):
            return None
        size = sum(t.size for slot in call.slots() for t in tensors_of(call[slot]))
        if size > _MAX_ELEMENTS:  # before it is spelled, as a tensor of strings is item by item
            return None
        code, opening = call.code(self._framework), call.code(self._framework, 1)
        rebuilds = self._heavy and len(call.steps) > 1 and opening != self._heavy
        is_callable = self._target.can_receive(call, self._framework) and not _defies(call)
        key = code, call.steps[0].callee is None  # the two forms lead to different repairs
        if key in self._tried or rebuilds or not is_callable:
            return None
        if self._refused & _types_in(call):
            return None
        self._tried.add(key)
        if known := self._context.fatal.get(self._as_run(code)):
            outcome = Outcome(call, code, RefusedError(*known), stage=len(call.steps) - 1)
        else:
            outcome = self._run(call, code, runs)
        if isinstance(outcome.error, RefusedError):
            is_avoidable = outcome.unevaluated and outcome.error.reason == audit.NETWORK
            self._mishaps += 1 if is_avoidable else _SLOW_MISHAPS.get(outcome.error.reason, 1)
        is_rebuilt = self._has_built and opening != self._heavy  # once cannot be avoided
        self.budget -= _cost(size, outcome.weights, is_rebuilt)
        self._has_built |= outcome.weights > HEAVY
        if outcome.results:
            self._heavy = opening if outcome.weights > HEAVY else ""
        if outcome.error and not outcome.unevaluated:
            self._refused |= {*_REFUSAL.findall(outcome.message)} & _types_in(call)
        outcome.error = outcome.error or self._objection(outcome)
        return outcome

    def _as_run(self, code: str) -> str:
        return self._block.around(code) if self._block else code

    def _run(self, call: Program, code: str, at_least: int) -> Outcome:
        """Run a call, under more seeds if it may have passed by luck."""
        for runs, seed in enumerate((*[None] * at_least, *SEEDS, *_MORE_SEEDS), 1):
            mark(self._as_run(code))
            started = time.process_time()
            outcome = self._runner.run(call, code, seed)
            is_slow = runs > 1 and time.process_time() - started > _SLOW  # the first may compile
            self._context.watch.check()
            is_unsure = ("randint" in code or self._doubtful) and runs < _RUNS_IF_UNSURE
            by_chance = outcome.is_random or is_unsure or runs < at_least
            if outcome.error or not outcome.finite or not by_chance:
                break
            if is_slow or outcome.weights > _LIGHT:
                break
        return outcome

    def _objection(self, outcome: Outcome) -> Exception | None:
        """Why a try that raised nothing is still not what was asked for."""
        try:
            forms.check_results(self._target.name, self._target.kind, outcome)
        except ValueError as error:
            return error.with_traceback(None)
        for slot, live in outcome.given.items():
            value = outcome.call[slot]
            is_variable = isinstance(value, Code) and f"\n{value.text} = " in f"\n{outcome.code}"
            if live is None and is_variable:
                return ValueError(f"an earlier step has returned nothing for {slot[1]}")
        if len(self._context.frameworks) > 1:
            theirs = {frameworks.of_tensor(tensor) for tensor in outcome.inputs}
            if theirs and self._framework not in theirs:
                return ValueError(f"the inputs are not {self._framework.name}'s")
        return None


def _types_in(call: Program) -> set[tuple[str, str]]:
    """Without tensors of no dimensions, which pass for numbers."""
    values = ((slot[1], call[slot]) for slot in call.slots())
    return {(name, type(v).__name__) for name, v in values if getattr(v, "shape", None) != ()}


def _defies(call: Program) -> bool:
    """Whether a word is passed where the signature lists others."""
    return any(
        parameter.type.kind == "choice"
        and isinstance(call[slot], str)
        and call[slot] not in parameter.type.detail
        for slot, parameter in call.parameters().items()
    )


def _cost(input_size: int, weights: int, is_rebuilt: bool) -> float:
    """In tries of an ordinary function. Sizes stand for time, which would differ between runs."""
    running = min(weights * (3000 + input_size) / 2e9, max(25, input_size / 800))
    building = min(weights / 100_000, 100) if is_rebuilt else 0
    return 1 + input_size / 20_000 + running + building
