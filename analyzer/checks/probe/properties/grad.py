"""A gradient is finite and agrees with finite differences. `check --under grad` does the work."""

from __future__ import annotations

import re
import time
from dataclasses import replace

from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import UNDER_BACKEND, Case, Way
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.checks.probe.properties import lines, script
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.calls.names import last_part

NAME = "grad"
_MOST_SECONDS, _MOST_ELEMENTS = 0.03, 20_000
"""Of one run, since finite differences take hundreds."""
_RESTRICTED = re.compile(r"(symmetric|hermitian|triangular|definite)\W+(\S+\s+){0,3}matri")


def compare(subject: Subject, shows_all: bool) -> Comparison:
    if subject.first.drew:
        return Comparison("not comparable", "random")
    if not shows_all and not subject.is_ordinary:
        return Comparison("not comparable", "extreme inputs")
    if not shows_all and _is_slow(subject):
        return Comparison("not comparable", "too costly")
    found = tasks.check(Case(subject.source), Way(subject.framework.name, NAME))
    if found.outcome == "unsupported":  # which the API may never have promised
        return Comparison("not comparable", "it has no gradient")
    if not found.evidence:
        return found
    if "nan" not in found.evidence.got and _RESTRICTED.search(subject.docs):
        return Comparison("not comparable", "a step leaves the matrices that it is for")
    flaw = "has a NaN gradient" if "nan" in found.evidence.got else "has a wrong gradient"
    return replace(found, cause=flaw[4:], evidence=_as_ours(subject, found.evidence, flaw))


def _is_slow(subject: Subject) -> bool:
    """By a second run, which has nothing left to import or compile."""
    began = time.thread_time()
    subject.observe(Run())
    elements = sum(len(leaf.elements) for leaf in (*subject.given, *subject.first.result))
    return time.thread_time() - began > _MOST_SECONDS or elements > _MOST_ELEMENTS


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
