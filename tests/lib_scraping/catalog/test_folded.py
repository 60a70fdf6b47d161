"""Stored calls that hold several steps in one expression still open."""

from everycall.analyzer.checks.model import Usage
from everycall.lib_scraping.calls.identity import call_id
from everycall.lib_scraping.catalog import VerifiedCall


def test_a_folded_call_keeps_its_id_and_runs_as_statements():
    code = "[(obj := Counter('ab')), obj.update('b')][0].most_common(1)"
    call = VerifiedCall(None, code, ("collections",), setup=("from collections import Counter",))
    assert call.id == call_id(code, ["collections"])
    assert call.steps == ["obj = Counter('ab')", "obj.update('b')", "obj.most_common(1)"]
    assert Usage(name="f", framework=None, code=code).code == call.program
    function, args, _ = call.objects()
    assert function(*args) == [("b", 2)]


def test_calls_that_differ_only_in_an_earlier_step_have_different_ids():
    one, two = (
        VerifiedCall(None, "sorted(x)", (), setup=("import random", f"x = {items}"))
        for items in ([1], [2])
    )
    assert one.id != two.id
    assert (one.preamble, one.program) == (("import random",), "x = [1]\nsorted(x)")
