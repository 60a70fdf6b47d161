"""The calls that `everycall vary` makes into its workers."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe import sandbox, tasks
from everycall.lib_scraping.probe.examples.reduce import element_count, statements_of
from everycall.lib_scraping.probe.examples.written import Script
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.messages import Candidate, Proof, PublicCallable, Snippet
from everycall.lib_scraping.probe.run.preambles import imports_in
from everycall.lib_scraping.probe.run.runner import Runner, describe_error
from everycall.lib_scraping.probe.run.state import StateChangedError, may_configure
from everycall.lib_scraping.probe.run.subjects import seed_everything
from everycall.lib_scraping.probe.search import finder, starts
from everycall.lib_scraping.probe.search.problem import Effort
from everycall.lib_scraping.probe.vary.explore import Explorer
from everycall.lib_scraping.probe.vary.files import Lines, by_file, sources_of, watched_by
from everycall.lib_scraping.probe.vary.kinds import labels_of
from everycall.lib_scraping.probe.vary.reading import Overloads, Reader
from everycall.lib_scraping.probe.vary.runs import MOST_SECONDS, SEED, Run, Runs
from everycall.lib_scraping.probe.vary.tracing import Tracer
from everycall.lib_scraping.probe.vary.variant import Variant
from everycall.lib_scraping.probe.verify import proof, publish

MAX_LENGTH = 2000
_MOST_ELEMENTS, _SHORT = 20_000, 200
_OTHER_SEED = 1
_STRING = re.compile(r"'[^'\n]*'|\"[^\"\n]*\"")
_MOST_BORROWED, _MOST_TRIED = 24, 120
"""Of the calls in an entry's docstring and examples."""


class Start(NamedTuple):
    """What the samples of one entry are made from."""

    target: PublicCallable
    framework: str | None
    program: str
    """The catalog's call, with its imports."""


@dataclass(frozen=True)
class Proposal:
    """A sample that is not yet proved."""

    call: Candidate
    varies: list[str]
    raises: str | None
    facts: Proof
    """What stands in for the proof's, if the call raises or crashes."""
    lines: Lines
    has_crashed: bool
    is_half_proved: bool = False
    """Whether its try can stand for the run under its own seed, and has given its `facts`."""


@dataclass(frozen=True)
class Proposals:
    proposals: list[Proposal]
    lines: Lines
    """Those that the catalog's call reaches."""
    problem: str = ""
    """Why there are no proposals, too few, or none from a hint."""
    sources: dict[str, str] = field(default_factory=dict)


def vary(
    start: Start, given: Sequence[Snippet], keeps_all: bool, fatal: dict[str, str]
) -> Proposals:
    """`given` holds hints and examples. `fatal` holds the tries that have killed a worker.

    With `keeps_all`, an example's call that works is kept even if it adds nothing.
    """
    with _entry(start, fatal) as entry:
        if not entry.plain:
            return Proposals([], {}, entry.problem)
        explorer = Explorer(
            entry.plain, entry.runs, entry.guesser, "empty" not in start.target.name
        )
        entry.base = explorer.base.variant
        adopted = list(entry.hinted(given))
        for run, _ in adopted:
            explorer.adopt(run)
        borrowed = entry.borrowed(given)
        shown = (
            pair for pair in borrowed if explorer.adopt(pair[0]) or (keeps_all and pair[0].works)
        )
        adopted += itertools.islice(shown, None if keeps_all else _MOST_BORROWED)
        entry.runs.budget = entry.guesser.framework.sample_tries
        found = explorer.samples(entry.overloads, start.target.kind == "method")
        found += entry.runs.crashes
        proposals = entry.proposals([*adopted, *((run, "vary") for run in found)])
        if entry.runs.is_out_of_time:
            entry.problem = f"its tries took more than {MOST_SECONDS} seconds"
        sources = sources_of(start.target.name, entry.runs.tracer.functions)
        return Proposals(proposals, by_file(entry.plain.reached), entry.problem, sources)


def adopt(start: Start, answer: Snippet, fatal: dict[str, str]) -> list[Proposal]:
    """The calls in someone's code that work, or are refused by a `raise`."""
    with _entry(start, fatal) as entry:
        runs = entry.runs_of(entry.script(answer.code).slices()) if entry.plain else ()
        return entry.proposals((r, answer.source) for r in runs if r.works or r.is_explicit)


def prove(target: PublicCallable, proposals: Sequence[Proposal]) -> list[Proof | None]:
    """As a catalog's call is proved: in another process, from its published text."""
    sandbox.forbid_processes()
    watch = tasks.context().watch
    watch.focus(target.name)
    # A proposal that fails among others is proved alone, and then just as its reader would run it.
    hurry = _compiling_quickly() if proposals[1:] else contextlib.nullcontext()
    with _leaving_if_spoilt(), watch.checking_library_once(), hurry:
        return [_proof(target, proposal) for proposal in proposals]


def _proof(target: PublicCallable, proposal: Proposal) -> Proof | None:
    (name, kind, _), call, watch = target, proposal.call, tasks.context().watch
    mark(call.code)
    call = replace(call, preamble=imports_in(call.preamble))
    if proposal.is_half_proved and not proposal.raises:
        outcome, _ = proof.witnessed(name, kind, call, _OTHER_SEED, traces=False)
        watch.check()
        return None if outcome.error else proposal.facts
    seeds = (_OTHER_SEED,) if proposal.is_half_proved else (_OTHER_SEED, SEED)
    if not proposal.raises:
        found = proof.verify(name, kind, call, watch, seeds)
        # No `.dil` holds a sample.
        return replace(found, unexported=False) if isinstance(found, Proof) else None
    runner = Runner(Plain(), Scope("\n".join(call.preamble)))
    program = parse_last_call(call.code, kind)
    errors = [runner.run(program, call.code, seed).error for seed in seeds]
    watch.check()
    is_refused = all(error and _class_of(error) == proposal.raises for error in errors)
    return proposal.facts if is_refused else None


@contextlib.contextmanager
def _compiling_quickly() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for framework in frameworks.loaded():
            stack.enter_context(framework.compiling_quickly())
        yield


@contextlib.contextmanager
def _leaving_if_spoilt() -> Iterator[None]:
    """A call that changes the process is stepped around, just like one that kills it."""
    try:
        yield
    except StateChangedError:
        os._exit(0)


@contextlib.contextmanager
def _entry(start: Start, fatal: dict[str, str]) -> Iterator[_Entry]:
    sandbox.forbid_processes()
    tasks.context().fatal.update(
        {code: (how.partition(" (")[0], how) for code, how in fatal.items()}
    )
    with _leaving_if_spoilt(), _compiling_quickly():
        yield _Entry(start)
        mark("any try")  # the next worker then looks after each
        tasks.context().watch.check()


class _Entry:
    def __init__(self, start: Start) -> None:
        self._context, self._target = tasks.context(), starts.Target(*start.target[:2])
        framework = self._framework = frameworks.BY_NAME.get(start.framework or "") or Plain()
        search = finder.Finder(self._target, self._context, framework, Effort(depth=1))
        self.guesser = search.guesser
        self._context.watch.focus(self._target.name)
        tracer = Tracer(watched_by(self._target.name))
        self.runs = Runs(self._context, framework, tracer, framework.sample_tries)
        self.overloads: Overloads = {}
        self.plain: Run | None = None
        self.base: Variant | None = None
        """What most samples share, where it is not the catalog's call."""
        self.problem = ""
        if self._target.kind == "function" and may_configure(self._target.name):
            self.problem = "it is named as if it changed global state"
            return
        for call in self.script(start.program).whole()[:1]:
            variant, self.overloads = self._read(call)
            run = variant and self.runs.attempt(variant, needs_result=True)
            self.plain = run if run and run.works else None
            self.problem = run.outcome.message if run else self.problem
        if not self.plain:
            self.problem = f"its call could not be run again. {self.problem}".strip()

    def script(self, text: str) -> Script:
        look_up = self._context.looking_up_near(self._target.near)
        return Script(statements_of(text), self._target.name, self._target.kind, look_up)

    def calls_in(self, script: str) -> list[Program]:
        return starts.from_script(statements_of(script), self._target, self._context, self.guesser)

    def runs_of(self, codes: Iterable[str]) -> Iterator[Run]:
        variants = (self._read(code)[0] for code in codes)
        return filter(None, (self.runs.attempt(variant) for variant in variants if variant))

    def hinted(self, given: Sequence[Snippet]) -> Iterator[tuple[Run, str]]:
        """Every hint that works or is refused."""
        for hint in (each for each in given if each.source == "hint"):
            for run in self.runs_of(self.script(hint.code).whole()[:1]):
                if run.works or run.refusal:
                    yield run, "hint"
                else:
                    self.problem = f"the hint {hint.code} fails: {run.outcome.message}"

    def borrowed(self, given: Sequence[Snippet]) -> Iterator[tuple[Run, str]]:
        """The calls in its docstring and examples. Those that list their values come last."""
        seen = [c for each in given if each.source != "hint" for c in self.calls_in(each.code)]
        documented = starts.from_docstring(self._target, self._context, self.guesser)
        for source, calls in (("docstring", documented), ("example", seen)):
            codes = (call.code(self._framework) for call in calls)
            light = (c for c in codes if element_count(syntax.module(c)) <= _MOST_ELEMENTS)
            ranked = sorted(dict.fromkeys(light), key=lambda code: len(code) // _SHORT)
            yield from ((run, source) for run in self.runs_of(ranked[:_MOST_TRIED]))

    def proposals(self, runs: Iterable[tuple[Run, str]]) -> list[Proposal]:
        found = []
        for run, source in runs:
            with contextlib.suppress(ValueError, SyntaxError):
                found.append(self._proposal(run, source))
        return found

    def _read(self, code: str) -> tuple[Variant | None, Overloads]:
        step = f"reading {code}"
        if step not in self._context.fatal:
            mark(step)
            seed_everything(SEED)
            try:
                described, overloads = Reader(self._framework, self.runs.scope).read(code)
                return Variant(described), overloads
            except Exception as error:
                if not self.plain:
                    self.problem = describe_error(error)
        return None, {}

    def _proposal(self, run: Run, source: str) -> Proposal:
        """Raises `ValueError` if the run is no short, public use of this entry."""
        assert self.plain is not None
        name, kind, outcome = self._target.name, self._target.kind, run.outcome
        call = publish.publish(name, kind, outcome.code, self._framework, source)
        seeding = [f.seed_line.replace("(seed)", f"({SEED})") for f in run.drew_from]
        needed = [f.import_line for f in run.drew_from if f.import_line not in call.preamble]
        call = replace(call, preamble=(*needed, *call.preamble, *seeding))
        text = "\n".join([*call.preamble, call.code])
        used = [call.code, *(line for line in call.preamble if "import " not in line)]
        words = set(re.findall(r"\b\w+", _STRING.sub("", "\n".join(used))))
        is_private = any(re.fullmatch(r"_\w*[^_]", word) for word in words)
        is_elsewhere = kind == "method" and outcome.stage < len(outcome.call.steps) - 1
        if len(text) >= MAX_LENGTH or is_private or is_elsewhere or last_part(name) not in words:
            raise ValueError(text)
        has_crashed = any(run is crash for crash in self.runs.crashes)
        raises = _class_of(outcome.error) if outcome.error and not has_crashed else None
        varies = ["refusal"] * bool(raises) + [f"source:{source}"] * (source != "vary")
        varies += labels_of(run.variant, self.base or self.plain.variant, self.plain.variant)
        facts = proof.facts_of(kind, outcome)
        # A proof takes its facts from the last statement alone, and a receiver as one value.
        is_simple = source == "vary" and kind != "method" and "\n" not in call.code
        is_half_proved = is_simple and not (run.is_dry or has_crashed)
        lines = by_file(run.reached)
        return Proposal(call, varies, raises, facts, lines, has_crashed, is_half_proved)


def _class_of(error: BaseException) -> str:
    """The nearest class that has a public name."""
    paths = map(tasks.context().index.path_of, type(error).__mro__)
    return next(filter(None, paths)).removeprefix("builtins.")
