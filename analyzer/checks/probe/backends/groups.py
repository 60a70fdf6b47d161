"""Compiles one call, and runs the trials that differ from it only in their inputs' values.

What agrees with the eager run has yet to show that the backend ran it, and that a call with other
values changes nothing.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from everycall.analyzer.checks.probe.backends.fallback import FallbackWatch
from everycall.analyzer.checks.probe.backends.messages import (
    REPEATING,
    UNDER_BACKEND,
    NotComparable,
)
from everycall.analyzer.checks.probe.backends.oracle import judge
from everycall.analyzer.checks.probe.backends.runs import other_values
from everycall.analyzer.checks.probe.backends.trial import Trial, observed
from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare
from everycall.analyzer.checks.probe.observe.leaves import leaves
from everycall.analyzer.checks.probe.observe.parts import parts
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.probe.host.channel import mark

Group = Sequence[Trial]
Judged = Iterator[tuple[Trial, Comparison]]


def run_group(group: Group) -> Judged:
    """The first is compiled, and all are called."""
    first, compiled, left_eager = group[0], None, []
    refusals = list[str | None]()
    for turn, trial in enumerate(group):
        mark(UNDER_BACKEND)
        try:
            if not compiled:
                watch = FallbackWatch(first.way)
                compiled = first.module.compile_call()
            call, function = compiled
            found, result = _called(trial, call, function)
        except (Exception, SystemExit) as error:
            found = trial.refused(error)
            refusals.append(found.cause)
            # One refusal may be about values. After two, the others would only fail to compile.
            if turn == 1 and refusals == [found.cause] * 2:
                yield from ((each, found) for each in group[turn:])
                return
        if found.outcome == "matches" and "repeated" not in trial.twist:
            if not _is_on_device(trial, result):
                found = Comparison("fell back", "its result is not on the device")
            elif why_not := _fell_back(trial, watch, call, function):
                found = Comparison("fell back", why_not)
                if trial.way.definition and watch.has_captured and not trial.twist:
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


def _fell_back(trial: Trial, watch: FallbackWatch, call: Any, compiled: Any) -> str | None:
    def run(function: Any) -> None:
        trial.module.run_under_backend(call, function, trial.module.fresh_inputs())

    mark(UNDER_BACKEND)
    try:
        return watch.reason(call, compiled, run)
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
    return disagrees(trial, run) or bool(compare(before, leaves(result), EXACT))


def disagrees(trial: Trial, run: Callable[[], Any]) -> bool:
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
