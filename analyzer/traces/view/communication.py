"""What communication costs in each of several runs, such as NCCL's Ring against its Tree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from everycall.analyzer.traces.analyse.straggler import diagnose
from everycall.analyzer.traces.model import Collective, Json, Profile, TraceStep
from everycall.analyzer.traces.view.units import ms

Workers = Mapping[str, Profile]
_Key = tuple[str, str, int | None]
"""An operation, its clock, and its number among those of a step, or None for all of them."""

# Runs that are closer than this differ by chance.
_TIE = 1.02


def compare(runs: Mapping[str, Workers]) -> Json:
    """`/communication`. Times of different clocks never share a row, and so are never compared."""
    rows: dict[_Key, dict[str, Json]] = defaultdict(dict)
    about = {}
    for run, workers in runs.items():
        steps = _steps(workers)
        about[run] = {"steps": len(steps), "complete": all(step.complete for step in steps)}
        waits = {
            id(arrival.collective): arrival.waited_us
            for step in diagnose(workers).steps.values()
            for match in step.matches
            for arrival in match.arrivals
        }
        samples: dict[_Key, list[Collective]] = defaultdict(list)
        for step in steps:
            for number, each in _numbered(step):
                samples[each.operation, each.clock, None].append(each)
                samples[each.operation, each.clock, number].append(each)
        for key, same in samples.items():
            rows[key][run] = _figures(same, len(steps) if key[2] is None else len(same), waits)
    return {
        "runs": about,
        "rows": [
            {
                "operation": operation,
                "clock": clock,
                "number": number,
                "runs": figures,
                "fastest": _fastest(figures, about) if clock != "enqueue" else None,
            }
            for (operation, clock, number), figures in rows.items()
        ],
    }


def timing(workers: Workers) -> dict[str, float]:
    """For `all_reduce_0` and the like: the mean, in ms, of a step's Nth collective of that kind."""
    samples: dict[str, dict[int, list[Collective]]] = defaultdict(lambda: defaultdict(list))
    for step in _steps(workers):
        counts: Counter[str] = Counter()
        for each in step.collectives:
            samples[each.operation][counts[each.operation]].append(each)
            counts[each.operation] += 1
    return {
        # Where some have their kernels, the mere requests of the others would spoil the mean.
        f"{operation}_{number}": ms(
            fmean([each.device_us for each in same if each.kernels] or [c.host_us for c in same])
        )
        for operation, by_number in samples.items()
        for number, same in by_number.items()
    }


def _steps(workers: Workers) -> list[TraceStep]:
    return [step for profile in workers.values() for step in profile.steps]


def _numbered(step: TraceStep) -> Iterator[tuple[int, Collective]]:
    counts: Counter[tuple[str, str]] = Counter()
    for each in step.collectives:
        yield counts[each.operation, each.clock], each
        counts[each.operation, each.clock] += 1


def _figures(same: list[Collective], among: int, waits: Mapping[int, float]) -> Json:
    """Means over `among` steps. Bandwidth leaves out the waiting for peers, where that is known."""
    timed = same[0].clock != "enqueue"
    time = sum(each.duration_us for each in same)
    waited = [waits[id(each)] for each in same if id(each) in waits]
    sizes = [each.bytes for each in same if each.bytes is not None]
    size = sum(sizes) if len(sizes) == len(same) else None
    moving = time - sum(waited)
    return {
        "count": round(len(same) / among, 3),
        "time_ms": ms(time / among),
        "waited_ms": ms(sum(waited) / among) if waited else None,
        "exposed_ms": ms(sum(each.critical_us for each in same) / among) if timed else None,
        "bytes": None if size is None else round(size / among),
        "bytes_per_second": round(1e6 * size / moving)
        if size and timed and moving > 1e-3
        else None,
    }


def _fastest(figures: Mapping[str, Json], about: Mapping[str, Json]) -> str | None:
    """A run that is cut short may lack any part of its time, so beside it none is the fastest."""
    if len(figures) < 2 or not all(about[run]["complete"] for run in figures):
        return None
    first, second, *_ = sorted(figures, key=lambda run: figures[run]["time_ms"])
    return first if figures[first]["time_ms"] * _TIE < figures[second]["time_ms"] else None
