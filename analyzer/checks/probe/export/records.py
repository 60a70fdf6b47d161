"""An observation in a few lines of JSON, and what it means for a later one to agree with it.

A record has a key for each leaf, such as `result[0]`. Its value is the leaf's form and elements,
or the form alone if the elements are not checked, or null if nothing is.
"""

from __future__ import annotations

import cmath
import math
import re
import zlib
from collections.abc import Container, Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.probe.observe.comparison import TOLERANCES, Place
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import Oracle, unsteady, without

Record = dict[str, Any]

_IN_FULL, _SPACED, _LONGEST_TEXT = 6, 3, 60
_MOST_LEAVES, _MOST_UNTOUCHED = 24, 12
_USUAL = "float32"
"""The precision of a record that names none."""
_OTHERS = " (the other parts)"
_KEY = re.compile(r"(result|inputs|state|gradients)(.*)", re.DOTALL)


def record_of(seen: Observation, wanted: Container[str] = ()) -> Record:
    """Of arguments and a receiver it has what the call wrote, and the keys that are `wanted`."""
    involved = {leaf.type for place in Oracle.places for leaf in seen.at(place)}
    involved.update(leaf.type for leaf in (*seen.given, *seen.initial))
    precision = next((dtype for dtype in TOLERANCES if dtype in involved), "float64")
    record: Record = {} if precision == _USUAL else {"precision": precision}
    for place in Oracle.places:
        for leaf in _kept(seen, place, wanted):
            entry = (
                str(leaf)
                if leaf.unread
                else [str(leaf), *_summary(leaf.tolist(), precision, place)]
            )
            record[place + leaf.path] = entry
    return record | ({"shared": sorted(seen.shared)} if seen.shared else {})


def _kept(seen: Observation, place: Place, wanted: Container[str]) -> Iterator[Leaf]:
    own = list(seen.at(place))
    if place in ("inputs", "state"):
        written = seen.written(place)
        untouched = [leaf for leaf in own if leaf.path not in written and not leaf.is_private]
        held = [leaf for leaf in untouched if len(leaf.elements) and place == "state"]
        yield from [] if wanted else held[:_MOST_UNTOUCHED]
        yield from (x for x in own if x.path not in written and place + x.path in wanted)
        gone = sorted(written - {leaf.path for leaf in own})
        own = [leaf for leaf in own if leaf.path in written]
        own += [Leaf(path, "removed", is_private=_is_private(path)) for path in gone]
    public = [leaf for leaf in own if not leaf.is_private]
    private = [leaf for leaf in own if leaf.is_private and len(leaf.elements)]
    yield from public[:_MOST_LEAVES]
    yield from (
        [x for x in private if place + x.path in wanted] if wanted else private[:_MOST_LEAVES]
    )
    if rest := sorted(public[_MOST_LEAVES:], key=lambda leaf: leaf.path):
        elements = [x for leaf in rest for x in (f"{leaf.path} {leaf}", *leaf.tolist())]
        yield Leaf(_OTHERS, "parts", [len(rest)], elements)


def _summary(elements: Sequence[Any], precision: str, place: Place) -> list[Any]:
    """Many elements become a few, and sums and a digest that any one of them changes."""
    rtol, atol = TOLERANCES[precision]
    digits = 2 - math.floor(math.log10(rtol)) - (place == "gradients")  # which get more room

    def short(x: Any) -> Any:
        if isinstance(x, float):
            return float(f"{x:.{digits}g}") if abs(x) < 1e308 else str(float(x))
        is_long = isinstance(x, str) and len(x) > _LONGEST_TEXT
        return f"{x[:_LONGEST_TEXT]}... {digest(x)}" if is_long else x

    flat = [y for x in elements for y in ((x.real, x.imag) if isinstance(x, complex) else (x,))]
    if len(flat) <= _IN_FULL:
        return list(map(short, flat))
    spaced = [flat[at * (len(flat) - 1) // (_SPACED - 1)] for at in range(_SPACED)]
    # Through asinh, an error counts relative to its element, and a huge one hides no other.
    floats, exact = dict[int, float](), []
    for at, x in enumerate(flat):
        if isinstance(x, float) and math.isfinite(x):
            floats[at] = math.asinh(x)
        else:
            exact.append(f"{at} {x!r}")
    # Weights of size one in all directions: rounding errors cancel, and no element is left out.
    total = sum(x * cmath.exp(1j * (at * at % 1009)) for at, x in floats.items())
    # Scaled so that the absolute tolerance allows each element about the relative one.
    total *= atol / rtol / math.sqrt(sum(min(1, x * x) + 0.01 for x in floats.values()) or 1)
    sums = [round(part, digits + 1) + 0.0 for part in (total.real, total.imag)]
    return [*map(short, spaced), "...", *sums * bool(floats), *[digest(exact)] * bool(exact)]


def digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def _is_private(path: str) -> bool:
    return "._" in re.sub(r"\[.*?\]|\{.*?\}", "", path)


def _observation(record: Record, by: Record) -> Observation:
    """Without the leaves that the record `by` says not to look at."""
    found: dict[str, list[Leaf]] = {}
    for key, entry in record.items():
        if (named := _KEY.fullmatch(key)) and by.get(key, "") is not None:
            form, *elements = [entry] if isinstance(entry, str) else entry
            tensor = re.fullmatch(r"(.*)\[([\d?, ]*)\]", form)
            sizes = tensor and [
                None if n == "?" else int(n) for n in re.findall(r"\d+|\?", tensor[2])
            ]
            unread = "not recorded" * isinstance(entry, str)
            path, kind = named[2], tensor[1] if tensor else form
            found.setdefault(named[1], []).append(
                Leaf(path, kind, sizes, elements, _is_private(path), unread)
            )
    shared = dict.fromkeys(record.get("shared", ()), "an argument, its object or another part")
    return Observation(shared=shared)._replace(**found)  # type: ignore[arg-type]


def difference(expected: Record, actual: Record) -> str | None:
    """A random call's values count for as long as it draws as many numbers as it did."""
    if "result" not in expected:  # even its form is left to chance
        return None
    first, second = _observation(expected, expected), _observation(actual, expected)
    if len({expected.get("drew"), actual.get("drew")} - {None}) == 2:
        first = without(first, {(p, x.path) for p in Oracle.places for x in first.at(p)})
    for found in Oracle(*TOLERANCES[expected.get("precision", _USUAL)]).differences(first, second):
        key = found.place + found.paths[0]
        if found.paths[0] == _OTHERS:
            return f"{found.place} differs after its first {_MOST_LEAVES} parts"
        if found.aspect == "values" and "..." in expected[key]:
            was, now = (" ".join(map(str, x[key][1 : _SPACED + 2])) for x in (expected, actual))
            return f"{key} has other elements: they were {was} and are {now}"
        return found.detail
    return None


def steadied(record: Record, again: Record) -> Record:
    """The record, less what another run of the same code does not bear out."""
    if "result" not in record:
        return record
    if len({record.get("drew"), again.get("drew")}) == 1 and not difference(record, again):
        return record
    # Inputs that were drawn in float32 have other last digits on another processor.
    coarser = max(record.get("precision", _USUAL), "float32", key=TOLERANCES.__getitem__)
    first, second = _observation(record, record), _observation(again, record)
    spots = unsteady(first, second, Oracle(*TOLERANCES[coarser]))
    if spots is None:
        return {"precision": coarser, "random": "all but that it runs"}
    steady = record | {"precision": coarser}
    if public := sorted("".join(spot) for spot in spots if not _is_private(spot[1])):
        steady.setdefault("random", public[0])
    for key in map("".join, spots):
        forms = {x[0] if isinstance(x, list) else x for x in (record.get(key), again.get(key))}
        steady[key] = forms.pop() if len(forms) == 1 else None
    shared = sorted({*record.get("shared", ()), *again.get("shared", ())})
    return steady | ({"shared": shared} if shared else {})


def unchecked(record: Record, unread: str | None) -> str | None:
    """What a test leaves out, in words."""
    return f"left to chance: {record['random']}" if "random" in record else unread
