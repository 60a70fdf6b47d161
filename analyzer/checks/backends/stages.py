"""Names the first stage or pass of a built-in compiler at which a result is wrong."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from everycall.analyzer.checks.probe.backends import stages, tasks
from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.passes.probe.stages import CODE_GENERATION, Attempt
from everycall.lib_scraping.workers import CallError, DiedError, Worker


@dataclass(frozen=True)
class Stages:
    way: Way
    worker: Worker

    def first_wrong(self, case: Case, found: Comparison, compiles: bool = True) -> Attempt | None:
        """None where that cannot be told. The worker is spent afterwards.

        Unless it `compiles`, it only looks for a graph that is wrong already.
        """
        if (
            found.outcome != "differs"
            or (self.way.framework, self.way.backend) not in stages.MODULES
        ):
            return None
        self.worker.close()
        with contextlib.suppress(CallError, DiedError), self.worker:
            attempts = self.worker.call(tasks.attempts, case, self.way)
            graphs, switches = (
                [x for x in attempts if x.way == way] for way in ("up to", "without")
            )
            last = self.arranged(case, graphs[-1]).outcome if graphs else "matches"
            for attempt in graphs[:-1] if last != "matches" else ():
                if self.arranged(case, attempt).outcome == "differs":
                    return attempt
            if last == "differs":
                return graphs[-1]
            if attempts and compiles:
                generation = Attempt(CODE_GENERATION, "without") if last == "matches" else None
                return self._mending(case, switches) or generation
        return None

    def _mending(self, case: Case, switches: Sequence[Attempt]) -> Attempt | None:
        """Each costs a compilation, so one without any of the rewrites comes first."""
        if switches[1:] and all(each.is_one_rewrite for each in switches):
            none = Attempt("every rewrite", "without", [x for each in switches for x in each.off])
            switches = () if self.arranged(case, none).outcome == "differs" else switches
        return next((x for x in switches if self.arranged(case, x).outcome == "matches"), None)

    def arranged(self, case: Case, attempt: Attempt) -> Comparison:
        if attempt.needs_fresh_process:
            self.worker.close()
        way = self.way._replace(allow_fallback=True)
        try:
            return self.worker.call_once(tasks.check_arranged, case, way, attempt)
        except (CallError, DiedError):  # a compiler may well fail without one of its passes
            return Comparison("not comparable")
