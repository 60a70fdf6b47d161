"""Runs many trials for few compilations. What fails here is only a suspect, until it fails alone.

Trials that differ only in their inputs' values form a group, which one compiled call serves. The
groups are compiled together as one function, and a batch that raises is halved.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from everycall.analyzer.checks.probe.backends.fallback import Witness
from everycall.analyzer.checks.probe.backends.messages import (
    REPEATING,
    UNDER_BACKEND,
    NotComparable,
)
from everycall.analyzer.checks.probe.backends.oracle import judge
from everycall.analyzer.checks.probe.backends.runs import other_values
from everycall.analyzer.checks.probe.backends.script import imported
from everycall.analyzer.checks.probe.backends.trial import Trial, observed
from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare
from everycall.analyzer.checks.probe.observe.leaves import leaves
from everycall.analyzer.checks.probe.observe.parts import parts
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.probe.host.channel import mark

_MOST_GROUPS = 20
_TOGETHER = """\
{import_line}

class Together{base}:
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def {method}(self, *inputs):
        return [call(*own) for call, own in zip(self.calls, inputs)]
"""

Group = Sequence[Trial]
Judged = Iterator[tuple[Trial, Comparison]]


def run_together(trials: Sequence[Trial]) -> Judged:
    by_form = defaultdict(list)
    for trial in trials:
        by_form[trial.form].append(trial)
    groups = []
    for group in by_form.values():
        way = group[0].way
        # In a batch, a call that draws would get other numbers.
        is_plain = not (way.dynamic or way.gradients or way.device or group[0].expected.drew)
        if way.abilities.batches and is_plain and not group[0].expected.written("state"):
            groups.append(group)
        else:
            yield from run_group(group)
    for start in range(0, len(groups), _MOST_GROUPS):
        yield from _run_batch(groups[start : start + _MOST_GROUPS])


def run_group(group: Group) -> Judged:
    """The first is compiled, and all are called."""
    first, compiled, left_eager = group[0], None, []
    for turn, trial in enumerate(group):
        mark(UNDER_BACKEND)
        try:
            if not compiled:
                witness = Witness(first.way)
                compiled = first.module.compile_call()
            call, function = compiled
            found, result = _called(trial, call, function)
        except (Exception, SystemExit) as error:
            found = trial.refused(error)
            if not turn:  # the others would only fail to compile again
                yield from ((each, found) for each in group)
                return
        if found.outcome == "matches" and "repeated" not in trial.twist:
            if not _is_on_device(trial, result):
                found = Comparison("fell back", "its result is not on the device")
            elif why_not := _fell_back(trial, witness, call, function):
                found = Comparison("fell back", why_not)
                if trial.way.definition and witness.has_captured and not trial.twist:
                    left_eager.append((trial, found))
                    continue
            elif not turn and _is_swayed(trial, call, function, result):
                found, compiled = _repeated(trial) or found, None
        yield trial, replace(found, first=first.case.source) if turn else found
    yield from _padded(left_eager)


def _called(trial: Trial, call: Any, compiled: Any) -> tuple[Comparison, Any]:
    inputs, results = trial.module.fresh_inputs(), []

    def run() -> Any:
        results.append(trial.module.run_under_backend(call, compiled, inputs)["result"])
        return results[0]

    return judge(trial, observed(call, inputs, run)), results[0]


def _is_on_device(trial: Trial, result: Any) -> bool:
    device, made = trial.way.device, (part.value for part in parts(result))
    return not device or any(
        trial.backends.is_on(x, device) for x in filter(trial.framework.is_tensor, made)
    )


def _fell_back(trial: Trial, witness: Witness, call: Any, compiled: Any) -> str | None:
    def run(function: Any) -> None:
        trial.module.run_under_backend(call, function, trial.module.fresh_inputs())

    mark(UNDER_BACKEND)
    try:
        return witness.reason(call, compiled, run)
    except (Exception, SystemExit):
        return "it cannot be called again to see what runs"


def _padded(left_eager: Sequence[tuple[Trial, Comparison]]) -> Judged:
    """Some backends take no graph of one operator, and so get one of two."""
    twins = {}
    for trial, found in left_eager:
        try:
            twins[Trial(trial.case, trial.way, "padded").run_eagerly()] = trial, found
        except NotComparable:
            yield trial, found
    for twin, again in run_group(list(twins)) if twins else ():
        trial, found = twins[twin]
        yield trial, again if again.outcome in ("matches", "differs") else found


def _is_swayed(trial: Trial, call: Any, compiled: Any, result: Any) -> bool:
    """Whether a call with other values seems to go wrong, or to overwrite the first result."""

    def run() -> Any:
        inputs = other_values(trial.module.fresh_inputs(), trial.backends.like)
        return trial.module.run_under_backend(call, compiled, inputs)["result"]

    before = leaves(result)
    return _disagree(trial, run) or bool(compare(before, leaves(result), EXACT))


def _disagree(trial: Trial, run: Callable[[], Any]) -> bool:
    """Whether `run`, which has other values, gives another result than the eager call on those."""
    mark("running eagerly with other values")
    try:
        call, inputs = trial.module.build()
        inputs = other_values(inputs, trial.backends.like)
        expected = leaves(trial.module.run_eagerly(call, inputs)["result"])
    except (Exception, SystemExit):  # they have left its domain
        return False
    mark(REPEATING)
    with contextlib.suppress(Exception, SystemExit):
        found = compare(expected, leaves(run()), trial.tolerance, exact_form=False)
        return any(each.aspect != "sign of zero" for each in found)
    return True


def _repeated(trial: Trial) -> Comparison | None:
    """The failure of the call's own values between two calls with others, if there is one."""
    with contextlib.suppress(NotComparable):
        [(_, found)] = run_group(
            [Trial(trial.case, trial.way, f"{trial.twist} repeated").run_eagerly()]
        )
        return found if found.evidence else None
    return None


def _run_batch(groups: Sequence[Group]) -> Judged:
    if len(groups) == 1:
        yield from run_group(groups[0])
        return
    try:
        judged = _together(groups)
    except (Exception, SystemExit):
        yield from _run_batch(groups[: len(groups) // 2])
        yield from _run_batch(groups[len(groups) // 2 :])
        return
    for group, found in zip(groups, judged, strict=True):
        yield from zip(group, found, strict=True) if found else run_group(group)


def _together(groups: Sequence[Group]) -> list[list[Comparison]]:
    """For each group its comparisons, or none if it must run apart to tell."""
    first = groups[0][0]
    (base, method), import_line = first.framework.call_class, first.framework.import_line
    source = _TOGETHER.format(import_line=import_line, base=base and f"({base})", method=method)
    calls, examples = zip(*(group[0].module.build() for group in groups), strict=True)
    together, witness = imported(source).Together(calls), Witness(first.way)
    mark(UNDER_BACKEND)
    compiled = getattr(first.module, f"under_{first.way.backend}")(together, examples)
    judged: list[list[Comparison]] = [[] for _ in groups]
    for turn in range(max(map(len, groups))):
        # A group that is done fills its place with inputs whose results nothing reads.
        inputs = [group[min(turn, len(group) - 1)].module.build()[1] for group in groups]
        mark(UNDER_BACKEND)
        results = compiled(*inputs)
        if not turn and witness.reason(together, compiled, lambda function: function(*examples)):
            return judged
        for at, group in enumerate(groups):
            for trial in group[turn : turn + 1]:
                actual = observed(calls[at], inputs[at], partial(results.__getitem__, at))
                actual = actual._replace(given=trial.expected.given, initial=trial.expected.initial)
                found = judge(trial, actual)
                judged[at].append(replace(found, first=group[0].case.source) if turn else found)
    mark(UNDER_BACKEND)
    results = compiled(*(other_values(x[0].module.build()[1], first.backends.like) for x in groups))
    for at, group in enumerate(groups):
        is_fine = judged[at][0].outcome == "matches"
        if is_fine and _disagree(group[0], partial(results.__getitem__, at)):
            judged[at] = []
    return judged
