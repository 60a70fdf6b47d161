"""A whole run on one machine, library after library."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from everycall.lib_scraping import locks
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workflow import jobs
from everycall.lib_scraping.workflow.assemble import Run, assemble
from everycall.lib_scraping.workflow.workspace import Plan, Workspace


def run(
    libraries: list[str],
    library_list: Path,
    out: Path,
    observer: Observer,
    time_limit: float | None = None,
    **options: Any,
) -> Run:
    """Bring `out` up to date. A library that fails is passed over; a stop ends the run."""
    deadline = time_limit and time.monotonic() + time_limit
    started: dict[str, int] = {}
    with _workspace_in(out) as work:
        work.write_plan(Plan(dict.fromkeys(libraries, 1)), library_list)
        for library in libraries:
            started[library] = 1
            if not options.get("python"):
                jobs.freeze(work, library, observer.note)
            left = deadline and max(deadline - time.monotonic(), 0.001)
            outcome = jobs.scrape(work, library, 1, observer, time_limit=left, **options)
            if outcome.state == "stopped":
                break
        return assemble(work, Plan(started))


@contextlib.contextmanager
def _workspace_in(out: Path) -> Iterator[Workspace]:
    """It outlives a run that is killed, so that the next one finds the journals in it."""
    work = Workspace(out / ".work", out)
    with locks.owning(out):
        work.root.mkdir(exist_ok=True)
        yield work
        shutil.rmtree(work.root)
