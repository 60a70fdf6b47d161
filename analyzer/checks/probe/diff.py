"""The probe's side of `diff`: what one release offers, and what a call gives in it."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import re
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe import chance, values
from everycall.analyzer.checks.probe.causes import explain
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import definition_of, resolve, root_of
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.probe.vary.tracing import Tracer

MAX_LEAVES, MAX_ELEMENTS = 200, 20_000
_ITEMS_OF_A_GENERATOR = 3


class Parameter(NamedTuple):
    name: str
    kind: str
    default: str | None


class Api(NamedTuple):
    definition: str
    """Its module and qualified name, as in a call graph."""
    signature: str | None = None
    parameters: Sequence[Parameter] = ()


@dataclass(frozen=True)
class Seen:
    error: str | None = None
    setup: dict[str, Any] = field(default_factory=dict)
    """The state of the random generators once the inputs and weights were made."""
    inputs: Sequence[values.Leaf] = ()
    outputs: Sequence[values.Leaf] = ()
    drew: bool = False
    generators: dict[str, Any] = field(default_factory=dict)
    """Their state after the call."""
    gradients: Sequence[values.Leaf] | None = None
    """None if they were not asked for, or cannot be had."""
    lines: dict[str, list[int]] = field(default_factory=dict)
    """Those that ran, in each watched file."""


def surface(names: Sequence[str], fatal: Container[str]) -> dict[str, Api]:
    """The names that lead to a callable here, with where it is defined and what it takes."""
    found = {}
    for name in (name for name in names if name not in fatal):
        mark(name)
        try:
            thing = resolve(name)
            if callable(thing):
                found[name] = _api(thing)
        except (Exception, SystemExit):
            continue
    return found


def _api(thing: Any) -> Api:
    """Without annotations, whose spelling changes far more often than what a call accepts."""
    definition = definition_of(inspect.unwrap(thing)).replace(".<locals>", "")
    try:
        parameters = inspect_signature(thing).parameters.values()
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        described = [
            Parameter(
                p.name, p.kind.description, None if p.default is p.empty else _text(p.default)
            )
            for p in bare
        ]
        return Api(definition, _portable(str(inspect.Signature(bare))), described)
    except Exception:  # written in C, or anything at all inside __signature__
        return Api(definition)


def home(library: str) -> str:
    """The file or folder that a library is imported from."""
    module = sys.modules[root_of(library)]
    return str(Path(next(iter(getattr(module, "__path__", ())), module.__file__ or "")).resolve())


def observe(
    source: EntryCall, seed: int, filler: int = 0, deep: bool = False, watched: Sequence[str] = ()
) -> Seen:
    """Inputs and weights are the same for every `seed`, which is for what the call draws.

    `filler` is for uninitialized memory. `deep` adds the gradients.
    """
    tracer = Tracer(set(watched).__contains__)
    with tracer.tracing() if watched else contextlib.nullcontext():
        seen = _run(source, seed, filler)
    lines = {file: sorted({to for own, _, to in tracer.arcs if own == file}) for file in watched}
    gradients = _gradients(source, seed) if deep and not seen.error else None
    return replace(seen, lines=lines, gradients=gradients)


def _run(source: EntryCall, seed: int, filler: int) -> Seen:
    try:
        with chance.fresh_memory_holding(17 * filler):
            subject = subjects.from_entry(*source)
            setup, inputs = chance.generators(), _sample(subject.inputs)
            subjects.seed_everything(seed)
            before = chance.generators()
            mark("running")
            result = subject.function(*subject.inputs)
            if inspect.isgenerator(result):
                result = list(itertools.islice(result, _ITEMS_OF_A_GENERATOR))
    except (Exception, SystemExit) as error:
        return Seen(_portable(explain(error)[1]))
    after = chance.generators()
    return Seen(None, setup, inputs, _sample(result), after != before, after)


def _gradients(source: EntryCall, seed: int) -> list[values.Leaf] | None:
    with contextlib.suppress(Exception, SystemExit):  # many calls have none
        subject = subjects.from_entry(*source)
        backends = next(filter(None, map(frameworks.of_tensor, subject.inputs))).part("backends")
        if any(map(backends.is_smooth, subject.inputs)):
            subjects.seed_everything(seed)
            return _sample(backends.gradients_of(subject.function)(*subject.inputs))
    return None


def _sample(result: Any) -> list[values.Leaf]:
    """Leaves that JSON can carry, with evenly spaced elements of the large ones."""
    return [
        leaf._replace(
            elements=list(_plain(leaf.elements[:: len(leaf.elements) // MAX_ELEMENTS + 1]))
        )
        for leaf in values.leaves(result)[:MAX_LEAVES]
    ]


def _plain(elements: Sequence[Any]) -> Iterator[Any]:
    for element in elements:
        if isinstance(element, complex):
            yield from (element.real, element.imag)
        elif isinstance(element, (int, float)):
            yield element
        else:
            yield _portable(element) if isinstance(element, str) else _text(element)


def _text(value: object) -> str:
    return _portable(repr(value))


def _portable(text: str) -> str:
    """Without what differs between two installations, or two runs, of the same code."""
    text = re.sub(r" at 0x[0-9a-f]+", "", text)
    for folder in sorted(
        filter(None, {*sys.path, str(Path.cwd()), str(Path.home())}), reverse=True
    ):
        text = text.replace(folder, "...")
    return text.encode(errors="replace").decode()
