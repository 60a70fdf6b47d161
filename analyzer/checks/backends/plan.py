"""Divides the calls into tasks, and puts first those that are likeliest to find a bug."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.findings.baseline import Baseline
from everycall.analyzer.checks.model import Check
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job

# Most reported bugs need special values. These samples also share compilations most often.
_PROMISING = (
    "values:nan*",
    "values:inf",
    "values:large",
    "values:near*",
    "values:t*",
    "shape:empty*",
)


@dataclass(frozen=True, eq=False)
class Task:
    """Calls of one entry, under one backend."""

    name: str
    backend: Prepared
    jobs: Sequence[Job]
    listed: Sequence[int] = ()
    """The places of those that the baseline lists. Their failures explain no other's."""

    def row(self, job: Job) -> Check:
        """Its check, before it has run."""
        return self.backend.row(self.name, job.call.id)


def plan(jobs: Sequence[Job], backends: Sequence[Prepared], baseline: Baseline) -> list[Task]:
    tasks: defaultdict[tuple[bool, str, Prepared], list[Job]] = defaultdict(list)
    for job in jobs:
        for backend in backends:
            if job.framework == backend.way.framework:
                # The calls of other sizes that `--dynamic` needs must stay together.
                can_wait = not _is_promising(job) and not backend.way.dynamic
                tasks[can_wait, job.name, backend].append(job)
    planned = []
    for can_wait, name, backend in sorted(tasks, key=lambda key: key[0]):
        task = Task(name, backend, tasks[can_wait, name, backend])
        listed = [at for at, job in enumerate(task.jobs) if baseline.lists(task.row(job))]
        planned.append(replace(task, listed=listed))
    return planned


def _is_promising(job: Job) -> bool:
    return not isinstance(job.call, Sample) or any(map(job.call.has, _PROMISING))
