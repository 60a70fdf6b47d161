"""A gradient is finite and agrees with finite differences. `check --under grad` does the work."""

from __future__ import annotations

from dataclasses import replace

from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import UNDER_BACKEND, Case, Way
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.checks.probe.properties import lines, script
from everycall.analyzer.checks.probe.properties.subject import Subject
from everycall.lib_scraping.calls.names import last_part

NAME = "grad"


def compare(subject: Subject) -> Comparison:
    if subject.first.drew:
        return Comparison("not comparable", "random")
    found = tasks.check(Case(subject.source), Way(subject.framework.name, NAME))
    if found.outcome == "unsupported":  # which the API may never have promised
        return Comparison("not comparable", "it has no gradient")
    if not found.evidence:
        return found
    flaw = "has a NaN gradient" if "nan" in found.evidence.got else "has a wrong gradient"
    return replace(found, cause=flaw[4:], evidence=_as_ours(subject, found.evidence, flaw))


def is_minor(subject: Subject) -> bool:
    return not subject.is_ordinary


def evidence_of_death(subject: Subject, how: str) -> Evidence:
    way = Way(subject.framework.name, NAME)
    found = tasks.evidence_of_death(Case(subject.source), way, how, UNDER_BACKEND)
    return _as_ours(subject, found, "crashes in its gradient")


def _as_ours(subject: Subject, found: Evidence, flaw: str) -> Evidence:
    name = subject.source.name
    return replace(
        found,
        script=script.of_plain(found.script, name, flaw),
        symptom=f"{last_part(name)} {flaw}",
        line=lines.of_definition(subject),
        is_extreme=not subject.is_ordinary,
    )
