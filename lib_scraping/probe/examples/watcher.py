"""Sees calls in two ways: those written in an example, and those made on its behalf."""

from __future__ import annotations

import contextlib
import copy
import datetime
import enum
import inspect
import numbers
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from types import CodeType, FrameType, MethodType
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import text_of
from everycall.lib_scraping.probe.examples.naming import code_of
from everycall.lib_scraping.probe.examples.spelling import (
    STYLES,
    Knowledge,
    Seen,
    Speller,
    receiver_of,
)
from everycall.lib_scraping.probe.verify import forms

_LOOKS_FOR_ONE_KEPT = 4
_ORIGINS_KEPT, _PARTS_KEPT, _STEPS_KEPT = 1500, 8, 4
# These read their caller's frame, which a wrapper would replace.
_UNWATCHABLE = {id(each) for each in (super, locals, globals, vars, dir, eval, exec, sys._getframe)}
_COPIERS = (pickle.loads, pickle.load, copy.copy, copy.deepcopy)
_VALUES = (numbers.Number, str, bytes, enum.Enum, datetime.date, datetime.time, datetime.timedelta)
_PLAIN = (type(None), bool, int, float, str, bytes, list, dict, tuple)

_Kind = tuple[str, bool, bool]
"""A callable's name, whether the call stops at its bare result, and whether it is indirect."""


class Watcher:
    def __init__(self, known: Knowledge, most: int = 2) -> None:
        """It keeps `most` calls of a kind. Past the first two, each must be unlike the others."""
        self._known, self.most = known, most
        self._outlines: set[tuple[_Kind, str]] = set()
        self._scripts: dict[_Kind, list[str]] = defaultdict(list)
        self._looks: Counter[_Kind] = Counter()
        self._is_writing = False
        self.events = 0
        """How many functions were entered or left: unlike time, the same in every run."""

    def sightings(self) -> dict[str, list[str]]:
        """For each callable, scripts that call it, the most promising first."""
        found: dict[str, list[str]] = defaultdict(list)
        for (name, *_), scripts in sorted(self._scripts.items()):
            found[name] += [each for each in sorted(scripts, key=len) if each not in found[name]]
        return found

    def wrap(self, callee: Any, written: str, scope: dict[str, Any]) -> Any:
        """What an example calls in place of `callee`. This also sees functions written in C."""
        if id(callee) in _UNWATCHABLE:
            return callee
        self._known.names.refresh()
        self._known.names.learn(callee, written, scope)

        def watched(*positional: Any, **keywords: Any) -> Any:
            seen = Seen(callee, positional, keywords)
            # Written first, as the call may change its arguments. Kept only if it returns.
            scripts = self._write(seen, is_indirect=False)
            result = callee(*positional, **keywords)
            self._keep(scripts)
            self._remember(result, seen)
            return result

        return watched

    def profile(self, frame: FrameType, event: str, _: object) -> None:
        """For `sys.setprofile`: sees what the library, `jit` or a test's base class calls."""
        self.events += not self._is_writing
        if event == "call" and (entry := self._known.names.functions.get(id(frame.f_code))):
            with contextlib.suppress(Exception):  # a generator that is resumed may lack arguments
                self._entered(frame, *entry)

    def _entered(self, frame: FrameType, function: Any, attribute: str | None) -> None:
        if self._is_writing:
            return
        positional, keywords = _arguments(frame, inspect.unwrap(function))
        if attribute is None or isinstance(function, staticmethod):
            seen = Seen(getattr(function, "__func__", function), positional, keywords)
        elif attribute != "__init__":
            method = MethodType(getattr(function, "__func__", function), positional[0])
            seen = Seen(method, positional[1:], keywords)
        elif code_of(type(positional[0]).__init__) is frame.f_code:
            seen = Seen(type(positional[0]), positional[1:], keywords)
            self._remember(positional[0], seen)
        else:
            return
        self._keep(self._write(seen, is_indirect=True))

    def _write(self, seen: Seen, is_indirect: bool) -> dict[_Kind, str]:
        scripts = {}
        self._is_writing = True
        try:
            for name, is_bare, call in self._subjects(seen):
                kind = (name, is_bare, is_indirect)
                kept = len(self._scripts.get(kind, ()))
                if kept >= self.most or self._looks[kind] >= _LOOKS_FOR_ONE_KEPT * self.most:
                    continue
                outline = (kind, self._outline(call))
                if kept < 2 or outline not in self._outlines:
                    self._outlines.add(outline)
                    self._looks[kind] += 1
                    spelled = (Speller(self._known, style).script(call) for style in STYLES)
                    scripts[kind] = "\n".join(dict.fromkeys(filter(None, spelled)))
        finally:
            self._is_writing = False
        return scripts

    def _outline(self, value: Any, depth: int = 0) -> str:
        """What tells a call from another: its options, and its tensors apart from their noise."""
        if framework := frameworks.of_tensor(value):
            made = self._known.origins.get(id(value))
            is_listed = made and made[1].positional and type(made[1].positional[0]) is list
            return f"{framework.describe(value)} {id(value) if is_listed else ''}"
        if isinstance(value, Seen):
            receiver = receiver_of(value.callee)
            used = value.callee if receiver is None else receiver
            made = self._known.origins.get(id(used))
            value = [made and made[1], *value.positional, *value.keywords.items()]
        if type(value) is dict:
            value = [*value.items()]
        if type(value) in (list, tuple) and depth < 4:
            return str([self._outline(item, depth + 1) for item in value[:_PARTS_KEPT]])
        return repr(value) if isinstance(value, _VALUES) else type(value).__name__

    def _keep(self, scripts: dict[_Kind, str]) -> None:
        for kind, script in scripts.items():
            if script and script not in self._scripts[kind]:
                self._scripts[kind].append(script)

    def _subjects(self, seen: Seen) -> Iterator[tuple[str, bool, Seen]]:
        """The callables that a call is an example of. `layer(x)` is one of the layer's class."""
        yield from ((name, True, seen) for name in self._names_of(seen.callee))
        receiver = receiver_of(seen.callee)
        used = seen.callee if receiver is None else receiver
        if (made := self._known.origins.get(id(used))) and not frameworks.of_tensor(used):
            framework = frameworks.of_module(type(used))
            runs_it = ("__call__", *(framework.forward_methods if framework else ()))
            if (method := text_of(seen.callee, "__name__")) in runs_it:
                seen = replace(seen, callee=used)
            is_run = forms.runs_module(type(used), used, method)
            if seen.callee is used or not isinstance(made[1].callee, type) or is_run:
                yield from ((name, False, seen) for name in self._names_of(made[1].callee))

    def _names_of(self, callee: Any) -> Iterator[str]:
        names, receiver = self._known.names, receiver_of(callee)
        if name := names.public(callee):
            yield name
        elif receiver is not None:
            is_class = isinstance(receiver, type)
            classes = map(names.public, (receiver if is_class else type(receiver)).__mro__)
            yield from (f"{cls}.{callee.__name__}" for cls in classes if cls)
            if is_class and (name := names.public(receiver)):  # a factory
                yield name
        elif id(code_of(callee)) in names.functions and (name := names.of(callee)):  # static
            yield name

    def _remember(self, result: Any, seen: Seen) -> None:
        parts = {"": result}
        if isinstance(result, tuple) and len(result) <= _PARTS_KEPT:
            fields = [f".{field}" for field in getattr(type(result), "_fields", ())]
            parts.update(
                zip(fields or map("[{}]".format, range(_PARTS_KEPT)), result, strict=False)
            )
        origins, receiver = self._known.origins, receiver_of(seen.callee)
        has_changed = result is None or result is receiver
        if has_changed and id(receiver) in origins and not frameworks.of_tensor(receiver):
            steps = self._known.steps.setdefault(id(receiver), [])
            steps += [seen] * (len(steps) < _STEPS_KEPT)
        if any(seen.callee is each for each in _COPIERS) and not frameworks.of_tensor(result):
            # Tests go on with a copy of the object that they have just made.
            alike = [made for thing, made in origins.values() if type(thing) is type(result)]
            seen = alike[-1] if alike else seen
        if type(result) is receiver:  # a factory may do more than construct
            origins.pop(id(result), None)
        for suffix, part in parts.items():
            if type(part) not in _PLAIN:
                origins.setdefault(id(part), (part, replace(seen, suffix=suffix)))
        while len(origins) > _ORIGINS_KEPT:
            del origins[oldest := next(iter(origins))]
            self._known.steps.pop(oldest, None)


def _arguments(frame: FrameType, function: Any) -> tuple[list[Any], dict[str, Any]]:
    """The arguments of a call that has just begun, less those that are at their defaults."""
    code: CodeType = frame.f_code
    given = inspect.getargvalues(frame)
    names = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults.update(function.__kwdefaults__ or {})
    more = given.locals[given.varargs] if given.varargs else ()
    by_position = [name for name in names if more or name not in defaults]
    keywords = {
        name: given.locals[name]
        for name in given.args
        if name not in by_position and given.locals[name] is not defaults.get(name, code)
    }
    keywords.update(given.locals[given.keywords] if given.keywords else {})
    return [*(given.locals[name] for name in by_position), *more], keywords
