"""Runs searches under one backend: composes and screens a round, and examines what fails."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from everycall.analyzer.checks.backends import blame, rows
from everycall.analyzer.checks.backends.confirmation import Checker
from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.findings.results import Results
from everycall.analyzer.checks.model import FAILURES
from everycall.analyzer.checks.probe.backends.messages import Case
from everycall.analyzer.checks.probe.backends.tasks import warm_up
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.checks.probe.programs import tasks
from everycall.analyzer.checks.probe.programs.model import Ready
from everycall.analyzer.checks.programs import table
from everycall.analyzer.checks.programs.explain import Examined, Examiner, Explained
from everycall.analyzer.checks.programs.search import Pack, Search, Tried
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import DiedError, Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

_EXAMINED_AT_ONCE, _WORTH_WARMING = 2, 8


@dataclass(frozen=True)
class _Suspect:
    name: str
    ready: Ready
    found: Comparison
    known: Sequence[Explained]


class Rounds:
    """Adds to `results` as it goes, so that they are whole whenever it is stopped."""

    def __init__(
        self,
        steps: table.Table,
        backend: Prepared,
        session: Session,
        runtime: Runtime,
        results: Results,
        observer: Observer,
    ) -> None:
        self.steps, self._backend, self._results = steps, backend, results
        self._session, self._runtime, self._observer = session, runtime, observer
        self._options = backend.way, backend.code, digest(steps.chosen, steps.rules)
        self._causes: set[str] = set()
        self._is_cold = backend.is_warm  # only then can workers inherit anything
        self.used: set[str] = set()

    def search(self, search: Search) -> None:
        def work(pack: Pack, worker: Worker) -> list[Tried]:
            return self._tried(pack, search, worker)

        known: list[Explained] = []
        patterns = self._results.patterns.setdefault(self._backend.under, Counter())
        try:
            while packs := search.next_round():
                done = self._session.run(
                    packs, work, list[Tried], [self._runtime], self._options, self._count_passing
                )
                every = [tried for own in done for tried in own]
                for tried in every:
                    search.learn(tried)
                self._warm_up([x.ready.case for x in done[0] if x.found.outcome == "matches"])
                suspects = [tried for tried in every if tried.found.outcome in FAILURES]
                suspects.sort(key=lambda each: len(each.ready.program.lines))
                for explained in self._examine(suspects, known):
                    search.learn_failure(explained)
        finally:
            patterns.update(search.fired)

    def _warm_up(self, cases: Sequence[Case]) -> None:
        if self._is_cold and cases[_WORTH_WARMING:]:
            self._is_cold = False
            self._runtime.probe.prepare(warm_up, cases, self._backend.way)

    def _tried(self, pack: Pack, search: Search, worker: Worker) -> list[Tried]:
        if self._backend.is_warm:
            worker.close()
        fatal: list[str] = []
        while True:
            try:
                made = worker.call_once(
                    tasks.compose, pack.order, self.steps.rules, pack.ways, search.seen, fatal
                )
                break
            except DiedError as death:  # of an eager step, on arguments that no sample had
                if not death.step.startswith("composing") or death.step in fatal:
                    return []
                fatal.append(death.step)
        found = (
            Checker(self._backend, worker).screen([ready.case for ready in made]) if made else []
        )
        return list(map(Tried, made, map(_without_script, found)))

    def _count_passing(self, pack: Pack, done: Sequence[Tried]) -> None:
        """The others count once they are examined."""
        self._results.left_out["programs that could not be made"] += pack.order.size - len(done)
        for _ in range(pack.order.size):
            self._observer.advance(pack.name)
        for tried in done:
            if tried.found.outcome not in FAILURES:
                self._count(tried.ready, tried.found)

    def _count(self, ready: Ready, found: Comparison) -> None:
        row = self._backend.row(ready.case.source.name, digest(ready.case.source.code))
        row = msgspec.structs.replace(row, outcome=found.outcome, cause=found.cause)
        self._results.samples.append(row)
        self.used.update(ready.program.entries if row.was_compared else ())

    def _examine(self, suspects: list[Tried], known: list[Explained]) -> Iterable[Explained]:
        """A few at a time, so that each finding spares the shrinking of later ones."""

        def work(each: _Suspect, worker: Worker) -> Examined:
            examiner = Examiner(Checker(self._backend, worker), self.steps.rules)
            return examiner.examine(each.ready, each.found, each.known)

        def keep(each: _Suspect, examined: Examined) -> None:
            self._count(each.ready, examined.found)
            if examined.explained:
                self._report(examined.explained)

        for start in range(0, len(suspects), _EXAMINED_AT_ONCE):
            some = [
                _Suspect(
                    "programs",
                    x.ready,
                    x.found,
                    [k for k in known if k.failed.rewrite or k.fits(x.ready.program, x.found)],
                )
                for x in suspects[start : start + _EXAMINED_AT_ONCE]
            ]
            done = self._session.run(some, work, Examined, [self._runtime], self._options, keep)
            for explained in filter(None, (each.explained for each in done)):
                known.append(explained)
                yield explained

    def _report(self, explained: Explained) -> None:
        failed, program = explained.failed, explained.program
        backend = self._backend.for_calls if program.is_one_call else self._backend
        name = program.entries[-1]
        if program.is_one_call:
            cause = blame.Blame([(name, failed)], {}).cause(name, failed)
        else:
            cause = blame.cause_in(" and ".join(explained.about), failed, is_program=True)
        row = backend.row(name, digest(explained.marks, cause))
        row = msgspec.structs.replace(row, outcome=failed.found.outcome, cause=failed.found.cause)
        failure = rows.as_failure(row, failed, cause, is_sample=True)
        failure = msgspec.structs.replace(failure, steps=tuple(program.entries))
        if failure.reproducer not in self._results.scripts:
            self._results.failures.append(failure)
            self._results.scripts[failure.reproducer or ""] = failed.evidence.script
        if cause not in self._causes:
            self._causes.add(cause)
            self._observer.note(f"Found under {backend.under}: {cause}")


def _without_script(found: Comparison) -> Comparison:
    """That of a suspect is written again when it is confirmed, and would only fill the journal."""
    return replace(found, evidence=found.evidence and replace(found.evidence, script=""))
