"""Learns a callable's arguments by watching the library itself call it.

A helper's config dict or its four tensors of related shapes cannot be guessed, but the model that
uses the helper is often easy to call.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator

from everycall.lib_scraping.calls.names import found_at, text_of
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.probe.discover.index import Index, nearest
from everycall.lib_scraping.probe.examples.naming import Names, code_of
from everycall.lib_scraping.probe.examples.reduce import statements_of
from everycall.lib_scraping.probe.examples.spelling import Knowledge
from everycall.lib_scraping.probe.examples.watcher import Watcher
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.runner import FullNames, Runner
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.starts import Target, from_script

_CALLERS_TRIED, _LEVELS, _FOLLOWED = 3, 3, 4


def calls_made(problem: Problem) -> list[Program]:
    """The target's calls by the first of its callers that can be run."""
    target, context = problem.target, problem.context
    code = code_of(target.thing.__init__ if target.kind == "class" else target.thing)
    if not code or target.kind == "method":  # only a call into Python code can be seen
        return []
    for caller in map(Target.named, _callers(target.name, context.index)[:_CALLERS_TRIED]):
        if (call := problem.caller_call(caller)) and (seen := _watch(call, problem)):
            statements = [each for script in seen[:2] for each in statements_of(script)]
            return from_script(statements, target, context, problem.guesser)
    return []


def _callers(name: str, index: Index) -> list[str]:
    """Direct and indirect ones. Those with an example come first, since they are likely to run."""
    found, level = [name], [name]
    for _ in range(_LEVELS):
        users = dict.fromkeys(user for each in level for user in _users(each, index))
        level = [user for user in users if user not in found][:_FOLLOWED]
        found += level
    first, *others = found[1:] or [""]
    others.sort(key=lambda caller: ">>>" not in text_of(found_at(caller), "__doc__"))
    return [caller for caller in (first, *others) if found_at(caller) is not None]


def _users(name: str, index: Index) -> Iterator[str]:
    yield from nearest(index.users.get(text_of(found_at(name), "__name__"), []), name)


def _watch(code: str, problem: Problem) -> list[str]:
    target, context = problem.target, problem.context
    step = f"{code}  # watched"  # which is slower, and so may hang where the bare call does not
    if step in context.fatal:
        return []
    classes = (n for n in context.index.beside(target.name) if isinstance(found_at(n), type))
    names = Names([target.name, *classes], own_folder="\0")
    names.refresh()
    watcher, call = Watcher(Knowledge(names, {}, {})), parse_last_call(code)
    mark(step)
    sys.setprofile(watcher.profile)
    try:
        Runner(problem.framework, FullNames()).run(call, code, seed=0)
    finally:
        sys.setprofile(None)
    context.watch.check()
    return watcher.sightings().get(target.name, [])
