"""Spends one API's tries on its edits. A try that runs new lines is a start for the next round.

A try needs no proof of its own: it counts only if it runs an edited function on some side and does
not fail on both, and a change that it shows is confirmed like any other.
"""

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from everycall.analyzer.checks.commit.aim import arguments, objects
from everycall.analyzer.checks.commit.aim.clues import clues_of
from everycall.analyzer.checks.commit.aim.draft import Draft, as_imported
from everycall.analyzer.checks.commit.causes import Replayed
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.diff.behaviour import OVER_THE_LIMIT, Replay
from everycall.analyzer.checks.probe.surface import Api
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job

_ROUNDS, _STARTS, _BATCH = 3, 3, 50
_FAILS = "fails in both"
_RULES = (
    arguments.compared_with,
    arguments.constants,
    arguments.magnitudes,
    arguments.sizes,
    arguments.ranks,
    arguments.elements,
)

RunBoth = Callable[[Sequence[Job]], list[Replay]]


@dataclass(frozen=True)
class Target:
    """An API, with the edits that it can reach and the calls of it that have been replayed."""

    name: str
    tries: int
    edits: Sequence[Edit] = field(repr=False)
    replayed: Replayed = field(repr=False)
    unused: Sequence[Edit] = field(repr=False)
    """The methods among the edits that no call of any API has run."""
    method_calls: Sequence[Job] = field(repr=False)
    """Calls of the methods that can reach those, on whichever class they are listed under."""


def aim(target: Target, apis: Mapping[str, Api], replay: RunBoth) -> list[tuple[Sample, Replay]]:
    working = [pair for pair in target.replayed if _works(*pair)]
    working.sort(key=lambda pair: (pair[0].is_sample, len(pair[0].call.program)))
    own, lent = [job for job, _ in working], target.method_calls
    imports = [*dict.fromkeys(line for job in (*own, *lent) for line in job.source.preamble)]
    apis = as_imported(apis, imports)
    codes = ([job.call.program for job in jobs] for jobs in (own, lent))
    uses = objects.uses(target.unused, *codes)
    tried, seen = {job.call.program for job, _ in target.replayed}, set[object]()
    found, latest = list[tuple[Job, Replay]](), working
    for number in range(_ROUNDS):
        starts = [job.call.program for job in _starts(latest, target.edits, seen)]
        programs = _in_turn([uses, _for_starts(target, starts, latest, working, apis)])
        fresh = itertools.islice(_untried(programs, tried), target.tries >> number)
        pairs = [*_replayed([_job(own[0], imports, code) for code in fresh], replay)]
        # An input that both sides refuse on purpose is compared by the class of the exception.
        refused = (job.call.program for job, each in pairs if _is_refusal(each, target.edits))
        pairs += _replayed([_job(own[0], imports, code, "Exception") for code in refused], replay)
        found += [pair for pair in pairs if _counts(pair[1], target.edits)]
        latest = [pair for pair in pairs if _works(*pair)]
    return [(job.call, each) for job, each in found if isinstance(job.call, Sample)]


def _untried(programs: Iterable[str], tried: set[str]) -> Iterator[str]:
    for code in programs:
        if code not in tried:
            tried.add(code)
            yield code


def _replayed(jobs: Sequence[Job], replay: RunBoth) -> Iterator[tuple[Job, Replay]]:
    """The rest is given up once tries begin to take the whole time limit."""
    for start in range(0, len(jobs), _BATCH):
        replays = replay(batch := jobs[start : start + _BATCH])
        yield from zip(batch, replays, strict=True)
        if any(each.not_compared == OVER_THE_LIMIT for each in replays):
            return


def _starts(pairs: Replayed, edits: Sequence[Edit], seen: set[object]) -> list[Job]:
    """The first call to enter an edited function, and those that add the most lines of one."""

    def new(replay: Replay) -> set[object]:
        own: set[object] = {
            (side, function.file, line)
            for edit in edits
            for side, function in enumerate(edit.sides)
            if function
            for line in replay.lines[side].get(function.file, ())
            if line in function.lines
        }
        return own - seen

    def gain(pair: tuple[Job, Replay]) -> tuple[bool, int]:
        is_tried = any(edit.is_tried_by(pair[1].lines) for edit in edits)
        return is_tried and bool(new(pair[1])), len(new(pair[1])) if chosen else bool(new(pair[1]))

    chosen: list[Job] = []
    while pairs and len(chosen) < _STARTS and new((best := max(pairs, key=gain))[1]):
        chosen.append(best[0])
        seen |= new(best[1])
    for _, replay in pairs:
        seen |= new(replay)
    return chosen


def _for_starts(
    target: Target,
    starts: Sequence[str],
    latest: Replayed,
    working: Replayed,
    apis: Mapping[str, Api],
) -> Iterator[str]:
    if not starts:
        return
    clues, drafts = clues_of(target.edits), [Draft(code, apis) for code in starts]
    reaching = (j for j, own in latest if any(e.is_tried_by(own.lines) for e in target.edits))
    # What an edited function refuses under one option, it may have come to accept under another.
    refused = [
        pair for pair in target.replayed if pair[0].raises and _counts(pair[1], target.edits)
    ]
    crossed = arguments.crossed(
        [Draft(job.call.program, apis) for job in reaching],
        [Draft(job.call.program, apis) for job, _ in (*refused, *working)],
        clues,
    )
    own = [_in_turn([rule(draft, clues) for draft in drafts]) for rule in _RULES]
    yield from _in_turn([*own, crossed])


def _in_turn(streams: Sequence[Iterable[str]]) -> Iterator[str]:
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*streams)))


def _job(like: Job, preamble: Sequence[str], code: str, raises: str | None = None) -> Job:
    *earlier, last = syntax.statements(code)
    used = syntax.free_names(syntax.module(code))
    setup = [line for line in preamble if syntax.bound_names(syntax.module(line)) & used]
    call = Sample(
        framework=like.call.framework,
        code=last,
        imports=like.call.imports,
        setup=(*setup, *earlier),
        name=like.name,
        raises=raises,
    )
    return Job(like.name, like.kind, call, like.framework)


def _works(job: Job, replay: Replay) -> bool:
    is_broken = any(change.kind in ("raises", "hangs") for change in replay.changes)
    return not job.raises and not is_broken and replay.not_compared in (None, "random")


def _counts(replay: Replay, edits: Sequence[Edit]) -> bool:
    is_aimed = bool(replay.changes) or any(edit.ran_in(replay.lines) for edit in edits)
    return is_aimed and replay.not_compared != _FAILS


def _is_refusal(replay: Replay, edits: Sequence[Edit]) -> bool:
    """Whether it fails on both sides, and has run a `raise` of an edited function."""
    return replay.not_compared == _FAILS and any(
        isinstance(node, ast.Raise) and node.lineno in ran.get(function.file, ())
        for edit in edits
        for function, ran in zip(edit.sides, replay.lines, strict=True)
        if function
        for node in ast.walk(function.node)
    )
