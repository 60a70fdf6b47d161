import math

import pytest

from everycall.analyzer.checks.probe.values import Leaf, compare, leaves, shown, tolerance_for


def difference(expected, actual, exact_form=False):
    found = compare(leaves(expected), leaves(actual), (1e-4, 1e-5), exact_form=exact_form)
    return found and found.aspect


@pytest.mark.parametrize(
    ("expected", "actual", "aspect"),
    [
        (math.nan, float("nan"), None),
        (math.inf, math.inf, None),
        (math.inf, -math.inf, "values"),
        (1.0, math.nan, "values"),
        (1000.0, 1000.01, None),
        (0.0, 1e-4, "values"),
        (10**9, 10**9 + 1, "values"),
        (1j, 1.00001j, None),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, None),
        (1.0, [1.0], None),
        ((1, 2), (1,), "structure"),
    ],
)
def test_what_counts_as_a_difference(expected, actual, aspect):
    assert difference(expected, actual) == aspect


def test_between_releases_the_nesting_and_types_count_too():
    assert difference(1.0, [1.0], exact_form=True) == "structure"
    assert difference(1, 1.0, exact_form=True) == "dtype"


def test_a_wide_result_of_narrow_inputs_gets_the_tolerance_of_the_inputs():
    narrow, wide = (Leaf("", dtype, [1], [0.0]) for dtype in ("float16", "float64"))
    assert tolerance_for([narrow, wide]) == tolerance_for([narrow]) > tolerance_for([wide])


def test_a_result_that_holds_itself_many_times_is_taken_apart_in_no_time():
    cycle = [1.0]
    cycle += [cycle] * 9
    assert len(leaves(cycle)) == 10


@pytest.mark.parametrize(
    ("was", "now", "detail"),
    [
        (0.099261252, 0.099261276, "0.09926125 became 0.09926128"),
        (1 / 3, 2 / 3, "0.333333 became 0.666667"),
        ("a" * 99 + "b", "a" * 99 + "c", f"...{'a' * 20}b' became ...{'a' * 20}c'"),
    ],
)
def test_two_values_that_differ_never_read_the_same(was, now, detail):
    found = compare(leaves(was), leaves(now), (1e-9, 0), exact_form=True)
    assert found.detail == f"result: {detail}"


def test_a_wide_number_is_shown_in_as_many_digits_as_are_compared():
    results = [Leaf("", dtype, [1], [0.099261252]) for dtype in ("float32", "float64")]
    assert shown(results) == "float32[1] [0.0992613]; float64[1] [0.099261252]"
