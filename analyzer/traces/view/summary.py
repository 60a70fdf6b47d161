"""The figures of a log as plain data: what `trace summary --json` prints."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from everycall.analyzer.traces.analyse import operator_tree
from everycall.analyzer.traces.model import PHASES, Collective, Json, Log, Profile, TraceStep
from everycall.analyzer.traces.view import ranks
from everycall.analyzer.traces.view.units import us

HOTTEST = 10


def summarize(log: Log) -> Json:
    runs = {name: summarize_run(workers) for name, workers in log.runs.items()}
    return {"runs": runs, "problems": msgspec.to_builtins(log.problems)}


def summarize_run(workers: Mapping[str, Profile]) -> Json:
    figures = {name: _worker(profile) for name, profile in workers.items()}
    return {"workers": figures, **ranks.summarize(workers)}


def critical_path(step: TraceStep) -> Json:
    waiting = dict.fromkeys((*PHASES, "other"), 0.0)
    for stretch in step.stretches:
        waiting[stretch.phase] += stretch.waiting_us
    return {
        "computation_us": us(sum(stretch.computation_us for stretch in step.stretches)),
        "communication_us": us(sum(stretch.communication_us for stretch in step.stretches)),
        "waiting_us": us(sum(waiting.values())),
        "waiting_in_us": {phase: us(time) for phase, time in waiting.items()},
        "device_lag_us": us(step.device_lag_us),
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
                "self_us": us(call.self_us),
                "device_us": us(call.device_us),
            }
            for call in operator_tree.hottest(trees, HOTTEST)
        ],
        "warnings": profile.warnings,
    }


def _step(step: TraceStep) -> Json:
    return {
        "step_us": us(step.duration_us),
        "phases_us": {phase: us(time) for phase, time in step.phases_us().items()},
        "other_us": us(max(0.0, step.duration_us - sum(step.phases_us().values()))),
        "phases_device_us": {phase: us(time) for phase, time in step.phases_device_us().items()},
        "collectives": _by_name(each for each in step.collectives if not each.bare),
        "bare_kernels": _by_name(each for each in step.collectives if each.bare),
        "communication_us": us(step.communication_us),
        "hidden_us": us(step.hidden_us),
        "exposed_us": us(step.exposed_us),
        "critical_path": critical_path(step),
        "complete": step.complete,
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
            "host_us": us(sum(each.host_us for each in same)),
            "device_us": us(sum(each.device_us for each in same)),
            "kernels": sum(each.kernels for each in same),
            "bytes": sum(sizes) if len(sizes) == len(same) else None,
            "host_us_each": [us(each.host_us) for each in same],
            "device_us_each": [us(each.device_us) for each in same],
            "bytes_each": [each.bytes for each in same],
        }
    return document
