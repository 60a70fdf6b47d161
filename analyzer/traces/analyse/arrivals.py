"""Matches each of a step's collectives across ranks, and works out who waited for whom.

Ranks call a process group's collectives in the same order, so the Nth all-reduce of one is the Nth
of every other. Clocks of different machines and devices disagree, but an all-reduce ends at about
the same moment everywhere: the rank that spent least time in it is the one that came last.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median, mode

from everycall.analyzer.traces.analyse.intervals import shares
from everycall.analyzer.traces.model import Collective, Profile, Span, TraceStep

_ALL_WAIT = re.compile(r"all_?(reduce|gather|to_?all)|reduce_?scatter|barrier")
_SOME_WAIT = re.compile(r"broadcast|reduce|gather|scatter")
# Only for these is the size the same on every rank.
_ONE_SIZE = ("all_reduce", "broadcast")
# By a clock that is slightly off, a long wait can seem to end just before its cause.
_SLACK = 0.1


@dataclass(slots=True)
class Arrival:
    """One rank's part in a collective."""

    worker: str
    collective: Collective
    span: Span
    """In its own step's time."""
    at: float = 0.0
    """Its start, on a clock that it shares with the others in this collective."""
    waited_for: str | None = None
    waited_us: float = 0.0
    behind_us: float = 0.0
    """How long after the middle one of the ranks it came."""
    late_us: float = 0.0
    """How long after the first."""


@dataclass(slots=True)
class Match:
    """One collective, as each rank saw it."""

    name: str
    arrivals: list[Arrival]
    """From the first to come to the last."""

    @property
    def last(self) -> str | None:
        """The last to come, if another rank was there waiting."""
        worker = self.arrivals[-1].worker
        return worker if any(each.waited_for == worker for each in self.arrivals) else None


@dataclass
class Tally:
    """What one rank did to the others in one step, and they to it."""

    last_at: int = 0
    """At how many collectives it came last."""
    waited_us: float = 0.0
    caused_us: list[float] = field(default_factory=list)
    """How long each of the ranks that waited for it did so."""
    behind_us: float = 0.0
    """How long it kept the middle one of them waiting."""
    late_us: float = 0.0
    """How long it kept any of them waiting."""


@dataclass
class MatchedStep:
    """One step of several ranks."""

    steps: Mapping[str, TraceStep]
    matches: list[Match]
    began: dict[str, float]
    """When each rank began the step, on one clock. Empty if no collective ties them together."""
    tallies: dict[str, Tally]


def by_step(workers: Mapping[str, Profile]) -> dict[str, dict[str, TraceStep]]:
    """The steps that several workers have, by step and then by worker."""
    steps: dict[str, dict[str, TraceStep]] = defaultdict(dict)
    for worker, profile in workers.items():
        for step in profile.steps:
            steps[step.name][worker] = step
    return {name: same for name, same in steps.items() if len(same) > 1}


def match(steps: Mapping[str, TraceStep], workers: Mapping[str, Profile]) -> MatchedStep:
    found = list(_same_collectives(steps))
    machines = {workers[worker].machine for worker in steps}
    on_host = all(each.arrivals[0].collective.clock == "host" for each in found)
    # Threads of one machine share an exact clock, and there ends are the less reliable, because
    # each thread must first get a core.
    one_clock = on_host and len(machines) == 1 and None not in machines
    if one_clock:
        first = min(step.start_us for step in steps.values())
        began = {worker: step.start_us - first for worker, step in steps.items()}
    else:
        began = _by_ends([each for each in found if _all_wait(each.name)])

    matches = []
    for each in found:
        if not one_clock and _all_wait(each.name):
            for arrival in each.arrivals:
                arrival.at = arrival.span.start - arrival.span.end
        elif all(arrival.worker in began for arrival in each.arrivals):
            for arrival in each.arrivals:
                arrival.at = began[arrival.worker] + arrival.span.start
        else:
            continue
        each.arrivals.sort(key=lambda arrival: arrival.at)
        _find_waits(each.arrivals)
        matches.append(each)
    matches.sort(key=lambda each: min(began.get(a.worker, 0) + a.span.end for a in each.arrivals))
    return MatchedStep(steps, matches, began if matches else {}, _tally(steps, matches))


def _same_collectives(steps: Mapping[str, TraceStep]) -> Iterator[Match]:
    series: dict[tuple[str, str, int | None], dict[str, list[Arrival]]] = defaultdict(dict)
    for worker, step in steps.items():
        for each in step.collectives:
            if each.clock != "enqueue" and (_all_wait(each.name) or _SOME_WAIT.search(each.name)):
                key = each.name, each.group, each.bytes if each.operation in _ONE_SIZE else None
                arrival = Arrival(worker, each, each.device or each.host)
                series[key].setdefault(worker, []).append(arrival)
    for (name, _, _), by_worker in series.items():
        # With one collective more or less, there is no telling which of a rank's is which.
        count = mode(map(len, by_worker.values()))
        alike = [arrivals for arrivals in by_worker.values() if len(arrivals) == count]
        if len(alike) > 1:
            yield from (Match(name, list(arrivals)) for arrivals in zip(*alike, strict=True))


def _by_ends(matches: list[Match]) -> dict[str, float]:
    """When each rank's step must have begun, for the collectives to have ended together."""
    began: dict[str, float] = {matches[0].arrivals[0].worker: 0.0} if matches else {}
    # Each round reaches the ranks that share a process group with one that is already placed.
    while True:
        estimates = defaultdict(list)
        for each in matches:
            if known := next((one for one in each.arrivals if one.worker in began), None):
                end = began[known.worker] + known.span.end
                for arrival in each.arrivals:
                    if arrival.worker not in began:
                        estimates[arrival.worker].append(end - arrival.span.end)
        if not estimates:
            first = min(began.values(), default=0.0)
            return {worker: time - first for worker, time in began.items()}
        began |= {worker: median(times) for worker, times in estimates.items()}


def _find_waits(arrivals: list[Arrival]) -> None:
    """Each rank waited for the last one to come before it left, which in a broadcast varies."""
    times = [arrival.at for arrival in arrivals]
    waiting: dict[int, list[Arrival]] = defaultdict(list)
    for arrival in arrivals:
        duration = arrival.span.end - arrival.span.start
        awaited = bisect_right(times, arrival.at + duration * (1 + _SLACK)) - 1
        if times[awaited] > arrival.at:
            arrival.waited_for = arrivals[awaited].worker
            arrival.waited_us = min(duration, times[awaited] - arrival.at)
            waiting[awaited].append(arrival)
    for awaited, others in waiting.items():
        middle = others[len(others) // 2].at
        for arrival in (*others, arrivals[awaited]):
            arrival.behind_us = max(arrival.behind_us, arrival.at - middle)
        for arrival in arrivals[: awaited + 1]:
            arrival.late_us = max(arrival.late_us, arrival.at - others[0].at)


def _tally(workers: Iterable[str], matches: list[Match]) -> dict[str, Tally]:
    """Collectives overlap, but a rank's moment of waiting counts once."""
    tallies = {worker: Tally() for worker in workers}
    waits: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    behind, late = defaultdict(list), defaultdict(list)
    for each in matches:
        if last := each.last:
            tallies[last].last_at += 1
        for arrival in each.arrivals:
            start = arrival.span.start
            if arrival.waited_for is not None:
                waits[arrival.worker][arrival.waited_for].append((start, start + arrival.waited_us))
            if arrival.late_us:
                behind[arrival.worker].append((start - arrival.behind_us, start))
                late[arrival.worker].append((start - arrival.late_us, start))
    for worker, by_cause in waits.items():
        for cause, time in zip(by_cause, shares(list(by_cause.values())), strict=True):
            tallies[worker].waited_us += time
            tallies[cause].caused_us.append(time)
    for worker in late:
        [tallies[worker].behind_us] = shares([behind[worker]])
        [tallies[worker].late_us] = shares([late[worker]])
    return tallies


@lru_cache(maxsize=256)
def _all_wait(name: str) -> bool:
    return bool(_ALL_WAIT.search(name))
