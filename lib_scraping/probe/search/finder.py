"""Finds a call for one target: where to start, how long to go on, and when it is whole."""

from __future__ import annotations

import itertools
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from lib_scraping.calls.model import Call
from lib_scraping.calls.names import last_part, resolve
from lib_scraping.calls.values import Code
from lib_scraping.frameworks.base import Framework
from lib_scraping.probe.examples import reduce
from lib_scraping.probe.host.channel import mark
from lib_scraping.probe.run import reasons
from lib_scraping.probe.run.runner import Outcome
from lib_scraping.probe.run.subjects import seed_everything
from lib_scraping.probe.search import relatives, starts
from lib_scraping.probe.search.context import Context
from lib_scraping.probe.search.engine import Engine, Failure
from lib_scraping.probe.search.followups import FollowUp, follow_up
from lib_scraping.probe.search.guess.objects import ObjectMaker
from lib_scraping.probe.search.guess.values import Guesser
from lib_scraping.probe.search.starts import Target
from lib_scraping.probe.search.tries import Tries
from lib_scraping.probe.verify import forms
from lib_scraping.probe.verify.publish import import_problem, publish

ROUNDS = 2
"""A search of round n builds its object arguments with searches of round n - 1."""

_MAX_STEPS = 3
_SHARE_FOR_PARTS = 0.2
"""Of a full budget, for a method or for an object that another call needs."""
_TRIES_FOR_SCRIPTS = 30
_TRIES_FOR_PROGRAMS = 1
"""A `main` runs a whole program, at length and mostly whatever its arguments are."""
_TRIES_FOR_SIBLINGS = 12
"""A sibling that is hard to call is no shortcut."""
# How many tries later than the first guess these starts are made.
_EXAMPLES, _FACTORIES, _COUNTERPARTS, _BULKY_EXAMPLES, _SIBLINGS = -4, 4, 5, 6, 8


@dataclass
class Found:
    code: str
    """With every name in full."""
    source: str


class Finder:
    """With `whole` off, the call only makes an object, for use as another call's argument."""

    def __init__(
        self,
        target: Target,
        context: Context,
        framework: Framework,
        *,
        round_: int = ROUNDS,
        whole: bool = True,
        rejected: Sequence[str] = (),
    ) -> None:
        self._target, self._context, self._framework = target, context, framework
        self._round, self._whole, self._rejected = round_, whole, rejected
        self._seed = zlib.crc32(target.name.encode())
        objects = ObjectMaker(
            context.index, self._make, target.owner if target.kind == "method" else target.name
        )
        is_layer = forms.must_be_run(target.thing)
        self.guesser = Guesser(framework, objects, last_part(target.name), is_layer)
        budget: float = framework.tries
        if last_part(target.name) == "main":
            budget = _TRIES_FOR_PROGRAMS
        elif whole and round_ < ROUNDS:
            budget = _TRIES_FOR_SIBLINGS
        elif not whole or target.kind == "method":
            budget *= _SHARE_FOR_PARTS
        self._tries = Tries(target, context, framework, budget, doubtful=bool(rejected))
        self._sources: dict[str, str] = {}
        self._examples: list[Call] = []

    def find(self) -> Found | Failure:
        target, guesser = self._target, self.guesser
        self._focus()
        if self._whole and (problem := import_problem(target.name, target.kind)):
            return Failure("", problem, reasons.NOT_IMPORTABLE)
        self._examples = starts.from_docstring(target, self._context, guesser)
        light, bulky = starts.by_bulk(self._examples, self._framework)
        guessed = self._from("signature", starts.from_signature(target, guesser))
        factories = self._from("signature", starts.from_factories(target, guesser))
        engine = self._engine()
        engine.add_starts(self._openings(light, "docstring"), _EXAMPLES)
        engine.add_starts(guessed, spacing=2)
        engine.add_starts(self._openings(bulky, "docstring"), _BULKY_EXAMPLES)
        engine.add_starts(factories, _FACTORIES, spacing=2)
        engine.add_starts(self._from("sibling", self._from_counterparts()), _COUNTERPARTS)
        engine.add_starts(self._from("sibling", self._from_sibling()), _SIBLINGS)
        return self._solve(engine)

    def adopt(self, script: str, source: str, repair: bool) -> Found | Failure:
        """The call that someone else's code makes, mended by the rules if it nearly works."""
        self._focus()
        statements = reduce.statements_of(script)
        self._examples = starts.from_script(statements, self._target, self._context, self.guesser)
        if not self._examples:
            message = f"ValueError: the code does not call {self._target.name}"
            return Failure(script[:300], message, reasons.NO_ARGUMENTS)
        self._tries.budget = _TRIES_FOR_SCRIPTS if repair else len(self._examples) + 2
        engine = self._engine()
        engine.add_starts(self._openings(self._examples, source), _EXAMPLES)
        found = self._solve(engine)
        return replace(found, source=source) if isinstance(found, Found) else found

    def _solve(self, engine: Engine) -> Found | Failure:
        failure = None
        while made := engine.solve():
            done = self._complete(made) if self._whole else made
            if isinstance(done, Failure):
                failure = failure or done
                if reasons.is_final(done.reason):
                    break
            elif problem := self._problem_with(code := self._with_own_files(done)):
                failure = Failure(done.code, f"ValueError: {problem}", reasons.NO_ARGUMENTS)
            else:
                source = self._sources.get(done.code) or self._sources.get(made.code)
                return Found(code, source or "repair")
        return failure or engine.failure or self._nothing_to_try()

    def _complete(self, outcome: Outcome) -> Outcome | Failure:
        """Go on from a call that works until its result has been put to use."""
        must_run = forms.must_be_run(self._target.thing)
        while len(outcome.call.steps) < _MAX_STEPS and self._target.kind != "method":
            required = must_run and not forms.is_run(self._target.thing, outcome.call)
            following = follow_up(outcome, self.guesser, required)
            if following is None:
                break
            # A required step leaves some of the budget for another way to build the module.
            allowance = self._tries.budget * 0.7 if required else following.tries or 0
            engine = self._engine(reserve=self._tries.budget - allowance)
            self._add_continuations(engine, outcome, following, required)
            further = engine.solve()
            if required and not further:
                return engine.failure or self._nothing_to_try()
            is_use = further and (required or further.outputs or not further.call.steps[-1].callee)
            if not further or not is_use:
                break
            outcome = further
        return outcome

    def _add_continuations(
        self, engine: Engine, outcome: Outcome, following: FollowUp, required: bool
    ) -> None:
        shown = starts.continuations(outcome.call, following.steps[0], self._examples, self.guesser)
        light, bulky = starts.by_bulk(list(shown), self._framework)
        engine.add_starts(light, _EXAMPLES)
        engine.add_starts(map(outcome.call.then, following.steps), spacing=2)
        engine.add_starts(bulky, _BULKY_EXAMPLES)
        if required:
            engine.add_starts(self._continued_like_sibling(outcome), _SIBLINGS)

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

    def _problem_with(self, full_code: str) -> str | None:
        """Why a call that works cannot go in a catalog, if it cannot."""
        if not self._whole:
            return None
        try:
            forms.check_syntax(full_code)
            code, _ = publish(self._target.name, self._target.kind, full_code, self._framework)
        except Exception as error:
            return str(error)
        return "it works only under some seeds" if code in self._rejected else None

    def _openings(self, calls: list[Call], source: str) -> Iterator[Call]:
        """The first step of each example, beginning with those that go on to use the result."""
        length = 2 if self._target.kind == "method" else 1
        ranked = sorted(calls, key=lambda call: not forms.is_run(self._target.thing, call))
        return self._from(source, (Call(call.steps[:length]) for call in ranked[:8]))

    def _from(self, source: str, calls: Iterator[Call]) -> Iterator[Call]:
        for call in calls:
            self._sources.setdefault(call.code(self._framework), source)
            yield call

    def _from_sibling(self) -> Iterator[Call]:
        if lender := self._borrowing_guesser():
            yield from starts.from_signature(self._target, lender)

    def _from_counterparts(self) -> Iterator[Call]:
        for made in filter(
            None, map(self._make, relatives.counterparts(self._target, self._context.index))
        ):
            # A result may be the first argument, or hold the first few.
            for lent in ([made], [f"{made}[0]"], [f"{made}[0]", f"{made}[1]"]):
                borrowed = {f"#{position}": Code(code) for position, code in enumerate(lent)}
                lender = replace(self.guesser, borrowed=borrowed)
                yield from itertools.islice(starts.from_signature(self._target, lender), 1)

    def _continued_like_sibling(self, outcome: Outcome) -> Iterator[Call]:
        lender = self._borrowing_guesser()
        if lender and (following := follow_up(outcome, lender, required=True)):
            for opening in (outcome.call, *starts.from_signature(self._target, lender)):
                yield opening.then(following.steps[0])

    def _borrowing_guesser(self) -> Guesser | None:
        for sibling in relatives.siblings(self._target, self._context.index) if self._round else ():
            if code := self._derive(sibling, whole=True):
                return replace(self.guesser, borrowed=relatives.borrowed_arguments(sibling, code))
        return None

    def _make(self, name: str) -> str | None:
        if not self._round or name == self._target.name:
            return None
        return self._derive(Target.named(name), whole=False)

    def _derive(self, target: Target, whole: bool) -> str | None:
        # A method's receiver is worth as deep a search as its class gets.
        round_ = self._round - (self._target.kind != "method")
        key = f"{target.name} {self._framework.name} {round_} {whole}"
        if key not in self._context.derived:
            found = Finder(
                target, self._context, self._framework, round_=round_, whole=whole
            ).find()
            self._context.derived[key] = found.code if isinstance(found, Found) else None
        self._focus()
        code: str | None = self._context.derived[key]
        return code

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
