"""The calls that `everycall audit` makes into its workers."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.observe.comparison import shown
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.checks.probe.properties import arrays, grad, lines, script, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Property
from everycall.analyzer.checks.probe.properties.batch import Batch
from everycall.analyzer.checks.probe.properties.dtype import Dtype
from everycall.analyzer.checks.probe.properties.grad import Grad
from everycall.analyzer.checks.probe.properties.inputs import Inputs
from everycall.analyzer.checks.probe.properties.layout import Layout
from everycall.analyzer.checks.probe.properties.meta import Meta
from everycall.analyzer.checks.probe.properties.own import Own, Reference, Written, load
from everycall.analyzer.checks.probe.properties.precision import Precision
from everycall.analyzer.checks.probe.properties.repeat import Repeat
from everycall.analyzer.checks.probe.properties.roundtrip import Roundtrip
from everycall.analyzer.checks.probe.properties.subject import Subject
from everycall.analyzer.checks.probe.properties.twins import Twins
from everycall.analyzer.checks.probe.properties.vmap import Vmap
from everycall.analyzer.checks.probe.traits import traits_of
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import resolve, root_of
from everycall.lib_scraping.calls.trees import flat
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import EntryCall

PROPERTIES: dict[str, type[Property]] = {
    each.__name__.lower(): each
    for each in (
        *(Precision, Dtype, Layout, Batch, Inputs, Repeat),
        *(Twins, Vmap, Meta, Roundtrip, Grad),
    )
}
EAGER, PLAINLY = "eager", "making the plain call"


class Rule(NamedTuple):
    """A property, as the tool names it."""

    name: str
    written: Written | None = None
    reference: str = ""


class Call(NamedTuple):
    source: EntryCall
    usual: EntryCall
    """The catalog's call of the same entry."""
    framework: str
    shows_all: bool = False


def screen(call: Call, rules: Sequence[Rule]) -> list[Comparison]:
    """A failure has neither a script nor a line yet."""
    return _compared(call, rules, explains=False)


def explain(call: Call, rule: Rule) -> Comparison:
    """A failure is one only if its script fails."""
    return _compared(call, [rule], explains=True)[0]


def _compared(call: Call, rules: Sequence[Rule], explains: bool) -> list[Comparison]:
    def skipped(rule: Rule, why: str) -> Comparison:
        return Comparison("matches") if rule.name == EAGER else Comparison("not comparable", why)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mark(PLAINLY)
        try:
            subject = arrays.in_place_of_lists(Subject(call.source, call.framework))
            is_refused = bool(subject.first.error)
        except (Exception, SystemExit):
            is_refused = True
        return [
            skipped(rule, "the call is refused")
            if is_refused or rule.name == EAGER
            else _one(call, subject, rule, explains)
            for rule in rules
        ]


def _one(call: Call, subject: Subject, rule: Rule, explains: bool) -> Comparison:
    mark(rule.name)
    try:
        own = _property(call, subject, rule)
        if fault := next(own.faults(call.shows_all), None):
            return _failure(own, fault, explains)
        if isinstance(own, Grad):
            return own.against_differences(call.shows_all)
    except NotCompared as reason:
        return Comparison("not comparable", str(reason))
    except Exception as error:  # of a tensor or an object that is unlike all others
        return Comparison(
            "not comparable", f"it cannot be handled: {type(error).__name__}", str(error)
        )
    return Comparison("matches")


def _property(call: Call, subject: Subject, rule: Rule) -> Property:
    usual = _usual(call.usual._replace(preamble=tuple(call.usual.preamble)), call.framework)
    if rule.written:
        return Own(rule.written, subject, usual)
    if rule.reference:
        return Reference(rule.reference, subject, usual)
    return PROPERTIES[rule.name](subject, usual)


@functools.lru_cache(maxsize=1)
def _usual(source: EntryCall, framework: str) -> Subject:
    return arrays.in_place_of_lists(Subject(source, framework))


def _failure(rule: Property, fault: Fault, explains: bool) -> Comparison:
    subject, difference = rule.subject, fault.difference
    sides = (
        [x for x in run.at(difference.place) if x.path == path] or run.result
        for run, path in zip((fault.expected, fault.actual), difference.paths, strict=True)
    )
    want, got = map(shown, sides)
    got = difference.detail.partition("\n")[0] if difference.aspect == "raises" else got
    flaw = fault.pair.flaw or rule.flaw
    evidence = replace(_evidence(subject, flaw, want, got), position=difference.position)
    if explains:
        evidence = replace(
            evidence,
            code=rule.shown(fault),
            script=script.of_fault(rule, fault, flaw),
        )
        if not _fails(evidence.script, difference.aspect == "raises"):
            return Comparison("not comparable", "its test does not fail", evidence.script)
        if line := rule.line(fault):
            evidence = replace(evidence, line=line, symptom=f"{line.file}:{line.number} {flaw}")
        if rule.is_habit(fault):
            evidence = replace(evidence, symptom=f"{root_of(subject.source.name)} {flaw}")
    return Comparison("differs", rule.cause(fault), difference.detail, evidence)


def _evidence(subject: Subject, flaw: str, expected: str, got: str) -> Evidence:
    return Evidence(
        subject.source.code,
        subject.source.preamble,
        "",
        traits_of(subject.given, flat(subject.inputs)),
        (),
        expected,
        got,
        "library",
        symptom=f"{subject.short_name} {flaw}",
        line=lines.of_definition(subject),
        is_extreme=not subject.is_ordinary,
    )


def _fails(text: str, may_raise: bool) -> bool:
    with chance.fresh_memory_holding(0):  # which a script may set, and does not put back
        try:
            Scope(text)
        except (Exception, SystemExit) as error:
            return may_raise or isinstance(error, AssertionError)
    return False


def is_minor_crash(call: Call) -> bool:
    """Told without making the call."""
    subject, usual = Subject(call.source, call.framework), Subject(call.usual, call.framework)
    is_odd = sense.is_far_fetched(subject, usual) or sense.may_point_astray(subject, usual)
    return is_odd and not (subject.is_of_the_framework or call.shows_all)


def evidence_of_death(call: Call, rule: Rule, step: str, how: str) -> Evidence:
    """For a property that left no process to write any."""
    subject = arrays.in_place_of_lists(Subject(call.source, call.framework))
    if rule.name == grad.NAME and not step.startswith(Grad.__name__):
        return grad.evidence_of_death(subject, how)
    pairs = _property(call, subject, rule).pairs()
    body = [line for x in pairs if step.endswith(x.how) for line in script.both_runs(subject, x)]
    if not body:
        raise ValueError("it died while its failure was doubted")
    flaw = f"crashes {step.partition(': ')[2]}"
    found = _evidence(subject, flaw, "a result or an exception", how)
    return replace(found, script=script.as_test(subject, body, flaw))


def try_out(rule: Rule) -> None:
    """Raises if a user's property or reference cannot be loaded."""
    if rule.reference:
        resolve(rule.reference)
    elif rule.written:
        load(rule.written)
