"""A result in float32, half precision or small integers is near the one in float64."""

from __future__ import annotations

import cmath
import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

from everycall.analyzer.checks.probe.observe.comparison import Place, Tolerance, element
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Verdict
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property, largest
from everycall.analyzer.checks.probe.properties.subject import Run, has_size

_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4e38}
_PLAINLY_WRONG = 0.1
_TAKES_INTEGERS = re.compile(r"image|pixel|label|\bu?int(eger|\d)|\bcounts\b")
_IN_INTEGERS = "with integers"


class Precision(Property):
    flaw = "loses precision"
    ignored = (*Property.ignored, "dtype", "shape", "structure")
    is_traceable = True

    def pairs(self) -> Iterator[Pair]:
        subject, block = self.subject, self.framework.float64_block
        floats = {leaf.type for leaf in subject.given if "float" in leaf.type}
        wide = subject.cast("float64")
        if floats == {"float64"}:
            narrow = subject.cast("float32")
            back = [step.replace("float32", "float64") for step in narrow]
            yield Pair("in float32", Run(narrow), Run([*narrow, *back], within=block))
        elif len(floats) == 1:
            yield Pair(f"in {floats.pop()}", expected=Run(wide, within=block))
        elif not floats and (wide := subject.cast("float64", "int")):
            yield Pair(_IN_INTEGERS, expected=Run(wide, within=block))
        else:
            raise NotCompared("no inputs of one real dtype")

    def tolerance(
        self, first: Observation, second: Observation, place: Place = "result"
    ) -> Tolerance:
        """What cancels leaves the rounding of the inputs' own size behind."""
        rtol, atol = super().tolerance(first, second, place)
        return rtol, max(atol, 1e-3 * rtol * largest(self.subject.given))

    def verdict(self, first: Observation, second: Observation) -> Verdict:
        """Only floats count, and only where the true result is finite and fits."""
        narrow = {leaf.path: leaf for leaf in second.result if leaf.is_inexact}
        pairs = [(x, narrow[x.path]) for x in first.result if x.is_inexact and x.path in narrow]
        if not pairs or any(len(a.elements) != len(b.elements) for a, b in pairs):
            raise NotCompared("no floats in the result")
        kept = [_where_it_fits(*pair) for pair in pairs]
        if not any(count for _, _, count in kept):
            raise NotCompared("the true result is not finite")
        want, got, _ = zip(*kept, strict=True)
        return super().verdict(Observation(want), Observation(got))

    def agree(self, one: Observation, other: Observation) -> bool:
        return not Property(self.subject, self.usual).verdict(one, other).differences

    def doubt(self, fault: Fault) -> Fault:
        fault = super().doubt(fault)
        if fault.pair.how == _IN_INTEGERS:
            # Some libraries read integers as fractions of their range, or round on purpose.
            longer = Run(self.subject.cast("int64", "int"), within=self.framework.float64_block)
            if self.fault_in(fault.pair._replace(actual=longer)):
                raise NotCompared("integers mean something else to it")
        elif cmath.isfinite(self._got(fault)):
            with self._with_limits_of(fault.pair.how.removeprefix("in ")):
                if not self.fault_in(fault.pair):
                    raise NotCompared("it uses the dtype's own limits")
        return fault

    def is_minor(self, fault: Fault) -> bool:
        """Few libraries promise anything in half precision, and hardly any data comes as int8."""
        is_rare = any(leaf.type in ("float16", "bfloat16", "int8") for leaf in self.subject.given)
        if fault.pair.how == _IN_INTEGERS and not _TAKES_INTEGERS.search(self.subject.docs):
            # Images and labels are held against each other. Nobody keeps an angle in a byte.
            is_rare |= sum(bool(leaf.shape) for leaf in self.subject.given) < 2
        return is_rare or fault.difference.size < _PLAINLY_WRONG or not self.subject.is_ordinary

    def cause(self, fault: Fault) -> str:
        is_finite = cmath.isfinite(self._got(fault))
        return f"{'a wrong result' if is_finite else 'NaN or infinity'} {fault.pair.how}"

    def _got(self, fault: Fault) -> Any:
        return element(fault.leaves[1], fault.difference.position or 0)

    @contextlib.contextmanager
    def _with_limits_of(self, dtype: str) -> Iterator[None]:
        """While `finfo` gives the same epsilon for every dtype."""
        with contextlib.ExitStack() as stack:
            for module in map(sys.modules.get, (self.framework.home, "jax.numpy", "numpy")):
                with contextlib.suppress(AttributeError):
                    limits = module.finfo(getattr(module, dtype))  # type: ignore[union-attr]
                    stack.enter_context(mock.patch.object(module, "finfo", return_value=limits))
            yield


def _where_it_fits(true: Leaf, narrow: Leaf) -> tuple[Leaf, Leaf, int]:
    """With zeros in both where the true element is out of range, and how many others there are."""
    most = _LARGEST.get(narrow.type.replace("complex64", "float32"), 1e300)
    if not has_size(true, lambda x: (x != x) | (x >= most)):
        return true, narrow, len(true.elements)
    fits = [abs(x.real) < most and abs(x.imag) < most for x in true.tolist()]
    want, got = (
        leaf._replace(
            elements=[x if kept else 0.0 for x, kept in zip(leaf.tolist(), fits, strict=True)]
        )
        for leaf in (true, narrow)
    )
    return want, got, sum(fits)
