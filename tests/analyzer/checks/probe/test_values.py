import math

import pytest

from analyzer.checks.probe.values import Leaf, compare, leaves, tolerance_for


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
