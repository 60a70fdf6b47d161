"""Runs a language model's answer, and says what it did. The worker is not used again."""

from __future__ import annotations

import traceback
from dataclasses import replace

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import execute
from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe import sandbox, tasks
from everycall.lib_scraping.probe.examples.as_written import run_as_written
from everycall.lib_scraping.probe.llm.describe import signature_text, source_text
from everycall.lib_scraping.probe.messages import LLM, Rehearsal
from everycall.lib_scraping.probe.run.runner import describe_error
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.verify import witness

_FRAMES = 6


def rehearse(name: str, kind: str, framework: str | None, script: str) -> Rehearsal:
    sandbox.forbid_processes()
    adapter = frameworks.BY_NAME.get(framework or "") or Plain()
    look_up = tasks.context().looking_up_near(Target(name, kind).near)
    try:
        code, candidate, outcome = run_as_written(script, name, kind, adapter, look_up)
    except Exception as error:
        return Rehearsal(traceback=describe_error(error))
    result = outcome.results[-1] if outcome.results and kind != "method" else None
    found = Rehearsal(code, is_idle=kind == "class" and callable(result))
    if (holder := frameworks.of_module(type(result))) and holder.defines_forward(type(result)):
        forward = holder.module_call(result).forward
        text = source_text(forward) or signature_text("forward", forward)
        found = found._replace(forward=text, is_idle=True)
    if not outcome.error:
        return found._replace(candidate=replace(candidate, source=LLM))
    return found._replace(
        traceback=_traceback(outcome.error, code), raiser=_raiser(outcome.error, name)
    )


def _traceback(error: BaseException, code: str) -> str:
    """Without this machine's paths: they are private, and would make each question a new one."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == execute.FILE]
    lines = ["Traceback (most recent call last):"] * bool(own)
    for frame in own[:1]:
        lines += ["  In your code", "    " + code.splitlines()[(frame.lineno or 1) - 1].strip()]
    below = frames[frames.index(own[0]) :] if own else []
    for frame in [f for f in below if f not in own and f.filename != witness.__file__][-_FRAMES:]:
        file = frame.filename.rpartition("/")[2]
        lines += [f'  File "{file}", line {frame.lineno}, in {frame.name}', f"    {frame.line}"]
    return "\n".join([*lines, describe_error(error)])


def _raiser(error: BaseException, name: str) -> str:
    """The source of the library's innermost function on the way to an error, if it is a helper."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    own = [f.f_code for f in frames if root_of(str(f.f_globals.get("__name__"))) == root_of(name)]
    return source_text(own[-1]) if own and own[-1].co_name != last_part(name) else ""
