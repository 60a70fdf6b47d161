"""Which of a library's APIs can ever run some given functions.

Code can run a function only if it can get hold of it. So this follows the references that exist
once the library is imported: from a function to all that its code names, and from any other object
to all that it holds. Tables, decorators and subclasses thus need no rules of their own.
"""

from __future__ import annotations

import builtins
import contextlib
import dis
import gc
import importlib.util
import inspect
import linecache
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from everycall.lib_scraping.calls.names import found_at, root_of

_ANYTHING = object()
"""What code refers to if it can find objects by a name that it computes."""
_MOST_DOTS = 12
_FINDERS = (eval, exec, __import__, sys.modules)
_FINDING = {"import_module", "__subclasses__", "locate", "entry_points"}
_ABOUT_A_MODULE = ("__builtins__", "__loader__", "__spec__")
_OWN_GLOBALS = {"globals", "__globals__", "f_globals"}


class Place(NamedTuple):
    file: str
    first: int
    last: int
    method: str | None
    """Its name, if it is a method that code can call by name on any object that it is given."""

    def holds(self, code: CodeType) -> bool:
        return code.co_filename == self.file and self.first <= code.co_firstlineno <= self.last


@dataclass(frozen=True)
class Reach:
    """Of one function."""

    apis: dict[str, int]
    """Those that refer to it, each with the number of references in between."""
    is_hidden: bool
    """Whether it may be run in a way that no reference shows, as by a compiler or a registry."""


@dataclass(frozen=True)
class Survey:
    functions: list[Reach]
    unbounded: list[str]
    """The APIs that can get hold of anything."""
    on_import: dict[str, list[int]]
    """The lines that importing the library runs, inside the functions of the places' files."""


def survey(apis: Sequence[str], packages: Sequence[str], places: Sequence[Place]) -> Survey:
    """Call this where the library is not yet imported. `packages` are the checkout's."""
    with _watching({place.file for place in places}) as ran:
        things = {name: [found_at(name), found_at(name.rpartition(".")[0])] for name in apis}
    held = {name: [t for t in own if not _is_module(t)] for name, own in things.items()}
    graph = _Graph(packages)
    public = [
        value
        for name, module in graph.loaded.items()
        for attribute, value in list(vars(module).items())
        if "._" not in f".{name}.{attribute}" and not _is_module(value)
    ]
    graph.follow([*public, *(thing for own in held.values() for thing in own)])
    files = {vars(module).get("__file__") for module in graph.loaded.values()}

    def near(targets: Iterable[object]) -> dict[str, int]:
        steps = graph.steps_to(targets)
        found = {name: [steps[id(t)] for t in own if id(t) in steps] for name, own in held.items()}
        return {name: min(own) for name, own in found.items() if own}

    def reach(place: Place) -> Reach:
        own = [function for function in graph.words if place.holds(function.__code__)]
        callers = [function for function, words in graph.words.items() if place.method in words]
        is_hidden = place.file in linecache.cache or (place.file in files and not own)
        return Reach(near([*own, *callers]), is_hidden)

    return Survey([*map(reach, places)], [*near([_ANYTHING])], {f: sorted(ran[f]) for f in ran})


def loaded_by(apis: Sequence[str]) -> list[str]:
    """The modules that are loaded once these are, in order. The standard library's do no harm."""
    for name in apis:
        found_at(name)
    return [name for name in sys.modules if root_of(name) not in sys.stdlib_module_names]


@contextlib.contextmanager
def _watching(files: set[str]) -> Iterator[dict[str, set[int]]]:
    ran: dict[str, set[int]] = {file: set() for file in files}

    def on_call(frame: FrameType, *_: object) -> Any:
        is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        return on_step if is_function and frame.f_code.co_filename in files else None

    def on_step(frame: FrameType, *_: object) -> Any:
        ran[frame.f_code.co_filename].add(frame.f_lineno or 0)
        return on_step

    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield ran
    finally:
        sys.settrace(None)


class _Graph:
    def __init__(self, packages: Sequence[str]) -> None:
        self._packages = set(packages)
        self.loaded = {
            name: module
            for name, module in list(sys.modules.items())
            if self._is_own(name) and _is_module(module)
        }
        self.words: dict[FunctionType, set[str]] = {}
        """Each of the checkout's functions that was met, with the names and strings in its code."""
        self._met: dict[int, object] = {}
        self._holders: defaultdict[int, list[int]] = defaultdict(list)

    def follow(self, things: Iterable[object]) -> None:
        pending = list(things)
        while pending:
            if id(thing := pending.pop()) not in self._met:
                self._met[id(thing)] = thing
                for held in self._held_by(thing):
                    self._holders[id(held)].append(id(thing))
                    pending.append(held)

    def steps_to(self, targets: Iterable[object]) -> dict[int, int]:
        """By `id`, how far each object that leads to one of these is from it."""
        steps = dict.fromkeys(map(id, targets), 0)
        pending = deque(steps)
        while pending:
            for holder in self._holders[held := pending.popleft()]:
                if holder not in steps:
                    steps[holder] = steps[held] + 1
                    pending.append(holder)
        return steps

    def _is_own(self, module: object) -> bool:
        return isinstance(module, str) and root_of(module) in self._packages

    def _held_by(self, thing: Any) -> Iterable[object]:
        """Other packages' modules, classes and globals are taken to hold nothing of ours."""
        if any(thing is finder for finder in _FINDERS):
            return [_ANYTHING]
        if type(thing) is FunctionType:
            own = [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, thing.__dict__]
            is_own = self._is_own(thing.__globals__.get("__name__"))
            return [*own, *(self._named_by(thing) if is_own else ())]
        if _is_module(thing):
            members = list(vars(thing).items()) if self._is_own(vars(thing).get("__name__")) else []
            return [value for name, value in members if name not in _ABOUT_A_MODULE]
        if type(thing) is dict and "__spec__" in thing:  # some function's globals
            return [sys.modules.get(thing.get("__name__", ""))]
        if issubclass(type(thing), type):
            home = vars(thing).get("__module__")
            if not self._is_own(home) and found_at(f"{home}.{thing.__qualname__}") is thing:
                return ()
        return [held for held in gc.get_referents(thing) if type(held) not in (str, int, float)]

    def _named_by(self, function: FunctionType) -> Iterator[object]:
        codes, words = [function.__code__], self.words.setdefault(function, set())
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
            words.update(code.co_names, (each for each in code.co_consts if type(each) is str))
            steps = [s for s in dis.get_instructions(code) if s.opname != "EXTENDED_ARG"]
            for at, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    start = function.__globals__.get(step.argval, vars(builtins).get(step.argval))
                    found = self._behind_dots(start, steps[at + 1 : at + _MOST_DOTS])
                    if found is not sys.modules or not self._names_another(steps[at + 2 : at + 4]):
                        yield found
                elif step.opname == "IMPORT_NAME":
                    level, names = steps[at - 2].argval, steps[at - 1].argval
                    yield from self._imported(
                        "." * level + step.argval, names, function.__globals__
                    )
        if words & _FINDING or ({"sys", "modules"} <= words and "sys" not in function.__globals__):
            yield _ANYTHING
        if words & _OWN_GLOBALS:
            yield function.__globals__

    def _names_another(self, steps: Iterable[dis.Instruction]) -> bool:
        """Whether these steps load the name of another package, as in `sys.modules.get("PIL")`."""
        texts = (s.argval for s in steps if s.opname == "LOAD_CONST" and type(s.argval) is str)
        return any(root_of(text).isidentifier() and not self._is_own(text) for text in texts)

    def _imported(
        self, name: str, names: Sequence[str] | None, scope: Mapping[str, Any]
    ) -> Iterator[object]:
        """A module that is not loaded yet may do anything when it is."""
        name = importlib.util.resolve_name(name, scope.get("__package__"))
        if not self._is_own(name):
            return
        if name not in self.loaded:
            yield _ANYTHING
        elif not names:
            yield from (self.loaded[name], self.loaded[root_of(name)])
        else:
            yield from (vars(self.loaded[name]).get(each, _ANYTHING) for each in names)

    def _behind_dots(self, thing: Any, steps: Iterable[dis.Instruction]) -> object:
        """`package.module.f` gets hold of `f` alone. A module that is used whole gives its all."""
        for step in steps:
            if not _is_module(thing) or step.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                break
            lazy = _ANYTHING if self._is_own(vars(thing).get("__name__")) else None
            thing = vars(thing).get(step.argval, lazy)
        return thing


def _is_module(thing: object) -> bool:
    return issubclass(type(thing), ModuleType)
