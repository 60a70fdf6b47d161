"""Reasons why two results differ though the library is right. Each raises `NotCompared`."""

from __future__ import annotations

import cmath
import contextlib
import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.backends.messages import Case, NotComparable, Way
from everycall.analyzer.checks.probe.backends.trial import Trial
from everycall.analyzer.checks.probe.observe.comparison import (
    Difference,
    Tolerance,
    difference_at,
    far_apart,
    is_close,
)
from everycall.analyzer.checks.probe.observe.leaves import Leaf, as_list, elements
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties.subject import Run, Subject, has_size
from everycall.lib_scraping.calls.trees import mapped
from everycall.lib_scraping.probe.run.subjects import seed_everything

_ROUNDING = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2**-23, "complex64": 2**-23}
_NUDGES, _ROUNDINGS, _SEEDS = 6, 3, 3
UNDEFINED = "undefined for such inputs"
_MARGIN = 10
"""How many times further off than the nudged results a wrong one must be."""


def require_steady(subject: Subject, agree: Callable[[Observation, Observation], bool]) -> None:
    if subject.first.drew:
        raise NotCompared("random")
    for seed in range(1, 1 + _SEEDS):
        with chance.fresh_memory_holding(17 * seed):
            again = subject.observe(Run(), partial(seed_everything, seed))
        if not agree(subject.first, again):
            raise NotCompared("random")


def nudges(subject: Subject, involved: Sequence[Leaf]) -> Iterator[Callable[[], None]]:
    """Each moves the inputs by a few roundings of the coarsest dtype."""
    step = _ROUNDINGS * max(_ROUNDING.get(leaf.type, 2**-52) for leaf in involved)
    draws = random.Random(0)

    def moved(x: Any) -> Any:
        dtype = subject.framework.describe(x)[1] if subject.framework.is_tensor(x) else ""
        if "float" not in dtype and "complex" not in dtype:
            return x
        numbers = [n * (1 + draws.choice((-step, step))) for n in as_list(elements(x))]
        return subject.framework.part("backends").like(x, numbers)

    def nudge() -> None:
        names = subject.scope.names
        names.update({name: mapped(moved, names[name]) for name in subject.inputs})

    return iter([nudge] * _NUDGES)


def beyond_rounding(
    subject: Subject,
    nearby: Iterable[Sequence[Leaf]],
    pair: tuple[Leaf, Leaf],
    tolerance: Tolerance,
) -> Difference:
    """The difference of those elements that the `nearby` results show to be well defined."""
    want, got = pair
    was, now = want.tolist(), got.tolist()
    if len(was) != len(now) or not want.is_numeric:
        raise NotCompared("not numbers")
    near = [next((x.tolist() for x in run if x.path == want.path), []) for run in nearby]
    if any(own and len(own) != len(was) for own in near):
        raise NotCompared("ill-conditioned")

    is_library = not subject.is_of_the_framework

    def is_well_defined(at: int) -> bool:
        spread = max((_gap(was[at], own[at]) for own in near if own), default=0)
        if cmath.isfinite(was[at]) and cmath.isfinite(now[at]):
            return _gap(was[at], now[at]) > _MARGIN * spread
        if all(_gap(x, 0) > 1e37 and x == x for x in (was[at], now[at])) and is_library:
            return False  # the framework's kernels begin to overflow at slightly different places
        if isinstance(was[at], complex) and not any(map(cmath.isfinite, (was[at], now[at]))):
            return False  # which of the two parts is NaN or infinite means nothing
        return spread < 0.03 * max(1, _gap(was[at], 0) if cmath.isfinite(was[at]) else 0)

    far = far_apart(want, got, tolerance)
    kept = list(filter(is_well_defined, far))
    # Where most elements are ill-conditioned, the few others have only been lucky.
    if 2 * len(kept) < len(far) or not kept:
        raise NotCompared("ill-conditioned")
    is_sign = all(_gap(abs(was[at]), abs(now[at])) < tolerance[1] for at in kept)
    _require_unique(subject, want, is_sign or len(want.shape or ()) > 1 or want.type != got.type)
    return difference_at(want, got, kept)


def require_none_that(subject: Subject, *traits: str, reason: str = "not unique") -> None:
    """Among the operators that the call runs. The traits are those of the framework's `TRAITS`."""
    with contextlib.suppress(NotComparable):
        if any(map(_trial(subject).runs_one_that, traits)):
            raise NotCompared(reason)


@lru_cache(maxsize=1)
def _trial(subject: Subject) -> Trial:
    return Trial(Case(subject.source), Way(subject.framework.name, "eager"))


def _require_unique(subject: Subject, want: Leaf, may_be_a_basis: bool) -> None:
    if may_be_a_basis:
        require_none_that(subject, "decomposes")
    if not want.is_inexact:
        require_none_that(subject, "breaks ties freely")
    if not subject.is_ordinary:
        require_none_that(subject, "solves", "casts", reason=UNDEFINED)
    # The order of a sum decides whether it overflows on the way.
    if any(has_size(leaf, lambda x: (x > 1e15) & (x < math.inf)) for leaf in subject.given):
        require_none_that(subject, "accumulates", reason=UNDEFINED)


def _gap(one: complex, other: complex) -> float:
    if is_close(one, other, 0, 0):
        return 0
    gap = one - other
    return max(abs(gap.real), abs(gap.imag)) if cmath.isfinite(gap) else math.inf
