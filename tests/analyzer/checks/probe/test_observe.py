import asyncio
import collections
import datetime
import decimal
import io
import itertools
import math
import random
import subprocess
import sys
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from everycall.analyzer.checks.probe.observe.comparison import (
    compare,
    far_apart,
    shown,
    tolerance_for,
)
from everycall.analyzer.checks.probe.observe.copies import copy_of
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.observation import observe
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Oracle


def aspects(expected, actual, exact_form=True):
    found = compare(leaves(expected), leaves(actual), (1e-4, 1e-5), exact_form=exact_form)
    return [each.aspect for each in found]


def verdict(old, new, *args):
    first, second = (observe(f, [np.array(x) for x in args]) for f in (old, new))
    return Oracle().verdict(first, second)


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def add(self, step):
        self.total += step


class Slotted:
    __slots__ = ("_x",)

    def __init__(self, x):
        self._x = x

    @property
    def twice(self):
        return Slotted(self._x * 2)


async def later(x):
    return x


@pytest.mark.parametrize(
    ("expected", "actual", "found"),
    [
        (math.nan, float("nan"), []),
        (math.inf, -math.inf, ["values"]),
        (1000.0, 1000.01, []),
        (10**9, 10**9 + 1, ["values"]),
        (1j, 1.00001j, []),
        (0.0, -0.0, ["sign of zero"]),
        (np.zeros(2), -np.zeros(2), ["sign of zero"]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, []),
        ([1], (1,), ["dtype"]),
        ((1, 2), (1,), ["structure"]),
        (np.ones(2), np.array([1, np.nan], "float32"), ["values", "dtype"]),
        (Box(a=1, _b=2), Box(a=1, _c=3), []),
        (Box(a=1, _b=2), Box(a=1, _b=3), ["values"]),
    ],
)
def test_what_counts_as_a_difference(expected, actual, found):
    assert aspects(expected, actual) == found


def test_a_backend_may_nest_its_numbers_anew():
    assert aspects(1.0, [np.float32(1)], exact_form=False) == []
    assert aspects(1.0, [1.0, 2.0], exact_form=False) == ["structure"]


@pytest.mark.parametrize(
    "make",
    [
        lambda x: Box(value=[Box(inner=x)]),
        lambda x: {x, 10},
        lambda x: {frozenset("ab"): {(0, x): 1}},
        lambda x: {Box(a=x)},
        lambda x: (min(n, 500 + x) for n in range(600)),
        lambda x: (1 / (x - n) for n in range(3)),
        lambda x: [0.5] * 100_000 + [x + 0.5],
        lambda x: [(n, n * x) for n in range(300)],
        lambda x: collections.deque([x]),
        lambda x: collections.OrderedDict.fromkeys("ab"[:: 1 if x == 1 else -1]),
        lambda x: types.SimpleNamespace(a=np.full(9999, x)),
        lambda x: np.ma.masked_equal([1, 2], x),
        lambda x: np.array([Box(a=x)]),
        lambda x: np.array([str(x)]),
        lambda x: np.random.default_rng(x),
        lambda x: datetime.date(2000, 1, x),
        lambda x: io.StringIO(str(x)),
        lambda x: x << 20_000,
        lambda x: (min, max)[x - 1],
        decimal.Decimal,
        random.Random,
        ValueError,
        Slotted,
        bytes,
        range,
        later,
    ],
)
def test_every_kind_of_result_is_read(make):
    assert verdict(lambda: make(1), lambda: make(1)).outcome == "same"
    assert verdict(lambda: make(1), lambda: make(2)).outcome == "different"


def test_a_coroutine_is_read_though_a_loop_is_running():
    async def outer():
        return verdict(lambda: later(1), lambda: later(2)).outcome

    with ThreadPoolExecutor() as own_thread:  # a browser's loop may have this one
        assert own_thread.submit(asyncio.run, outer()).result() == "different"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: lambda: 1, "the result cannot be read: a function"),
        (lambda: [1, threading.Lock()], "a part of the result cannot be read: TypeError"),
        (itertools.count, "a part of the result cannot be read: more than 1,000 items"),
        (lambda: 1 / 0, "fails in both"),
    ],
)
def test_what_was_not_read_is_never_the_same(call, reason):
    assert verdict(call, call) == ("not compared", (), reason)


@pytest.mark.parametrize(
    ("old", "new", "place", "aspect"),
    [
        (lambda x: x.fill(1), lambda x: x.fill(2), "inputs", "values"),
        (lambda x: None, lambda x: x.fill(2), "inputs", "values"),
        (lambda x: x[1:].copy(), lambda x: x[1:], "result", "sharing"),
        (lambda x: None, lambda x: warnings.warn("old", stacklevel=1), "result", "warnings"),
        (lambda x: 1, lambda x: x[9], "result", "raises"),
        (Box(total=0).add, Box(total=1).add, "state", "values"),
    ],
)
def test_what_a_call_does_beside_returning(old, new, place, aspect):
    (found,) = verdict(old, new, [3.0, 4.0]).differences
    assert (found.place, found.aspect) == (place, aspect)


def test_an_oracle_says_how_to_get_the_second_run():
    class Reversed(Oracle):
        def second(self, build, first):
            function, (x,), _ = build()
            if len(x) < 2:
                raise NotCompared("nothing to reverse")
            return observe(function, [x[::-1]])

    def judge(function, x):
        return Reversed().judge(lambda: (function, [x], {}))

    assert judge(sum, [1, 2]).outcome == "same"
    assert judge(str, [1, 2]).outcome == "different"
    assert judge(sum, [1]).reason == "nothing to reverse"


def test_arrays_and_lists_are_compared_alike():
    numbers = [0.0, 1.0, 1.00001, 1.001, 1e-6, 1e308, -1e308, math.inf, -math.inf, math.nan]
    sides = list(zip(*itertools.product(numbers, repeat=2), strict=True))
    far = [
        far_apart(*(Leaf("", "float64", [100], kind(side)) for side in sides), (1e-4, 1e-5))
        for kind in (list, np.array)
    ]
    assert far[0] == far[1] and len(far[0]) == 100 - 10 - 4


def test_a_copy_runs_without_everycall_and_without_numpy():
    script = f"""{copy_of(Oracle)}
class Tensor:
    shape, dtype = (1, 2), "float32"
    def __init__(self, x): self.x = x
    def tolist(self): return [[1.0, self.x]]
print(Oracle().verdict(observe(Tensor, [2.0]), observe(Tensor, [3.0])).differences[0].detail)
"""
    printed = subprocess.check_output([sys.executable, "-IS", "-c", script], text=True)
    assert printed == "result: 1 of 2 elements differ, at worst 2 became 3\n"


def test_a_wide_result_of_narrow_inputs_gets_the_tolerance_of_the_inputs():
    narrow, wide = (Leaf("", dtype, [1], [0.0]) for dtype in ("float16", "float64"))
    assert tolerance_for([narrow, wide]) == tolerance_for([narrow]) > tolerance_for([wide])


def test_a_result_that_holds_itself_many_times_is_taken_apart_in_no_time():
    cycle = [1.0]
    cycle += [cycle] * 9
    assert len(leaves(cycle)) == 2


@pytest.mark.parametrize(
    ("was", "now", "detail"),
    [
        (0.099261252, 0.099261276, "0.09926125 became 0.09926128"),
        (1 / 3, 2 / 3, "0.333333 became 0.666667"),
        ("a" * 99 + "b", "a" * 99 + "c", f"...{'a' * 20}b' became ...{'a' * 20}c'"),
    ],
)
def test_two_values_that_differ_never_read_the_same(was, now, detail):
    assert compare(leaves(was), leaves(now), (1e-9, 0))[0].detail == f"result: {detail}"


def test_a_wide_number_is_shown_in_as_many_digits_as_are_compared():
    results = [Leaf("", dtype, [1], [0.099261252]) for dtype in ("float32", "float64")]
    assert shown(results) == "float32[1] [0.0992613]; float64[1] [0.099261252]"
