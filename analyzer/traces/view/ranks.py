"""Who waits for whom, as plain data and in a sentence."""

from collections.abc import Iterator, Mapping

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


def summarize(workers: Mapping[str, Profile]) -> Json:
    """The fields of a run's summary that compare its workers."""
    diagnosis = diagnose(workers)
    slowest = {}
    for name, steps in by_step(workers).items():
        blamed = diagnosis.blamed_in(name)
        caused = diagnosis.steps[name].tallies[blamed.worker].caused_us if blamed else []
        slowest[name] = {
            **_who(blamed, workers),
            "behind_fastest_us": us(max(caused, default=0.0)),
            "longest_step": max(steps, key=lambda worker: steps[worker].duration_us),
        }
    found = diagnosis.straggler
    return {
        "verdict": " ".join(_verdict(diagnosis, workers)),
        "straggler": found and _who(found, workers) | _evidence(found),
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
        "steps": straggler.steps,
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
    if found := diagnosis.straggler:
        last_at = _waiting(list(steps.values()))[found.worker]["last_at"]
        collectives = sum(len(step.matches) for step in steps.values())
        yield f"The others wait for {_name(found.worker, workers)}."
        yield f"It comes last at {last_at} of {collectives} collectives,"
        yield f"and is {_time(found.behind_us)} a step behind."
        yield _cause(found)
    else:
        yield "No rank is behind the others by more than chance would explain."
    for name in steps:
        stalled = diagnosis.blamed_in(name)
        if stalled and stalled is not found:
            yield f"But in step {name}, {_name(stalled.worker, workers)} stalled"
            yield f"for {_time(stalled.behind_us)}. {_cause(stalled)}"
            break
    if len(steps) == 1:
        yield "This rests on one step: record a few more to rule out chance."
    if obstacles:
        yield f"{len(obstacles)} of {len(obstacles) + len(steps)} steps were left out,"
        yield f"because {obstacles[0]}."
    seen = max(len(step.steps) for step in steps.values())
    if seen < (ranks := max(profile.world_size or 0 for profile in workers.values())):
        yield f"Only {seen} of the job's {ranks} ranks are here, and all may wait for another."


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
