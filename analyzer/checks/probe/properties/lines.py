"""Finds the line of the library that causes a failure, by watching its variables."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare, far_apart
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.parts import is_tensor
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.calls.trees import flat

_MOST_LINES = 1500
# A wrapper's line is shared by APIs that have nothing else in common.
_PASSES_ON = re.compile(r"\(.*\*\w*args")


def of_definition(subject: Subject, target: Any = None) -> SourceLine | None:
    """Where the API, or another `target`, is defined, if that is in Python."""
    with contextlib.suppress(Exception):
        target = inspect.unwrap(target or subject.target)
        source, start = inspect.getsourcelines(target)
        start += next(at for at, text in enumerate(source) if re.match(r"\s*(def|class) ", text))
        return _line(subject, inspect.getsourcefile(target) or "", start)
    return None


def of_error(subject: Subject, run: Run) -> SourceLine | None:
    with subject.ready(run) as end:
        try:
            end()
        except (Exception, SystemExit) as error:
            stack = reversed([*traceback.walk_tb(error.__traceback__)])
            own = (_line(subject, frame.f_code.co_filename, number) for frame, number in stack)
            return next(filter(None, own), None)
    return None


def of_backward(subject: Subject, run: Run) -> SourceLine | None:
    """The first whose derivative raises or is not finite, where tensors keep their history."""
    nodes: dict[Any, SourceLine] = {}
    begun, found = list[SourceLine](), list[SourceLine]()

    def check(line: SourceLine, slopes: Any, _: object) -> None:
        found.extend(line for x in slopes if x is not None and not x.isfinite().all())

    def look(line: SourceLine, variables: dict[str, Any]) -> None:
        pending = [getattr(x, "grad_fn", None) for x in variables.values() if is_tensor(x)]
        for node in (node for node in pending if node is not None and node not in nodes):
            nodes[node] = line
            node.register_prehook(lambda _: begun.append(line))
            node.register_hook(partial(check, line))
            pending += (earlier for earlier, _ in node.next_functions)

    with subject.ready(run) as end:
        _watch(subject, end, look)
    return next(iter(found or begun[-1:]), None)


def run_by(subject: Subject, run: Run) -> set[SourceLine]:
    found: set[SourceLine] = set()
    with subject.ready(run) as end:
        _watch(subject, end, lambda line, _: found.add(line))
    return found


def files_run_by(subject: Subject) -> str:
    """The whole text of the library's files that the call enters."""
    folder, files = Path(_home(subject)).parent, {line.file for line in run_by(subject, Run())}
    return "".join(text for file in files for text in linecache.getlines(str(folder / file)))


def of_write(subject: Subject) -> SourceLine | None:
    """The first after which the arguments are not what they were."""
    with subject.ready(Run()):
        args, kwargs = subject.scope.evaluate(subject.arguments)
        function = subject.scope.evaluate(subject.callee)
        before, found = leaves((args, kwargs)), list[SourceLine]()

        def look(line: SourceLine, _: object) -> None:
            if not found and compare(before, leaves((args, kwargs)), EXACT):
                found.append(line)

        _watch(subject, lambda: function(*args, **kwargs), look)
    return next(iter(found), None)


def are_far(want: Leaf, got: Leaf) -> bool:
    if list(want.shape or ()) != list(got.shape or ()) or want.unread or got.unread:
        return False
    sizes = (abs(x.real) for x in want.tolist() if abs(x.real) < float("inf"))
    return bool(far_apart(want, got, (1e-2, max(1e-5, 1e-3 * max(sizes, default=0)))))


def where_they_part(
    subject: Subject, one: Run, other: Run, differ: Callable[[Leaf, Leaf], object] = are_far
) -> SourceLine | None:
    """The first line that leaves, or returns, tensors that `differ` between the runs."""
    theirs = _assigned(subject, one)
    own = _assigned(subject, other).items()
    return next((key[0] for key, got in own if key in theirs and differ(theirs[key], got)), None)


def _assigned(subject: Subject, run: Run) -> dict[tuple[SourceLine, str, int], Leaf]:
    """Each new value of a variable, under its line, its name, and how often these came before."""
    found, counts = {}, Counter[object]()
    known: dict[int, tuple[object, Leaf]] = {}

    def look(line: SourceLine | None, variables: dict[str, Any]) -> None:
        for name, value in variables.items():
            if not is_tensor(value) or not (leaf := leaves(value)[0]).is_numeric:
                continue
            was, known[id(value)] = known.get(id(value)), (value, leaf)
            # What is written into an array may be lost, and leave it as it was.
            is_written = line and line.text.startswith(f"{name}[")
            if line and (not was or is_written or compare([was[1]], [leaf], EXACT)):
                counts[line, name] += 1
                found[line, name, counts[line, name]] = leaf

    with subject.ready(run) as end:
        look(None, {name: subject.scope.names[name] for name in subject.inputs})
        _watch(subject, end, look)
    return found


def _watch(
    subject: Subject, call: Callable[[], object], look: Callable[[SourceLine, dict[str, Any]], None]
) -> None:
    """After each line of the library, `look` at it and at its function's variables."""
    left = _MOST_LINES

    def enter(frame: FrameType, *_: object) -> Any:
        file, line = frame.f_code.co_filename, None

        def step(frame: FrameType, event: str, returned: object) -> Any:
            nonlocal line, left
            if line and left > 0:
                left -= 1
                results = flat(returned) if event == "return" else ()
                look(line, {**frame.f_locals, **{str(at): x for at, x in enumerate(results)}})
            line = _line(subject, file, frame.f_lineno)
            return step

        return step if left > 0 and file.startswith(_home(subject)) else None

    before = sys.gettrace()
    sys.settrace(enter)
    try:
        with contextlib.suppress(Exception, SystemExit):
            call()
    finally:
        sys.settrace(before)


def _home(subject: Subject) -> str:
    """The library's folder, or its one file."""
    root = sys.modules.get(root_of(subject.source.name))
    folder = next(iter(getattr(root, "__path__", ())), None)
    return f"{folder}/" if folder else getattr(root, "__file__", None) or "\0"


def _line(subject: Subject, file: str, number: int) -> SourceLine | None:
    text = linecache.getline(file, number or 0).strip()
    if not file.startswith(home := _home(subject)) or not text:
        return None
    if _PASSES_ON.search(text) and not text.startswith("def "):
        return None
    return SourceLine(Path(file).relative_to(Path(home).parent).as_posix(), number, text[:200])
