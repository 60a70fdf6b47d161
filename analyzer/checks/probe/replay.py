"""The probe's side of `diff`: runs a call in one version, and judges the runs of two."""

from __future__ import annotations

import base64
import cmath
import contextlib
import json
import math
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.causes import explain
from everycall.analyzer.checks.probe.observe.comparison import Difference, Place, element, shown
from everycall.analyzer.checks.probe.observe.gradients import gradients
from everycall.analyzer.checks.probe.observe.leaves import Leaf, numpy_if_any
from everycall.analyzer.checks.probe.observe.observation import Observation, observe
from everycall.analyzer.checks.probe.observe.oracle import Oracle, Spot, unsteady, without
from everycall.analyzer.checks.probe.observe.parts import portable
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import text_of
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects
from everycall.lib_scraping.probe.run.subjects import EntryCall

_MOST_LINES, _MOST_UNTOUCHED = 300_000, 10_000
_LISTS_OF_LEAVES = ("result", "given", "inputs", "initial", "state", "gradients")
_KINDS = {"structure": "shapes", "shape": "shapes", "dtype": "shapes"}
_OF_THE_CONTENTS = ("values", "sign of zero")


@dataclass(frozen=True)
class Run:
    packed: str
    """Its observation, which only probes open: the tool has no arrays to compare in."""
    seed: int = 1
    setup: dict[str, Any] = field(default_factory=dict)
    """The state of the random generators once the inputs and weights were made."""
    frameworks: dict[str, str] = field(default_factory=dict)
    """The version of each."""
    lines: dict[str, list[int]] = field(default_factory=dict)
    """Those that ran, in each watched file."""
    seconds: float = 0


class Found(NamedTuple):
    """One kind of change of one call."""

    kind: str
    summary: str
    old: str
    new: str
    non_finite: bool = False


class Judged(NamedTuple):
    found: Sequence[Found] = ()
    not_compared: str | None = None


def failed(error: str) -> Run:
    """For a call that took its process with it."""
    return Run(_packed(Observation(error=error)))


def run(
    source: EntryCall,
    framework: str | None,
    seed: int = 1,
    filler: int = 0,
    watched: Sequence[str] = (),
) -> Run:
    """Inputs and weights are the same for every `seed`, which is for what the call draws.

    With a `framework`, there are gradients too. `filler` is for uninitialized memory.
    """
    setup: dict[str, Any] = {}

    def build() -> Any:
        mark("preparing")
        step = subjects.last_step(source)
        setup.update(chance.generators())
        subjects.seed_everything(seed)
        mark("running")
        return step.function, step.args, step.kwargs

    chance.fill_kept_blocks(17 * filler)
    began = time.process_time()
    with _lines_of(watched) as lines, chance.fresh_memory_holding(17 * filler):
        try:
            seen = observe(*build(), generators=chance.generators)
        except (Exception, SystemExit) as error:
            seen = Observation(error=portable(explain(error)[1]))
        if framework and not seen.error:
            backends = frameworks.BY_NAME[framework].part("backends")
            if hasattr(backends, "gradients_of"):
                seen = seen._replace(gradients=gradients(build, backends))
    versions = {
        f.name: text_of(sys.modules.get(f.home), "__version__") for f in frameworks.loaded()
    }
    ran = {file: sorted(own) for file, own in lines.items()}
    return Run(_packed(_thinned(seen)), seed, setup, versions, ran, time.process_time() - began)


@contextlib.contextmanager
def _lines_of(files: Sequence[str]) -> Iterator[dict[str, set[int]]]:
    """A long loop goes on untraced, so that watching it does not make it hang."""
    lines, count = {file: set[int]() for file in files}, 0

    def trace(frame: FrameType, event: str, _: object) -> Any:
        nonlocal count
        if (own := lines.get(frame.f_code.co_filename)) is None:
            return None
        count += 1
        if event == "line" and frame.f_code.co_name != "<module>":
            own.add(frame.f_lineno)
        if count > _MOST_LINES:
            sys.settrace(None)
        return trace

    threading.settrace(trace if files else None)
    sys.settrace(trace if files else None)
    try:
        yield lines
    finally:
        sys.settrace(None)


def judge(old: Sequence[Run], new: Sequence[Run], is_refusal: bool, rtol: float | None) -> Judged:
    """Holds each side's first run against the other's. Further runs tell what is left to chance."""
    oracle = Oracle(rtol)
    sides = _Side(old, oracle), _Side(new, oracle)
    before, after = (side.first for side in sides)
    if is_refusal and before.error and after.error:
        was, now = (run.error.partition(":")[0] for run in (before, after))
        found = Found("raises", f"{was} became {after.error}", before.error, after.error)
        return Judged([found] * (was != now))
    drew_alike = before.drew and after.drew and before.generators == after.generators
    loose = [side.unseeded if drew_alike else side.varying for side in sides]
    if before.error or after.error:
        steady = [side.fails_steadily for side in sides]
        # A call that always worked and now fails by chance has changed, whatever its first run did.
        changes, is_steady = [], all(steady) or (steady[0] and not before.error and not before.drew)
    else:
        changes, is_steady = _of_randomness(*sides), None not in loose
    if not is_steady:
        return Judged(changes, None if changes else "random")
    by_chance = set[Spot]().union(*filter(None, loose))
    verdict = oracle.verdict(without(before, by_chance), without(after, by_chance))
    differences, reason = verdict.differences, "random" if by_chance else verdict.reason
    if differences and (excuse := _other_inputs(old[0], new[0], before, after)):
        differences = [each for each in differences if each.aspect not in _OF_THE_CONTENTS]
        reason = excuse
    changes += [_found(each, before, after) for each in differences]
    # Whether a draw that only one side makes has any effect, only further seeds can tell.
    if len(old) == 1 and before.drew != after.drew and not changes:
        changes = [Found("random", "", "", "")]
    return Judged(changes, None if changes else reason or None)


class _Side:
    def __init__(self, runs: Sequence[Run], oracle: Oracle) -> None:
        self.first, *others = (_unpacked(run.packed) for run in runs)
        found = [unsteady(self.first, other, oracle) for other in others]
        alike = [own for own, run in zip(found, runs[1:], strict=True) if run.seed == runs[0].seed]
        self.varying = _joined(found)
        """None if even the form of the result varies."""
        self.unseeded = _joined(alike)
        """What varies although the seed is the same: clocks, addresses, uninitialized memory."""
        self.fails_steadily = all(bool(run.error) == bool(self.first.error) for run in others)
        """Whether it fails always or never."""

    @property
    def chances(self) -> set[Spot]:
        """The spots that a caller can see, and cannot foresee."""
        if self.varying is None:
            return {("result", "")}
        return {(place, path) for place, path in self.varying if "._" not in path}


def _joined(spots: Sequence[set[Spot] | None]) -> set[Spot] | None:
    return None if None in spots else set().union(*filter(None, spots))


def _of_randomness(old: _Side, new: _Side) -> list[Found]:
    """If both draw numbers, one of them may have been steady by luck."""
    if old.first.drew and new.first.drew:
        return []
    for one, other, words in ((old, new, "has become"), (new, old, "is no longer")):
        known = {(place, x.path) for place in Oracle.places for x in one.first.at(place)}
        spots = sorted((other.chances - one.chances) & known, key=lambda s: (s[0] != "result", s))
        if spots and one.varying is not None:
            was, now = (_shown(side.first, *spots[0]) for side in (old, new))
            return [Found("random", f"{''.join(spots[0])} {words} random", was, now)]
    return []


def _other_inputs(old: Run, new: Run, before: Observation, after: Observation) -> str | None:
    """Why the two calls did not begin alike, if the library's code is not to answer for it."""
    starts = [Observation(result=[*run.given]) for run in (before, after)]
    is_same = Oracle().verdict(*starts).outcome != "different"
    if not is_same and any(new.frameworks.get(f, own) != own for f, own in old.frameworks.items()):
        return "the releases make different inputs"
    if old.setup and any(new.setup.get(name, state) != state for name, state in old.setup.items()):
        return "the releases draw different weights"
    return None


def _found(difference: Difference, before: Observation, after: Observation) -> Found:
    aspect, place = difference.aspect, difference.place
    kind = place if place != "result" and aspect != "sign of zero" else _KINDS.get(aspect, aspect)
    old, new = (_shown(run, place, difference.paths[0]) for run in (before, after))
    non_finite = False
    if difference.size == math.inf and difference.position is not None:
        leaf = next(leaf for leaf in after.at(place) if leaf.path == difference.paths[1])
        non_finite = not cmath.isfinite(element(leaf, difference.position))
    return Found(kind, difference.detail, old, new, non_finite)


def _shown(run: Observation, place: Place, path: str) -> str:
    """From the leaf that differs on, if the first few would not show it."""
    leaves = run.at(place)
    start = next((at for at, leaf in enumerate(leaves) if leaf.path == path), 0)
    return run.error or shown(leaves[start if start > 2 else 0 :])


def _thinned(seen: Observation) -> Observation:
    """A model's weights would fill the pipe. Of what the call has only read, a part will do."""

    def thin(leaves: Sequence[Leaf], written: set[str]) -> list[Leaf]:
        steps = (1 if x.path in written else len(x.elements) // _MOST_UNTOUCHED + 1 for x in leaves)
        return [
            x._replace(elements=x.elements[::step]) for x, step in zip(leaves, steps, strict=True)
        ]

    inputs, state = seen.written("inputs"), seen.written("state")
    seen = seen._replace(given=thin(seen.given, inputs), inputs=thin(seen.inputs, inputs))
    return seen._replace(initial=thin(seen.initial, state), state=thin(seen.state, state))


def _packed(observation: Observation) -> str:
    def plain(value: Any) -> object:
        if isinstance(value, complex):
            return {"complex": [value.real, value.imag]}
        return {"array": [value.dtype.name, base64.b64encode(value.tobytes()).decode()]}

    return json.dumps(observation._asdict(), default=plain)


def _unpacked(text: str) -> Observation:
    def revived(found: dict[str, Any]) -> Any:
        if found.keys() == {"complex"}:
            return complex(*found["complex"])
        if found.keys() == {"array"}:
            return _array(found["array"][0], base64.b64decode(found["array"][1]))
        return found

    fields = json.loads(text, object_hook=revived)
    for name in _LISTS_OF_LEAVES:
        fields[name] = fields[name] and [Leaf(*leaf) for leaf in fields[name]]
    return Observation(**fields)


def _array(dtype: str, data: bytes) -> Any:
    if numpy := numpy_if_any():
        return numpy.frombuffer(data, dtype)
    letter: Any = {"bool": "?", "int64": "q", "uint64": "Q"}.get(dtype, "d")
    numbers = memoryview(data).cast(letter).tolist()
    return list(map(complex, numbers[::2], numbers[1::2])) if "complex" in dtype else numbers
