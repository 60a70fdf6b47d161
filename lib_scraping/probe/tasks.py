"""The calls that a scrape makes into its workers."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lib_scraping import frameworks
from lib_scraping.calls.names import resolve
from lib_scraping.frameworks.plain import Plain
from lib_scraping.probe import sandbox
from lib_scraping.probe.discover.index import Index
from lib_scraping.probe.host.channel import last_mark, mark
from lib_scraping.probe.run import reasons
from lib_scraping.probe.run.runner import describe_error
from lib_scraping.probe.run.scope import star_import
from lib_scraping.probe.run.state import StateChangedError, Watch, may_configure
from lib_scraping.probe.run.subjects import seed_everything
from lib_scraping.probe.search.context import Context
from lib_scraping.probe.search.finder import Finder, Found
from lib_scraping.probe.search.starts import Target
from lib_scraping.probe.search.warm_up import warm_up
from lib_scraping.probe.verify import proof, publish

_MAX_GROWTH = 500 << 20
_FEW_MODULES = 10

_context: Context
_bytes_at_start: int
_modules_at_start: int


def prepare(library: str, index: dict[str, Any], framework_names: list[str]) -> None:
    global _context, _bytes_at_start, _modules_at_start
    _bytes_at_start = _resident_bytes()
    sys.argv[1:] = ["a-readers-own", "--arguments"]  # which a call must not choke on
    seed_everything(0)  # NumPy imports its generators on first use, which each worker would repeat
    if "numpy" in framework_names:
        star_import("numpy")  # likewise a hundred modules
    _context = Context(library, Index(**index), framework_names, Watch(library))
    warm_up(_context)
    _modules_at_start = len(sys.modules)


def search(
    name: str,
    kind: str,
    framework: str | None,
    rejected: list[str],
    script: dict[str, Any] | None,
    fatal: dict[str, list[str]],
    derived: dict[str, Any],
) -> dict[str, Any]:
    """A call's `code`, `imports` and `source`, or the `reason`, `error` and best `attempt`.

    With a `script`, only the call that it makes is tried. `fatal` and `derived` hold what other
    workers have learnt since the last request.
    """
    _context.fatal.update(fatal)
    _context.derived.update(derived)
    known = len(_context.derived)
    adapter = frameworks.BY_NAME.get(framework or "") or Plain()

    def find() -> dict[str, Any]:
        finder = Finder(Target(name, kind), _context, adapter, rejected=rejected)
        found = finder.adopt(**script) if script else finder.find()
        if not isinstance(found, Found):
            return {"reason": found.reason, "error": found.message, "attempt": found.code}
        code, imports = publish.publish(name, kind, found.code, adapter)
        return {"code": code, "imports": imports, "source": found.source}

    reply = _guarded(name, kind, find)
    try:
        _context.watch.check_library()
    except StateChangedError:
        reply["spent"] = True
    return {**reply, "derived": dict(list(_context.derived.items())[known:])}


def prove(name: str, kind: str, code: str, imports: list[str]) -> dict[str, Any]:
    def run() -> dict[str, Any]:
        _context.watch.focus(name)
        return proof.verify(name, kind, code, imports, _context.watch)

    return _guarded(name, kind, run)


def _guarded(name: str, kind: str, task: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Run a task so that whatever happens in it costs its target alone."""
    _forbid_processes()
    try:
        mark("")
        resolve(name)
        reply = task()
        reply["has_imported"] = len(sys.modules) - _modules_at_start > _FEW_MODULES
        return {**reply, "spent": (kind == "function" and may_configure(name)) or _has_grown()}
    except StateChangedError as change:
        error = f"it changes {change}"
        return {"reason": reasons.STATE, "error": error, "fatal": last_mark(), "spent": True}
    except (Exception, SystemExit) as error:
        if "EVERYCALL_TRACEBACK" in os.environ:
            raise
        return {"reason": reasons.UNREADABLE, "error": describe_error(error), "spent": True}


def _has_grown() -> bool:
    """Whether earlier tasks still hold so much memory that a large model would not fit."""
    if _resident_bytes() - _bytes_at_start < _MAX_GROWTH:
        return False
    gc.collect()
    return _resident_bytes() - _bytes_at_start > _MAX_GROWTH


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGESIZE")
    except OSError:
        return 0


@cache
def _forbid_processes() -> None:
    sandbox.forbid_processes()
