"""The one way to run a library's code: in a sandboxed probe, inside the library's interpreter.

    with Probe(python, preload=["torch"]) as probe, Worker(probe, seconds=60) as worker:
        answer = worker.call(some_probe_module.function, size=3)

The function's module, and the `__init__.py` files above it, are imported on both sides, so at their
top they import only the standard library and other probe code. Arguments are built-in values, or
dataclasses and named tuples of probe code. The result comes back as JSON, and is checked against
the function's return annotation. Calling `channel.mark(step)` there restarts the time limit.

`runner` makes such work resumable, and `session` runs it over a catalog.
"""

from everycall.lib_scraping.workers.parallel import in_workers, worker_count
from everycall.lib_scraping.workers.probe import Probe
from everycall.lib_scraping.workers.process import CallError, DiedError
from everycall.lib_scraping.workers.worker import Worker

__all__ = ["CallError", "DiedError", "Probe", "Worker", "in_workers", "worker_count"]
