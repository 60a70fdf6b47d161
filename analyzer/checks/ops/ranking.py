"""Which operators a library needs, and in what order a backend should implement them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from analyzer.checks.model import FORMAT, Operators
from lib_scraping.errors import InputError
from lib_scraping.files import read_text

_COMMENT = re.compile(r"#.*")
_SCHEMA = re.compile(r"(?<=\w)\(.*")  # aten::add.Tensor(Tensor self, ...) -> Tensor
_NAME = re.compile(r"[\w*][\w*?.:-]*")
_QUALIFIERS = re.compile(r"^(torch\.ops|(tf|tensorflow)\.raw_ops|(jax\.)?lax)\.|_p$")


class Operator(Struct, frozen=True):
    name: str
    apis: int
    """How many APIs need it."""
    calls: int
    """How often it ran, in all of them."""
    supported: bool


class Step(Struct, frozen=True):
    operator: str
    unblocks: list[str]
    """The APIs that need nothing else, once this and the steps before it are done."""
    ready: int
    """How many APIs can run then."""


class Ranking(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    library: str
    version: str | None
    apis: int
    """How many APIs ran an operator. One that several frameworks serve counts for each."""
    ready: int
    """How many of them need only supported operators."""
    operators: list[Operator]
    plan: list[Step]
    failed: dict[str, str]
    """The APIs whose call did not finish, each with its error."""


def read_supported(path: Path) -> list[str]:
    """Operator names or patterns, however a list of them is punctuated: text, CSV, JSON, YAML."""
    text = _SCHEMA.sub("", _COMMENT.sub("", read_text(path)))
    names = _NAME.findall(text)
    if "\0" in text:
        raise InputError(f"{path} is not text. It should name one operator a line.")
    return names


def rank(found: Operators, supported: Collection[str] = ()) -> Ranking:
    usages = [usage for usage in found.usages if usage.operators]
    apis = Counter(name for usage in usages for name in usage.operators)
    calls = sum((Counter(usage.operators) for usage in usages), Counter[str]())
    have = _matching(apis, supported)
    blocked = [(u.name, missing) for u in usages if (missing := u.operators.keys() - have)]
    ready = len(usages) - len(blocked)
    return Ranking(
        library=found.library,
        version=found.version,
        apis=len(usages),
        ready=ready,
        operators=[
            Operator(name, apis[name], calls[name], name in have)
            for name in sorted(apis, key=lambda name: (-apis[name], -calls[name], name))
        ],
        plan=list(_plan(blocked, ready)),
        failed={usage.name: usage.error for usage in found.usages if usage.error},
    )


def _matching(operators: Collection[str], supported: Collection[str]) -> set[str]:
    """`add`, `aten::add` and `torch.ops.aten.add` each stand for every overload of `aten.add`."""
    names = {_QUALIFIERS.sub("", name.lower().replace("::", ".").strip(".:")) for name in supported}
    patterns = [name for name in names if "*" in name or "?" in name]

    def is_named(operator: str) -> bool:
        parts = operator.lower().split(".")
        spellings = {".".join(parts[start:end]) for start in (0, 1) for end in (2, None)} - {""}
        by_pattern = (fnmatchcase(s, pattern) for s in spellings for pattern in patterns)
        return bool(spellings & names) or any(by_pattern)

    return set(filter(is_named, operators))


def _plan(blocked: Sequence[tuple[str, set[str]]], ready: int) -> Iterator[Step]:
    """Greedily, what unblocks the most APIs; among equals, what brings the others nearest."""
    while blocked:
        frees, nearness = Counter[str](), dict[str, float]()
        for _, missing in blocked:
            for operator in missing:
                frees[operator] += len(missing) == 1
                nearness[operator] = nearness.get(operator, 0) + 1 / len(missing)
        best = min(nearness, key=lambda operator: (-frees[operator], -nearness[operator], operator))
        unblocked = [name for name, missing in blocked if missing == {best}]
        blocked = [(name, missing - {best}) for name, missing in blocked if missing != {best}]
        ready += len(unblocked)
        yield Step(best, unblocked, ready)
