"""Shares `-n` benches between more threads, so that one that waits for a model holds none."""

import contextlib
import queue
import time
from collections.abc import Iterator, Sequence

from lib_scraping.scraper.bench import Bench


class Pool:
    """With `reuse` off, each holder of a bench finds new workers at it."""

    def __init__(self, benches: Sequence[Bench], reuse: bool) -> None:
        self._reuse, self._closed = reuse, False
        self._free: queue.SimpleQueue[Bench] = queue.SimpleQueue()
        for bench in benches:
            self._free.put(bench)

    def take(self) -> Bench:
        return self._free.get()

    def give_back(self, bench: Bench) -> None:
        if self._closed:
            bench.close()
        elif not self._reuse:
            bench.renew()
        self._free.put(bench)

    def close(self) -> None:
        """End the workers of the free benches now, and of the others as they come back."""
        self._closed = True
        with contextlib.suppress(queue.Empty):
            for _ in range(self._free.qsize()):
                self.give_back(self._free.get_nowait())


class Lease:
    """One callable's hold on a bench."""

    bench: Bench

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.seconds = 0.0
        """For how long it has held one."""

    def __enter__(self) -> "Lease":
        self.bench = self._pool.take()
        self._taken = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.give_back(self.bench)
        self.seconds += time.monotonic() - self._taken

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Let others work. `bench` may be another one afterwards."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
