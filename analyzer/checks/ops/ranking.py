"""Which operators a library needs, and in what order a backend should implement them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from everycall.analyzer.checks.model import FORMAT, Operators
from everycall.lib_scraping.frameworks import ADAPTERS

_PREFIXES = [re.escape(prefix) for adapter in ADAPTERS for prefix in adapter.operator_prefixes]
_QUALIFIERS = re.compile(f"^({'|'.join(_PREFIXES)})|_p$")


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


def rank(found: Operators, supported: Collection[str] = ()) -> Ranking:
    """An API needs all that its call and its samples run."""
    needs = defaultdict[tuple[str, str | None], set[str]](set)
    calls = Counter[str]()
    for usage in (usage for usage in found.usages if usage.operators):
        needs[usage.name, usage.framework].update(usage.operators)
        calls.update(usage.operators)
    apis = Counter(name for needed in needs.values() for name in needed)
    have = _matching(apis, supported)
    blocked = [(name, missing) for (name, _), needed in needs.items() if (missing := needed - have)]
    ready = len(needs) - len(blocked)
    return Ranking(
        library=found.library,
        version=found.version,
        apis=len(needs),
        ready=ready,
        operators=[
            Operator(name, apis[name], calls[name], name in have)
            for name in sorted(apis, key=lambda name: (-apis[name], -calls[name], name))
        ],
        plan=list(_plan(blocked, ready)),
        failed={usage.name: usage.error for usage in found.usages if usage.error},
    )


def unknown(supported: Collection[str], operators: Collection[str]) -> list[str]:
    """The names and patterns that stand for none of these operators."""
    spellings = {spelling for operator in operators for spelling in _spellings(operator)}
    return [
        name.lstrip("!")
        for name in supported
        if (plain := _plain(name)) not in spellings
        and not (_is_pattern(plain) and any(fnmatchcase(s, plain) for s in spellings))
    ]


def _matching(operators: Collection[str], supported: Collection[str]) -> set[str]:
    """An overload's own verdict goes before its operator's, and that before a pattern's."""
    ordered = sorted(supported, key=lambda name: name.startswith("!"))
    verdicts = {_plain(name): not name.startswith("!") for name in ordered}
    patterns = sorted(filter(_is_pattern, verdicts), key=len, reverse=True)

    def is_supported(operator: str) -> bool:
        spellings = _spellings(operator)
        named = [spelling for spelling in spellings if spelling in verdicts]
        named += [p for p in patterns if any(fnmatchcase(s, p) for s in spellings)]
        return bool(named) and verdicts[named[0]]

    return set(filter(is_supported, operators))


def _spellings(operator: str) -> list[str]:
    """`add`, `aten::add` and `torch.ops.aten.add` each stand for every overload of `aten.add`."""
    parts = operator.lower().split(".")
    spellings = (".".join(parts[start:end]) for end in (None, 2) for start in (0, 1))
    return list(filter(None, spellings))


def _plain(name: str) -> str:
    return _QUALIFIERS.sub("", name.lstrip("!").lower().replace("::", ".").strip(".:"))


def _is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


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
