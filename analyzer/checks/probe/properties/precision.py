"""A result in float32, half precision or small integers is near the one in float64."""

from __future__ import annotations

import cmath
import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

from everycall.analyzer.checks.probe.observe.comparison import Place, Tolerance, compare, element
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Verdict
from everycall.analyzer.checks.probe.properties import doubts, edges, lines, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property, largest
from everycall.analyzer.checks.probe.properties.subject import Run, has_size

_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4e38}
_PLAINLY_WRONG = 0.1
_OF_IMAGES = re.compile(r"image|pixel|\bimg|uint8")
_OF_HALVES = re.compile(r"float16|half.precision|\.half\b|fp16|autocast")
_BY_DTYPE = re.compile(r"(?i)(eps|tol)\w*.*(\[[\w.]+\.dtype\]|dtype (==|is|in) )")
_WRAPS, _TRUNCATES = "wraps around in small integers", "truncates when given integers"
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
            if not any(
                has_size(leaf, lambda x: (x % 1 != 0) | (x > 1e6)) for leaf in subject.given
            ):
                yield Pair(_IN_INTEGERS, Run(subject.cast("int64")))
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
        """Only where the true result is finite and fits."""
        narrow = {x.path: x for x in second.result if x.is_inexact or _holds_integers(x)}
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
        # One key gives other numbers in another dtype.
        doubts.require_none_that(self.subject, "draws", reason="random")
        fault = super().doubt(fault)
        if fault.pair.how == _IN_INTEGERS:
            return fault._replace(pair=fault.pair._replace(flaw=self._flaw_of_integers(fault)))
        # Nudges leave a singular matrix singular, and so do not show that it is.
        doubts.require_none_that(self.subject, "solves", reason="ill-conditioned")
        self._require_more_than_luck(fault)
        if cmath.isfinite(self._got(fault)):
            if any(_BY_DTYPE.search(x.text) for x in lines.run_by(self.subject, fault.pair.actual)):
                raise NotCompared("it uses the dtype's own limits")
            with self._with_limits_of(fault.pair.how.removeprefix("in ")):
                if not self.fault_in(fault.pair):
                    raise NotCompared("it uses the dtype's own limits")
        return fault

    def _require_more_than_luck(self, fault: Fault) -> None:
        """At a tie, the edge of a bin or half a turn, one rounding decides."""
        gap = abs(self._got(fault) - element(fault.leaves[0], fault.difference.position or 0))
        if any(abs(gap / turn - 1) < 1e-4 for turn in (cmath.tau, 360)):
            raise NotCompared("not unique")
        for nudge in doubts.nudges(self.subject, [*self.subject.given, *fault.actual.result]):
            again = self.subject.observe(fault.pair.actual, nudge)
            if not self.verdict(fault.expected, again).differences:
                raise NotCompared("ill-conditioned")

    def _flaw_of_integers(self, fault: Fault) -> str:
        """Some libraries read integers as labels or as fractions of their range, or round."""
        subject, pair = self.subject, fault.pair

        def given(dtype: str, scale: str = "") -> Run:
            steps = [f"{x} = {self.framework.cast(x, dtype)}{scale}" for x in subject.tensors]
            return Run(steps, within=self.framework.float64_block)

        if not self.fault_in(pair._replace(actual=given("int64"))):
            return _WRAPS
        ran = [lines.run_by(subject, run) for run in (given("int64"), pair.expected)]
        # What is only rounded to the input's dtype comes near enough once the numbers are large.
        larger = self.fault_in(Pair("", given("int64", " * 50"), given("float64", " * 50")))
        short, long = (self.seen(given(dtype)).result for dtype in ("int32", "int64"))
        is_scaled = any(x.aspect == "values" for x in compare(short, long, (1e-3, 0)))
        if ran[0] != ran[1] or is_scaled or not larger or larger.difference.size < _PLAINLY_WRONG:
            raise NotCompared("integers mean something else to it")
        return _TRUNCATES

    def is_minor(self, fault: Fault) -> bool:
        subject, dtypes = self.subject, {leaf.type for leaf in self.subject.given}
        if fault.difference.size < _PLAINLY_WRONG or not sense.is_in_range(subject):
            return True
        if fault.pair.flaw == _TRUNCATES:  # `np.array([1, 0, 0])` is a vector like any other
            is_usual = not self.framework.backends and dtypes <= {"int64", "float64"}
            return not is_usual or self._takes_bytes or not self.line(fault)
        if fault.pair.flaw == _WRAPS:  # hardly any data comes as int8, and no angle as a byte
            return "int8" in dtypes or not (self._takes_bytes or self._is_a_distance(fault))
        is_lost = not cmath.isfinite(self._got(fault))
        true = abs(element(fault.leaves[0], fault.difference.position or 0))
        is_own, is_large = subject.is_of_the_framework, largest(subject.given) > sense.LARGE
        if is_large and subject.source.kind == "method" and not subject.docs:
            return not is_own  # a helper, which gets only what its object has prepared
        # So far out in a tail that nothing is left, a formula is past what it was written for.
        is_faded = is_lost and true < 1e-12 and is_large and not is_own
        if true > 1e30 or is_faded or not subject.is_ordinary:
            is_wide = dtypes <= {"float32", "float64"}
            return not (is_lost and is_own and is_wide and self._is_of_one_number())
        if dtypes & {"float16", "bfloat16"}:
            return not (is_lost and (is_own or bool(_OF_HALVES.search(subject.docs))))
        return fault.pair.how == "in float32" and not self._knows_float32()

    def _knows_float32(self) -> bool:
        """Where float64 is the usual dtype, only a library that speaks of float32 supports it."""
        is_usual = self.framework.dtypes[0] == "float32"
        return is_usual or "float32" in lines.files_run_by(self.subject)

    def is_habit(self, fault: Fault) -> bool:
        return fault.pair.flaw == _WRAPS and not self._takes_bytes

    @property
    def _takes_bytes(self) -> bool:
        """Images do come as bytes, until they are made tensors for a model."""
        said = f"{self.subject.docs} {self.subject.signatures}"
        return "uint8" in said or bool(not self.framework.backends and _OF_IMAGES.search(said))

    def _is_a_distance(self, fault: Fault) -> bool:
        """Between two tensors of one shape, which may well be images: zero if they are equal."""
        shapes, names = [leaf.shape for leaf in self.subject.given], self.subject.tensors
        is_pair = len(shapes) == len(names) == 2 and shapes[0] == shapes[1]
        if not is_pair or len(fault.leaves[0].shape or ()) >= len(shapes[0] or ()):
            return False
        wide = fault.pair.expected
        equal = self.seen(wide._replace(steps=[*wide.steps, f"{names[0]} = 1 * {names[1]}"]))
        return largest(equal.result) < 1e-6

    def _is_of_one_number(self) -> bool:
        is_finite = not has_size(self.subject.given[0], lambda x: (x != x) | (x == cmath.inf))
        return len(self.subject.given) == 1 and is_finite and edges.is_element_wise(self.usual)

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


def _holds_integers(leaf: Leaf) -> bool:
    return leaf.shape is not None and bool(re.fullmatch(r"u?int\d+", leaf.type))


def _where_it_fits(true: Leaf, narrow: Leaf) -> tuple[Leaf, Leaf, int]:
    """With zeros in both where the true element is out of range, and how many others there are."""
    most = _LARGEST.get(narrow.type.replace("complex64", "float32"), 1e300)
    least, is_signed = -most, not narrow.type.startswith("u")
    if _holds_integers(narrow):
        most = 2 ** (int(narrow.type.rpartition("t")[2]) - is_signed)
        least = -most * is_signed - 1e-9
    elif not has_size(true, lambda x: (x != x) | (x >= most)):
        return true, narrow, len(true.elements)
    fits = [least < x.real < most and abs(x.imag) < most for x in true.tolist()]
    want, got = (
        leaf._replace(
            elements=[x if kept else 0.0 for x, kept in zip(leaf.tolist(), fits, strict=True)]
        )
        for leaf in (true, narrow)
    )
    return want, got, sum(fits)
