"""Makes an entry's call a better test, from which all other changes start."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from everycall.lib_scraping.probe.vary.changes import dtypes, shapes, values
from everycall.lib_scraping.probe.vary.changes.options import Options
from everycall.lib_scraping.probe.vary.runs import Run, Runs
from everycall.lib_scraping.probe.vary.variant import Variant, Ways


def improved(best: Run, runs: Runs, options: Options, fills_result: bool) -> tuple[Run, list[Run]]:
    """The best run, and all that were tried. Without `fills_result`, what it returns is noise."""
    steps: list[Ways] = [partial(_without_chance, runs, options)] * best.outcome.is_random
    steps += [dtypes.improvement, *shapes.improvements(), values.improvement]
    steps.append(partial(values.with_holes, options.source))
    tried = []
    for improve in steps:
        for way in improve(best.variant):
            if (run := runs.attempt(way, needs_result=True)) and run is not best:
                tried.append(run)
                if run.works and (run.outcome.finite or not fills_result):
                    best = run
                    break
    return best, tried


def _without_chance(runs: Runs, options: Options, variant: Variant) -> Iterator[Variant]:
    """With a rate such as dropout's at zero, unless the call then has nothing left to do."""
    for run in filter(None, map(runs.attempt, options.without_rates(variant))):
        outcome = run.outcome
        is_idle = any(result is each for result in outcome.outputs for each in outcome.inputs)
        if run.works and not outcome.is_random and not is_idle:
            yield run.variant
