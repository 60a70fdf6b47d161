"""`check --programs`, with compilers of a user's own. NumPy keeps these tests quick."""

import ast
import json
import shutil

import numpy as np
import pytest

from everycall.analyzer.checks.probe.backends.messages import Way
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.checks.probe.programs import noise, tasks
from everycall.analyzer.checks.probe.programs.draft import Draft
from everycall.analyzer.checks.probe.programs.model import Composed, Input, Line, Operation
from everycall.analyzer.checks.programs import run
from everycall.analyzer.checks.programs.search import Search, Tried
from everycall.analyzer.checks.programs.table import Table
from everycall.checks import check as run_check
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.parse import parse_program
from everycall.lib_scraping.probe.run.subjects import EntryCall
from tests.packages import write_package

SOURCE = """
    import numpy as np

    REWRITES, _grown = set(), []

    def grow(x):
        _grown.append(np.exp(x / 4))
        return _grown[-1]
    def shrink(x, by=2.0):
        return x if "pair" in REWRITES and any(x is y for y in _grown) else x / by
    def total(x, axis=0): return x.sum(axis, keepdims=True) + ("one" in REWRITES)
    def turn(x): return x.T
    def noise(x): return x + np.random.rand(*x.shape)
    def count(x): return len(x)
"""
COMPILERS = """
    import copy
    import steps

    def _with(*rewrites):
        def compile(call):
            def run(*inputs):
                steps.REWRITES.update(rewrites)
                try:
                    return copy.deepcopy(call(*inputs))
                finally:
                    steps.REWRITES.clear()
            return run
        return compile

    right, pair, one, both = _with(), _with("pair"), _with("one"), _with("pair", "one")
"""
X = "np.random.rand(2, 3).astype('float32')"
NAMES = ("grow", "shrink", "total", "turn", "noise", "count")
PAIR = "wrong values in grow and shrink"


@pytest.fixture
def library(make_library):
    samples = [f"shrink({X}, by=3.0)", f"total({X}, axis=1)"]
    made = make_library("steps", "numpy", SOURCE, [f"{name}({X})" for name in NAMES], samples)
    write_package(made.folder, {"mine.py": COMPILERS})
    return made


def test_each_rewrite_is_one_short_finding_and_a_baseline_accepts_just_that(library):
    flags = ["--programs", 30, "--baseline", "known.txt"]
    verdict = library.json("check", *flags, "--under", "mine:both,mine:right", "--update-baseline")
    assert verdict["samples"]["mine:right (programs)"] == {"matches": 30}
    assert verdict["left_out"] == {
        "entries that are random": 1,
        "entries that give no tensors of numbers": 1,
    }
    stored = json.loads((library.results / "findings.json").read_text())["findings"]
    pair, one = sorted(stored, key=lambda finding: -finding["length"])
    assert (pair["cause"], pair["length"], pair["mode"]) == (PAIR, 2, "programs")
    assert pair["names"] == ["steps.grow", "steps.shrink"]
    assert "return steps.shrink(y0)" in pair["code"]
    assert "AssertionError" in library.reproduce(pair).stderr
    assert (one["length"], one["mode"], one["names"]) == (1, None, ["steps.total"])
    assert one["code"].startswith("steps.total(np.array(")

    # Other programs have the same causes, and what a call's own check finds joins that finding.
    assert library.run("check", *flags, "--seed", 1, "--under", "mine:both").returncode == 0
    library.json("check", "total", "--under", "mine:both")
    after = json.loads((library.results / "findings.json").read_text())["findings"]
    assert {finding["id"] for finding in after} == {pair["id"], one["id"]}

    known = library.folder / "known.txt"
    known.write_text("".join(x for x in known.read_text().splitlines(True) if "programs" not in x))
    done = library.run("check", *flags, "--under", "mine:both")
    assert done.returncode == 1 and PAIR in done.stdout and "in total" not in done.stdout


def test_neither_workers_nor_stops_nor_shards_change_what_is_found(library, everycall, monkeypatch):
    monkeypatch.setattr(run, "SEARCH", 15)
    monkeypatch.setenv("PYTHONPATH", str(library.source))
    monkeypatch.chdir(library.folder)

    def check(name, **options):
        out = shutil.copytree(library.out, library.folder / name, dirs_exist_ok=True)
        common = {"under": "mine:pair", "programs": 30, "python": library.python}
        return run_check("steps", out=out, **common, **options)

    whole = check("whole")
    assert [finding.cause for finding in whole.findings] == [PAIR]
    with pytest.raises(Exception, match=r"time limit is reached with \d+ of 30 programs"):
        check("resumed", time_limit=0.01)
    resumed = check("resumed", processes=2)
    assert (resumed.samples, resumed.findings) == (whole.samples, whole.findings)

    assert [check(f"shard{n}", shard=(n, 3)).passed for n in (1, 2, 3)][2]
    folders = [library.folder / f"shard{n}" for n in (1, 2, 3)]
    assert everycall("merge", *folders[:2], "--out", "cut", cwd=library.folder).returncode == 2
    assert everycall("merge", *folders, "--out", "merged", cwd=library.folder).returncode == 0
    merged, alone = (
        json.loads((library.folder / name / "steps/findings.json").read_text())["findings"]
        for name in ("merged", "whole")
    )
    assert [(x["id"], x["names"]) for x in merged] == [(x["id"], x["names"]) for x in alone]


def test_a_run_that_can_make_no_program_fails(library):
    done = library.run("check", "noise", "--programs", 5, "--under", "mine:right")
    assert done.returncode == 1 and "Nothing was compared" in done.stderr
    assert "entries that are random 1" in done.stdout


RULES = tasks.Rules(Way("numpy", "mine"), ["float32", "float16", "int64", "uint8", "bool"], True)


def made(seed):
    calls = [f"np.{name}({X})" for name in ("exp", "transpose", "floor", "cumsum")]
    sources = [EntryCall(x.partition("(")[0], "function", x, ["import numpy as np"]) for x in calls]
    ways = [way for source in sources for way in tasks.ways_of([source], "numpy")[0]]
    order = tasks.Order(seed, 15, [source.name for source in sources], (), (), ())
    return tasks.compose(order, RULES, [*ways, *tasks.at_hand(RULES)], {}, ())


@pytest.mark.filterwarnings("ignore")
def test_programs_are_seeded_short_and_run_as_they_are_printed():
    programs = made("0")
    assert programs == made("0") != made("1")
    assert len({ready.case.source.code for ready in programs}) == 15
    for program, case, _ in programs:
        assert 2 <= len(program.lines) <= 8
        assert parse_program(case.source.code).steps[-1].callee == "f"
        result = Scope("\n".join(case.source.preamble)).evaluate(case.source.code)
        draft = Draft.of(program, RULES.limits)
        for name, got in zip(
            program.returned, result if program.returned[1:] else [result], strict=True
        ):
            np.testing.assert_array_equal(got.ravel(), draft.variables[name].numbers)
    entries = {entry.rpartition(".")[2] for ready in programs for entry in ready.program.entries}
    assert {"__getitem__", "__setitem__", "transpose", "exp"} <= entries


def test_a_long_search_has_larger_packs_and_avoids_what_is_often_bulky():
    entries = {f"np.f{n}": [Operation(f"np.f{n}", "{0}", ())] for n in range(200)}
    search = Search(Table(RULES, entries, [], [], {}), "0", 3000)
    ready = made("0")[0]
    for features, nodes in ((["entry a", "entry b"], 400), (["entry b"], 9)) * 2:
        search.learn(Tried(ready._replace(features=features), Comparison("matches", nodes=nodes)))
    rounds = list(iter(search.next_round, []))
    orders = [pack.order for packs in rounds for pack in packs]
    assert sum(order.size for order in orders) == 3000
    assert (orders[0].size, orders[-2].size, max(map(len, rounds))) == (15, 60, 10)
    assert (orders[0].avoided, orders[0].candidates) == ([["entry a"]], 4)


def test_a_step_that_takes_an_input_twice_shrinks_to_a_plain_call():
    twice = Line(Operation("np.add", "np.add({0}, {1})", ()), ("x0", "x0"), ("y0",))
    whole = Composed((Input("x0", (2,), "float32", ("1", "2")),), (twice,), ("y0",))
    assert not whole.is_one_call
    assert any(each.program.is_one_call for each in tasks.simpler_than(whole, RULES, True))


def test_an_entry_that_is_mostly_random_need_not_return_its_input_itself():
    def traits(*chances):
        code = "(lambda x, p: x * np.random.rand() if p else x)({}, {})"
        calls = (code.format(X, chance) for chance in chances)
        sources = [EntryCall("np.drop", "function", x, ["import numpy as np"]) for x in calls]
        return tasks.ways_of(sources, "numpy")[0][0].traits

    assert (traits(0.5, 0), traits(0)) == (("may copy", "may draw"), ())


def test_no_program_has_uninitialized_bools():
    code = "np.empty(2000, bool)[100:103] & (x > 0)"
    source = EntryCall(
        "np.unset", "function", f"(lambda x: {code})(np.ones(3))", ["import numpy as np"]
    )
    assert tasks.ways_of([source], "numpy") == ([], "are random")


def program(*steps, numbers=("0.3", "-1.7", "2.2", "1.1"), dtype="float32"):
    lines = []
    for step in steps:
        text, *traits = step.split("  # ")
        name, _, form = text.partition(" = ") if text[2:5] == " = " else ("", "", text)
        used = sorted({x.id for x in ast.walk(ast.parse(form)) if isinstance(x, ast.Name)} - {"np"})
        for at, each in enumerate(used):
            form = form.replace(each, f"{{{at}}}")
        lines.append(
            Line(Operation("f", form, (), traits=(*traits,)), (*used,), (name,) * bool(name))
        )
    return Composed(
        (Input("x0", (4,), dtype, numbers),), tuple(lines), lines[-1].results or ("x0",)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("refused", "taken"),
    [
        (["y0 = x0[:-1]", "x0[1:] = y0"], ["y0 = x0[:-1].copy()", "x0[1:] = y0"]),
        (["y0 = x0.astype('uint8')  # casts"], ["y0 = x0.astype('int64')  # casts"]),
        (["y0 = np.real(x0)  # may copy", "x0[:1] = 5"], ["y0 = np.real(x0)", "x0[:1] = 5"]),
        (["y0 = x0 > 0", "y1 = y0 * 1  # may draw"], ["y0 = x0 * 1  # may draw"]),
        (["y0 = x0.view(np.bool_)  # reinterprets"], ["y0 = x0.view(np.uint8)  # reinterprets"]),
        (["y0 = x0[[0, 0]]  # writes by strides"], ["y0 = x0[[3, 2, 1, 0]]  # writes by strides"]),
        (["y0 = np.log(x0 - 2)"], ["y0 = np.log(x0)"]),
        (["y0 = np.exp(x0 * 9)"], ["y0 = np.exp(x0)"]),
        (["y0 = x0 * 0", "y1 = y0.argsort()  # breaks ties freely"], ["y0 = x0.argsort()"]),
    ],
)
def test_a_step_whose_result_is_undefined_or_drowned_is_refused(refused, taken):
    assert Draft.of(program(*taken), RULES.limits)
    assert not Draft.of(program(*refused), RULES.limits)


@pytest.mark.filterwarnings("ignore")
def test_a_program_that_amplifies_rounding_is_not_steady():
    def is_steady(*steps, **given):
        own = program(*steps, **given)
        return noise.is_steady(own, Draft.of(own, RULES.limits))

    assert is_steady("y0 = x0 / 3", "y1 = np.floor(y0)")
    assert is_steady("y0 = -x0", "y1 = -y0", "y2 = y1 == x0")
    assert not is_steady("y0 = x0 / 3", "y1 = y0 * 3", "y2 = y1 == x0")
    assert is_steady("y0 = np.signbit(x0)")
    assert not is_steady("y0 = np.log(x0)", "y1 = np.signbit(y0)")
    assert is_steady("y0 = x0 // 0.25", numbers=("1.5", "0.3"))
    assert not is_steady("y0 = x0 // 0.1", numbers=("1.1",))
    assert not is_steady("y0 = x0 - x0.mean()  # accumulates", "y1 = y0 >= 0", numbers=("0.3",))
    assert not is_steady("y0 = x0 + 900", "y1 = y0 - 900")
    assert not is_steady("y0 = x0.astype('float16')", "y1 = np.floor(y0)", numbers=("3.9999",))
