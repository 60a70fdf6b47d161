"""Reads many files, each by itself, and joins them into runs and workers."""

import logging
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import msgspec

from everycall.analyzer.traces.analyse.profile import analyze
from everycall.analyzer.traces.model import Log, Profile, UnreadFile
from everycall.analyzer.traces.read.discovery import TraceFile, decoded, find
from everycall.analyzer.traces.read.stream import OnProgress
from everycall.lib_scraping.errors import InputError

ProfileOrError = Profile | str
"""A file's profile, or why it has none."""

LOG_LEVEL_VARIABLE = "TORCH_PROFILER_LOG_LEVEL"

_log = logging.getLogger(__name__)


def load(path: Path, processes: int = 1, progress: OnProgress = lambda share: None) -> Log:
    """Read a log folder or one file. It is an `InputError` only if nothing can be read."""
    files = find(path)
    if not files:
        raise InputError(
            f"There is no *.pt.trace.json under {path}, and no other *.json or *.json.gz that "
            "begins like a trace. A trace with another name can be given directly."
        )
    outcomes: dict[TraceFile, ProfileOrError] = {}

    def advance(share: float = 0) -> None:
        progress((len(outcomes) + share) / len(files))

    pool = ThreadPoolExecutor(processes)
    try:
        paths = [file.path for file in files]
        results = (
            pool.map(read_apart, paths) if processes > 1 else (read(p, advance) for p in paths)
        )
        for file, outcome in zip(files, results, strict=True):
            outcomes[file] = outcome
            advance()
    finally:
        pool.shutdown(cancel_futures=True)
    log = join(outcomes)
    if not log.runs:
        raise InputError("\n".join(f"{problem.file}: {problem.error}" for problem in log.problems))
    return log


def read(path: Path, progress: OnProgress | None = None) -> ProfileOrError:
    try:
        return analyze(path, progress)
    except InputError as error:
        return str(error)
    except Exception as error:  # One odd file must not hide the others.
        _log.debug("Reading %s failed.", path, exc_info=True)
        return (
            f"everycall itself failed on it ({error!r}). "
            f"Please report it, with the output under {LOG_LEVEL_VARIABLE}=DEBUG."
        )


def read_apart(path: Path) -> ProfileOrError:
    """Read in a new process, which gives all its memory back and can be killed for lack of it."""
    # -P, as the user's folder may well hold an `analyzer` of its own.
    command = [sys.executable, "-P", "-m", str(__package__), os.fspath(path)]
    try:
        answer = subprocess.check_output(command, stdin=subprocess.DEVNULL)
        outcome: ProfileOrError = msgspec.msgpack.decode(answer, type=ProfileOrError)
    except subprocess.CalledProcessError as error:
        return f"Its reader stopped with code {error.returncode}, perhaps for lack of memory."
    except (OSError, msgspec.DecodeError) as error:
        return f"Its reader could not be run: {error}."
    return outcome


def join(outcomes: Mapping[TraceFile, ProfileOrError]) -> Log:
    """Put each worker's files end to end. They must be in the order that `find` gives."""
    log = Log({}, [])
    for (run, worker), files in groupby(outcomes, lambda file: (file.run, file.worker)):
        spans = []
        for file in files:
            outcome = outcomes[file]
            if isinstance(outcome, str):
                log.problems.append(UnreadFile(decoded(file.path), outcome))
            else:
                spans.append((decoded(file.path.name), outcome))
        if spans:
            log.runs.setdefault(run, {})[worker] = _end_to_end(spans)
    return log


def _end_to_end(spans: Iterable[tuple[str, Profile]]) -> Profile:
    """A step number that comes again, as after a restart, becomes `4@2`, `4@3` and so on."""
    joined = Profile([], None, True, [])
    seen: Counter[str] = Counter()
    for file_name, profile in spans:
        for step in profile.steps:
            seen[step.name] += 1
            name = step.name if seen[step.name] == 1 else f"{step.name}@{seen[step.name]}"
            joined.steps.append(msgspec.structs.replace(step, name=name))
        joined.rank = profile.rank if joined.rank is None else joined.rank
        joined.world_size = joined.world_size or profile.world_size
        joined.machine = joined.machine or profile.machine
        joined.marked &= profile.marked
        joined.warnings += [f"{file_name}: {warning}" for warning in profile.warnings]
    return joined


def report(log: Log) -> None:
    """Log the files that were left out, and what was mended in the others."""
    for problem in log.problems:
        _log.error("%s was left out. %s", problem.file, problem.error)
    for run, workers in log.runs.items():
        for profile in workers.values():
            for warning in profile.warnings:
                _log.warning("%s/%s", run, warning)


def configure_logging() -> None:
    """Log to stderr at the level that the environment names, or else from warnings up."""
    name = os.environ.get(LOG_LEVEL_VARIABLE, "").strip().upper() or "WARNING"
    level = logging.getLevelNamesMapping().get(name)
    logger = logging.getLogger("everycall.analyzer.traces")
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False
    logger.setLevel(level or logging.WARNING)
    if level is None:
        logger.warning(
            "%s is %r, which is none of DEBUG, INFO, WARNING, ERROR and CRITICAL.",
            LOG_LEVEL_VARIABLE,
            name,
        )
