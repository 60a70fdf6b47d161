"""A verdict as Markdown and as JUnit XML, and the groupings that every view of one shows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args
from xml.etree import ElementTree

from analyzer.checks.check.baseline import Verdict
from analyzer.checks.model import Check
from analyzer.checks.probe.values import Agreement

OUTCOMES: tuple[Agreement, ...] = get_args(Agreement)

_NAMES_SHOWN = 5
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def tally(checks: Iterable[Check]) -> dict[str, Counter[Agreement]]:
    """For each backend, how many checks had each outcome."""
    counts: dict[str, Counter[Agreement]] = {}
    for check in checks:
        counts.setdefault(check.backend, Counter())[check.outcome] += 1
    return counts


def by_cause(checks: Iterable[Check]) -> list[list[Check]]:
    """Those that share a backend, outcome and cause. Wrong values come first, then large groups."""
    groups: dict[object, list[Check]] = {}
    for check in checks:
        groups.setdefault((check.backend, check.outcome, check.cause), []).append(check)
    return sorted(groups.values(), key=lambda g: (g[0].outcome == "unsupported", -len(g)))


def markdown(verdict: Verdict) -> str:
    counts = [
        [_code(backend), *(str(own[outcome]) for outcome in OUTCOMES)]
        for backend, own in tally(verdict.checks).items()
    ]
    title = " ".join(filter(None, (verdict.library, verdict.version)))
    blocks = [f"## Checks of {_code(title)}", _table(["backend", *OUTCOMES], counts)]
    if groups := by_cause(verdict.new_failures):
        rows = [
            [_code(g[0].backend), g[0].outcome, _code(g[0].cause or ""), str(len(g)), _names(g)]
            for g in groups
        ]
        blocks += ["### Failures", _table(["backend", "outcome", "cause", "calls", "APIs"], rows)]
    if known := sum(check.failed for check in verdict.checks) - len(verdict.new_failures):
        blocks.append(f"Known failures, which the baseline excuses: {known}.")
    if verdict.stale:
        lines = (f"- line {line.number}: {_code(str(line))}" for line in verdict.stale)
        blocks += ["### Stale lines of the baseline", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def _names(group: Sequence[Check]) -> str:
    shown = ", ".join(_code(check.name) for check in group[:_NAMES_SHOWN])
    return shown + f" and {len(group) - _NAMES_SHOWN} more" * (len(group) > _NAMES_SHOWN)


def _code(text: str) -> str:
    """A span in which nothing is markup, and which no text can end or break a table row with."""
    plain = " ".join(_NOT_XML.sub(" ", text).split()).replace("`", "'").replace("\\", "/")
    return f"`{plain}`".replace("|", "\\|") if plain else ""


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def junit(verdict: Verdict) -> str:
    """A suite for each backend. Known failures and what is not comparable are skipped tests."""
    root, new = ElementTree.Element("testsuites"), set(verdict.new_failures)
    for backend in tally(verdict.checks):
        suite = _element(root, "testsuite", name=f"{verdict.library} under {backend}")
        for check in verdict.checks:
            if check.backend == backend:
                _add_case(suite, check, check in new)
    for element in (root, *root):
        tags = Counter(inner.tag for inner in element.iter())
        totals = {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }
        element.attrib.update({name: str(tags[tag]) for name, tag in totals.items()})
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(suite: ElementTree.Element, check: Check, is_new_failure: bool) -> None:
    owner, _, name = check.name.rpartition(".")
    variant = "-".join(filter(None, (check.framework, check.backend)))
    case = _element(suite, "testcase", classname=owner, name=f"{name}[{variant}]")
    message = f"{check.outcome}: {check.cause}"
    if is_new_failure:
        tag = "error" if check.outcome == "crashed" else "failure"
        failure = _element(case, tag, type=check.outcome, message=message)
        failure.text = _NOT_XML.sub("\ufffd", f"{check.detail}\n\nReproducer: {check.reproducer}")
    elif check.outcome != "matches":
        _element(case, "skipped", message="known failure, " * check.failed + message)


def _element(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    legal = {name: _NOT_XML.sub("\ufffd", text) for name, text in attributes.items()}
    return ElementTree.SubElement(parent, tag, legal)
