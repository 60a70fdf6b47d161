"""A verdict as Markdown and as JUnit XML."""

from collections import Counter
from typing import get_args
from xml.etree import ElementTree

from everycall.analyzer.checks.findings.verdict import Verdict
from everycall.analyzer.checks.markup import NOT_XML, code, names, table
from everycall.analyzer.checks.model import PROGRAMS, Check, Failure
from everycall.analyzer.checks.probe.outcomes import Outcome

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


def tally(verdict: Verdict) -> dict[str, Counter[Outcome]]:
    """For each backend, how many calls had each outcome, and apart from them how many samples."""
    counts: dict[str, Counter[Outcome]] = {}
    for check in verdict.checks:
        counts.setdefault(check.under, Counter())[check.outcome] += 1
    for name, own in verdict.samples.items():
        counts[name if name.endswith(f"{PROGRAMS})") else f"{name}, samples"] = Counter(own)
    return counts


def patterns(verdict: Verdict) -> dict[str, str]:
    """Which of a compiler's patterns the programs have reached, and which they aimed at in vain."""
    lines = {}
    for name, own in verdict.patterns.items():
        counts = {pattern.removeprefix("pattern."): count for pattern, count in own.items()}
        reached = (f"{pattern} {count:,}" for pattern, count in counts.items() if count)
        lines[f"Patterns reached under {name}"] = ", ".join(reached) or "none"
        if missed := sorted(pattern for pattern, count in counts.items() if not count):
            lines[f"Patterns not reached under {name}"] = ", ".join(missed)
    return lines


def omissions(verdict: Verdict) -> dict[str, str]:
    """What was not compared and why, under a heading for each backend."""
    counts = {f"Not compared under {name}": own for name, own in verdict.not_compared.items()}
    return {
        heading: ", ".join(f"{reason} {count:,}" for reason, count in own.items())
        for heading, own in (counts | {"Left out": verdict.left_out}).items()
        if own
    }


def markdown(verdict: Verdict) -> str:
    counts = [
        [code(backend), *(str(own[outcome]) for outcome in OUTCOMES)]
        for backend, own in tally(verdict).items()
    ]
    title = " ".join(filter(None, (verdict.library, verdict.version)))
    blocks = [
        f"## Checks of {code(title)}",
        *(f"**{code(problem)}**" for problem in verdict.problems),
    ]
    blocks += [table(["backend", *OUTCOMES], counts)] * bool(counts)
    blocks += [
        code(f"{heading}: {why}")
        for heading, why in (omissions(verdict) | patterns(verdict)).items()
    ]
    if verdict.findings:
        rows = [
            [code(f.failures[0].under), f.outcome, code(f.cause), code(f.code), names(f.names)]
            for f in verdict.findings
        ]
        blocks += ["### Findings", table(["backend", "outcome", "cause", "call", "APIs"], rows)]
    if verdict.known:
        blocks.append(f"Known failures, which the baseline excuses: {verdict.known}.")
    if verdict.stale:
        lines = (f"- line {line.number}: {code(str(line))}" for line in verdict.stale)
        blocks += ["### Stale lines of the baseline", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def junit(verdict: Verdict) -> str:
    """A suite for each backend. Known failures and what was not compared are skipped tests.

    A run that was stopped, or that compared nothing, has an error.
    """
    root, new = ElementTree.Element("testsuites"), set(verdict.new_failures)
    rows = [*verdict.checks, *verdict.further]
    for backend in dict.fromkeys(check.under for check in rows):
        suite = _element(root, "testsuite", name=f"{verdict.library} under {backend}")
        for check in rows:
            if check.under == backend:
                _add_case(suite, check, check in new)
    notes = [("error", problem, "the run") for problem in verdict.problems]
    notes += [("skipped", why, heading) for heading, why in omissions(verdict).items()]
    if notes:
        suite = _element(root, "testsuite", name=verdict.library)
        for tag, message, name in notes:
            case = _element(suite, "testcase", classname=verdict.library, name=name)
            _element(case, tag, message=message)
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
    sample = (check.sample, check.id) if isinstance(check, Failure) else ()
    variant = "-".join(filter(None, (check.framework, check.backend, *sample)))
    case = _element(suite, "testcase", classname=owner, name=f"{name}[{variant}]")
    message = f"{check.outcome}: {check.finding if isinstance(check, Failure) else check.cause}"
    if is_new_failure:
        tag = "error" if check.outcome == "crashed" else "failure"
        failure = _element(case, tag, type=check.outcome, message=message)
        failure.text = NOT_XML.sub("\ufffd", f"{check.detail}\n\nReproducer: {check.reproducer}")
    elif check.outcome != "matches":
        _element(case, "skipped", message="known failure, " * check.failed + message)


def _element(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    legal = {name: NOT_XML.sub("\ufffd", text) for name, text in attributes.items()}
    return ElementTree.SubElement(parent, tag, legal)
