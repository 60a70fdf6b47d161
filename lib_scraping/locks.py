"""Keeps two runs from writing the same results."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from everycall.lib_scraping.errors import InputError


@contextlib.contextmanager
def owning(folder: Path, task: str = "") -> Iterator[None]:
    """Make a folder, and hold it against other runs. Different tasks can share it."""
    lock = FileLock(folder / (f".{task}.lock" if task else ".lock"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        other = f"`everycall {task}`" if task else "run"
        raise InputError(
            f"Another {other} is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        if [*folder.glob("*")] == [Path(lock.lock_file)]:  # the run has left nothing in it
            Path(lock.lock_file).unlink()
        lock.release()
        with contextlib.suppress(OSError):
            folder.rmdir()
