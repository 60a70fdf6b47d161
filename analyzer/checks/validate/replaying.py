"""Replays one call, and then records its operators, its profile and its compiler's passes."""

import base64
import tempfile
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from analyzer.checks.replay.jobs import Job
from analyzer.checks.validate.model import Hotspot, Replay, Timing
from analyzer.passes import record
from analyzer.targets import Target
from analyzer.traces.analyse.operator_tree import hottest
from analyzer.traces.analyse.profile import analyze
from analyzer.traces.probe.profilers import PROFILERS
from lib_scraping.errors import InputError
from lib_scraping.workers import CallError, DiedError, Seat

_HOTSPOTS = 8
_PROFILED_SECONDS = 2
"""A profile repeats the call twice, and its trace grows with it."""


class Observation(Struct, frozen=True):
    """A replay before it is held against the static graph."""

    replay: Replay
    calls: list[tuple[str, str]] = []


def observe(job: Job, seat: Seat, compilers: dict[str, record.Settings]) -> Observation:
    """`compilers` has the settings for each framework whose passes are wanted."""
    seen = _replay(job, seat)
    if seen.replay.outcome != "replays" and seat.calls > 1:
        # An earlier call may have changed a setting, or filled a cache that hides the target.
        seat.vacate()
        seen = _replay(job, seat)
    if seen.replay.outcome == "fails":
        return seen
    replay = _with_measurements(seen.replay, job, seat)
    if job.call.framework in compilers:
        replay = _with_passes(replay, job, seat, compilers[job.call.framework])
    return replace(seen, replay=replay)


def _replay(job: Job, seat: Seat) -> Observation:
    replay = Replay(name=job.name, framework=job.framework, code=job.call.code, outcome="fails")
    try:
        answer = seat.call("analyzer.checks.probe.validate:replay", **job.source)
    except (CallError, DiedError) as error:
        return Observation(replace(replay, error=str(error)))
    calls = [(caller, callee) for caller, callee in answer.pop("calls")]
    outcome = "replays" if answer.pop("reached") else "misses its target"
    return Observation(replace(replay, outcome=outcome, **answer), calls)


def _with_measurements(replay: Replay, job: Job, seat: Seat) -> Replay:
    if job.framework not in PROFILERS:
        return replay
    subject = {"source": job.source, "framework": job.framework}
    began = time.monotonic()
    try:
        operators = seat.call("analyzer.checks.probe.ops:measure", **subject)
    except (CallError, DiedError) as error:
        return replace(replay, missing=dict.fromkeys(("operators", "profile"), str(error)))
    replay = replace(replay, operators=operators)
    if time.monotonic() - began > _PROFILED_SECONDS:
        return replace(replay, missing={"profile": f"it takes over {_PROFILED_SECONDS} seconds"})
    if not operators:
        return replace(replay, missing={"profile": "it runs no operator"})
    try:
        answer = seat.call("analyzer.traces.probe.recording:record", **subject, steps=1)
        return replace(replay, profile=_timing(base64.b64decode(answer["gzip"])))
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


def _with_passes(replay: Replay, job: Job, seat: Seat, settings: record.Settings) -> Replay:
    outcome = record.record_in(Target(job.name, job.source), seat, settings)
    if outcome.error:
        return replace(replay, missing={**replay.missing, "passes": outcome.error})
    return replace(replay, passes=outcome.changes)
