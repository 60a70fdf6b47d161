"""Tries the changes to a working call, and keeps those under which it still works."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Slot, has_statements
from everycall.lib_scraping.calls.values import Code, Numbers, Value, Written, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.run.tensors import described, elements_of
from everycall.lib_scraping.probe.search.polish.changes import (
    IMPROVEMENTS,
    REMEDIES,
    Change,
    Subject,
)
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.related import histories, order
from everycall.lib_scraping.probe.search.rules import IMPROVEMENT
from everycall.lib_scraping.probe.search.tries import HEAVY, Tries

_NUMBERS_DRAWN, _MAX_RUNS, _TRIES_FOR_USE = 60, 12, 8
"""`log1p` passes on six signed numbers one time in three, and on sixty next to never."""
_FAR_OUT = edits.fill(Numbers((3.9, -3.1, 0.4, -3.8, 1.3, 3.2, -0.7))).like(fill="signed")
"""A normal number is past 2 one time in twenty, too seldom for a few seeds to show."""


def improved(outcome: Outcome, problem: Problem, tries: Tries, is_own: bool) -> Outcome:
    """Someone else's call, unlike the search's `is_own`, is changed only if it shows nothing."""
    if outcome.weights > HEAVY or not outcome.finite or IMPROVEMENT in problem.rules.without:
        return outcome
    best = _Best(_put_to_use(outcome, problem, tries) or outcome, problem, tries)
    if is_own and not best.takes(IMPROVEMENTS):
        for change in IMPROVEMENTS:
            best.takes([change])
    for change in REMEDIES if outcome.outputs else ():
        if shows_nothing(best.outcome):
            best.takes([change], must_show=True)
    native = tries.attempt(problem.framework.natively(best.outcome.call))
    return native if native and not native.error and native.finite else best.outcome


def _put_to_use(outcome: Outcome, problem: Problem, tries: Tries) -> Outcome | None:
    """A new metric's `result()` is zero. After an `update`, it shows something."""
    is_getter = order.is_reader(problem.target.name) and not outcome.call.steps[-1].arguments
    later = histories.after_earlier_steps(problem) if is_getter and shows_nothing(outcome) else ()
    for used in filter(None, map(tries.attempt, itertools.islice(later, _TRIES_FOR_USE))):
        if not used.error and used.finite and not shows_nothing(used):
            return used if problem.rules.use(f"{IMPROVEMENT}put_to_use") else None
    return None


class _Best:
    def __init__(self, outcome: Outcome, problem: Problem, tries: Tries) -> None:
        self.outcome, self._rules, self._tries = outcome, problem.rules, tries
        shown = [slot for slot in outcome.given if isinstance(outcome.call[slot], Code)]
        call = outcome.call.set_all({s: _read(outcome, s, problem.framework) for s in shown})
        self._subject = Subject(call, shown, problem.framework, problem.target.doc)

    def takes(self, changes: Sequence[Change], must_show: bool = False) -> bool:
        subject, acted = self._subject, []
        for change in changes:
            if (edited := change(subject)) != subject.call:
                subject = replace(subject, call=edited)
                acted.append(IMPROVEMENT + change.__name__)
        # An argument that stays the same stays as it is written.
        old, new = self._subject.call, subject.call
        changed = {slot: new[slot] for slot in new.slots() if new[slot] != old[slot]}
        tensors, call = tensors_of(changed), self.outcome.call.set_all(changed)
        fewest = min((t.size or 1 for t in tensors if t.fill in ("random", "signed")), default=99)
        runs = min(math.ceil(_NUMBERS_DRAWN / fewest), _MAX_RUNS)
        outcome = self._tries.attempt(call, runs) if changed else None
        if not outcome or outcome.error or not outcome.finite:
            return False
        if (far := self._tries.attempt(_FAR_OUT(call, changed))) and far.error:
            return False
        if shows_nothing(outcome) and (must_show or not shows_nothing(self.outcome)):
            return False
        self.outcome, self._subject = outcome, subject
        return all(map(self._rules.use, acted))


def _read(outcome: Outcome, slot: Slot, framework: Framework) -> Value:
    """An argument's code as the tensor or the literal that it is, if it is one."""
    code = outcome.call[slot]
    if has_statements(code) or code.text.startswith("*"):
        return code
    with contextlib.suppress(ValueError):
        return ast.literal_eval(code.text)
    tensor = described(code.text, live := outcome.given[slot], framework)
    if tensor and isinstance(tensor.fill, Written) and {*_elements(live)} in ({0}, {1}):
        tensor = tensor.but(fill="ones" if any(_elements(live)) else "zeros")
    return tensor.but(is_exact=False) if tensor else code


def shows_nothing(outcome: Outcome) -> bool:
    """Whether the result is empty, all one number, or only a copy of an input."""
    result = outcome.results[-1]
    if not outcome.outputs:
        return result is None or (type(result) in (int, float, list, tuple, dict) and not result)
    is_in_place = (outcome.call.steps[-1].callee or "").endswith("_")
    given = [] if is_in_place else list(map(_elements, outcome.inputs[:3]))
    return all(
        numbers and (numbers in given or not any(numbers) or len(numbers) > 1 == len(set(numbers)))
        for numbers in map(_elements, outcome.outputs[:3])
    )


def _elements(tensor: object) -> list[complex]:
    framework = frameworks.of_tensor(tensor)
    return elements_of(tensor, framework) if framework else []
