"""What communication costs in each of several runs, such as NCCL's Ring against its Tree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from everycall.analyzer.traces.analyse.intervals import shares
from everycall.analyzer.traces.analyse.straggler import diagnose
from everycall.analyzer.traces.model import Collective, Json, Profile, TraceStep
from everycall.analyzer.traces.view.units import ms

Workers = Mapping[str, Profile]
_Key = tuple[str, str, int | None]
"""An operation, its clock, and its number among those of a step, or None for all of them."""

# Times or sizes that are closer than this are the same.
_TIE = 1.02


def compare(runs: Mapping[str, Workers]) -> Json:
    """`/communication`. Times of different clocks never share a row, and so are never compared."""
    rows: dict[_Key, dict[str, Json]] = defaultdict(dict)
    about = {}
    for run, workers in runs.items():
        steps = _steps(workers)
        about[run] = {"steps": len(steps), "complete": all(step.complete for step in steps)}
        samples: dict[_Key, dict[int, list[Collective]]] = defaultdict(lambda: defaultdict(list))
        for index, step in enumerate(steps):
            for number, each in _numbered(step):
                samples[each.operation, each.clock, None][index].append(each)
                samples[each.operation, each.clock, number][index].append(each)
        waits = _waits(workers)
        for key, by_step in samples.items():
            among = len(steps) if key[2] is None else len(by_step)
            rows[key][run] = _figures(list(by_step.values()), among, waits)
    return {
        "runs": about,
        "rows": [
            {
                "operation": operation,
                "clock": clock,
                "number": number,
                "runs": figures,
                "compared": compared,
                "fastest": _fastest({run: figures[run]["time_ms"] for run in compared}),
            }
            for (operation, clock, number), figures in rows.items()
            for compared in [_comparable(figures, about) if clock != "enqueue" else []]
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


def _waits(workers: Workers) -> dict[int, float]:
    """By a collective's `id`, how long it waited. With a rank missing, that cannot be known."""
    ranks = max(profile.world_size or 0 for profile in workers.values())
    return {
        id(arrival.collective): arrival.waited_us
        for step in diagnose(workers).steps.values()
        if len(step.steps) >= ranks
        for match in step.matches
        for arrival in match.arrivals
    }


def _figures(by_step: list[list[Collective]], among: int, waits: Mapping[int, float]) -> Json:
    """Means over `among` steps."""
    same = [each for step in by_step for each in step]
    timed = same[0].clock != "enqueue"
    time = sum(_running(step, {}) for step in by_step)
    is_matched = all(id(each) in waits for each in same)
    moving = sum(_running(step, waits) for step in by_step) if is_matched else None
    sizes = [each.bytes for each in same if each.bytes is not None]
    size = sum(sizes) if len(sizes) == len(same) else None

    def rate(time: float | None) -> int | None:
        return round(1e6 * size / time) if size and timed and time and time > 1e-3 else None

    return {
        "count": round(len(same) / among, 3),
        "time_ms": ms(time / among),
        "waited_ms": None if moving is None else ms((time - moving) / among),
        "exposed_ms": ms(sum(each.critical_us for each in same) / among) if timed else None,
        "bytes": None if size is None else round(size / among),
        "bytes_per_second": rate(time),
        "bytes_per_second_without_waiting": rate(moving),
    }


def _running(step: list[Collective], waits: Mapping[int, float]) -> float:
    """How long at least one of a step's collectives ran, once its wait was over."""
    spans = []
    for each in step:
        start = (each.device or each.host).start
        spans.append(
            (start + min(each.duration_us, waits.get(id(each), 0)), start + each.duration_us)
        )
    return shares([spans])[0]


def _comparable(figures: Mapping[str, Json], about: Mapping[str, Json]) -> list[str]:
    """The most runs that are known to move the same bytes. One that is cut short may lack any
    part of its time, so beside it none are compared.
    """
    if not all(about[run]["complete"] for run in figures):
        return []
    sizes = {run: each["bytes"] for run, each in figures.items() if each["bytes"] is not None}
    alike = ([run for run in sizes if size <= sizes[run] <= size * _TIE] for size in sizes.values())
    return max((runs for runs in alike if len(runs) > 1), key=len, default=[])


def _fastest(times: Mapping[str, float]) -> str | None:
    if not times:
        return None
    first, second, *_ = sorted(times, key=times.__getitem__)
    return first if times[first] * _TIE < times[second] else None
