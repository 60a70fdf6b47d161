"""What the checks say about each entry, from its catalog calls and from every finding."""

from collections import defaultdict
from typing import NamedTuple

from everycall.analyzer.checks.model import Check, Finding, Findings
from everycall.analyzer.report import staleness
from everycall.analyzer.report.results import Library


class Verdict(NamedTuple):
    check: Check
    stale: str | None
    """Why it is out of date, if it is."""
    finding: Finding | None = None

    @property
    def word(self) -> str:
        return marked(self.check.outcome, self.stale)


def marked(outcome: str, stale: str | None) -> str:
    return f"stale: {outcome}" if stale else outcome


def why_stale(library: Library, failure: Check) -> str | None:
    return library.stale[Findings] or staleness.of_check(failure, library.catalog)


def by_entry(library: Library) -> dict[str, list[Verdict]]:
    """The one that matters most comes first: a current one, a failure, one that was not compared.

    A sample's failure is in no row of `checks.json`, and an entry that a finding only names has no
    failure of its own.
    """
    found: dict[str, list[Verdict]] = defaultdict(list)
    for finding in library.findings.findings if library.findings else ():
        own = {failure.name for failure in finding.failures}
        named = [(name, finding.failures[0]) for name in finding.names if name not in own]
        for name, failure in [*((each.name, each) for each in finding.failures), *named]:
            found[name].append(Verdict(failure, why_stale(library, failure), finding))
    for name, checks in library.checks.items():
        grouped = {(each.check.id, each.check.under) for each in found[name] if not each.stale}
        found[name] += [
            Verdict(check, library.why_stale(check))
            for check in checks
            if (check.id, check.under) not in grouped
        ]
    for verdicts in found.values():
        verdicts.sort(key=lambda v: (bool(v.stale), not v.check.failed, v.check.was_compared))
    return dict(found)
