"""The one parser, printer and executor agree with each other, and with Python."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.calls.execute import Execution, Scope
from everycall.lib_scraping.calls.identity import call_id
from everycall.lib_scraping.calls.parse import parse_call
from everycall.lib_scraping.frameworks.plain import Plain
from tests.conftest import ROOT


class Log:
    """Each method notes its arguments, and gives a new log that starts from this one."""

    def __init__(self, *seen):
        self.seen = list(seen)

    def __call__(self, *args, **kwargs):
        self.seen.append(repr((args, kwargs)))
        return Log(*self.seen)

    fit = transform = __call__

    def __repr__(self):
        return repr(self.seen)


ARGUMENTS = st.sampled_from(["", "1", "-2.5, 'a'", "[1, 2], k=None", "obj.fit(3)"])
STEPS = st.builds("{}({})".format, st.sampled_from(["", ".fit", ".transform"]), ARGUMENTS)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(STEPS, min_size=1, max_size=2), max_size=3), ARGUMENTS)
def test_steps_on_one_object_print_as_they_were_read_and_run_as_python_would(steps, arguments):
    items = ", ".join(["obj := Log()", *("obj" + "".join(chain) for chain in steps)])
    code = (f"[{items}][0]" if steps else f"({items})") + f".transform({arguments})"
    call = parse_call(code, "method")
    assert call.code(Plain()) == code
    expected = repr(eval(code, {"Log": Log}))
    assert repr(Execution(call).last_step(Scope({"Log": Log}), Plain())()) == expected
    *statements, last = call.program(Plain()).splitlines()
    exec("\n".join(statements), scope := {"Log": Log})
    assert repr(eval(last, scope)) == expected


def test_several_steps_read_as_ordinary_statements():
    call = parse_call("[obj := Log(), state := obj.fit(1)][0].transform(state)", "method")
    assert call.program(Plain()) == "obj = Log()\nstate = obj.fit(1)\nobj.transform(state)"


def test_a_literal_stays_as_written():
    code = "log(torch.tensor([0.0, -1.0]), out=None).eval()(x)"
    assert parse_call(code).code(Plain()) == code


@pytest.mark.parametrize("code", ["x + 1", "f(*xs)", "f(**options)"])
def test_what_is_no_plain_call_is_refused(code):
    with pytest.raises(ValueError, match=r"not a call|unpacked"):
        parse_call(code)


def test_a_failure_tells_which_argument_of_which_step():
    execution = Execution(parse_call("Log(1).fit(2, k=1 / 0)"))
    with pytest.raises(ZeroDivisionError):
        execution.last_step(Scope({"Log": Log}), Plain())
    assert (execution.unevaluated, execution.given) == ((1, "k"), {(0, "#0"): 1, (1, "#0"): 2})


def test_the_id_tells_namesakes_apart():
    assert call_id("relu(x)", ["torch"]) != call_id("relu(x)", ["torch.nn.functional"])


SPELLED = """
import json, math, numpy as np
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.probe.run.runner import FullNames

scope, wrong, count = FullNames(), [], 0
for f in frameworks.ADAPTERS:
    def made(tensor):
        global count
        count += 1
        live = scope.evaluate(f.spell(tensor))
        if f.describe(live) != (list(tensor.shape), tensor.dtype):
            wrong.append(f.spell(tensor))
        return live
    for dtype in f.dtypes:
        for fill in ("signed", "random", Numbers((1, 0, 2))):
            made(Tensor((4, 5), dtype, fill, is_exact=True))
    special = Tensor((2, 7), f.dtypes[0], Numbers((math.nan, -1.5, -math.inf)), is_exact=True)
    for layout in ("contiguous", *(each for each in f.layouts if each in ("transposed", "sliced"))):
        flat = np.asarray(made(special.but(layout=layout))).reshape(-1)
        np.testing.assert_array_equal(flat, np.resize(special.fill.items, 14))
    for layout in f.layouts:
        made(Tensor((2, 3, 4, 5), f.dtypes[0], "signed", layout=layout, is_exact=True))
print(json.dumps([count, wrong]))
"""


def test_each_framework_spells_the_tensor_that_is_described(frameworks_python):
    done = subprocess.run([frameworks_python, "-c", SPELLED], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    count, wrong = json.loads(done.stdout)
    assert count > 100 and wrong == []
