"""Runs many trials for few compilations. What fails here is only a suspect, until it fails alone.

Trials that differ only in their inputs' values form a group, which one compiled call serves. The
groups are compiled together as one function, and a batch that raises is halved.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from everycall.analyzer.checks.probe.checking.judge import judge
from everycall.analyzer.checks.probe.checking.messages import UNDER_BACKEND, NotComparable
from everycall.analyzer.checks.probe.checking.program import imported
from everycall.analyzer.checks.probe.checking.trial import Trial
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.probe.host.channel import mark

_MOST_GROUPS = 20
# A new module for each batch, since Dynamo gives up on a function that it has compiled too often.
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


def run_together(trials: Sequence[Trial]) -> Iterator[tuple[Trial, Comparison]]:
    by_form = defaultdict(list)
    for trial in trials:
        by_form[trial.form].append(trial)
    groups = list(by_form.values())
    size = (
        _MOST_GROUPS
        if trials and trials[0].way.abilities.batches and not trials[0].way.dynamic
        else 1
    )
    for start in range(0, len(groups), size):
        yield from _run(groups[start : start + size])


def _run(groups: Sequence[Group]) -> Iterator[tuple[Trial, Comparison]]:
    if len(groups) == 1:
        yield from _run_group(groups[0])
        return
    try:
        rounds = _rounds(groups)
    except (Exception, SystemExit):
        yield from _run(groups[: len(groups) // 2])
        yield from _run(groups[len(groups) // 2 :])
        return
    for turn, (results, inputs) in enumerate(rounds):
        for group, result, given in zip(groups, results, inputs, strict=True):
            if turn < len(group):
                yield group[turn], _judged(group[turn], result, given)


def _rounds(groups: Sequence[Group]) -> list[tuple[Any, Any]]:
    """The results and inputs of all groups' first trials, then of their second ones, and so on."""
    first = groups[0][0]
    (base, method), import_line = first.framework.call_class, first.framework.import_line
    source = _TOGETHER.format(import_line=import_line, base=base and f"({base})", method=method)
    calls, examples = zip(*(group[0].module.build() for group in groups), strict=True)
    mark(UNDER_BACKEND)
    compiled = _compiled(first, imported(source).Together(calls), examples)
    rounds = []
    for turn in range(max(map(len, groups))):
        # A group that is done fills its place with inputs whose results nothing reads.
        pairs = zip(groups, examples, strict=True)
        inputs = [group[turn].module.build()[1] if group[turn:] else own for group, own in pairs]
        rounds.append((compiled(*inputs), inputs))
    return rounds


def _run_group(group: Group) -> Iterator[tuple[Trial, Comparison]]:
    compiled = None
    for turn, trial in enumerate(group):
        mark(UNDER_BACKEND)
        try:
            compiled = compiled or _compiled(trial, *trial.module.build())
            inputs = trial.module.build()[1]
            found = _judged(trial, compiled(*inputs), inputs)
        except (Exception, SystemExit) as error:
            found = trial.refused(error)
            if not turn:  # the others would only fail to compile again
                yield from ((each, found) for each in group)
                return
        yield (
            trial,
            replace(found, first=group[0].case.source if turn and trial.way.dynamic else None),
        )


def _compiled(trial: Trial, call: Any, examples: Any) -> Any:
    way = trial.way
    under = getattr(trial.module, "under_compiler" if way.definition else f"under_{way.backend}")
    return under(call, examples, dynamic=True) if way.dynamic else under(call, examples)


def _judged(trial: Trial, result: Any, inputs: Any) -> Comparison:
    try:
        return judge(trial, result, inputs)
    except NotComparable as reason:
        return reason.comparison
