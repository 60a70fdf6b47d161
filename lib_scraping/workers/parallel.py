"""Hands items to threads as they become free. The threads only wait on workers."""

import contextlib
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from everycall.lib_scraping.workers.probe import Probe
from everycall.lib_scraping.workers.process import Result
from everycall.lib_scraping.workers.worker import Worker


class _Closable(Protocol):
    def close(self) -> None: ...


Item = TypeVar("Item")
Lent = TypeVar("Lent", bound=_Closable)


def worker_count(requested: int) -> int:
    """What `-n` means: 0 is the logical cores minus 2, and at least 1."""
    return requested or max(1, (os.cpu_count() or 1) - 2)


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    deadline: float | None = None,
    at_least: int = 0,
) -> Generator[tuple[Item, Result], None, None]:
    """Yield each item with its result, as that is ready.

    When the caller stops iterating, no further item is started. After `deadline`, a value of
    `time.monotonic()`, this raises `TimeoutError`, though not before `at_least` results.
    """
    pending = deque(items)
    results: queue.SimpleQueue[tuple[Item, Result] | BaseException] = queue.SimpleQueue()

    def run() -> None:
        with contextlib.suppress(IndexError):
            while True:
                item = pending.popleft()
                try:
                    results.put((item, work(item)))
                except BaseException as error:
                    results.put(error)

    try:
        # Daemons, unlike an executor's threads, let Ctrl-C end a run that waits for a server.
        for _ in range(min(threads, len(items))):
            threading.Thread(target=run, daemon=True).start()
        for done in range(len(items)):
            seconds_left = deadline - time.monotonic() if deadline and done >= at_least else None
            if seconds_left is not None and seconds_left <= 0:
                raise TimeoutError
            if isinstance(result := results.get(timeout=seconds_left), BaseException):
                raise result
            yield result
    except queue.Empty:
        raise TimeoutError from None
    finally:
        pending.clear()


def in_workers(
    work: Callable[[Item, Worker], Result],
    items: Sequence[Item],
    probe: Probe,
    seconds: float,
    count: int,
) -> Iterator[Result]:
    """Yield `work(item, worker)` for each item as it is ready, using `count` workers."""

    def run(item: Item) -> Result:
        with pool.borrowed() as worker:
            return work(item, worker)

    with contextlib.closing(Pool(Worker(probe, seconds) for _ in range(count))) as pool:
        yield from (result for _, result in in_parallel(run, items, count))


class Pool(Generic[Lent]):
    """Lends workers to threads, of which there may be more. `tidy` gets each that comes back."""

    def __init__(
        self, workers: Iterable[Lent], tidy: Callable[[Lent], None] = lambda _: None
    ) -> None:
        self._tidy, self._thread = tidy, threading.local()
        self._free: queue.SimpleQueue[Lent] = queue.SimpleQueue()
        for worker in workers:
            self._free.put(worker)

    @property
    def current(self) -> Lent:
        """What the calling thread has borrowed."""
        worker: Lent = self._thread.worker
        return worker

    @property
    def seconds(self) -> float:
        """For how long the calling thread has had it, without its pauses."""
        return time.monotonic() - float(self._thread.since)

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Lent]:
        self._take(0)
        try:
            yield self.current
        finally:
            self._give_back(self.current)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Let others work while this thread waits. `current` may be another one afterwards."""
        self._give_back(self.current)
        seconds = self.seconds
        try:
            yield
        finally:
            self._take(seconds)

    def close(self) -> None:
        """End the free workers now, and the others as they come back."""
        self._tidy = lambda worker: worker.close()
        with contextlib.suppress(queue.Empty):
            for _ in range(self._free.qsize()):
                self._give_back(self._free.get_nowait())

    def _take(self, seconds: float) -> None:
        self._thread.worker = self._free.get()
        self._thread.since = time.monotonic() - seconds

    def _give_back(self, worker: Lent) -> None:
        self._tidy(worker)
        self._free.put(worker)
