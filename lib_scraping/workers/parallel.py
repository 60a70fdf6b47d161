"""Hands items to threads as they become free. The threads only wait on workers."""

import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(requested: int) -> int:
    """What `-n` means: 0 is the logical cores minus 2, and at least 1."""
    return requested or max(1, (os.cpu_count() or 1) - 2)


def in_parallel(
    items: Iterable[Item],
    count: int,
    open_lane: Callable[[], AbstractContextManager[Callable[[Item], Result]]],
    deadline: float | None = None,
) -> Generator[Result, None, None]:
    """Yield each item's result as it is ready.

    Each of `count` threads enters `open_lane()` once, and applies the function that it gives.
    When the caller stops iterating, no further item is started. After `deadline`, a value of
    `time.monotonic()`, this raises `TimeoutError`, though never before the first result.
    """
    pending, lock = iter(items), threading.Lock()
    results: queue.SimpleQueue[tuple[Result] | BaseException | None] = queue.SimpleQueue()
    stopped = threading.Event()

    def take() -> Iterator[Item]:
        while not stopped.is_set():
            with lock:
                try:
                    item = next(pending)
                except StopIteration:
                    return
            yield item

    def run() -> None:
        try:
            with open_lane() as work:
                for item in take():
                    results.put((work(item),))
            results.put(None)
        except BaseException as error:
            results.put(error)

    try:
        for _ in range(count):
            threading.Thread(target=run, daemon=True).start()
        seconds_left = None
        while count:
            if seconds_left is not None and seconds_left <= 0:
                raise TimeoutError
            match results.get(timeout=seconds_left):
                case (result,):
                    yield result
                    seconds_left = deadline and deadline - time.monotonic()
                case BaseException() as error:
                    raise error
                case None:
                    count -= 1
    except queue.Empty:
        raise TimeoutError from None
    finally:
        stopped.set()
