"""Tells whether rounding decides a program's results, by rounding its numbers in other ways."""

from __future__ import annotations

import cmath
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from everycall.analyzer.checks.probe.observe.comparison import TOLERANCES, is_close
from everycall.analyzer.checks.probe.programs.draft import Draft, scope_for
from everycall.analyzer.checks.probe.programs.model import Composed, Line

_GAPS = {"bfloat16": 2**-7, "float16": 2**-10, "float64": 2**-52, "complex128": 2**-52}
_USUAL_GAP = 2**-23
_RUNS = 5


def coarsest(draft: Draft) -> str:
    """The least precise dtype that a program passes through, which sets its tolerance."""
    dtypes = {each.dtype for each in draft.variables.values()} & TOLERANCES.keys()
    return max(sorted(dtypes), key=TOLERANCES.__getitem__, default="")


def is_steady(program: Composed, draft: Draft) -> bool:
    if not (dtype := coarsest(draft)):
        return True
    (rtol, atol), chance = TOLERANCES[dtype], random.Random(0)
    elements = draft.limits.framework.part("backends").elements
    kept = [*program.returned, *(each.name for each in program.inputs if each.dtype)]
    for run in range(_RUNS):
        # All up, all down, and then each element its own way.
        signs = [1] if run == 0 else [-1] if run == 1 else [1, -1]
        try:
            names = _run(program, draft, signs, chance)
            pairs = [zip(draft.variables[x].numbers, elements(names[x]), strict=True) for x in kept]
            if not all(is_close(*pair, rtol / 2, atol / 2) for own in pairs for pair in own):
                return False
        except Exception:
            return False
    return True


def _run(
    program: Composed, draft: Draft, signs: Sequence[int], chance: random.Random
) -> dict[str, Any]:
    framework = draft.limits.framework
    scope, backends = scope_for(program.imports, framework), framework.part("backends")
    names, sides = scope.names, defaultdict[float, int](lambda: chance.choice(signs))
    for each in program.inputs:
        if each.made_by:
            framework.seed(0)
        names[each.name] = scope.evaluate(each.code(framework, is_draft=True))
        # A step may round inside, as `1.1 // 0.1` does. Numbers that were equal stay so.
        if each.dtype in ("float32", "float64"):
            gap, numbers = _GAPS.get(each.dtype, _USUAL_GAP), backends.elements(names[each.name])
            moved = [x if _is_short(x) else x * (1 + gap * sides[abs(x)]) for x in numbers]
            names[each.name] = backends.like(names[each.name], moved)
    for at, line in enumerate(program.lines):
        given = [x for name in draft.operands(line) for x in backends.elements(names[name])]
        scope.evaluate(str(line))
        own = [name for name in line.results if draft.variables[name].owner == name]
        for name in own if line.results else [draft.targets[at]]:
            if (dtype := draft.variables[name].dtype) in TOLERANCES:
                numbers = backends.elements(names[name])
                moved = _rounded(
                    numbers, given, dtype, line, [chance.choice(signs) for _ in numbers]
                )
                new = backends.like(names[name], moved)
                if line.results:
                    names[name] = new
                else:
                    names[name][...] = new
    return names


def _rounded(
    numbers: Sequence[Any], given: Sequence[Any], dtype: str, line: Line, signs: Sequence[int]
) -> list[Any]:
    """Numbers that were only moved, or that exact arithmetic gives, stay as they are."""
    gap, sizes = _GAPS.get(dtype, _USUAL_GAP), {abs(x) for x in given if cmath.isfinite(x)}
    # A compiler may skip a rounding to 16 bits, which may well have made a number short.
    may_be_exact = gap <= _USUAL_GAP or all(map(_is_short, sizes))
    cancelled = max(sizes, default=0) * ("accumulates" in line.operation.traits)
    # Where long numbers cancel, it is by luck that nothing is left of them.
    is_lucky = bool(cancelled) and not all(map(_is_short, sizes))

    def moved(x: Any, sign: int) -> Any:
        if x == 0 and not cancelled:
            return 0.0 * sign
        if isinstance(x, float) and math.isnan(x):  # whose sign is anyone's choice
            return math.copysign(x, sign)
        is_exact = abs(x) in sizes or (may_be_exact and _is_short(abs(x)))
        if not cmath.isfinite(x) or (is_exact and not is_lucky):
            return x
        return x + sign * gap * (abs(x) + cancelled)

    return list(map(moved, numbers, signs))


def _is_short(x: float) -> bool:
    return float(16 * x).is_integer()
