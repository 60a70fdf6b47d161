"""Whether a run passes: its results, held against a baseline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import grouping
from everycall.analyzer.checks.findings.baseline import Baseline, BaselineFile, Line
from everycall.analyzer.checks.findings.results import Results, store
from everycall.analyzer.checks.model import EAGER, FORMAT, Check, Failure, Finding
from everycall.analyzer.checks.probe.outcomes import Outcome
from everycall.lib_scraping.errors import StoppedError
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

Key = TypeVar("Key")


class Verdict(Struct, frozen=True, kw_only=True):
    """Without a baseline, every failure is new."""

    format: int = FORMAT
    library: str
    version: str | None = None
    checker: str | None = None
    checks: list[Check] = []
    new_failures: list[Check] = []
    stale: list[Line] = []
    further: list[Failure] = []
    """The failures that have no row in `checks`: those of samples, and eager crashes."""
    samples: Mapping[str, Mapping[Outcome, int]] = {}
    """For each backend, how many samples had each outcome."""
    findings: list[Finding] = []
    """The causes of the new failures."""
    not_compared: Mapping[str, Mapping[str, int]] = {}
    """For each backend, how many calls and samples were not compared for each reason."""
    patterns: Mapping[str, Mapping[str, int]] = {}
    """For each backend, in how many programs each of its compiler's patterns has fired."""
    left_out: Mapping[str, int] = {}
    """What was given to no backend, by the reason."""
    untested: list[str] = []
    """The backends under which nothing at all was compared."""
    stopped: str | None = None
    """Why the run is unfinished."""

    @property
    def known(self) -> int:
        """How many failures the baseline excuses."""
        failures = sum(check.failed for check in self.checks) + len(self.further)
        return failures - len(self.new_failures)

    @property
    def problems(self) -> list[str]:
        """What keeps it from passing, beside new failures."""
        nothing = [f"Nothing was compared under {under}." for under in self.untested]
        return [self.stopped] if self.stopped else nothing

    @property
    def passed(self) -> bool:
        return not self.new_failures and not self.problems


def joined(parts: Sequence[Verdict]) -> Verdict:
    """The verdict on a whole run, from those on its shards."""

    def summed(tables: Iterable[Mapping[str, Mapping[Key, int]]]) -> dict[str, Counter[Key]]:
        total = defaultdict[str, Counter[Key]](Counter)
        for under, counts in (pair for table in tables for pair in table.items()):
            total[under].update(counts)
        return dict(total)

    failures = (each for part in parts for found in part.findings for each in found.failures)
    return replace(
        parts[0],
        checks=[each for part in parts for each in part.checks],
        new_failures=[each for part in parts for each in part.new_failures],
        stale=list({line.number: line for part in parts for line in part.stale}.values()),
        further=[each for part in parts for each in part.further],
        samples=summed(part.samples for part in parts),
        findings=grouping.group(failures),
        not_compared=summed(part.not_compared for part in parts),
        patterns=summed(part.patterns for part in parts),
        left_out=sum((Counter(part.left_out) for part in parts), Counter[str]()),
        untested=[under for under in parts[0].untested if all(under in p.untested for p in parts)],
    )


class StoppedCheckError(StoppedError):
    def __init__(self, message: str, verdict: Verdict) -> None:
        super().__init__(message)
        self.verdict = verdict
        """On what had run by then."""


class Judge:
    """`names` are all the catalog's entries. `is_whole` says that they ran with all samples."""

    def __init__(self, results: Results, names: Collection[str], is_whole: bool) -> None:
        self._results, self._names, self._is_whole = results, names, is_whole
        own = set(map(_identity, results.checks))
        self._further = [each for each in results.failures if _identity(each) not in own]

    def verdict(self, baseline: Baseline, library: str, version: str | None) -> Verdict:
        results = self._results
        new = list(filter(baseline.new_in, (*results.checks, *self._further)))
        samples = defaultdict[str, Counter[Outcome]](Counter)
        for row in results.samples:
            samples[row.under][row.outcome] += 1
        reasons, tested = defaultdict[str, Counter[str]](Counter), set()
        for row in (*results.checks, *results.samples):
            if row.was_compared:
                tested.add(row.under)
            else:
                reasons[row.under][row.cause or row.outcome] += 1
        is_enough = results.is_idle or (not results.must_compare_each and tested - {EAGER})
        return Verdict(
            library=library,
            version=version,
            checker=stored.checker(),
            checks=results.checks,
            new_failures=new,
            stale=[line for line, left in self._mended(baseline).items() if not left],
            further=self._further,
            samples=dict(samples),
            findings=grouping.group(filter(baseline.new_in, results.failures)),
            not_compared={under: dict(own.most_common()) for under, own in reasons.items()},
            patterns={
                under: dict(own.most_common()) for under, own in results.patterns.items() if own
            },
            left_out=dict(+results.left_out),
            untested=[] if is_enough else [under for under in results.runs if under not in tested],
            stopped=results.stopped,
        )

    def update(self, baseline: Baseline, path: Path) -> None:
        new = filter(baseline.new_in, self._results.failures)
        baseline.update(self._mended(baseline), new, path)

    def _mended(self, baseline: Baseline) -> dict[Line, Line | None]:
        rows = [*self._results.checks, *self._results.samples, *self._further]
        return baseline.mended(rows, self._names, self._is_whole)


def conclude(
    results: Results,
    session: Session,
    runtime: Runtime,
    known: BaselineFile,
    is_whole: bool,
    require: Callable[[Verdict], None] = lambda _: None,
) -> Verdict:
    """Store a run's results, and judge them. `require` may raise before a baseline is written."""
    store(results, session, runtime)
    judge, baseline = Judge(results, session.catalog.entries, is_whole), known.read()
    verdict = judge.verdict(baseline, runtime.library, runtime.version)
    if results.stopped:
        so_far = (
            f"Findings so far: {len(verdict.findings):,}, in {session.folder / 'findings.json'}"
        )
        raise StoppedCheckError(f"{results.stopped} {so_far}", verdict)
    require(verdict)
    if known.path and known.is_updated:
        judge.update(baseline, known.path)
        return judge.verdict(known.read(), runtime.library, runtime.version)
    return verdict


def _identity(check: Check) -> object:
    return check.name, check.id, check.backend
