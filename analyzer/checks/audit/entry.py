"""Audits one entry: screens its calls, then shrinks each kind of failure and confirms it alone."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from everycall.analyzer.checks.backends.confirmation import Checked, Failed
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.checks.probe.properties import edges, grad, script, tasks
from everycall.analyzer.checks.probe.properties.base import MINOR
from everycall.analyzer.checks.probe.properties.tasks import EAGER, PLAINLY, Call, Rule
from everycall.analyzer.checks.shrinking import shrink
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_COSTLY = {grad.NAME: 4, "vmap": 8, "roundtrip": 12, "meta": 16}
"""How many calls of an entry these get. A gradient takes a hundred runs."""
_COMPILED = _COSTLY | {grad.NAME: 2, "vmap": 2, "dtype": 3, "batch": 3, "precision": 24}
"""The same, where each new shape and dtype of each operator takes a compilation."""
_EXTREME = ("values:nan*", "values:inf", "values:near*", "values:tiny", "values:long-special")
_WITHOUT_SLOPES = (*_EXTREME, "shape:empty*", "shape:large", "dtype:*", "refusal")
_FOR_LARGE = ("precision", "repeat", EAGER)
_WITH_EDGES = ("layout", "batch", "twins")
_CONFIRMATIONS = 3
MOST_SECONDS = 60
"""For all the calls of an entry, and again for shrinking each of its failures."""
_OVER_BUDGET = Comparison("not comparable", "too costly")
_MINOR = Comparison("not comparable", MINOR)


@dataclass(frozen=True)
class Auditor:
    jobs: Sequence[Job]
    """Of one entry and one framework, with the catalog's call first."""
    worker: Worker
    shows_all: bool
    is_frugal: bool

    def audit(self, rules: Sequence[Rule], listed: dict[str, Sequence[int]]) -> dict[str, Checked]:
        """`listed` has the places of the calls that the baseline lists for each property."""
        affordable = sorted(
            range(len(self.jobs)), key=lambda at: _promise(self.jobs[at], self.jobs[0])
        )
        rows, has_time = [dict.fromkeys(listed, _OVER_BUDGET) for _ in self.jobs], self._timer()
        for at, job in enumerate(self.jobs):
            own = [
                x for x in rules if not self.is_frugal or _is_worth(x, job, affordable.index(at))
            ]
            if job.call.inside:
                rows[at] = dict.fromkeys(listed, Comparison("not comparable", "inside a block"))
            elif has_time() or any(at in places for places in listed.values()):
                rows[at] |= self._screen(job.source, own)
        self._add_edges(rows, [rule for rule in rules if rule.name in _WITH_EDGES])
        return {
            x.name: self._settle(x, [row[x.name] for row in rows], listed[x.name]) for x in rules
        }

    def _timer(self) -> Callable[[], bool]:
        """Tells whether there is time left, so that one slow API does not hold a run up."""
        end = time.monotonic() + MOST_SECONDS
        return lambda: not self.is_frugal or time.monotonic() < end

    def _add_edges(self, rows: list[dict[str, Comparison]], rules: Sequence[Rule]) -> None:
        """What fails with edge values counts for the call that they were put into."""
        places = [at for at, job in enumerate(self.jobs) if not _has(job, "shape:large", "dtype:*")]
        sources, framework = [self.jobs[at].source for at in places], self.jobs[0].framework
        if not rules or not framework or self.jobs[0].call.inside:
            return
        with contextlib.suppress(DiedError):  # the call's own rows tell of that
            for number, code in self.worker.call_once(edges.variants, sources, framework):
                job, row = self.jobs[places[number]], rows[places[number]]
                found = self._screen(job.source._replace(code=code), rules)
                row |= {
                    x: found[x]
                    for x in row
                    if x in found and found[x].evidence and not row[x].evidence
                }

    def _call(self, source: EntryCall) -> Call:
        return Call(source, self.jobs[0].source, self.jobs[0].framework or "", self.shows_all)

    def _screen(self, source: EntryCall, rules: Sequence[Rule]) -> dict[str, Comparison]:
        try:
            found = self.worker.call_once(tasks.screen, self._call(source), rules)
        except (CallError, DiedError) as error:
            if isinstance(error, DiedError) and error.step == PLAINLY:
                dead = {
                    x.name: Comparison("not comparable", f"it has {error.reason}") for x in rules
                }
                if error.reason == "crashed":
                    dead[EAGER] = self._plain_crash(source, error)
                return dead
            found = [self._alone(source, rule) for rule in rules]
        return {rule.name: each for rule, each in zip(rules, found, strict=True)}

    def _alone(self, source: EntryCall, rule: Rule, explains: bool = False) -> Comparison:
        call = self._call(source)
        try:
            if explains:
                return self.worker.call(tasks.explain, call, rule)
            return self.worker.call(tasks.screen, call, [rule])[0]
        except CallError as error:
            return Comparison("not comparable", "unreadable result", str(error))
        except DiedError as death:
            step, how, detail = death.step, f"the process {death}", death.detail
            if death.reason != "crashed" or step == grad.FORWARD:
                return Comparison("not comparable", f"it has {death.reason}", how)
            if step == PLAINLY and rule.name == EAGER:
                return self._plain_crash(source, death)
        if is_minor_crash(call, self.worker):
            return _MINOR
        try:
            evidence = self.worker.call(tasks.evidence_of_death, call, rule, step, how)
        except (CallError, DiedError):
            return Comparison("not comparable", "it has crashed", how)
        return Comparison("crashed", "crashed", detail, evidence)

    def _plain_crash(self, source: EntryCall, death: DiedError) -> Comparison:
        crash = Comparison("crashed", "crashed", death.detail, _of_crash(source, death))
        return _MINOR if is_minor_crash(self._call(source), self.worker) else crash

    def _settle(self, rule: Rule, found: list[Comparison], listed: Sequence[int]) -> Checked:
        """Of the calls that fail alike, the most ordinary one stands for all."""
        groups, failures = defaultdict(list), []
        for at, each in enumerate(found):
            if each.evidence:
                order = each.evidence.is_extreme, len(each.evidence.code)
                groups[each.cause, at in listed].append((order, at))
        for group in groups.values():
            places = [at for _, at in sorted(group)]
            for tried, at in enumerate(places):
                if tried < _CONFIRMATIONS and (failed := self._confirmed(rule, at, found[at])):
                    failures.append(Failed(at, failed.found, failed.is_shrunk, places[tried + 1 :]))
                    break
                found[at] = Comparison("not comparable", "it does not fail again by itself")
        outcomes = [(x.outcome, x.cause, None if at else x.detail) for at, x in enumerate(found)]
        return Checked(outcomes, failures=failures)

    def _confirmed(self, rule: Rule, at: int, found: Comparison) -> Failed | None:
        """A failure counts only in a process that has run nothing else."""
        has_time = self._timer()

        def attempt(source: EntryCall) -> Comparison | None:
            is_like = has_time() and (again := self._alone(source, rule)).is_like(found)
            return again if is_like else None

        assert found.evidence
        own = smallest = self.jobs[at].source._replace(
            code=found.evidence.code, preamble=found.evidence.setup
        )
        if framework := self.jobs[at].framework:
            smallest, _ = shrink(
                own,
                framework,
                self.worker,
                found,
                attempt,
                lambda each: each.evidence.position if each.evidence else None,
                must_run=rule.name != EAGER,
            )
        for source in [smallest] + [own] * (own != smallest):
            self.worker.close()
            if (again := self._alone(source, rule, explains=True)).is_like(found):
                return Failed(at, again, source is smallest)
        return None


def is_minor_crash(call: Call, worker: Worker) -> bool:
    with contextlib.suppress(CallError, DiedError):
        return worker.call(tasks.is_minor_crash, call)
    return False


def _has(job: Job, *labels: str) -> bool:
    return isinstance(job.call, Sample) and any(map(job.call.has, labels))


def _promise(job: Job, plain: Job) -> tuple[bool, ...]:
    """The catalog's call, then ordinary samples of its ranks: with zeros or ties, and options."""
    has_zeros = _has(job, "values:ties", "values:all-zero")
    own, usual = ([len(tensor.shape) for tensor in each.call.inputs] for each in (job, plain))
    is_odd = _has(job, *_WITHOUT_SLOPES), own[: len(usual)] != usual
    return job.is_sample, *is_odd, not has_zeros, not _has(job, "option")


def _is_worth(rule: Rule, job: Job, rank: int) -> bool:
    if _has(job, "shape:large"):
        return rule.name in _FOR_LARGE
    compiles = job.framework and BY_NAME[job.framework].compiles_each_try
    return rank < (_COMPILED if compiles else _COSTLY).get(rule.name, rank + 1)


def _of_crash(source: EntryCall, death: DiedError) -> Evidence:
    plain = "\n".join([*source.preamble, "\n", source.code])
    return Evidence(
        source.code,
        source.preamble,
        script.of_plain(plain, source.name, "crashes"),
        (),
        (),
        "a result or an exception",
        f"the process {death}",
        "eager",
        symptom=f"a crash in {last_part(source.name)}",
    )
