"""Audits one entry: screens its calls, then shrinks each kind of failure and confirms it alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from everycall.analyzer.checks.backends.confirmation import Checked, Failed
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.checks.probe.properties import grad, script, tasks
from everycall.analyzer.checks.probe.properties.tasks import EAGER, PLAINLY, Call, Rule
from everycall.analyzer.checks.shrinking import shrink
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_COSTLY = {grad.NAME: 4, "vmap": 8, "meta": 16}
"""How many calls of an entry these get. A gradient takes a hundred runs."""
_EXTREME = ("values:nan*", "values:inf", "values:near*", "values:tiny", "values:long-special")
_WITHOUT_SLOPES = (*_EXTREME, "shape:empty*", "shape:large", "dtype:*", "refusal")
_CONFIRMATIONS = 3
_OVER_BUDGET = Comparison("not comparable", "too costly")


@dataclass(frozen=True)
class Auditor:
    jobs: Sequence[Job]
    """Of one entry and one framework, with the catalog's call first."""
    worker: Worker
    shows_all: bool
    is_frugal: bool

    def audit(self, rules: Sequence[Rule], listed: dict[str, Sequence[int]]) -> dict[str, Checked]:
        """`listed` has the places of the calls that the baseline lists for each property."""
        affordable = sorted(range(len(self.jobs)), key=lambda at: _promise(self.jobs[at]))
        rows = []
        for at, job in enumerate(self.jobs):
            rank = affordable.index(at) * self.is_frugal
            found = self._screen(job, [x for x in rules if rank < _COSTLY.get(x.name, rank + 1)])
            rows.append([found.get(rule.name, _OVER_BUDGET) for rule in rules])
        return {
            rule.name: self._settle(rule, list(found), listed[rule.name])
            for rule, found in zip(rules, zip(*rows, strict=True), strict=True)
        }

    def _call(self, source: EntryCall) -> Call:
        return Call(source, self.jobs[0].source, self.jobs[0].framework or "", self.shows_all)

    def _screen(self, job: Job, rules: Sequence[Rule]) -> dict[str, Comparison]:
        if job.call.inside:
            return {x.name: Comparison("not comparable", "inside a block") for x in rules}
        try:
            found = self.worker.call_once(tasks.screen, self._call(job.source), rules)
        except (CallError, DiedError) as error:
            if isinstance(error, DiedError) and error.step == PLAINLY:
                dead = {
                    x.name: Comparison("not comparable", f"it has {error.reason}") for x in rules
                }
                crashed = Comparison(
                    "crashed", "crashed", error.detail, _of_crash(job.source, error)
                )
                return dead | ({EAGER: crashed} if error.reason == "crashed" else {})
            found = [self._alone(job.source, rule) for rule in rules]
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
            if death.reason != "crashed":
                return Comparison("not comparable", f"it has {death.reason}", how)
            if step == PLAINLY and rule.name == EAGER:
                return Comparison("crashed", "crashed", detail, _of_crash(source, death))
        try:
            evidence = self.worker.call(tasks.evidence_of_death, call, rule, step, how)
        except (CallError, DiedError):
            return Comparison("not comparable", "it has crashed", how)
        return Comparison("crashed", "crashed", detail, evidence)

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

        def attempt(source: EntryCall) -> Comparison | None:
            return again if (again := self._alone(source, rule)).is_like(found) else None

        own = smallest = self.jobs[at].source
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


def _promise(job: Job) -> tuple[bool, ...]:
    """The catalog's call, then ordinary samples: with zeros or ties, and with options."""
    if not isinstance(sample := job.call, Sample):
        return ()
    has_zeros = sample.has("values:ties") or sample.has("values:zero*")
    return any(map(sample.has, _WITHOUT_SLOPES)), not has_zeros, not sample.has("option")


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
