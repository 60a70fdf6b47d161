"""Replays one call, and then records its operators, its profile and its compiler's passes."""

import tempfile
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from everycall.analyzer.checks.probe import validate as probe
from everycall.analyzer.checks.probe.ops import measure
from everycall.analyzer.checks.validate.model import Hotspot, Replay, Timing
from everycall.analyzer.passes import record
from everycall.analyzer.traces.analyse.operator_tree import hottest
from everycall.analyzer.traces.analyse.profile import analyze
from everycall.analyzer.traces.probe.recording import profile
from everycall.analyzer.workloads import Workload
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_HOTSPOTS = 8
_PROFILED_SECONDS = 2
"""A profile repeats the call twice, and its trace grows with it."""


class Observation(Struct, frozen=True):
    """A replay before it is held against the static graph."""

    replay: Replay
    calls: list[tuple[str, str]] = []


def observe(job: Job, worker: Worker, compilers: dict[str, record.Settings]) -> Observation:
    """`compilers` has the settings for each framework whose passes are wanted."""
    seen = worker.confirmed(lambda: _replay(job, worker), lambda s: s.replay.outcome != "replays")
    if seen.replay.outcome == "fails" or job.is_sample:
        return seen
    replay = _with_measurements(seen.replay, job, worker)
    if job.call.framework in compilers:
        replay = _with_passes(replay, job, worker, compilers[job.call.framework])
    return replace(seen, replay=replay)


def _replay(job: Job, worker: Worker) -> Observation:
    replay = Replay(name=job.name, framework=job.framework, code=job.call.program, outcome="fails")
    try:
        traced = worker.call(probe.replay, job.source, job.raises)
    except (CallError, DiedError) as error:
        return Observation(replace(replay, error=str(error)))
    outcome = "replays" if traced.reached else "misses its target"
    texts = {"summary": traced.summary, "signature": traced.signature}
    return Observation(
        replace(replay, outcome=outcome, starts=traced.starts, **texts), traced.calls
    )


def _with_measurements(replay: Replay, job: Job, worker: Worker) -> Replay:
    if not job.framework or job.framework not in frameworks.having("operators"):
        return replay
    began = time.monotonic()
    try:
        operators = worker.call(measure, job.source, job.framework)
    except (CallError, DiedError) as error:
        return replace(replay, missing=dict.fromkeys(("operators", "profile"), str(error)))
    replay = replace(replay, operators=operators)
    if lack := frameworks.lack(job.framework, "profiler"):
        return replace(replay, missing={"profile": lack})
    if time.monotonic() - began > _PROFILED_SECONDS:
        return replace(replay, missing={"profile": f"it takes over {_PROFILED_SECONDS} seconds"})
    if not operators:
        return replace(replay, missing={"profile": "it runs no operator"})
    try:
        trace = worker.call(profile, job.source, job.framework, steps=1)
        return replace(replay, profile=_timing(trace.gzip))
    except (CallError, DiedError, InputError) as error:
        return replace(replay, missing={"profile": str(error)})


def _timing(trace: bytes) -> Timing:
    with tempfile.NamedTemporaryFile(suffix=".json.gz") as file:
        file.write(trace)
        file.flush()
        step = analyze(Path(file.name)).steps[0]
    hot = hottest(step.threads, _HOTSPOTS)
    spots = [Hotspot(call.name, call.calls, round(call.self_us, 1)) for call in hot]
    return Timing(round(step.duration_us, 1), spots)


def _with_passes(replay: Replay, job: Job, worker: Worker, settings: record.Settings) -> Replay:
    outcome = record.record_in(Workload(job.name, job.source), worker, settings)
    if outcome.error:
        return replace(replay, missing={**replay.missing, "passes": outcome.error})
    return replace(replay, passes=outcome.changes)
