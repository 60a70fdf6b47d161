"""Names the first stage or pass of a built-in compiler at which a result is wrong."""

import contextlib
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

    def first_wrong(self, case: Case, found: Comparison) -> Attempt | None:
        """None where that cannot be told. The worker is spent afterwards."""
        if (
            found.outcome != "differs"
            or (self.way.framework, self.way.backend) not in stages.MODULES
        ):
            return None
        self.worker.close()
        with contextlib.suppress(CallError, DiedError), self.worker:
            attempts = self.worker.call(tasks.attempts, case, self.way)
            is_graph_right = bool(attempts)
            for attempt in attempts:
                outcome = self.arranged(case, attempt).outcome
                if outcome == ("differs" if attempt.way == "up to" else "matches"):
                    return attempt
                is_graph_right = outcome == "matches" if attempt.way == "up to" else is_graph_right
            return Attempt(CODE_GENERATION, "without") if is_graph_right else None
        return None

    def arranged(self, case: Case, attempt: Attempt) -> Comparison:
        if attempt.needs_fresh_process:
            self.worker.close()
        way = self.way._replace(allow_fallback=True)
        try:
            return self.worker.call_once(tasks.check_arranged, case, way, attempt)
        except (CallError, DiedError):  # a compiler may well fail without one of its passes
            return Comparison("not comparable")
