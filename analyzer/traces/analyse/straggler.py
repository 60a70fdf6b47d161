"""Names the ranks that hold a job up, the steps in which they do, and where they lose their time.

Some rank is always last, and on a busy machine by a lot. So a rank is blamed only for time that it
spends in one place beyond what the quick ranks need there, while another rank waits for it. The
fewer the steps in which that happens, the further it must stand out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import comb, log, sqrt
from statistics import fmean, median, mode
from typing import NamedTuple

from everycall.analyzer.traces.analyse import arrivals
from everycall.analyzer.traces.analyse.arrivals import MatchedStep
from everycall.analyzer.traces.model import Phase, Profile, TraceStep

Place = tuple[Phase, str]
"""A phase and, for the time outside all phases, where it lies: `("other", "before forward")`."""

# The least delay that counts, in usual steps: in one step of several, in the only step that there
# is, and however often it comes. `benchmarks/traces_stragglers.py` tries them.
_STALL, _ONLY_STEP, _ALWAYS = 2, 0.3, 0.05
# In a place where most ranks have delays, as they do when they take turns on too few cores, a delay
# must be this share of its step.
_COMMON = 0.5
# How often noise alone may give such delays, if it falls off exponentially.
_CHANCE = 0.001
# The weight of each of the two measures of noise, as tried on four ranks that share two busy cores.
_NOISE = 0.6
# With no slow place, a rank must be behind by this share of nearly every step.
_FAR_BEHIND = 1 / 3


@dataclass(frozen=True)
class Straggler:
    worker: str
    steps: list[str]
    """Those that it holds up. The times are medians over them."""
    behind_us: float
    place: Place | None
    """Where it takes longer than its peers, if that explains why it is behind."""
    extra_us: float
    began_late_us: float


@dataclass
class Diagnosis:
    steps: dict[str, MatchedStep]
    """Those that can be compared."""
    obstacles: dict[str, str]
    """For each other step that several workers have, why it cannot."""

    @cached_property
    def stragglers(self) -> list[Straggler]:
        """The one that costs the job most comes first."""
        if not self.steps:
            return []
        delays = _beyond_chance(list(_delays(self.steps)), self.steps)
        found = [self._slow(same) for same in _grouped(delays, "worker")]
        found += self._behind({delay.step for delay in delays}, {each.worker for each in found})
        return sorted(found, key=lambda each: -each.behind_us * len(each.steps))

    def _slow(self, delays: list["_Delay"]) -> Straggler:
        worker, held_up = delays[0].worker, {delay.step for delay in delays}
        worst = max(_grouped(delays, "place"), key=lambda same: sum(d.felt_us for d in same))
        steps = [name for name in self.steps if name in held_up]
        tallies = [self.steps[name].tallies[worker] for name in steps]
        extra = median(delay.extra_us for delay in worst)
        # Where most ranks are slow, none is behind the middle one.
        behind = median(max(each.behind_us, min(each.late_us, extra)) for each in tallies)
        began_late = self._began_late(worker, steps)
        return Straggler(worker, steps, behind, worst[0].place, extra, began_late)

    def _behind(self, explained: set[str], named: set[str]) -> Iterator[Straggler]:
        """The ranks that come far too late with no one place to show for it."""
        late: dict[str, dict[str, float]] = defaultdict(dict)
        for name, step in self.steps.items():
            for worker, tally in step.tallies.items():
                # A rank that has waited in a broadcast is late for what follows.
                is_own = name not in explained and tally.waited_us < tally.behind_us / 2
                late[worker][name] = tally.behind_us * is_own
        usual = _usual_length(self.steps)
        for worker, times in late.items():
            shares = {name: time / _length(self.steps[name]) for name, time in times.items()}
            if _nearly_always(shares.values()) > _FAR_BEHIND:
                steps = [name for name, share in shares.items() if share > _FAR_BEHIND]
            else:
                steps = [name for name, time in times.items() if time > _STALL * usual]
            if steps and worker not in named:
                behind = median(times[name] for name in steps)
                yield Straggler(worker, steps, behind, None, 0, self._began_late(worker, steps))

    def _began_late(self, worker: str, steps: Iterable[str]) -> float:
        late = [
            began[worker] - median(time for each, time in began.items() if each != worker)
            for began in (self.steps[name].began for name in steps)
            if worker in began
        ]
        return max(0.0, median(late or [0.0]))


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
    return Diagnosis(compared, obstacles)


class _Delay(NamedTuple):
    """How much longer a rank took in one place than the quick ranks did."""

    worker: str
    step: str
    place: Place
    extra_us: float
    felt_us: float
    """All of that if another rank waited for half of it, and less if none did."""


def _delays(steps: Mapping[str, MatchedStep]) -> Iterator[_Delay]:
    earlier: dict[str, TraceStep] = {}
    for name, step in steps.items():
        own = {w: _own_time(each, earlier.get(w, each)) for w, each in step.steps.items()}
        for place in sorted({place for times in own.values() for place in times}):
            times = {worker: each.get(place, 0.0) for worker, each in own.items()}
            # Not the median, since half of the ranks or more may be slow.
            quick = sorted(times.values())[(len(times) - 1) // 4]
            for worker, time in times.items():
                extra = max(0.0, time - quick)
                felt = min(extra, 2 * step.tallies[worker].late_us)
                # A first step's own end stands in for the one before it, as far as the wait agrees.
                yield _Delay(worker, name, place, extra if worker in earlier else felt, felt)
        earlier |= step.steps


def _own_time(step: TraceStep, earlier: TraceStep) -> dict[Place, float]:
    """A rank's time in each place, on its way to this step's last collective.

    What follows that collective holds up the next step, so it is taken from the `earlier` one.
    """
    totals: dict[Place, float] = defaultdict(float)
    for each, is_past in (step, False), (earlier, True):
        last = max((collective.host.start for collective in each.collectives), default=0.0)
        phases = [stretch.phase for stretch in each.stretches]
        for index, stretch in enumerate(each.stretches):
            where = ""
            if stretch.phase == "other" and len(phases) > 1:
                following = phases[index + 1 : index + 2]
                where = f"before {following[0]}" if following else f"after {phases[index - 1]}"
            if (stretch.span.start > last) == is_past:
                totals[stretch.phase, where] += stretch.own_us
    return totals


def _beyond_chance(delays: list[_Delay], steps: Mapping[str, MatchedStep]) -> list[_Delay]:
    """The delays that noise does not explain.

    Slow ranks must not pass for noise and so hide each other. So all that is large enough is
    suspect at first, and whatever is cleared adds to the noise that the rest are held against.
    """
    series, usual = _grouped(delays, "worker", "place"), _usual_length(steps)
    ranks, trials = len(_grouped(delays, "worker")), len(series) / _CHANCE
    lengths = {name: _length(step) for name, step in steps.items()}
    suspects, noise = set(delays), _noise([])
    while True:
        found = (d for same in series for d in _outliers(same, usual, noise[same[0].place], trials))
        kept = set()
        for same in _grouped(filter(suspects.__contains__, found), "place"):
            share = _COMMON if len(_grouped(same, "worker")) > ranks / 2 else 0
            kept |= {delay for delay in same if delay.felt_us > share * lengths[delay.step]}
        if kept == suspects:
            return [delay for delay in delays if delay in kept]
        suspects, noise = kept, _noise([delay for delay in delays if delay not in kept])


def _noise(delays: list[_Delay]) -> dict[Place, float]:
    """For each place, how large these delays are: there and anywhere, as a hiccup can hit any."""

    def size(times: Iterable[float]) -> float:
        return _NOISE * sqrt(fmean([time * time for time in times] or [0.0]))

    anywhere = size(max(d.extra_us for d in same) for same in _grouped(delays, "worker", "step"))
    noise: dict[Place, float] = defaultdict(lambda: anywhere)
    for same in _grouped(delays, "place"):
        noise[same[0].place] += size(delay.extra_us for delay in same)
    return noise


def _outliers(series: list[_Delay], usual: float, noise: float, trials: float) -> list[_Delay]:
    """Of one rank's delays in one place, the longest few that are too long and too many."""
    ordered = sorted(series, key=lambda delay: -delay.felt_us)
    found: list[_Delay] = []
    while ordered:
        # Noise gives `count` delays of this length with a chance of `exp(-evidence / noise)`.
        evidence = {}
        for count, delay in enumerate(ordered, 1):
            least = _ONLY_STEP / count if count == len(series) else _STALL / count**2
            if delay.felt_us > max(least, _ALWAYS) * usual:
                ways = log(trials) + log(comb(len(ordered), count))
                evidence[count] = count * delay.felt_us - noise * ways
        count = max(evidence, key=evidence.__getitem__, default=0)
        if evidence.get(count, 0) <= 0:
            break
        found += ordered[:count]
        ordered = ordered[count:]
    return found


def _grouped(delays: Iterable[_Delay], *fields: str) -> list[list[_Delay]]:
    groups = defaultdict(list)
    for delay in delays:
        groups[tuple(getattr(delay, field) for field in fields)].append(delay)
    return list(groups.values())


def _nearly_always(values: Iterable[float]) -> float:
    """What four in five of the values reach: all of them, if there are fewer than five."""
    ordered = sorted(values)
    return ordered[len(ordered) // 5]


def _usual_length(steps: Mapping[str, MatchedStep]) -> float:
    return _nearly_always(map(_length, steps.values()))


def _length(step: MatchedStep) -> float:
    """Never zero, as it divides."""
    return median(each.duration_us for each in step.steps.values()) or 1.0
