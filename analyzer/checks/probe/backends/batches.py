"""Runs many trials for few compilations. What fails here is only a suspect, until it fails alone.

Groups of trials are compiled together as one function, and a batch that raises or falls back is
divided.
"""

from __future__ import annotations

import contextlib
import traceback
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from everycall.analyzer.checks.probe.backends.fallback import FallbackWatch
from everycall.analyzer.checks.probe.backends.groups import Group, Judged, disagrees, run_group
from everycall.analyzer.checks.probe.backends.messages import (
    UNDER_BACKEND,
)
from everycall.analyzer.checks.probe.backends.oracle import judge
from everycall.analyzer.checks.probe.backends.runs import other_values
from everycall.analyzer.checks.probe.backends.script import imported
from everycall.analyzer.checks.probe.backends.trial import Trial, observed
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.host.channel import mark

_MOST_GROUPS = 30
_BROKEN = Comparison("fell back", "its graph is broken")
_TOGETHER = """\
{import_line}

class Together{base}:
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def {method}(self, *inputs):
        return [call(*own) for call, own in zip(self.calls, inputs)]
"""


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


def built_quickly(framework: Framework) -> contextlib.AbstractContextManager[None]:
    """The same machine code, for a run that only steers a search and is no finding's evidence."""
    kernels = _kernels_of(framework)
    return kernels.built_together() if kernels else contextlib.nullcontext()


def _kernels_of(framework: Framework) -> Any:
    return framework.part("kernels") if "kernels" in framework.parts else None


def _run_batch(groups: Sequence[Group]) -> Judged:
    if len(groups) == 1:
        yield from run_group(groups[0])
        return
    framework, way = groups[0][0].framework, groups[0][0].way
    kernels = _kernels_of(framework)
    try:
        with built_quickly(framework), kernels.unbroken() if kernels else contextlib.nullcontext():
            judged = _together(groups)
    except (Exception, SystemExit) as error:
        in_file = _named_in(error, groups)
        apart = in_file or _suspects(error, groups)
        # Its pieces would each be compiled, only to be called not compared. Programs are plenty.
        may_drop = way.programs and not way.allow_fallback
        if may_drop and in_file and kernels and kernels.is_a_break(error):
            yield from ((trial, _BROKEN) for group in apart for trial in group)
        else:
            yield from _run_batch(apart)
        yield from _run_batch([group for group in groups if group not in apart])
        return
    for group, found in zip(groups, judged, strict=True):
        yield from zip(group, found, strict=True) if found else run_group(group)


def _named_in(error: BaseException, groups: Sequence[Group]) -> Sequence[Group]:
    """An error often names the file of the call that it is about."""
    told = "".join(traceback.format_exception(error))
    named = [group for group in groups if str(group[0].module.__file__) in told]
    return named if len(named) < len(groups) else ()


def _suspects(error: BaseException, groups: Sequence[Group]) -> Sequence[Group]:
    """Those that run an operator which the error speaks of, or else any half."""
    named = [x for x in groups if any(map(str(error).__contains__, x[0].operators))]
    return named if 0 < len(named) < len(groups) else groups[: len(groups) // 2]


def _together(groups: Sequence[Group]) -> list[list[Comparison]]:
    """For each group its comparisons, or none if it must run apart to tell."""
    first = groups[0][0]
    (base, method), import_line = first.framework.call_class, first.framework.import_line
    source = _TOGETHER.format(import_line=import_line, base=base and f"({base})", method=method)
    calls, examples = zip(*(group[0].module.build() for group in groups), strict=True)
    together, watch = imported(source).Together(calls), FallbackWatch(first.way)
    mark(UNDER_BACKEND)
    compiled = getattr(first.module, f"under_{first.way.backend}")(together, examples)
    judged: list[list[Comparison]] = [[] for _ in groups]
    for turn in range(max(map(len, groups))):
        # A group that is done fills its place with inputs whose results nothing reads.
        inputs = [group[min(turn, len(group) - 1)].module.build()[1] for group in groups]
        mark(UNDER_BACKEND)
        results = compiled(*inputs)
        if not turn and watch.reason(together, compiled, lambda function: function(*examples)):
            raise RuntimeError("some call has fallen back")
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
        if is_fine and disagrees(group[0], partial(results.__getitem__, at)):
            judged[at] = []
    return judged
