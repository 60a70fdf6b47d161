"""The one parser, printer and executor agree with each other, and with Python."""

import ast
import json
import subprocess

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Execution, Scope
from everycall.lib_scraping.calls.identity import call_id
from everycall.lib_scraping.calls.parse import parse_last_call, parse_program
from everycall.lib_scraping.calls.program import Program, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.handover import hand_over
from tests.conftest import ROOT


class Log:
    """Each call notes its arguments in one shared list, so that order and identity both show."""

    def __init__(self, notes, number=0):
        self.notes, self.number = notes, number

    def __call__(self, *args, **kwargs):
        self.notes.append(repr((self, args, kwargs)))
        return Log(self.notes, len(self.notes))

    fit = transform = __call__

    def __repr__(self):
        return f"Log{self.number}{getattr(self, 'mark', '')}"


def run_by_steps(program):
    scope = Scope(given={"f": Log(notes := [])})
    return repr(Execution(program).last_step(scope, Plain())()), notes


def run_as_text(code):
    names = {"f": Log(notes := [])}
    *earlier, last = ast.parse(code).body
    exec(compile(ast.Module(earlier, []), "<text>", "exec"), names)
    return repr(eval(ast.unparse(last), names)), notes


QUICK = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
AS_WRITTEN = [
    "def twice(x):\n    return f(x, x)",
    "class Own:\n    size = 3",
    "for n in range(2):\n    f(n)",
    "with open('/dev/null') as file:\n    f(file.closed)",
    "f.mark = 'set'",
]


def step(callee, positional=(), keywords=(), **more):
    parameters = [Parameter(f"#{at}", "positional") for at in range(len(positional))]
    parameters += [Parameter(name, "keyword") for name in dict(keywords)]
    values = [*positional, *dict(keywords).values()]
    arguments = {p.name: Code(value) for p, value in zip(parameters, values, strict=True)}
    return Step(callee, Signature(tuple(parameters)), arguments, **more)


@st.composite
def programs(draw, values=()):
    steps, variables = [], []
    for number in range(count := draw(st.integers(1, 6))):
        value = st.sampled_from(["1", "-2.5", "'a;b'", "[1, None]", "f(3)", *variables, *values])
        keywords = draw(st.dictionaries(st.sampled_from("kq"), value, max_size=2))
        arguments = draw(st.lists(value, max_size=2)), keywords
        ways = [
            "free",
            *["on"] * bool(variables),
            *["chained"] * bool(steps and not steps[-1].name),
        ]
        way = draw(st.sampled_from(ways))
        callee = "f" * (way == "free") + draw(st.sampled_from(["", ".fit", ".transform"]))
        before = () if way == "chained" else draw(st.lists(st.sampled_from(AS_WRITTEN), max_size=2))
        on = draw(st.sampled_from(variables)) if way == "on" else ""
        name = f"v{number}" * (number < count - 1 and draw(st.booleans()))
        steps.append(step(callee, *arguments, name=name, on=on, before=tuple(before)))
        variables += [name] * bool(name)
    return Program(tuple(steps))


@settings(QUICK, max_examples=150)
@given(programs())
def test_a_program_is_parsed_as_it_was_printed_and_runs_as_its_text_does(program):
    code = program.code(Plain())
    assert parse_program(code) == program
    assert run_by_steps(program) == run_as_text(code) == run_by_steps(parse_last_call(code))
    assert parse_last_call(code).code(Plain()) == code


@settings(QUICK, max_examples=150)
@given(programs(values=["obj = f(1)\nobj.fit(2)\nobj", "obj = f(4)\nobj.mark = '!'\nobj"]))
def test_arguments_with_steps_of_their_own_run_as_their_text_does(program):
    assert run_by_steps(program) == run_as_text(program.code(Plain()))


def test_two_arguments_that_each_have_an_obj_keep_their_own():
    made = ["obj = f(1)\nobj.fit(2)\nobj", "obj = f(3)\nobj"]
    code = Program((step("f", made),)).code(Plain())
    assert code == "obj = f(1)\nobj.fit(2)\nobj2 = f(3)\nf(obj, obj2)"


def test_a_free_function_can_take_an_earlier_result():
    steps = step("torch.sin", ["a"], name="y"), step("torch.cos", ["y"])
    assert Program(steps).code(Plain()) == "y = torch.sin(a)\ntorch.cos(y)"


@pytest.mark.parametrize("code", ["f(*[1, 2], 3, k=4, **{'q': 5})", "f(1).fit(2).number + 1"])
def test_what_is_no_plain_call_stays_as_written(code):
    assert parse_program(code).code(Plain()) == code
    assert run_by_steps(parse_program(code)) == run_as_text(code)


def test_a_failure_tells_which_argument_of_which_step():
    execution = Execution(parse_program("f(1).fit(2, k=1 / 0)"))
    with pytest.raises(ZeroDivisionError):
        execution.last_step(Scope(given={"f": Log([])}), Plain())
    assert (execution.unevaluated, execution.given) == ((1, "k"), {(0, "#0"): 1, (1, "#0"): 2})


@settings(QUICK, max_examples=150)
@given(programs(), st.integers(0, 8))
def test_the_steps_from_any_point_on_can_be_handed_over(program, place):
    code = program.code(Plain()).replace("f(3)", "3")  # it would be made earlier, and noted so
    lines = syntax.statements(code)
    split = hand_over(code, Scope(given={"f": Log([])}), is_log, min(place, len(lines) - 1))
    function = [
        f"def rest({', '.join(split.inputs)}):",
        *split.body[:-1],
        f"return {split.body[-1]}",
    ]
    held = [f"{name} = {value}" for name, value in split.held.items()]
    given = [*split.earlier, "class self: ...", *held, "\n".join(function).replace("\n", "\n    ")]
    ran = run_as_text("\n".join([*given, f"rest({', '.join(split.inputs.values())})"]))
    if len(split.body) == 1 or all(name == value for name, value in split.inputs.items()):
        assert ran == run_as_text(code)
    assert len(ran[1]) == len(run_as_text(code)[1])


def is_log(value):
    return isinstance(value, Log)


def test_a_value_that_is_used_twice_is_one_input_and_an_object_is_held():
    code = "import types\nx = f(1)\nm = types.SimpleNamespace(g=f)\nm.g(x, [x, f(2)], k=abs(-3))"
    split = hand_over(code, Scope(given={"f": Log([])}), is_log)
    assert split.body == ["self.own_m.g(x, [x, x0], k=self.made)"]
    assert split.inputs == {"x0": "f(2)", "x": "x"}
    assert split.held == {"self.made": "abs(-3)", "self.own_m": "m"}


def test_the_id_tells_namesakes_apart():
    assert call_id("relu(x)", ["torch"]) != call_id("relu(x)", ["torch.nn.functional"])


SPELLED = """
import ast, gc, json, math, os, numpy as np
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.values import Numbers, Tensor, Written
from everycall.lib_scraping.probe.run.tensors import described
from everycall.lib_scraping.probe.run.runner import FullNames

gc.disable()  # these two and the exit below spare seconds
os.environ.update(frameworks.BY_NAME["jax"].search_variables, JAX_ENABLE_COMPILATION_CACHE="0")
scope, wrong, count = FullNames(), [], 0
for f in frameworks.ADAPTERS:
    def made(tensor):
        global count
        count += 1
        live = scope.evaluate(f.spell(tensor))
        if f.describe(live) != (list(tensor.shape), tensor.dtype):
            wrong.append(f.spell(tensor))
        read = described(ast.unparse(ast.parse(f.spell(tensor))), live, f)
        if isinstance(read.fill, Written) or f.spell(read) != f.spell(tensor):
            wrong.append(f"not read back: {f.spell(tensor)}")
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
print(json.dumps([count, wrong]), flush=True)
os._exit(0)
"""


def test_each_framework_spells_the_tensor_that_is_described_and_reads_it_back(frameworks_python):
    done = subprocess.run([frameworks_python, "-c", SPELLED], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    count, wrong = json.loads(done.stdout)
    assert count > 100 and wrong == []
