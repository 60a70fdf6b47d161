"""Runs the calls of one search, each at most once, and keeps its budget."""

from __future__ import annotations

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code, Value, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.runner import FullNames, Outcome, RefusedError, Runner
from everycall.lib_scraping.probe.sandbox import audit
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.verify import forms

_MAX_ELEMENTS = 400_000
_RUNS_IF_RANDOM, _RUNS_IF_UNSURE = 30, 10
"""A transform that picks one of a dozen operations can pass ten seeds though one of them fails."""
_LIGHT, HEAVY = 20_000, 1_000_000
"""Models by their number of weights."""


# A search ends after this many mishaps. Those that take long count as several.
_MISHAPS = 6
_SLOW_MISHAPS = {"hung": 3, audit.NETWORK: 3}


class Tries:
    """`doubtful` says that an earlier call of this target passed under some seeds only."""

    def __init__(
        self, target: Target, context: Context, framework: Framework, budget: float, doubtful: bool
    ) -> None:
        self.budget = budget
        self._target, self._context, self._framework = target, context, framework
        self._doubtful = doubtful
        self._runner = Runner(framework, FullNames(), reuses_models=True)
        self._mishaps = 0
        self._tried: set[str] = set()
        self._has_built = False
        self._heavy = ""
        """The code of a large model. Its inputs are varied, and never its construction."""

    def has_more_than(self, reserve: float) -> bool:
        return self.budget > reserve and self._mishaps < _MISHAPS

    def attempt(self, call: Program, runs: int = 1) -> Outcome | None:
        """None for a call that is not worth running. One that works must do so `runs` times."""
        size = sum(t.size for slot in call.slots() for t in tensors_of(call[slot]))
        if size > _MAX_ELEMENTS:  # before it is spelled, as a tensor of strings is item by item
            return None
        code, opening = call.code(self._framework), call.code(self._framework, 1)
        rebuilds = self._heavy and len(call.steps) > 1 and opening != self._heavy
        is_callable = self._target.can_receive(call, self._framework) and not _defies(call)
        if code in self._tried or rebuilds or not is_callable:
            return None
        self._tried.add(code)
        if known := self._context.fatal.get(code):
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
        outcome.error = outcome.error or self._objection(outcome)
        return outcome

    def _run(self, call: Program, code: str, at_least: int) -> Outcome:
        """Run a call, under more seeds if it may have passed by luck.

        Every run is seeded, so that no try depends on those before it.
        """
        for seed in range(_RUNS_IF_RANDOM):
            mark(code)
            outcome = self._runner.run(call, code, seed)
            self._context.watch.check()
            if outcome.error or not outcome.finite or outcome.weights > _LIGHT:
                break
            is_unsure = self._doubtful or any(map(_may_index, outcome.inputs))
            if not outcome.is_random and seed + 1 >= max(at_least, _RUNS_IF_UNSURE * is_unsure):
                break
        return outcome

    def _objection(self, outcome: Outcome) -> Exception | None:
        """Why a try that raised nothing is still not what was asked for."""
        try:
            forms.check_results(self._target.name, self._target.kind, outcome)
        except ValueError as error:
            return error.with_traceback(None)
        for slot, live in outcome.given.items():
            if live is None and _is_variable(outcome.call[slot]):
                return ValueError(f"an earlier step has returned nothing for {slot[1]}")
        if len(self._context.frameworks) > 1:
            theirs = {frameworks.of_tensor(tensor) for tensor in outcome.inputs}
            if theirs and self._framework not in theirs:
                return ValueError(f"the inputs are not {self._framework.name}'s")
        return None


def _may_index(tensor: object) -> bool:
    framework = frameworks.of_tensor(tensor)
    return bool(framework and "int" in framework.describe(tensor)[1])


def _is_variable(value: Value) -> bool:
    return isinstance(value, Code) and value.text.isidentifier() and value.text != "None"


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
