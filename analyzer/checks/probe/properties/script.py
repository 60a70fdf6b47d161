"""Writes a pair of runs as a pytest test, which is also a script."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from everycall.analyzer.checks.probe.observe.copies import copy_of
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.probe.run import preambles

_NUMPY = frameworks.NUMPY


def of_fault(rule: Property, fault: Fault, flaw: str) -> str:
    subject = rule.subject
    if (own := rule.assertion(fault)) is not None:
        return as_test(subject, [*seeding(subject), *subject.making, *own], flaw)
    body = [*both_runs(subject, fault.pair), *_assertion(rule, fault)]
    return "\n\n\n".join(filter(None, [rule.definitions, as_test(subject, body, flaw)]))


def both_runs(subject: Subject, pair: Pair) -> list[str]:
    def lines(name: str, run: Run) -> list[str]:
        own = [*run.steps, f"{name} = {run.result or subject.call}"]
        inside = [f"with {run.within}:", textwrap.indent("\n".join(own), "    ")]
        return [*seeding(subject), *subject.making, *(inside if run.within else own), ""]

    return [*lines("expected", pair.expected), *lines("actual", pair.actual)]


def seeding(subject: Subject) -> list[str]:
    """Its own, and that of an object which draws its weights."""
    own = list(filter(preambles.is_seeding, subject.source.preamble))
    more = [subject.framework.seed_line.replace("(seed)", "(0)")] * bool(subject.modules)
    return list(dict.fromkeys(filter(None, [*own, *more])))


def _assertion(rule: Property, fault: Fault) -> list[str]:
    aspect = fault.difference.aspect
    if aspect == "raises":
        return []
    if aspect == "structure":
        return ["assert type(actual) is type(expected) and len(actual) == len(expected)"]
    want, got = (
        f"{name}{path}" + f"[{item}]" * (item is not None and bool(leaf.shape is not None))
        for name, path, item, leaf in zip(
            ("expected", "actual"),
            fault.difference.paths,
            fault.pair.items,
            fault.leaves,
            strict=True,
        )
    )
    if aspect == "shape" and None not in fault.pair.items:
        want, got = (f"{x}{fault.difference.paths[0]}.shape" for x in ("expected", "actual"))
        return [f"assert (len({got}), {got}[1:]) == (len({want}), {want}[1:]), ({got}, {want})"]
    if aspect in ("shape", "dtype"):
        return [f"assert {got}.{aspect} == {want}.{aspect}, ({got}.{aspect}, {want}.{aspect})"]
    if not fault.leaves[0].is_numeric:
        return [f"assert {got} == {want}"]
    # A comparison that adds the two tolerances allows twice as much as ours.
    rtol, atol = (f"{each / 2:.1g}" for each in rule.tolerance(fault.expected, fault.actual))
    if fault.leaves[0].shape is None and not rule.subject.inputs:
        return [f"assert abs({got} - {want}) <= {atol}, ({got}, {want})"]
    is_tensor = fault.leaves[0].shape is not None and rule.exact_form
    framework = rule.framework if is_tensor else _NUMPY
    return [framework.assert_close.format(got, want, f"rtol={rtol}, atol={atol}")]


def as_test(subject: Subject, body: Sequence[str], about: str) -> str:
    code = "\n".join(body).rstrip()
    used = syntax.free_names(syntax.module(code))
    imports = dict.fromkeys([*subject.imports, _NUMPY.import_line])
    needed = [line for line in imports if used & syntax.bound_names(syntax.module(line))]
    given = (subject.given_names[name] for name in sorted(used & subject.given_names.keys()))
    ours = copy_of(*(x for x in given if root_of(x.__module__) == "everycall"), bare=True)
    start = ["\n".join(dict.fromkeys([*ours.imports[1:], *needed])), *ours.definitions]
    return _wrapped("\n\n\n".join(start), code, subject.source.name, about)


def of_plain(script: str, name: str, about: str) -> str:
    """A script of `check`, with its last block as a test."""
    head, _, body = script.rpartition("\n\n\n")
    return _wrapped(head, body.strip(), name, about)


def _wrapped(start: str, body: str, name: str, about: str) -> str:
    test = "_".join(re.findall(r"[a-z0-9]+", f"test {last_part(name)} {about}".lower()))
    blocks = [start.strip(), f"def {test}():\n{textwrap.indent(body, '    ')}"]
    return "\n\n\n".join([*filter(None, blocks), f'if __name__ == "__main__":\n    {test}()\n'])
