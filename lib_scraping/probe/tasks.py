"""The calls that a scrape makes into its workers."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import resolve
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe import sandbox
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.examples.as_written import run_as_written
from everycall.lib_scraping.probe.host.channel import last_mark, mark
from everycall.lib_scraping.probe.messages import (
    Candidate,
    Failure,
    Found,
    Proof,
    PublicCallable,
    Reply,
    Snippet,
)
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import describe_error
from everycall.lib_scraping.probe.run.scope import star_import
from everycall.lib_scraping.probe.run.state import StateChangedError, Watch, may_configure
from everycall.lib_scraping.probe.run.subjects import seed_everything
from everycall.lib_scraping.probe.search import finder, obstacle
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.search.warm_up import warm_up
from everycall.lib_scraping.probe.verify import forms, proof, publish

_MAX_GROWTH = 500 << 20
_FEW_MODULES = 10

_context: Context
_bytes_at_start: int
_modules_at_start: int


def prepare(library: str, index: Index, framework_names: list[str]) -> None:
    global _context, _bytes_at_start, _modules_at_start
    _bytes_at_start = _resident_bytes()
    sys.argv[1:] = ["a-readers-own", "--arguments"]  # which a call must not choke on
    seed_everything(0)
    if "numpy" in framework_names:
        star_import("numpy")  # a hundred modules, which each worker would import again
    _context = Context(library, index, framework_names, Watch(library))
    warm_up(_context)
    _modules_at_start = len(sys.modules)


def context() -> Context:
    """What `prepare` has set up."""
    return _context


def search(
    target: PublicCallable,
    framework: str | None,
    rejected: list[str],
    snippet: Snippet | None,
    without: tuple[str, ...],
    fatal: dict[str, tuple[str, str]],
    derived: dict[str, list[str]],
) -> Reply[Candidate]:
    """With a `snippet`, only the call that it makes is tried. No rule in `without` is used.

    `fatal` and `derived` hold what other workers have learnt since the last request.
    """
    name, kind, _ = target
    _context.fatal.update(fatal)
    _context.derived.update(derived)
    known = len(_context.derived)
    adapter = frameworks.BY_NAME.get(framework or "") or Plain()

    def find() -> Candidate | Failure:
        if snippet and not snippet.may_repair:
            look_up = _context.looking_up_near(Target(name, kind).near)
            _context.watch.focus(name)
            _, candidate, outcome = run_as_written(snippet.code, name, kind, adapter, look_up)
            _context.watch.check()
            if not outcome.error:
                return replace(candidate, source=snippet.source)
            if forms.NEVER_RUN not in outcome.message:  # which a search for its input may mend
                return Failure(reasons.reason_for(outcome.error), outcome.message, outcome.code)
        subject = Target(name, kind)
        search = finder.Finder(subject, _context, adapter, rejected=rejected, without=without)
        found = search.adopt(snippet.code, snippet.source) if snippet else search.find()
        if not isinstance(found, finder.Found):
            advice = obstacle.advice(subject, found, adapter)
            return Failure(found.reason, found.message, found.code, *advice)
        published = publish.publish(name, kind, found.code, adapter, found.source)
        return replace(published, rules=found.rules)

    reply = _guarded(target, find)
    try:
        _context.watch.check_library()
    except StateChangedError:
        reply.is_spent = True
    reply.derived = dict(list(_context.derived.items())[known:])
    return reply


def prove(target: PublicCallable, candidate: Candidate) -> Reply[Proof]:
    def run() -> Proof | Failure:
        _context.watch.focus(target.name)
        return proof.verify(target.name, target.kind, candidate, _context.watch)

    return _guarded(target, run)


def _guarded(target: PublicCallable, task: Callable[[], Found | Failure]) -> Reply[Found]:
    """Run a task so that whatever happens in it costs its target alone."""
    _forbid_processes()
    try:
        mark("")
        resolve(target.name)
        reply: Reply[Found] = Reply(task())
        reply.has_imported = len(sys.modules) - _modules_at_start > _FEW_MODULES
        reply.is_spent = (target.kind == "function" and may_configure(target.name)) or _has_grown()
        return reply
    except StateChangedError as change:
        return Reply(Failure(reasons.STATE, f"it changes {change}"), last_mark(), is_spent=True)
    except (Exception, SystemExit) as error:
        if "EVERYCALL_TRACEBACK" in os.environ:
            raise
        return Reply(Failure(reasons.UNREADABLE, describe_error(error)), is_spent=True)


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
