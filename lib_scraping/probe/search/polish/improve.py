"""Tries the changes to a working call, and keeps those under which it still works."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.program import OBJECT, RECEIVER, Program
from everycall.lib_scraping.calls.values import Code, Numbers, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search.polish.changes import (
    GAP_SHAPES,
    IMPROVEMENTS,
    REMEDIES,
    Change,
    Subject,
    fill_gaps,
)
from everycall.lib_scraping.probe.search.polish.inputs import Input, inputs_of, shows_nothing
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.search.tries import HEAVY, Tries

_NUMBERS_DRAWN, _MAX_RUNS = 60, 12
"""`log1p` passes on six signed numbers one time in three, and on sixty next to never."""
_TAILS = Numbers((3.9, -3.1, 0.4, -3.8, 1.3, 3.2, -0.7))


def improve(
    outcome: Outcome, tries: Tries, framework: Framework, doc: str, is_own: bool
) -> Outcome:
    """Someone else's call, unlike the search's `is_own`, is changed only if it shows nothing."""
    if outcome.weights > HEAVY or not outcome.finite:
        return outcome
    best = _Best(
        outcome, tries, Subject(outcome.call, inputs_of(outcome, framework), framework, doc)
    )
    if is_own and not best.takes(IMPROVEMENTS):
        for change in IMPROVEMENTS:
            best.takes([change])
    for shape in GAP_SHAPES if is_own else ():
        best.takes([partial(fill_gaps, shape=shape)])
    for change in REMEDIES if outcome.outputs else ():
        if best.is_empty:
            best.takes([change], must_show=True)
    return best.outcome


def without_steps(outcome: Outcome, tries: Tries) -> Outcome | None:
    """A search may mend a method's arguments after earlier steps, which it then has no need of."""
    receiver = outcome.call[0, RECEIVER]
    lines = syntax.statements(receiver.text) if isinstance(receiver, Code) else []
    if not lines[1:] or not lines[0].startswith(f"{OBJECT} = ") or not outcome.inputs:
        return None
    new = tries.attempt(outcome.call.set((0, RECEIVER), Code(lines[0].partition(" = ")[2])))
    return new if new and not new.error and new.finite and not shows_nothing(new) else None


def natively(outcome: Outcome, target: Target, tries: Tries, framework: Framework) -> Outcome:
    """With its tensors made as the framework's users make them, where a search has a faster way."""
    if (code := framework.natively(outcome.code)) == outcome.code or outcome.weights > HEAVY:
        return outcome
    native = tries.attempt(parse_last_call(code, target.kind))
    return native if native and not native.error and native.finite >= outcome.finite else outcome


class _Best:
    def __init__(self, outcome: Outcome, tries: Tries, subject: Subject) -> None:
        self.outcome, self._tries, self._subject = outcome, tries, subject
        self.is_empty = shows_nothing(outcome)

    def takes(self, changes: Sequence[Change], must_show: bool = False) -> bool:
        subject = self._subject
        for change in changes:
            subject = _changed(subject, change)
        new = [e.value for s, e in subject.inputs.items() if e is not self._subject.inputs.get(s)]
        drawn = [t.size for t in tensors_of(new) if t.fill in ("random", "signed")]
        runs = min(-(-_NUMBERS_DRAWN // max(min(drawn), 1)), _MAX_RUNS) if drawn else 1
        outcome = self._tries.attempt(subject.call, runs) if new else None
        if not outcome or outcome.error or not outcome.finite:
            return False
        if any(t.fill == "signed" for t in tensors_of(new)) and self._fails_far_out(subject.call):
            return False
        is_empty = shows_nothing(outcome)
        if is_empty and (must_show or not self.is_empty):
            return False
        self.outcome, self._subject, self.is_empty = outcome, subject, is_empty
        return True

    def _fails_far_out(self, call: Program) -> bool:
        """A normal number is past 2 one time in twenty, too seldom for a few seeds to show."""
        far = call.change_tensors(lambda t: t.but(fill=_TAILS) if t.fill == "signed" else t)
        outcome = self._tries.attempt(far)
        return bool(outcome and outcome.error)


def _changed(subject: Subject, change: Change) -> Subject:
    """An argument that stays the same stays as it is written."""
    old, parameters = subject.inputs, subject.call.parameters()
    values = {s: v for s, v in change(subject).items() if s not in old or v != old[s].value}
    inputs = {slot: Input(parameters[slot], value, False) for slot, value in values.items()}
    return replace(subject, call=subject.call.set_all(values), inputs=old | inputs)
