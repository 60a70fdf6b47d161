"""Which methods of a class probably come before another."""

from __future__ import annotations

import dis
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import NamedTuple

from everycall.lib_scraping.calls.names import attribute_of, last_part
from everycall.lib_scraping.probe.search.related import relatives
from everycall.lib_scraping.probe.signatures.read import signatures_of

CALL = "__call__"
STATE = re.compile(r"(\w+_)?state|variables|carry")
"""Parameters through which a functional object is handed what its `init` has made."""

_KEPT, _DEPTH = 3, 3
# What each kind of evidence counts.
_NAMED, _SETS_THE_MISSING, _FEEDS, _SETS_WHAT_IS_READ, _CUSTOMARY = 8, 6, 5, 3, 2

_BEGINNINGS = (
    *("fit", "update", "update_state", CALL, "build", "compile", "adapt", "setup", "initialize"),
    *("start", "open", "append", "add", "write", "put", "push", "enqueue", "step"),
)
_INITS = ("init", "init_state", "initial_state", "get_initial_state", "initialize_carry")
_UNDOERS = re.compile(r"(reset|clear|close|del|delete|remove|pop|load|from|to)(_\w+)?")
_READERS = re.compile(r"(get|compute|aggregate|result|value|summary|finalize|total|mean)(_\w+)?")
_MUTATORS = frozenset({"append", "extend", "add", "update", "insert", "setdefault", "assign_add"})
_IS_TOO_EARLY = re.compile(
    r"\byet\b|\bfirst\b|\bbefore\b|NoneType|empty|no attribute|KeyError|\bnever\b"
    r"|not (been |be )?(\w+ed|built|set|run|open)\b|un(initiali|fitted|built)"
)


class Earlier(NamedTuple):
    method: str
    feeds: bool
    """Whether its result is probably an argument of the later method."""


def earlier_methods(cls: type, method: str, error: str) -> list[Earlier]:
    """The likeliest first. `error` is what `method` says when it is called on a new object."""
    others = [name for name in _methods(cls) if name != method]
    missing = set(re.findall(r"no attribute '(\w+)'", error))
    read = _touched(cls, method).reads
    feeders = set(_feeders(cls, method))
    scores: Counter[str] = Counter()
    for name in others:
        named = rf"[`'\"](\w*\.)?{name}(\(\))?[`'\"]|\b{name}\(|\bcall(ing)? \.?{name}\b"
        scores[name] += _NAMED * bool(re.search(named, error)) + _FEEDS * (name in feeders)
        if not _UNDOERS.fullmatch(name):
            written = _touched(cls, name).writes
            scores[name] += _SETS_THE_MISSING * bool(written & missing)
            scores[name] += _SETS_WHAT_IS_READ * bool(written & read)
        if name in _BEGINNINGS and (scores[name] or _IS_TOO_EARLY.search(error)):
            scores[name] += _CUSTOMARY
    custom = {name: place for place, name in enumerate(_BEGINNINGS)}
    ranked = sorted(+scores, key=lambda n: (-scores[n], custom.get(n, len(custom)), len(n), n))
    # A feeder's own call already holds the steps that it needs.
    ranked.sort(key=lambda name: name not in feeders)
    return [Earlier(name, name in feeders) for name in ranked[:_KEPT]]


def is_reader(method: str) -> bool:
    """Whether a method is named as if it reported on its object."""
    return bool(_READERS.fullmatch(last_part(method)))


@cache
def _methods(cls: type) -> list[str]:
    names = (name for name in dir(cls) if name == CALL or not name.startswith("_"))
    return [name for name in names if inspect.isroutine(attribute_of(cls, name))]


def _feeders(cls: type, method: str) -> Iterator[str]:
    yield from relatives.undone_by(method)
    if method in ("inverse", "backward"):
        yield CALL
    needed = [p for p in signatures_of(attribute_of(cls, method))[0].parameters if p.required]
    if any(STATE.fullmatch(parameter.name) for parameter in needed):
        yield from _INITS


class _Attributes(NamedTuple):
    reads: set[str]
    writes: set[str]


@cache
def _touched(cls: type, method: str, depth: int = _DEPTH) -> _Attributes:
    """The attributes that a method touches, itself or through the class's other methods."""
    touched = _Attributes(set(), set())
    for base in cls.__mro__:
        for code in _codes(vars(base).get(method)):
            touched.reads.update(code.co_names)
            touched.writes.update(_written(code))
    for name in sorted(touched.reads - {method}) if depth else ():
        if any(name in vars(base) for base in cls.__mro__):
            touched.reads.update(_touched(cls, name, depth - 1).reads)
            touched.writes.update(_touched(cls, name, depth - 1).writes)
    return touched


def _codes(member: object) -> Iterator[CodeType]:
    """A method's or a property's code, under each of its decorators."""
    for _ in range(_DEPTH + 2):
        if isinstance(code := attribute_of(member, "__code__"), CodeType):
            yield code
        inner = (attribute_of(member, name) for name in ("__wrapped__", "fget", "fn"))
        member = next((each for each in inner if each is not None), None)


@cache
def _written(code: CodeType) -> set[str]:
    """`self.x = ...`, `self.x[k] = ...` and `self.x.append(...)`."""
    written, loaded = set(), ""
    for step in dis.get_instructions(code):
        is_load = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if step.opname == "STORE_ATTR":
            written.add(step.argval)
        elif step.opname == "STORE_SUBSCR" or (is_load and step.argval in _MUTATORS):
            written.add(loaded)
        elif is_load:
            loaded = step.argval
    return written
