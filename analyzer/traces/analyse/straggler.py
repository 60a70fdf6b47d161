"""Names the rank that holds a job up, and the phase in which it loses its time.

Some rank is always last, and on a busy machine by a lot. So one is blamed only if the others wait
for it, and either one of its phases is slower than theirs step after step, by more than they differ
among themselves, or it is behind by a large part of every step.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import fmean, median, mode

from everycall.analyzer.traces.analyse import arrivals
from everycall.analyzer.traces.analyse.arrivals import MatchedStep
from everycall.analyzer.traces.model import Phase, Profile, TraceStep

Place = tuple[Phase, str]
"""A phase and, for the time outside all phases, where it lies: `("other", "before forward")`."""

# Shares of a step. A slow phase must take the first more than the peers' do, divided by the number
# of steps, and never less than the second. `benchmarks/traces_stragglers.py` tries them.
_SLOW_ONCE, _SLOW_ALWAYS = 0.3, 0.05
# It must also stand out by this many standard errors.
_DEVIATIONS = 5
# With no slow phase, a rank must be behind by this share of each step.
_FAR_BEHIND = 1 / 3
# A single step stands out if a rank kept the others waiting for this many usual steps.
_STALL = 2


@dataclass(frozen=True)
class Straggler:
    worker: str
    steps: int
    """How many steps this rests on. The times are medians over them."""
    behind_us: float
    place: Place | None
    """Where it takes longer than its peers, if that explains why it is behind."""
    extra_us: float
    began_late_us: float


@dataclass
class Diagnosis:
    steps: dict[str, MatchedStep]
    """Those that could be compared."""
    obstacles: dict[str, str]
    """For each other step that several workers have, why it could not."""
    straggler: Straggler | None

    @cached_property
    def _usual_us(self) -> float:
        return _nearly_always(map(_length, self.steps.values()))

    def blamed_in(self, name: str) -> Straggler | None:
        """The run's straggler if it was late in this step, or else a rank that stalled in it."""
        step = self.steps.get(name)
        if step is None:
            return None
        worst = max(step.tallies, key=lambda worker: step.tallies[worker].behind_us)
        if len(self.steps) > 2 and step.tallies[worst].behind_us > _STALL * self._usual_us:
            return _Comparison([step]).describe(worst)
        tally = step.tallies.get(self.straggler.worker) if self.straggler else None
        return self.straggler if tally and tally.behind_us else None


def diagnose(workers: Mapping[str, Profile], only: str | None = None) -> Diagnosis:
    """From all steps, or `only` from the one of that name."""
    cut = [name for name, each in workers.items() if not all(s.complete for s in each.steps)]
    compared, obstacles = {}, {}
    for name, steps in arrivals.by_step(workers).items():
        if only not in (None, name):
            continue
        ranks = [rank for worker in steps if (rank := workers[worker].rank) is not None]
        if lacking := [each for each in cut if each not in steps or not steps[each].complete]:
            obstacles[name] = f"the file of {lacking[0]} is cut short"
        elif len(set(ranks)) < len(ranks):
            obstacles[name] = f"several files are of rank {mode(ranks)}, so they are not of one job"
        elif (matched := arrivals.match(steps, workers)).matches:
            compared[name] = matched
        else:
            obstacles[name] = "the workers have no timed collective in common"

    def caused(worker: str) -> float:
        return sum(sum(s.tallies[worker].caused_us) for s in compared.values() if worker in s.steps)

    comparison = _Comparison(list(compared.values()))
    suspects = sorted(filter(caused, workers), key=caused, reverse=True)
    # A rank that has waited in a broadcast is late for what follows, with no slow phase of its own.
    found = sorted(comparison.stragglers(suspects), key=lambda each: each.place is None)
    return Diagnosis(compared, obstacles, found[0] if found else None)


class _Comparison:
    """Holds each rank's own time in each place against that of its peers in the same step."""

    def __init__(self, steps: Sequence[MatchedStep]) -> None:
        self._steps = [
            (step, {worker: _own_time(each) for worker, each in step.steps.items()})
            for step in steps
        ]

    def stragglers(self, suspects: Iterable[str]) -> Iterator[Straggler]:
        for worker in suspects:
            steps = [step for step, own in self._steps if worker in own]
            behind = [step.tallies[worker].behind_us for step in steps]
            least = max(_SLOW_ALWAYS, _SLOW_ONCE / len(steps)) * median(map(_length, steps))
            # A slow phase matters only if some of its time turns into the others' waiting.
            slow = self._slow_place(worker, least) if median(behind) > least / 2 else None
            shares = (time / _length(step) for time, step in zip(behind, steps, strict=True))
            if slow or _nearly_always(shares) > _FAR_BEHIND:
                yield self.describe(worker, slow)

    def describe(self, worker: str, place: Place | None = None) -> Straggler:
        steps = [step for step, own in self._steps if worker in own]
        behind = median(step.tallies[worker].behind_us for step in steps)
        extra = {each: median(self._extra(worker, each)[0]) for each in self._places(worker)}
        likeliest = max(extra, key=extra.__getitem__, default=None)
        if place is None and likeliest and extra[likeliest] > behind / 3:
            place = likeliest
        late = [_began_late(step, worker) for step in steps if worker in step.began]
        began_late = max(0.0, median(late or [0.0]))
        return Straggler(
            worker, len(steps), behind, place, extra[place] if place else 0, began_late
        )

    def _slow_place(self, worker: str, least: float) -> Place | None:
        slow = {}
        for place in self._places(worker):
            extra, noise = self._extra(worker, place)
            if _nearly_always(extra) > max(least, _DEVIATIONS * noise / sqrt(len(extra))):
                slow[place] = median(extra)
        return max(slow, key=slow.__getitem__, default=None)

    def _places(self, worker: str) -> list[Place]:
        return sorted({place for _, own in self._steps for place in own.get(worker, ())})

    def _extra(self, worker: str, place: Place) -> tuple[list[float], float]:
        """In each step, how much longer it took than its peers; and how much such times vary."""
        extra: list[float] = []
        deviations: list[float] = []
        for _, own in self._steps:
            if worker in own:
                peers = [times.get(place, 0.0) for each, times in own.items() if each != worker]
                usual = median(peers)
                extra.append(own[worker].get(place, 0.0) - usual)
                deviations += [time - usual for time in peers if len(peers) > 1]
        # A single peer cannot differ from itself, so two ranks go by how their difference varies.
        deviations = deviations or [time - median(extra) for time in extra]
        return extra, sqrt(fmean(each * each for each in deviations))


def _nearly_always(values: Iterable[float]) -> float:
    """What four in five of the values reach: all of them, if there are fewer than five."""
    ordered = sorted(values)
    return ordered[len(ordered) // 5]


def _began_late(step: MatchedStep, worker: str) -> float:
    return step.began[worker] - median(time for each, time in step.began.items() if each != worker)


def _length(step: MatchedStep) -> float:
    """Never zero, as it divides."""
    return median(each.duration_us for each in step.steps.values()) or 1.0


def _own_time(step: TraceStep) -> dict[Place, float]:
    totals: dict[Place, float] = defaultdict(float)
    phases = [stretch.phase for stretch in step.stretches]
    for index, stretch in enumerate(step.stretches):
        where = ""
        if stretch.phase == "other" and len(phases) > 1:
            following = phases[index + 1 : index + 2]
            where = f"before {following[0]}" if following else f"after {phases[index - 1]}"
        totals[stretch.phase, where] += stretch.own_us
    return totals
