"""Asks `audit` about a result before a test would hold the library to it."""

from __future__ import annotations

from everycall.analyzer.checks.probe.export.tasks import Outcome, Script
from everycall.analyzer.checks.probe.properties.tasks import PROPERTIES, Call, Rule, screen
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.run.subjects import EntryCall

_OF_THE_RESULT = ("precision", "layout")
"""The properties that find fault with this very result, and not with some other use of the API."""


def doubt(script: Script, source: EntryCall, usual: EntryCall) -> Outcome:
    """`source` is the test's call, and `usual` the catalog's."""
    framework = frameworks.BY_NAME[script.framework or ""]
    rules = [Rule(name) for name in _OF_THE_RESULT if PROPERTIES[name].suits(framework)]
    for rule, found in zip(rules, screen(Call(source, usual, framework.name), rules), strict=True):
        if found.evidence:
            return Outcome(f"{rule.name}: {found.detail or found.cause}".partition("\n")[0])
    return Outcome()
