"""Finds a call for one target: where to start, how long to go on, and when it is whole."""

from __future__ import annotations

import itertools
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from everycall.lib_scraping.calls.names import last_part, resolve
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.shorten import shortened
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.frameworks.blocks import Block
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.run.subjects import seed_everything
from everycall.lib_scraping.probe.search import obstacle, starts
from everycall.lib_scraping.probe.search.completion import (
    BULKY_EXAMPLES,
    EXAMPLES,
    SIBLINGS,
    Completion,
)
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.engine import Engine, Failure
from everycall.lib_scraping.probe.search.guess.objects import ObjectMaker
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.polish.improve import improve, natively, without_steps
from everycall.lib_scraping.probe.search.polish.inputs import shows_nothing
from everycall.lib_scraping.probe.search.related import callers
from everycall.lib_scraping.probe.search.related.borrowing import Borrower
from everycall.lib_scraping.probe.search.related.order import is_reader
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.search.tries import Tries
from everycall.lib_scraping.probe.verify import forms
from everycall.lib_scraping.probe.verify.publish import publish

ROUNDS = 2
"""A search of round n builds its object arguments with searches of round n - 1."""

_EARLIER_STEPS_AT_MOST = 2
_SHARE_FOR_METHODS, _SHARE_FOR_PARTS, _SHARE_FOR_CALLERS, _SHARE_FOR_BLOCKS = 0.3, 0.2, 0.4, 0.3
"""Of a full budget. A part is an object that another call needs."""
_TRIES_FOR_SCRIPTS, _TRIES_FOR_USE = 30, 8
_TRIES_FOR_PROGRAMS = 1
"""A `main` runs a whole program, at length and mostly whatever its arguments are."""
_TRIES_FOR_SIBLINGS = 12
"""A sibling that is hard to call is no shortcut."""
# How many tries later than the first guess these starts are made.
_EARLIER_STEPS, _WORKING_OBJECT, _FACTORIES, _COUNTERPARTS, _OPEN_CONSTRUCTION = 1, 2, 4, 5, 7


@dataclass
class Found:
    code: str
    """With every name in full."""
    source: str


class Finder:
    """With `whole` off, the call only makes an object, for use as another call's argument.

    `steps` is how many earlier steps a method's object may be taken through. With a `block`,
    all tries are made inside it.
    """

    def __init__(
        self,
        target: Target,
        context: Context,
        framework: Framework,
        *,
        round_: int = ROUNDS,
        whole: bool = True,
        steps: int = _EARLIER_STEPS_AT_MOST,
        budget: float = 0,
        rejected: Sequence[str] = (),
        block: Block | None = None,
    ) -> None:
        self._block = block
        self._target, self._context, self._framework = target, context, framework
        self._round, self._whole, self._rejected = round_, whole, rejected
        self._steps, self._is_own, self._is_top = steps, True, steps == _EARLIER_STEPS_AT_MOST
        self._seed = zlib.crc32(target.name.encode())
        objects = ObjectMaker(
            context.index, self._make, target.owner if target.kind == "method" else target.name
        )
        is_layer = forms.must_be_run(target.thing)
        self.guesser = Guesser(framework, objects, last_part(target.name), is_layer)
        for first in target.signatures[0].parameters[:1]:
            builder = framework.graph_builder(target.thing, first)
            self.guesser.builder = builder and (first.name, builder)
        self._borrower = Borrower(
            target, self.guesser, context.index, self._sibling_call, self._earlier_call
        )
        if last_part(target.name) == "main":
            budget = _TRIES_FOR_PROGRAMS
        elif not budget:
            share = _SHARE_FOR_METHODS if target.kind == "method" else 1
            budget = framework.tries * (share if whole else _SHARE_FOR_PARTS)
        self._tries = self._new_tries(budget)
        self._sources: dict[str, str] = {}
        self._examples: list[Program] = []

    def find(self) -> Found | Failure:
        target, guesser = self._target, self.guesser
        self._focus()
        self._examples = starts.from_docstring(target, self._context, guesser)
        light, bulky = starts.by_bulk(self._examples, self._framework)
        guessed = self._from("signature", starts.from_signature(target, guesser))
        factories = self._from("signature", starts.from_factories(target, guesser))
        engine = self._engine()
        engine.add_starts(self._openings(light, "docstring"), EXAMPLES)
        engine.add_starts(guessed, spacing=2)
        engine.add_starts(self._openings(bulky, "docstring"), BULKY_EXAMPLES)
        engine.add_starts(factories, _FACTORIES, spacing=2)
        # Any other value costs a setter its worker.
        delay = EXAMPLES - 1 if last_part(target.name).startswith("set_") else _COUNTERPARTS
        engine.add_starts(self._from("sibling", self._borrower.from_counterparts()), delay)
        engine.add_starts(self._from("sibling", self._borrower.from_forward()), _COUNTERPARTS)
        engine.add_starts(self._from("sibling", self._borrower.from_sibling()), SIBLINGS)
        engine.add_starts(
            self._from("sibling", self._borrower.on_working_object()), _WORKING_OBJECT
        )
        self._add_earlier_steps(engine)
        engine.add_starts(starts.with_open_construction(target, guesser), _OPEN_CONSTRUCTION)
        found = self._solve(engine)
        if isinstance(found, Failure):
            found = self._in_a_block(found, engine.first_complaint)
        return found if isinstance(found, Found) else self._as_its_callers_do(found)

    def adopt(self, script: str, source: str) -> Found | Failure:
        """The call that someone else's code makes, mended by rules if need be."""
        self._focus()
        statements = reduce.statements_of(script)
        self._examples = starts.from_script(statements, self._target, self._context, self.guesser)
        if not self._examples:
            message = f"ValueError: the code does not call {self._target.name}"
            return Failure(script[:300], message, reasons.NO_ARGUMENTS)
        self._tries.budget, self._is_own = _TRIES_FOR_SCRIPTS, False
        for call in (each for each in self._examples if each.ends_in_a_value):
            if (outcome := self._tries.attempt(call)) and not outcome.error:
                return self._found(outcome.code, source)
        engine = self._engine()
        engine.add_starts(self._openings(self._examples, source), EXAMPLES)
        self._add_earlier_steps(engine)
        found = self._solve(engine)
        return replace(found, source=source) if isinstance(found, Found) else found

    def advice(self, failure: Failure) -> tuple[str, str]:
        """The parameter that was the obstacle, and a hint for the user to complete."""
        return obstacle.advice(self._target, failure, self._framework)

    def _in_a_block(self, failure: Failure, first_complaint: str) -> Found | Failure:
        """Not for a method, since readers expect its code to end at its name."""
        target, framework = self._target, self._framework
        if self._block or not self._is_top or target.kind == "method":
            return failure
        budget = framework.tries * _SHARE_FOR_BLOCKS
        complaints = (failure.message, first_complaint)
        for block in (each for each in framework.blocks if any(map(each.may_mend, complaints))):
            finder = Finder(
                target,
                self._context,
                framework,
                budget=budget,
                rejected=self._rejected,
                block=block,
            )
            if isinstance(found := finder.find(), Found):
                return found
        return failure

    def _as_its_callers_do(self, failure: Failure) -> Found | Failure:
        """The last resort, since it costs searches for the callers."""
        target = self._target
        if (
            self._block
            or self._round < ROUNDS
            or target.kind == "method"
            or reasons.is_final(failure.reason)
        ):
            return failure
        scripts = callers.scripts_for(target, self._context, self._framework, self._caller_call)
        for script in scripts[:2]:
            self._tries = self._new_tries(_TRIES_FOR_SCRIPTS)
            if isinstance(found := self.adopt(script, "caller"), Found):
                return found
        return failure

    def _new_tries(self, budget: float) -> Tries:
        doubtful = bool(self._rejected)
        return Tries(self._target, self._context, self._framework, budget, doubtful, self._block)

    def _add_earlier_steps(self, engine: Engine) -> None:
        def error() -> str:
            return engine.failure.message if engine.failure else ""

        later = self._borrower.after_earlier_steps(self._examples, error)
        engine.add_starts(self._from("sequence", later), _EARLIER_STEPS)

    def _solve(self, engine: Engine) -> Found | Failure:
        failure, constructed = None, None
        while made := engine.solve():
            done = self._completion().of(made) if self._whole else made
            if isinstance(done, Failure):
                failure = failure or done
                if not forms.must_be_run(self._target.thing):
                    constructed = constructed or made
                if reasons.is_final(done.reason):
                    break
            elif isinstance(found := self._finish(done, made), Found):
                return found
            else:
                failure = found
        if constructed:
            return self._finish(constructed, constructed)
        return failure or engine.failure or self._nothing_to_try()

    def _finish(self, done: Outcome, start: Outcome) -> Found | Failure:
        source = self._sources.get(done.code) or self._sources.get(start.code) or "repair"
        if not self._whole:
            return Found(done.code, source)
        if self._block:  # whose tensors hold no numbers by which to judge a better call
            code = self._with_own_files(done)
            whole = self._block.around(code, done.way_out)
            return self._found(whole if self._is_top else code, source)
        found = self._found(self._with_own_files(done), source)
        # A sibling lends its plainest arguments, and a call that failed its proof may have failed
        # because of its better ones.
        if isinstance(found, Failure) or self._round < ROUNDS or self._rejected:
            return found
        if used := self._put_to_use(done):
            done, source = used, "sequence"
        elif source != "docstring" and self._is_own and (plain := without_steps(done, self._tries)):
            done, source = plain, "repair"
        better = improve(done, self._tries, self._framework, self._target.doc, self._is_own)
        better = (
            natively(better, self._target, self._tries, self._framework) if self._is_top else better
        )
        improved = self._found(self._with_own_files(better), source)
        return improved if isinstance(improved, Found) else found

    def _put_to_use(self, outcome: Outcome) -> Outcome | None:
        """A new metric's `result()` is zero. After an `update`, it shows something."""
        is_getter = self._target.kind == "method" and not outcome.call.steps[-1].arguments
        if not is_getter or not is_reader(self._target.name) or not shows_nothing(outcome):
            return None
        calls = itertools.islice(self._borrower.after_earlier_steps([], str), _TRIES_FOR_USE)
        tried = filter(None, map(self._tries.attempt, calls))
        return next((o for o in tried if not o.error and o.finite and not shows_nothing(o)), None)

    def _completion(self) -> Completion:
        return Completion(self._borrower, self._tries, self._engine, self._examples)

    def _engine(self, reserve: float = 0) -> Engine:
        has_budget = partial(self._tries.has_more_than, reserve)
        return Engine(self._tries.attempt, has_budget, self.guesser, random.Random(self._seed))

    def _with_own_files(self, outcome: Outcome) -> str:
        """Readers run many calls in one folder, where a file named `example` would trip others."""
        parts = self._target.name.split(".")
        stem = "_".join(parts[-2:]) if self._target.kind == "method" else parts[-1]
        code = outcome.code
        for name in outcome.litter if self._whole else ():
            if not name.startswith(stem):
                code = code.replace(repr(name), repr(stem + PurePath(name).suffix))
        return code

    def _found(self, full_code: str, source: str) -> Found | Failure:
        """A failure if a call that works has failed its proof, or uses an undefined name."""
        target, full_code = self._target, shortened(full_code)
        try:
            if publish(target.name, target.kind, full_code, self._framework).code in self._rejected:
                raise ValueError("it works only under some seeds")
        except Exception as error:
            return Failure(full_code, f"ValueError: {error}", reasons.NO_ARGUMENTS)
        return Found(full_code, source)

    def _openings(self, calls: list[Program], source: str) -> Iterator[Program]:
        """The first step of each example, beginning with those that go on to use the result."""
        calls = [call for call in calls if not call.ends_in_a_value]  # rules would replace it whole
        ranked = sorted(calls, key=lambda call: not forms.is_run(self._target.thing, call))
        cut = (Program(call.steps[:1]) if call.steps[0].callee else call for call in ranked[:8])
        return self._from(source, cut)

    def _from(self, source: str, calls: Iterator[Program]) -> Iterator[Program]:
        for call in calls:
            self._sources.setdefault(call.code(self._framework), source)
            yield call

    def _make(self, name: str) -> str | None:
        if not self._round or name == self._target.name:
            return None
        maker = Target.named(name)
        if isinstance(maker.thing, property):
            owner = self._derive(Target.named(maker.owner), self._round - 1, whole=False)
            return owner and f"{owner}.{last_part(name)}"
        # Two classes may each have a method that gives the other.
        depth = self._round - 1 if maker.kind == "method" else self._depth_for_parts()
        return self._derive(maker, depth, whole=False)

    def _sibling_call(self, sibling: Target) -> str | None:
        depth = self._depth_for_parts()
        budget = _TRIES_FOR_SIBLINGS if depth < ROUNDS else 0
        return self._derive(sibling, depth, budget=budget) if self._round else None

    def _caller_call(self, caller: Target) -> str | None:
        return self._derive(caller, ROUNDS - 1, budget=self._framework.tries * _SHARE_FOR_CALLERS)

    def _earlier_call(self, earlier: Target) -> str | None:
        return self._derive(earlier, self._round, steps=self._steps - 1) if self._steps else None

    def _depth_for_parts(self) -> int:
        """A method's receiver is worth as deep a search as its class gets."""
        return self._round - (self._target.kind != "method")

    def _derive(
        self, target: Target, round_: int, whole: bool = True, steps: int = 0, budget: float = 0
    ) -> str | None:
        key = (
            f"{target.name} {self._framework.name} {round_} {whole} {steps} {budget} {self._block}"
        )
        if key not in self._context.derived:
            found = Finder(
                target,
                self._context,
                self._framework,
                round_=round_,
                whole=whole,
                steps=steps,
                budget=budget,
                block=self._block,
            ).find()
            self._context.derived[key] = found.code if isinstance(found, Found) else None
        self._focus()
        return self._context.derived[key]

    def _focus(self) -> None:
        mark("")
        seed_everything(self._seed)
        self._context.watch.focus(self._target.name)

    def _nothing_to_try(self) -> Failure:
        target = self._target
        if forms.is_abstract(target.thing) or forms.is_abstract(resolve(target.owner)):
            return Failure("", "", reasons.ABSTRACT)
        if target.kind == "method":
            return Failure("", f"no call makes a {last_part(target.owner)}", reasons.NO_RECEIVER)
        return Failure("", "", reasons.NO_ARGUMENTS)
