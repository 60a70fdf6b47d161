"""The figures of a log as plain data: what `trace summary --json` prints."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

import msgspec

from analyzer.traces.analyse import operator_tree
from analyzer.traces.model import Collective, Json, Log, Profile, TraceStep

HOTTEST = 10


def summarize(log: Log) -> Json:
    runs = {name: summarize_run(workers) for name, workers in log.runs.items()}
    return {"runs": runs, "problems": msgspec.to_builtins(log.problems)}


def summarize_run(workers: Mapping[str, Profile]) -> Json:
    return {
        "workers": {name: _worker(profile) for name, profile in workers.items()},
        "slowest": _slowest(workers),
    }


def communication_timing(workers: Mapping[str, Profile]) -> dict[str, float]:
    """For `all_reduce_0` and the like: the mean, in ms, of a step's Nth collective of that kind."""
    samples: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for profile in workers.values():
        for step in profile.steps:
            counts: dict[str, int] = defaultdict(int)
            for collective in step.collectives:
                operation = collective.operation
                samples[operation][counts[operation]].append(collective.duration_us / 1000)
                counts[operation] += 1
    return {
        f"{operation}_{number}": round(fmean(times), 6)
        for operation, by_number in samples.items()
        for number, times in by_number.items()
    }


def _worker(profile: Profile) -> Json:
    trees = (thread for step in profile.steps for thread in step.threads)
    return {
        "rank": profile.rank,
        "steps_marked": profile.marked,
        "steps": {step.name: _step(step) for step in profile.steps},
        "operators": [
            {
                "name": call.name,
                "calls": call.calls,
                "self_us": _us(call.self_us),
                "device_us": _us(call.device_us),
            }
            for call in operator_tree.hottest(trees, HOTTEST)
        ],
        "warnings": profile.warnings,
    }


def _step(step: TraceStep) -> Json:
    return {
        "step_us": _us(step.duration_us),
        "phases_us": {phase: _us(time) for phase, time in step.phases_us().items()},
        "phases_device_us": {phase: _us(time) for phase, time in step.phases_device_us().items()},
        "collectives": _by_name(each for each in step.collectives if not each.bare),
        "bare_kernels": _by_name(each for each in step.collectives if each.bare),
        "communication_us": _us(step.communication_us),
        "hidden_us": _us(step.hidden_us),
        "exposed_us": _us(step.exposed_us),
    }


def _by_name(collectives: Iterable[Collective]) -> Json:
    by_name = defaultdict(list)
    for collective in collectives:
        by_name[collective.name].append(collective)
    document = {}
    for name, same in by_name.items():
        sizes = [each.bytes for each in same if each.bytes is not None]
        document[name] = {
            "count": len(same),
            "host_us": _us(sum(each.host_us for each in same)),
            "device_us": _us(sum(each.device_us for each in same)),
            "kernels": sum(each.kernels for each in same),
            "bytes": sum(sizes) if len(sizes) == len(same) else None,
            "host_us_each": [_us(each.host_us) for each in same],
            "device_us_each": [_us(each.device_us) for each in same],
            "bytes_each": [each.bytes for each in same],
        }
    return document


def _slowest(workers: Mapping[str, Profile]) -> Json:
    """For each step that several workers have, the one that the others waited for.

    Collectives make every rank's step equally long, so the longest step says little. The slow rank
    is the one with most time left once its own waiting is taken away.
    """
    by_step: dict[str, dict[str, TraceStep]] = defaultdict(dict)
    for worker, profile in workers.items():
        for step in profile.steps:
            by_step[step.name][worker] = step
    document = {}
    for name, steps in by_step.items():
        if len(steps) < 2:
            continue
        busy = {worker: step.duration_us - step.exposed_us for worker, step in steps.items()}
        slowest = max(busy, key=busy.__getitem__)
        document[name] = {
            "worker": slowest,
            "rank": workers[slowest].rank,
            "behind_fastest_us": _us(busy[slowest] - min(busy.values())),
            "longest_step": max(steps, key=lambda worker: steps[worker].duration_us),
        }
    return document


def _us(time: float) -> float:
    """Traces count nanoseconds, so further digits are the floats' own."""
    return round(time, 3)
