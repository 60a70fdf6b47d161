"""The one way to run a library's code: in a sandboxed probe, inside the library's interpreter.

    with Probe(python, preload=["torch"]) as probe, probe.worker() as worker:
        answer = worker.call("analyzer.some.probe.module:function", {"size": 3}, seconds=60)

The function is imported in the worker, takes keyword arguments, and returns JSON. Its module, and
the `__init__.py` files above it, may import only the standard library, the library's environment
and other probe code. It starts in `worker.folder`, where it may leave files for the tool to read
before the worker closes. Calling `channel.mark(step)` restarts its time limit.

A `Seat` replaces its worker when that dies, and `in_parallel` spreads items over several.
"""

from lib_scraping.workers.parallel import in_parallel, worker_count
from lib_scraping.workers.probe import Probe, Worker
from lib_scraping.workers.process import CallError, DiedError
from lib_scraping.workers.seat import Seat, seated

__all__ = [
    "CallError",
    "DiedError",
    "Probe",
    "Seat",
    "Worker",
    "in_parallel",
    "seated",
    "worker_count",
]
