"""The steps that install or run a library's code. Each records and returns its `JobResult`."""

import os
import shutil
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from everycall.lib_scraping import scraper
from everycall.lib_scraping.catalog import shards
from everycall.lib_scraping.catalog.folder import REQUIREMENTS
from everycall.lib_scraping.catalog.journal import JOURNAL
from everycall.lib_scraping.environments import Environment, environment_for, find_library
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.errors import InputError, StoppedError, explained
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.vary.run import after_scrape, vary
from everycall.lib_scraping.workflow.workspace import JobResult, Workspace

_CUT_SHORT = JobResult("stopped", "The job ended early. The next run continues it.")


def freeze(work: Workspace, library: str, say: Say) -> JobResult:
    """Resolve the latest versions once, so that every shard gets the same ones."""
    folder = work.freeze(library)

    def job() -> None:
        environment = _environment(work, library, say, latest=True)
        replace_files({folder / REQUIREMENTS: environment.requirements.encode()})

    return _recorded(folder, job)


def install(work: Workspace, library: str, index: int, say: Say) -> JobResult:
    """Build the frozen environment. This is apart from `scrape`, which may be given a secret."""
    folder = work.shard(library, index)
    outcome = _recorded(
        folder, lambda: _environment(work, library, say, frozen=_pins(work, library))
    )
    if outcome.state == "done":
        _CUT_SHORT.write(folder)  # until `scrape` says otherwise
    return outcome


def scrape(
    work: Workspace,
    library: str,
    index: int,
    observer: Observer,
    samples: bool = False,
    **options: Any,
) -> JobResult:
    """Scrape one shard, continuing from the earlier results. `options` are `Settings`."""
    folder = work.shard(library, index)

    def job() -> None:
        count = work.read_plan().shards.get(library, 0)
        if not 1 <= index <= count:
            raise InputError(f"The plan has no shard {index} of {library}.")
        _start_from(work.results / library, folder / library)
        if count > 1:
            _hold_on_to_journal(folder / library)
        settings = scraper.Settings(
            library=library,
            out=folder,
            file=work.library_list,
            frozen=None if options.get("python") else _pins(work, library),
            shard=(index, count),
            **options,
        )
        began = time.monotonic()
        if scraper.scrape(settings, observer).verified and samples:
            vary(after_scrape(settings, time.monotonic() - began, None), observer)

    return _recorded(folder, job)


def _recorded(folder: Path, job: Callable[[], object]) -> JobResult:
    outcome = _CUT_SHORT
    outcome.write(folder)  # in case this process is killed
    try:
        job()
        outcome = JobResult("done")
    except KeyboardInterrupt:
        pass
    except StoppedError as stop:
        outcome = JobResult("stopped", str(stop))
    except InputError as error:
        outcome = JobResult("failed", str(error))
    except Exception as error:
        if os.environ.get("EVERYCALL_TRACEBACK"):
            traceback.print_exc()
        outcome = JobResult("failed", str(explained(error)))
    outcome.write(folder)
    return outcome


def _environment(work: Workspace, library: str, say: Say, **choice: Any) -> Environment:
    return environment_for(find_library(library, work.library_list), say=say, **choice)


def _pins(work: Workspace, library: str) -> Path:
    frozen = JobResult.read(work.freeze(library))
    if frozen.state != "done":
        raise (InputError if frozen.state == "failed" else StoppedError)(frozen.message)
    return work.freeze(library) / REQUIREMENTS


def _start_from(earlier: Path, folder: Path) -> None:
    """A folder that is there already holds an earlier try of this shard, which resumes."""
    if earlier.is_dir() and not folder.exists():
        shutil.copytree(earlier, folder, ignore=shutil.ignore_patterns(".*", shards.FOLDER))


def _hold_on_to_journal(folder: Path) -> None:
    """A scrape deletes its journal once done, but it is needed if another shard does not finish."""
    folder.mkdir(exist_ok=True)
    (folder / JOURNAL).touch()
    second_name = folder.parent / JOURNAL
    second_name.unlink(missing_ok=True)
    second_name.hardlink_to(folder / JOURNAL)
