"""Spends one API's tries on its edits. A try that runs new lines is a start for the next round.

Rules go first. If they leave an edit without a change to show, further tries are made by lot.

A try needs no proof of its own: it counts only if it runs an edited function on some side and does
not fail on both, and a change that it shows is confirmed like any other.
"""

import ast
import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from everycall.analyzer.checks.commit.aim import arguments, chance, objects
from everycall.analyzer.checks.commit.aim.clues import clues_of
from everycall.analyzer.checks.commit.aim.draft import Draft, as_imported
from everycall.analyzer.checks.commit.causes import Replayed, is_shown
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.diff.behaviour import OVER_THE_LIMIT, Replay
from everycall.analyzer.checks.probe.surface import Api
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.catalog.labels import Labels

_ROUNDS, _STARTS, _BATCH = 3, 3, 25
_MOST_SECONDS = 40
"""Of CPU, for one API's tries. Counts decide unless its calls are slow, as those on audio are."""
_KEPT_A_PATH = 8
_AIMED = "aimed"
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
    tries_by_lot: int
    labels: Labels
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
    tried, found = {job.call.program for job, _ in target.replayed}, list[tuple[Job, Replay]]()

    seconds = 0.0

    def replayed(codes: Iterable[str], raises: str | None = None) -> Iterator[tuple[Job, Replay]]:
        nonlocal seconds
        jobs = (_job(own[0], imports, code, raises) for code in codes)
        while seconds < _MOST_SECONDS and (batch := [*itertools.islice(jobs, _BATCH)]):
            for job, each in zip(batch, replay(batch), strict=True):
                seconds += (
                    _MOST_SECONDS / 3 if each.not_compared == OVER_THE_LIMIT else each.seconds
                )
                yield job, each

    def attempt(programs: Iterable[str], most: int) -> Replayed:
        """Returns the tries that work."""
        pairs = [*replayed(itertools.islice(_untried(programs, tried), most))]
        # An input that both sides refuse on purpose is compared by the class of the exception.
        refused = [job.call.program for job, each in pairs if _is_refusal(each, target.edits)]
        pairs += replayed(refused, "Exception")
        found.extend(pair for pair in pairs if _counts(pair[1], target.edits))
        return [pair for pair in pairs if _works(*pair)]

    def is_settled() -> bool:
        return all(is_shown(edit, [*target.replayed, *found]) for edit in target.edits)

    uses = objects.uses(target.unused, *([j.call.program for j in jobs] for jobs in (own, lent)))
    latest: Replayed = working
    seen = set[object]()
    for number in range(_ROUNDS):
        starts = [job.call.program for job in _starts(latest, target.edits, seen)]
        programs = _in_turn([uses, _for_starts(target, starts, latest, working, apis)])
        latest = attempt(programs, target.tries >> number)
        if is_settled():  # but only after a round, since a lesser change may hide a worse one
            break

    corpus = _Corpus(target, [*working, *(pair for pair in found if _works(*pair))], apis)
    for _ in range(target.tries_by_lot // _BATCH):
        if is_settled():
            break
        corpus.add(attempt(corpus.mutants(4 * _BATCH), _BATCH))
    return [(job.call, each) for job, each in found if isinstance(job.call, Sample)]


class _Corpus:
    """Calls by the lines that they run, so that a rare path is a start as often as a common one."""

    def __init__(self, target: Target, working: Replayed, apis: Mapping[str, Api]) -> None:
        self._edits, self._apis, self._lot = target.edits, apis, random.Random(target.name)
        self._paths: defaultdict[tuple[bool, str], list[Draft]] = defaultdict(list)
        small = [pair for pair in working if not _is_large(pair[0])]
        # Samples differ in much that no line shows, so all of those are kept.
        drafts = [self._keep(*pair) for pair in small if pair[0].call.source != _AIMED]
        framework = next((job.call.framework for job, _ in working), None)
        self._mutator = chance.Mutator(
            drafts, framework, clues_of(target.edits), target.labels, self._lot
        )
        self.add([pair for pair in small if pair[0].call.source == _AIMED])

    def add(self, working: Replayed) -> None:
        for job, replay in working:
            if len(self._paths.get(self._path(replay), ())) < _KEPT_A_PATH:
                self._keep(job, replay)

    def mutants(self, count: int) -> Iterator[str]:
        """Mostly of the calls that run a changed line."""
        paths = [[d for key, d in self._paths.items() if key[0] is hits] for hits in (True, False)]
        for _ in range(count if self._paths else 0):
            among = self._lot.choice([own for own in (*paths[:1] * 3, paths[1]) if own])
            yield self._mutator.changed(self._lot.choice(self._lot.choice(among)))

    def _keep(self, job: Job, replay: Replay) -> Draft:
        self._paths[self._path(replay)].append(draft := Draft(job.call.program, self._apis))
        return draft

    def _path(self, replay: Replay) -> tuple[bool, str]:
        return any(edit.is_tried_by(replay.lines) for edit in self._edits), str(replay.lines)


def _is_large(job: Job) -> bool:
    return isinstance(job.call, Sample) and job.call.has("shape:large")


def _untried(programs: Iterable[str], tried: set[str]) -> Iterator[str]:
    for code in programs:
        if code not in tried:
            tried.add(code)
            yield code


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
    lines = dict.fromkeys([*chance.IMPORTS, *preamble])
    setup = [line for line in lines if _bound_by(line) & used]
    call = Sample(
        framework=like.call.framework,
        code=last,
        source=_AIMED,
        imports=like.call.imports,
        setup=(*setup, *earlier),
        name=like.name,
        raises=raises,
    )
    return Job(like.name, like.kind, call, like.framework)


@cache
def _bound_by(line: str) -> set[str]:
    return syntax.bound_names(syntax.module(line))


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
