"""Who waits for whom, as plain data and in a sentence."""

from collections.abc import Iterator, Mapping, Sequence

from everycall.analyzer.traces.analyse.arrivals import MatchedStep, by_step
from everycall.analyzer.traces.analyse.straggler import Diagnosis, Straggler, diagnose
from everycall.analyzer.traces.model import Json, Profile
from everycall.analyzer.traces.view.units import ms, us

_PHASE_NAMES = {
    "data": "loading data",
    "forward": "the forward pass",
    "loss": "the loss",
    "backward": "the backward pass",
    "optimizer": "the optimizer",
    "other": "code outside all phases",
}
# Ranks are in step if they wait for less than this share of their time, and of any one step.
_LITTLE_WAITING, _SHORT_WAIT = 0.1, 0.5


def summarize(workers: Mapping[str, Profile]) -> Json:
    """The fields of a run's summary that compare its workers."""
    diagnosis = diagnose(workers)
    slowest = {}
    for name, steps in by_step(workers).items():
        tallies = diagnosis.steps[name].tallies if name in diagnosis.steps else {}
        late = [each for each in diagnosis.stragglers if name in each.steps]
        blamed = max(late, key=lambda each: tallies[each.worker].late_us, default=None)
        slowest[name] = {
            **_who(blamed, workers),
            "behind_fastest_us": us(tallies[blamed.worker].late_us if blamed else 0.0),
            "longest_step": max(steps, key=lambda worker: steps[worker].duration_us),
        }
    found = [_who(each, workers) | _evidence(each) for each in diagnosis.stragglers]
    return {
        "verdict": " ".join(_verdict(diagnosis, workers)),
        "stragglers": found,
        "straggler": found[0] if found else None,
        "waiting": _waiting(list(diagnosis.steps.values())),
        "slowest": slowest,
    }


def arrivals(workers: Mapping[str, Profile], step: str) -> Json:
    """`/arrivals`: every rank's phases and matched collectives in one step, on one clock."""
    diagnosis = diagnose(workers, only=step)
    matched = diagnosis.steps.get(step)
    if matched is None:
        why = diagnosis.obstacles.get(step, "only one worker has this step")
        return {"obstacle": why, "workers": {}, "collectives": []}
    began = dict.fromkeys(matched.steps, 0.0) | matched.began
    waiting = _waiting([matched])
    return {
        "obstacle": None,
        "workers": {
            worker: {
                **waiting[worker],
                "phases": [
                    {
                        "phase": stretch.phase,
                        "start_ms": ms(began[worker] + stretch.span.start),
                        "end_ms": ms(began[worker] + stretch.span.end),
                    }
                    for stretch in own.stretches
                ],
            }
            for worker, own in matched.steps.items()
        },
        "collectives": [
            {
                "name": match.name,
                "last": match.last,
                "arrivals": {
                    each.worker: {
                        "start_ms": ms(began[each.worker] + each.span.start),
                        "end_ms": ms(began[each.worker] + each.span.end),
                        "waited_ms": ms(each.waited_us),
                        "waited_for": each.waited_for,
                    }
                    for each in match.arrivals
                },
            }
            for match in matched.matches
        ],
    }


def _who(straggler: Straggler | None, workers: Mapping[str, Profile]) -> Json:
    if straggler is None:
        return {"worker": None, "rank": None, "phase": None}
    phase = straggler.place[0] if straggler.place else None
    return {"worker": straggler.worker, "rank": workers[straggler.worker].rank, "phase": phase}


def _evidence(straggler: Straggler) -> Json:
    return {
        "in_steps": straggler.steps,
        "steps": len(straggler.steps),
        "behind_us": us(straggler.behind_us),
        "extra_us": us(straggler.extra_us),
        "began_late_us": us(straggler.began_late_us),
    }


def _waiting(steps: list[MatchedStep]) -> Json:
    document = {}
    for worker in dict.fromkeys(worker for step in steps for worker in step.tallies):
        tallies = [step.tallies[worker] for step in steps if worker in step.tallies]
        document[worker] = {
            "last_at": sum(tally.last_at for tally in tallies),
            "waited_us": us(sum(tally.waited_us for tally in tallies)),
            "caused_us": us(sum(sum(tally.caused_us) for tally in tallies)),
        }
    return document


def _verdict(diagnosis: Diagnosis, workers: Mapping[str, Profile]) -> Iterator[str]:
    steps, obstacles = diagnosis.steps, list(diagnosis.obstacles.values())
    if not steps:
        alone = "there is only one worker" if len(workers) == 1 else "they have no step in common"
        yield f"The ranks cannot be compared: {obstacles[0] if obstacles else alone}."
        return
    for found in diagnosis.stragglers:
        yield f"The others wait for {_name(found.worker, workers)} in {_steps(found.steps, steps)}."
        yield f"It is {_time(found.behind_us)} behind. {_cause(found)}"
    if not diagnosis.stragglers:
        yield "No rank is behind the others by more than chance would explain."
        tallies = [tally for step in steps.values() for tally in step.tallies.values()]
        time = sum(each.duration_us for step in steps.values() for each in step.steps.values())
        share = sum(tally.waited_us for tally in tallies) / (time or 1)
        longest = max(tally.late_us for tally in tallies)
        if share > _LITTLE_WAITING or longest > _SHORT_WAIT * time / len(tallies):
            yield f"But they wait for one another for {share:.0%} of their time, and for up to"
            yield f"{_time(longest)} in a step, so a delay of that size could go unseen."
    if len(steps) < 3:
        few = "one step" if len(steps) == 1 else "two steps"
        yield f"This rests on {few}: record a few more to rule out chance."
    if obstacles:
        yield f"{len(obstacles)} of {len(obstacles) + len(steps)} steps were left out,"
        yield f"because {obstacles[0]}."
    seen = max(len(step.steps) for step in steps.values())
    if seen < (ranks := max(profile.world_size or 0 for profile in workers.values())):
        yield f"Only {seen} of the job's {ranks} ranks are here, and all may wait for another."


def _steps(some: Sequence[str], among: Mapping[str, MatchedStep]) -> str:
    if len(some) == 1:
        return f"step {some[0]}"
    if len(some) == len(among):
        return f"all {len(some)} steps"
    return f"steps {', '.join(some[:-1])} and {some[-1]}"


def _cause(straggler: Straggler) -> str:
    if straggler.place:
        phase, where = straggler.place
        side, _, neighbour = where.partition(" ")
        beside = f", just {side} {_PHASE_NAMES[neighbour]}" if where else ""
        extra = _time(straggler.extra_us)
        return f"It spends {extra} more than they do in {_PHASE_NAMES[phase]}{beside}."
    if straggler.began_late_us > straggler.behind_us / 2:
        late = _time(straggler.began_late_us)
        return f"No phase explains that: it begins the step {late} after them."
    return "No single phase explains that."


def _name(worker: str, workers: Mapping[str, Profile]) -> str:
    rank = workers[worker].rank
    return worker if rank is None else f"rank {rank} ({worker})"


def _time(microseconds: float) -> str:
    return f"{microseconds / 1000:,.{1 if microseconds >= 1000 else 3}f} ms"
