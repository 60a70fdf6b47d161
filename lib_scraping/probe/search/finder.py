"""Finds a call for one target: tries the strategies, completes the call, and improves it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.names import last_part, resolve
from everycall.lib_scraping.calls.shorten import shortened
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.completion import completed
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.engine import Engine, Failure, Solution
from everycall.lib_scraping.probe.search.polish.improve import improved
from everycall.lib_scraping.probe.search.problem import DEPTH, FULL, Effort, Problem
from everycall.lib_scraping.probe.search.rules import IMPROVEMENT, Rules
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.search.strategies import (
    FOR_SCRIPTS,
    LAST_RESORTS,
    STRATEGIES,
    Strategy,
)
from everycall.lib_scraping.probe.search.tries import Tries
from everycall.lib_scraping.probe.verify import forms
from everycall.lib_scraping.probe.verify.publish import publish

_SHARE_FOR_METHODS, _SHARE_FOR_PARTS = 0.3, 0.2
"""Of a full budget. A part is an object that another call needs."""
_TRIES_FOR_SCRIPTS = 30


@dataclass
class Found:
    code: str
    """With every name in full."""
    source: str
    rules: tuple[str, ...] = ()


class Finder:
    """`rejected` holds the calls that have failed their proof. See `Rules` for `without`."""

    def __init__(
        self,
        target: Target,
        context: Context,
        framework: Framework,
        effort: Effort = FULL,
        rejected: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> None:
        self._target, self._context, self._framework = target, context, framework
        self._effort, self._rejected, self._rules = effort, rejected, Rules(without)
        self._problem = Problem(target, context, framework, effort, self._rules, self._derive)
        self.guesser = self._problem.guesser
        share = _SHARE_FOR_METHODS if target.kind == "method" else 1
        budget = effort.tries or framework.tries * (share if effort.whole else _SHARE_FOR_PARTS)
        if last_part(target.name) == "main":
            budget = 1  # it runs a whole program, at length and mostly whatever its arguments are
        self._tries = Tries(target, context, framework, budget, doubtful=bool(rejected))

    def find(self) -> Found | Failure:
        self._focus()
        self._problem.examples = starts.from_docstring(self._target, self._context, self.guesser)
        found = self._search(STRATEGIES)
        if isinstance(found, Found) or self._effort != FULL or reasons.is_final(found.reason):
            return found
        self._tries.budget = _TRIES_FOR_SCRIPTS
        return last if isinstance(last := self._search(LAST_RESORTS), Found) else found

    def adopt(self, script: str, source: str) -> Found | Failure:
        """The call that someone else's code makes, mended by rules if need be."""
        self._focus()
        target, statements = self._target, reduce.statements_of(script)
        self._problem.examples = starts.from_script(statements, target, self._context, self.guesser)
        if not self._problem.examples:
            message = f"ValueError: the code does not call {target.name}"
            return Failure(script[:300], message, reasons.NO_ARGUMENTS)
        self._tries.budget = _TRIES_FOR_SCRIPTS
        for call in (each for each in self._problem.examples if each.ends_in_a_value):
            if (outcome := self._tries.attempt(call)) and not outcome.error:
                return self._found(outcome, source)
        found = self._search(FOR_SCRIPTS)
        return replace(found, source=source) if isinstance(found, Found) else found

    def _search(self, strategies: Sequence[Strategy]) -> Found | Failure:
        engine, sources = Engine(self._tries, self.guesser), dict[tuple[str, ...], str]()
        self._problem.complaint = lambda: engine.failure.message if engine.failure else ""
        for name, source, calls, delay, spacing in strategies:
            sources[(f"start:{name}",)] = source
            engine.add_starts(name, calls(self._problem), delay, spacing)
        failure, constructed, is_own = None, None, strategies is STRATEGIES
        while made := engine.solve():
            source = sources.get(made.rules, "repair")
            done = completed(made, self._problem, self._tries) if self._effort.whole else made
            if isinstance(done, Failure):
                failure = failure or done
                if not forms.must_be_run(self._target.thing):
                    constructed = constructed or (made, source)
                if reasons.is_final(done.reason):
                    break
            elif isinstance(found := self._finish(done, source, is_own), Found):
                return found
            else:
                failure = found
        if constructed:
            return self._finish(*constructed, is_own)
        return failure or engine.failure or self._nothing_to_try()

    def _finish(self, done: Solution, source: str, is_own: bool) -> Found | Failure:
        outcome, rules = done
        if not self._effort.whole:
            return Found(outcome.code, source, (*rules, *self._rules.behind(outcome.call)))
        found = self._found(outcome, source, rules)
        # A sibling lends its plainest arguments, and a call that failed its proof may have failed
        # because of its better ones.
        if isinstance(found, Failure) or self._effort.depth < DEPTH or self._rejected:
            return found
        better = improved(outcome, self._problem, self._tries, is_own)
        return last if isinstance(last := self._found(better, source, rules), Found) else found

    def _found(self, outcome: Outcome, source: str, rules: Sequence[str] = ()) -> Found | Failure:
        """A failure if a call that works has failed its proof, or uses an undefined name."""
        name, kind, call = self._target.name, self._target.kind, outcome.call
        # Readers run many calls in one folder, where a file named `example` would trip others.
        stem = "_".join(name.split(".")[-2:]) if kind == "method" else last_part(name)
        for file in (each for each in outcome.litter if not each.startswith(stem)):
            call = edits.with_text(call, file, stem + PurePath(file).suffix)
        code = shortened(call.code(self._framework))
        try:
            if publish(name, kind, code, self._framework).code in self._rejected:
                raise ValueError("it works only under some seeds")
        except Exception as error:
            return Failure(code, f"ValueError: {error}", reasons.NO_ARGUMENTS)
        return Found(code, source, tuple(sorted({*rules, *self._rules.behind(call)})))

    def _derive(self, target: Target, effort: Effort) -> str | None:
        derived, without = self._context.derived, self._rules.without
        key = f"{target.name} {self._framework.name} {effort} {without}"
        if key not in derived:
            found = Finder(target, self._context, self._framework, effort, without=without).find()
            derived[key] = [found.code, *found.rules] if isinstance(found, Found) else []
        self._focus()
        for rule in (each for each in derived[key][1:] if not each.startswith(IMPROVEMENT)):
            self._rules.use(rule)
        return next(iter(derived[key]), None)

    def _focus(self) -> None:
        mark("")
        self._context.watch.focus(self._target.name)

    def _nothing_to_try(self) -> Failure:
        target = self._target
        if forms.is_abstract(target.thing) or forms.is_abstract(resolve(target.owner)):
            return Failure("", "", reasons.ABSTRACT)
        if target.kind == "method":
            return Failure("", f"no call makes a {last_part(target.owner)}", reasons.NO_RECEIVER)
        return Failure("", "", reasons.NO_ARGUMENTS)
