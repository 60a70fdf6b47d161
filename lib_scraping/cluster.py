"""Runs the shards of one command as tasks on a Dask cluster, whose workers share no disk with us.

A task gets its files under their own absolute paths, below a temporary folder. So every relative
path means there what it means here.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from everycall.lib_scraping.errors import EverycallError, InputError, StoppedError
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe.sandbox import kernel

PRINTED = "printed.json"
"""In a finished shard's folder, what its command printed."""
_CONNECT_SECONDS, _SHARDS_A_THREAD, _FEWEST_SHARDS = 15, 2, 4
_ERRORS = {InputError.exit_code: InputError, StoppedError.exit_code: StoppedError}

Files = Mapping[Path, bytes]


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    """For `everycall`, with its paths from `cwd`."""
    cwd: Path
    files: Files
    """All that it reads, by absolute path."""
    folder: Path
    """The library's results folder, which it writes."""
    deadline: float | None = None
    """As `time.time()`."""


def run(address: str, command: Command, kept: Path, observer: Observer) -> list[Path]:
    """Each shard's copy of the results folder, below `kept`. Those from an earlier run stand.

    Dask gives a lost worker's shard to another.
    """
    with _connected(address) as (client, as_completed):
        folders = sorted(kept.glob("*-of-*"), key=lambda f: int(f.name.partition("-")[0]))
        if not folders:
            count = max(_FEWEST_SHARDS, _SHARDS_A_THREAD * sum(client.nthreads().values()))
            folders = [kept / f"{index}-of-{count}" for index in range(1, count + 1)]
            replace_files({folder / ".started": b"" for folder in folders})
        pending = [folder for folder in folders if not (folder / PRINTED).exists()]
        observer.note(f"Running {len(pending)} shards on {len(client.nthreads())} workers")
        observer.begin(len(folders), len(folders) - len(pending))
        submit = partial(client.submit, _shard, command, pure=False)
        futures = {submit(f.name, files_in(f, command.folder), f is pending[0]): f for f in pending}
        failure = None
        for future in as_completed(futures):
            folder = futures[future]
            code, said, files = _result(future, folder)
            replace_files({folder / path: content for path, content in files.items()})
            observer.advance(f"shard {folder.name}")
            if code > 1:
                failure = _ERRORS.get(code, EverycallError)(f"Shard {folder.name}: {said}")
                if not isinstance(failure, StoppedError):
                    break
        if failure:
            raise failure
    return folders


def files_in(folder: Path, moved_to: Path | None = None) -> dict[Path, bytes]:
    """Without hidden files, which may hold secrets, and without bytecode."""
    found = {}
    for at, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        for file in (Path(at, name) for name in names if name[0] != "."):
            if file.is_file():
                found[(moved_to or folder) / file.relative_to(folder)] = file.read_bytes()
    return found


@contextlib.contextmanager
def _connected(address: str) -> Iterator[tuple[Any, Callable[..., Any]]]:
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask: install everycall with [cluster].") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call, unused-ignore]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client, distributed.as_completed


def _result(future: Any, folder: Path) -> tuple[int, str, Files]:
    try:
        result: tuple[int, str, Files] = future.result()
    except Exception as error:  # its workers kept dying, lack everycall, or the scheduler is gone
        advice = "Check that the workers have this release of everycall, and run again to resume."
        raise StoppedError(f"Shard {folder.name} could not be run: {error!r}. {advice}") from None
    return result


def _shard(command: Command, name: str, earlier: Files, is_first: bool) -> tuple[int, str, Files]:
    """On a worker: its exit code, its last words, and the results folder's files.

    The first one runs however late it is, so that every run gets somewhere.
    """
    if command.deadline and time.time() > command.deadline and not is_first:
        return StoppedError.exit_code, "The time limit is reached. Run again to resume.", {}
    with tempfile.TemporaryDirectory(prefix="everycall-shard-") as root:

        def here(path: Path) -> Path:
            return Path(root, *path.parts[1:])

        replace_files({here(path): data for path, data in {**command.files, **earlier}.items()})
        here(command.cwd).mkdir(parents=True, exist_ok=True)
        task, *given = command.arguments
        more = ["--shard", name.replace("-of-", "/"), "--json"]
        if command.deadline:
            more += ["--time-limit", str(max(command.deadline - time.time(), 1e-3))]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "everycall", task, *more, *given],
            cwd=here(command.cwd),
            env={k: v for k, v in os.environ.items() if not k.startswith("EVERYCALL_LLM_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            preexec_fn=kernel.die_with_parent,
            check=False,
        )
        files = files_in(here(command.folder), Path())
        if done.returncode in (0, 1):
            files[Path(PRINTED)] = done.stdout
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return abs(done.returncode), said.removeprefix("Error: "), files
