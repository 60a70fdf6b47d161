"""Samples a CPU second under a compiler: as `check` runs them, and each compiled alone.

    python -m benchmarks.batching PYTHON RESULTS LIBRARY BACKEND PATTERN...

Alone, a sample is compiled in a fresh process, as a failure is when it is confirmed, or else all in
one process. Each way starts with empty compiler caches, and all must fail on the same samples.
Starting the interpreter, and confirming and shrinking failures, are left out.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.measure import family
from everycall.analyzer.checks.backends import preparation
from everycall.analyzer.checks.backends.choice import choose_backends
from everycall.analyzer.checks.backends.plan import plan
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.findings.baseline import Baseline
from everycall.analyzer.checks.model import FAILURES
from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import Case
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.session import Session


def busy_seconds() -> float:
    """Of this process's descendants, living ones too."""
    stats = (
        Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in family(os.getpid())
    )
    return sum(sum(map(int, stat.split()[11:15])) for stat in stats) / os.sysconf("SC_CLK_TCK")


def run(settings: CheckSettings, how: str) -> tuple[int, float, set[str]]:
    """How many samples, in how many CPU seconds, and the ids of those that fail."""
    with tempfile.TemporaryDirectory() as cache, Session("check", settings, Observer()) as session:
        os.environ["EVERYCALL_CACHE"] = cache
        chosen = choose_backends(settings.under, session.frameworks)
        runtime, backends, _ = preparation.start(session, chosen, settings)
        failed, began = set(), busy_seconds()
        with Worker(runtime.probe, 600) as worker:
            for task in plan(session.jobs, backends, Baseline()):
                cases, way = (
                    [Case(job.source, bool(job.raises)) for job in task.jobs],
                    task.backend.way,
                )
                found = worker.call(tasks.screen, cases, way) if how == "together" else []
                for case in cases[len(found) :]:
                    if how == "alone in a fresh process":
                        worker.close()
                    found.append(worker.call(tasks.check, case, way))
                pairs = zip(task.jobs, found, strict=True)
                failed |= {job.call.id for job, each in pairs if each.outcome in FAILURES}
            return len(session.jobs), busy_seconds() - began, failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("python", "results"):
        parser.add_argument(name, type=Path)
    parser.add_argument("library")
    parser.add_argument("backend")
    parser.add_argument("patterns", nargs="*")
    asked = parser.parse_args()
    settings = CheckSettings(
        library=asked.library,
        patterns=asked.patterns,
        out=asked.results,
        python=asked.python,
        under=[asked.backend],
        samples=True,
    )
    for how in ("together", "alone in one process", "alone in a fresh process"):
        count, seconds, failed = run(settings, how)
        print(f"{how}: {count / seconds:.2f} of {count} samples a CPU second")
        print(f"  failing: {' '.join(sorted(failed))}")


if __name__ == "__main__":
    main()
