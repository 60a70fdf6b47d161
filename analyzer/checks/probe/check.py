"""The probe's side of `check`: one call, eagerly and under one backend."""

from __future__ import annotations

import gc
import importlib.util
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from analyzer.checks.probe import chance, slopes, values
from analyzer.checks.probe.causes import explain
from analyzer.checks.probe.program import Program
from analyzer.checks.probe.values import Agreement, Difference, Leaf
from lib_scraping import frameworks
from lib_scraping.probe.host.channel import mark
from lib_scraping.probe.run.subjects import EntryCall

UNDER_BACKEND = "under the backend"
"""The step that a death is blamed on the backend in."""

# A coin that is tossed once a call shows the same side in all of these once in 256 times.
_RERUNS_TO_DOUBT = 8
_file_numbers = itertools.count()


class Comparison(NamedTuple):
    outcome: Agreement
    cause: str | None = None
    detail: str | None = None
    script: str | None = None
    """A failure's reproducer."""


class _NotComparable(Exception):
    def __init__(self, cause: str, detail: str | None = None) -> None:
        self.verdict = Comparison("not comparable", cause, detail)


def check(
    source: EntryCall,
    framework: str,
    backend: str,
    definition: str | None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Comparison:
    """The backend is the framework's `under_BACKEND`, or the function so named in `definition`."""
    try:
        trial = _Trial(source, framework, backend, definition)
        return trial.judge(rtol, atol)
    except _NotComparable as reason:
        return reason.verdict


def script(source: EntryCall, framework: str, backend: str, definition: str | None) -> str:
    """The reproducer of a check that left no process to write one."""
    return _Trial(source, framework, backend, definition).script()


def warm_up(framework: str, backend: str, code: str) -> None:
    """Pay for a backend's imports and tables once, before workers are forked."""
    source = EntryCall(f"{framework}.sin", "function", code, [framework])
    verdict = check(source, framework, backend, None)
    if verdict.outcome != "matches":
        raise RuntimeError(verdict.detail)
    gc.freeze()  # or each worker's first collection would copy all that was just imported


class _Trial:
    def __init__(
        self, source: EntryCall, framework: str, backend: str, definition: str | None
    ) -> None:
        self._framework = frameworks.BY_NAME[framework]
        self._backends = self._framework.part("backends")
        self._under, self._is_gradient = f"under_{backend}", backend == "grad"
        self._program = _eagerly(lambda: Program(framework, *source))
        if definition:
            self._program.add(definition)
        else:
            self._program.copy_in(getattr(self._backends, self._under))

    def judge(self, rtol: float | None, atol: float | None) -> Comparison:
        self._module = _imported(str(self._program))
        inputs, expected, drew = _eagerly(self._first_run)
        fresh = _eagerly(self._module.build)
        mark(UNDER_BACKEND)
        try:
            result = getattr(self._module, self._under)(*fresh)
        except (Exception, SystemExit) as error:
            cause, detail = explain(error)
            if isinstance(error, MemoryError) or "the sandbox refused" in detail:
                raise _NotComparable("stopped by the sandbox", detail) from None
            return Comparison("unsupported", cause, detail, self.script())

        mark("comparing")
        actual = _numbers(result)
        tolerance = values.tolerance_for([*inputs, *expected], rtol, atol)
        if self._is_gradient:
            difference = None if drew else self._gradient_difference(actual[0].elements[0])
        else:
            difference = values.compare(expected, actual, tolerance, exact_form=False)
        if drew and (difference or self._is_gradient):
            raise _NotComparable("random")
        may_have_drawn = drew or self._framework.random_state() is None
        reruns = _RERUNS_TO_DOUBT if difference else int(may_have_drawn)
        self._require_steady(expected, tolerance, reruns)
        if not difference:
            return Comparison("matches")
        cause = "gradient" if self._is_gradient else difference.aspect
        return Comparison("differs", cause, difference.detail, self.script(difference))

    def script(self, difference: Difference | None = None) -> str:
        lines = ["call, inputs = build()", "expected = call(*inputs)"]
        if self._is_gradient and difference:
            self._program.copy_in(slopes.slope_by_differences)
            lines = ["expected = slope_by_differences(along_a_line(*build()))"]
        lines += ['print("The eager call works.", flush=True)', f"actual = {self._under}(*build())"]
        if difference:
            lines += self._assertions(difference)
        return "\n".join([str(self._program), "", *lines, ""])

    def _first_run(self) -> tuple[list[Leaf], list[Leaf], bool]:
        """The inputs, the result, and whether the call drew random numbers."""
        call, inputs = self._module.build()
        before = chance.generators()
        result = call(*inputs)
        drew = chance.generators() != before
        outputs = [part for _, part in values.parts(result)]
        if not any(map(self._framework.is_tensor, outputs)):
            raise _NotComparable("no tensors")
        if self._is_gradient:
            given = [part for _, part in values.parts(inputs)]
            if not all(any(map(self._backends.is_smooth, side)) for side in (given, outputs)):
                raise _NotComparable("no floats to differentiate")
        return values.leaves(inputs), _numbers(result), drew

    def _require_steady(
        self, expected: Sequence[Leaf], tolerance: values.Tolerance, reruns: int
    ) -> None:
        """A call that disagrees with itself cannot be held against a backend."""

        def rerun(seed: int) -> list[Leaf]:
            with chance.fresh_memory_holding(17 * seed):
                call, inputs = self._module.build(seed)
                return _numbers(call(*inputs))

        for seed in range(2, 2 + reruns):
            again = _eagerly(rerun, seed)
            if values.compare(expected, again, tolerance, exact_form=True):
                raise _NotComparable("random")

    def _gradient_difference(self, slope: float) -> Difference | None:
        module = self._module
        try:
            wanted = slopes.slope_by_differences(module.along_a_line(*module.build()))
            if wanted is not None and values.is_close(wanted, slope, *slopes.TOLERANCE):
                return None
            # At a tie the differences can look smooth while any subgradient is right.
            if wanted is not None and (not math.isfinite(slope) or self._is_wrong_nearby()):
                detail = f"the slope is {slope:.4g}, and {wanted:.4g} by finite differences"
                return Difference("values", detail, ("", ""), slopes.TOLERANCE)
        except Exception:  # a step has left the function's domain
            pass
        raise _NotComparable("not smooth at these inputs")

    def _is_wrong_nearby(self) -> bool:
        module = self._module
        wanted = slopes.slope_by_differences(module.along_a_line(*module.build()), slopes.NEARBY)
        slope = module.under_grad(*module.build(), slopes.NEARBY)
        return wanted is not None and not values.is_close(wanted, slope, *slopes.TOLERANCE)

    def _assertions(self, difference: Difference) -> list[str]:
        lines = [f"want, got = expected{difference.paths[0]}, actual{difference.paths[1]}"]
        if difference.aspect == "values":
            self._program.copy_in(self._backends.elements)
            self._program.copy_in(values.is_close)
            rtol, atol = difference.tolerance
            return [
                *lines,
                "for pair in zip(elements(want), elements(got), strict=True):",
                f"    assert is_close(*pair, rtol={rtol}, atol={atol}), pair",
            ]
        facts = {
            "structure": "type({})",
            "shape": "tuple(getattr({}, 'shape', ()))",
            "dtype": "{}.dtype",
        }[difference.aspect]
        want, got = facts.format("want"), facts.format("got")
        return [*lines, f"assert {want} == {got}, ({want}, {got})"]


def _eagerly(step: Callable[..., Any], *arguments: object) -> Any:
    mark("running eagerly")
    try:
        return step(*arguments)
    except _NotComparable:
        raise
    except (Exception, SystemExit) as error:
        raise _NotComparable("fails eagerly", explain(error)[1]) from None


def _numbers(result: Any) -> list[Leaf]:
    return [leaf for leaf in values.leaves(result) if leaf.is_numeric]


def _imported(source: str) -> ModuleType:
    """From a real file, because AutoGraph and TorchScript read a function's source."""
    path = Path(f"call_{next(_file_numbers)}.py").absolute()
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
