"""Calls that give an element-wise API every pair of edge values.

A kernel has one loop for contiguous vectors and another for the rest, and they part at such pairs.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

from everycall.analyzer.checks.probe.observe.comparison import compare, tolerance_for
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.probe.run.subjects import EntryCall

# Nothing between 100 and 1e38, which might be taken for a number of iterations.
_EDGES = (math.nan, 3.0, 1e38, 0.01, -math.inf, 0.0, -1.0, 1e-38, math.inf, -2.5, 1.0, -0.0, 100.0)
_CYCLES = (_EDGES, tuple(x for x in _EDGES for _ in _EDGES), _EDGES[:11])
"""The elements of a call's first, second and third tensor."""
_SIZE, _MOST_CALLS = len(_EDGES) ** 2, 3


def variants(sources: Sequence[EntryCall], framework: str) -> list[tuple[int, str]]:
    """The code of a few, each after the place of the call that it is made from."""
    found: dict[object, tuple[int, str]] = {}
    for at, source in enumerate(sources):
        with contextlib.suppress(Exception):
            subject = Subject(source, framework)
            if subject.call not in found and is_element_wise(subject):
                found[subject.call] = at, _with_edges(subject)
        if not found:  # not even the catalog's call is element-wise
            break
    # Those with most tensors have most pairs.
    return sorted(found.values(), key=lambda each: -len(each[1]))[:_MOST_CALLS]


def is_element_wise(subject: Subject) -> bool:
    """Whether it gives the same numbers for inputs that are flat."""
    results, names = subject.first.result, subject.floats
    shapes = {tuple(leaf.shape or ()) for leaf in (*subject.given, *results)}
    if len(shapes) != 1 or len(results) != 1 or not 0 < len(names) == len(subject.inputs) <= 3:
        return False
    size = (len(results[0].elements),)
    flat = subject.observe(Run([f"{x} = {subject.framework.reshape(x, size)}" for x in names]))
    return not compare([results[0]._replace(shape=size)], flat.result, tolerance_for(results))


def _with_edges(subject: Subject) -> str:
    made = (Tensor((_SIZE,), fill=Numbers(cycle), is_exact=True) for cycle in _CYCLES)
    codes = zip(subject.floats, map(subject.framework.spell, made), strict=False)
    return subject.as_program(Run([f"{name} = {code}" for name, code in codes]))
