"""Callables whose names say that they take the same arguments as a target, or make its input."""

from __future__ import annotations

import re
from collections.abc import Iterator

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import found_at, last_part, resolve
from everycall.lib_scraping.calls.parse import bind, parse_last_call
from everycall.lib_scraping.calls.values import Value
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.search.starts import Target

_DECORATION = re.compile(r"_copy$|^unsafe_|^native_|^Lazy|^Random|_?[vV]\d$")
_LITERAL = re.compile(r"'[^']*'|[-\d.,() ]+|True|False")
# What undoes a thing is named after what does it. Case and underscores are ignored afterwards.
_UNDOES = (
    (r"(\w+?)(_to_|2)(\w+)", r"\3\2\1"),
    (r"(\w*)decode(\w*)", r"\1encode\2"),
    (r"(\w*)(?:deserialize|parse)(\w*)", r"\1serialize\2"),
    (r"(\w*?)from(_\w+)", r"\1to\2"),
    (r"set(_\w+)", r"get\1"),
    (r"(\w*)loads", r"\1dumps"),
    (r"(?:un|de|inv(?:erse)?_?|i)(\w{3,})", r"\1"),
    (r"(\w+)_(?:inverse|inv|solve|unpack)", r"\1"),
)


def siblings(target: Target, index: Index) -> list[Target]:
    """Those that probably take the same arguments: `abs` for `abs_`, `rotate` for `Rotate`."""
    word = last_part(target.name)
    if target.kind == "method" and frameworks.of_module(resolve(target.owner)):
        return [Target(target.owner, "class")]
    words = dict.fromkeys((word, _DECORATION.sub("", word)))
    names = [name for each in words for name in index.called(each) if name != target.name]
    found = map(Target.named, filter(_exists, names[:2]))
    return sorted(found, key=lambda sibling: sibling.kind != "function")[:1]


def counterparts(target: Target, index: Index) -> Iterator[str]:
    """Those whose result it probably takes: `encode` for `decode`, `b_to_a` for `a_to_b`."""
    for word in undone_by(last_part(target.name)) if target.kind == "function" else ():
        names = index.called(word)
        beside = [name for name in names if name.rpartition(".")[0] == target.owner]
        yield from filter(_exists, (beside or names)[:1])


def undone_by(word: str) -> Iterator[str]:
    for pattern, counterpart in _UNDOES:
        if match := re.fullmatch(pattern, word, re.IGNORECASE):
            yield match.expand(counterpart)


def _exists(name: str) -> bool:
    return found_at(name) is not None


def settings_in(counterpart: Target, code: str) -> dict[str, Value]:
    """The arguments of a call that are plain words and numbers, by name."""
    named = borrowed_arguments(counterpart, code).items()
    return {key: value for key, value in named if "#" not in key and _LITERAL.fullmatch(value.text)}


def borrowed_arguments(sibling: Target, code: str) -> dict[str, Value]:
    """A sibling's arguments by name, and those that it computes on also by `#position`."""
    call = parse_last_call(code)
    first = (
        bind(call.steps[0], sibling.signatures[0]) if call.steps[0].callee == sibling.name else None
    )
    arguments = dict(first.arguments) if first else {}
    fed = call.steps[-1] if sibling.kind == "class" and len(call.steps) > 1 else first
    for position, value in enumerate(fed.arguments.values() if fed else ()):
        arguments[f"#{position}"] = value
    return arguments
