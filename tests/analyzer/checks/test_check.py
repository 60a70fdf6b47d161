"""The command, with compilers of a user's own. NumPy keeps these tests quick."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

from everycall.checks import check as run_check
from everycall.lib_scraping.errors import InputError
from tests.analyzer.checks.libraries import outcomes
from tests.packages import write_package

SOURCE = """
    import dataclasses, os, random
    import numpy as np

    @dataclasses.dataclass
    class Pair:
        low: np.ndarray
        high: np.ndarray

    def double(x): return x * 2
    def sum(xs, scale=1): return (xs[0] + xs[1]) * scale
    def bounds(x): return {"pair": Pair(x.min(0), x.max(0)), "count": len(x), "unit": "m"}
    def invalid(x): return np.log(-x)
    def in_place(x): x += 1; return x
    def noise(x): return x + np.random.rand(*x.shape)
    def rare(x): return x + (random.random() < 1e-9)
    def unseeded(x): return x + np.random.default_rng().random()
    def garbage(x): return np.empty(5000, np.int64)
    def greeting(): return "hello"
    def broken(x): raise KeyError("gone")
"""
X = "np.random.rand(2, 3)"
# A backend can be given the same numbers as a call that draws from a seeded generator.
STEADY = ["double", "sum", "bounds", "invalid", "in_place", "noise", "rare"]
RANDOM = ["unseeded", "garbage"]
CALLS = [
    *(f"{name}({X})" for name in [*STEADY, *RANDOM, "broken"] if name != "sum"),
    f"sum([{X}, {X}], scale=2)",
    "greeting()",
]
COMPILERS = """
    import copy, os, time
    import numpy as np

    def identity(call): return lambda *xs: copy.deepcopy(call(*xs))
    def off(call, inputs): return lambda *xs: identity(call)(*(x * 1.001 for x in xs))
    def tracing(call, inputs): call(*inputs); return identity(call)
    def rounding(call):
        return lambda *xs: identity(call)(*(np.multiply(x, 1 + 1e-12, out=x) for x in xs))
    def nothing(call): return call
    def gives_up(call): return lambda *xs: call(*xs)
    def narrow(call): return lambda *xs: call(*xs).astype("float32")
    def flat(call): return lambda *xs: call(*xs).ravel()
    def twice(call): return lambda *xs: [call(*xs)] * 2
    def refuse(call): raise NotImplementedError("no kernel for <b>\\x00\\rraise SystemExit")
    def abort(call): os.abort()
    def hang(call): time.sleep(60)
    def nosy(call): return open(os.path.join(os.path.dirname(__file__), ".env")) and call

    used = []
    def once(call):
        used.append(call)
        assert len(used) == 1
        return identity(call)
"""


def library_with_compilers(make_library):
    library = make_library("arrays", "numpy", SOURCE, CALLS)
    write_package(library.folder, {"mine.py": COMPILERS, ".env": "KEY=1"})
    return library


@pytest.fixture
def library(make_library):
    return library_with_compilers(make_library)


@pytest.fixture(scope="module")
def checked(make_library):
    library = library_with_compilers(make_library)
    return library, library.checks(
        "--under", "mine:identity,mine:off", "--under", "mine:rounding,mine:tracing"
    )


@pytest.mark.parametrize("backend", ["mine:identity", "mine:rounding", "mine:tracing"])
def test_a_faithful_backend_shows_no_difference(checked, backend):
    found = outcomes(checked[1], backend)
    assert {found[name] for name in STEADY} == {"matches"}
    assert not {"differs", "unsupported", "crashed"} & set(found.values())


def test_a_wrong_backend_is_caught(checked):
    found = outcomes(checked[1], "mine:off")
    differing = {name for name, outcome in found.items() if outcome == "differs"}
    assert differing == set(STEADY) - {"invalid"}
    assert checked[1]["bounds", "mine:off"]["detail"].startswith("result['pair'].low: 3 of 3")


def test_what_cannot_be_compared_raises_no_alarm(checked):
    found = outcomes(checked[1], "mine:off")
    assert {found[name] for name in RANDOM} == {"random"}
    assert (found["greeting"], found["broken"]) == ("no tensors", "fails eagerly")


def test_a_run_that_compares_nothing_fails_and_says_why(checked):
    done = checked[0].run("check", "broken", "greeting", "--under", "mine:off", "--junit", "0.xml")
    assert done.returncode == 1 and "Nothing was compared under mine:off" in done.stderr
    assert "Not compared under mine:off: fails eagerly 1, no tensors 1" in done.stdout
    assert ElementTree.parse(checked[0].folder / "0.xml").getroot().get("errors") == "1"


def test_a_backend_that_hands_the_call_back_is_not_said_to_match(checked):
    arguments = ["double", "bounds", "--under", "mine:nothing,mine:gives_up"]
    verdict = checked[0].json("check", *arguments)
    assert {row["outcome"] for row in verdict["checks"]} == {"fell back"}
    assert verdict["untested"] == ["mine:nothing", "mine:gives_up"]
    assert checked[0].run("check", *arguments, "--allow-fallback").returncode == 0


def test_a_call_inside_a_block_is_not_given_to_a_backend(make_library):
    library = make_library("arrays", "numpy", SOURCE, [f"double({X})"])
    write_package(library.folder, {"mine.py": COMPILERS})
    file = library.results / "catalog.json"
    file.write_text(file.read_text().replace('"inside": null', '"inside": "tf.function"'))
    checks = library.checks("--under", "mine:off")
    assert outcomes(checks, "mine:off") == {"double": "inside a block"}


def test_each_kind_of_failure_has_a_script_that_shows_it_and_passes_once_it_is_mended(library):
    expected = {
        "off": ("differs", "values", "AssertionError"),
        "narrow": ("differs", "dtype", "float32"),
        "flat": ("differs", "shape", "((1, 1), (1,))"),
        "twice": ("differs", "structure", "AssertionError"),
        "refuse": ("unsupported", "NotImplementedError: no kernel for ...", "no kernel"),
        "abort": ("crashed", "crashed", ""),
    }
    checks = library.checks("sum", "--under", ",".join(f"mine:{name}" for name in expected))
    for name, (outcome, cause, printed) in expected.items():
        check = checks["sum", f"mine:{name}"]
        assert (check["outcome"], check["cause"]) == (outcome, cause)
        done = library.reproduce(check)
        assert done.returncode != 0 and "The eager call works" in done.stdout
        assert printed in done.stderr
        assert str(library.folder) not in (library.results / check["reproducer"]).read_text()
    write_package(library.results, {"mine.py": "def off(call, inputs): return call"})
    assert library.reproduce(checks["sum", "mine:off"]).returncode == 0


def test_a_hang_costs_only_its_own_check(library):
    checks = library.checks("double", "--under", "mine:hang,mine.py:identity", "--try-limit", "1")
    assert checks["double", "mine:hang"]["cause"] == "hung"
    assert checks["double", "mine.py:identity"]["outcome"] == "matches"


def test_a_failure_that_an_earlier_call_caused_is_not_reported(library):
    assert set(
        outcomes(library.checks("double", "sum", "--under", "mine:once"), "mine:once").values()
    ) == {"matches"}


def test_a_compiler_cannot_read_the_secrets_beside_it(library):
    assert (
        "Permission"
        in library.checks("double", "--under", "mine:nosy")["double", "mine:nosy"]["detail"]
    )


def test_a_part_run_adds_to_the_stored_results_and_drops_mended_scripts(library):
    script = library.checks("double", "sum", "--under", "mine:off")["sum", "mine:off"]["reproducer"]
    library.checks("sum", "--under", "mine:off", "--rtol", "1")
    stored = json.loads((library.results / "checks.json").read_text())
    assert [(check["name"], check["outcome"]) for check in stored["checks"]] == [
        ("arrays.double", "differs"),
        ("arrays.sum", "matches"),
    ]
    assert (library.results / stored["checks"][0]["reproducer"]).exists()
    assert not (library.results / script).exists()
    (library.results / "checks.json").write_text(json.dumps(stored | {"checker": "another"}))
    library.checks("sum", "--under", "mine:off")
    assert len(json.loads((library.results / "checks.json").read_text())["checks"]) == 1


def test_a_stopped_run_resumes_to_the_same_results(library, checked):
    files = ["--junit", "checks.xml", "--markdown", "checks.md"]
    stopped = library.run("check", "--under", "mine:off", "--time-limit", "0.001", *files)
    assert stopped.returncode == 3 and "again to resume" in stopped.stderr
    totals = ElementTree.parse(library.folder / "checks.xml").getroot().attrib
    assert (totals["failures"], totals["errors"]) == ("1", "1")
    assert "the run was stopped 10" in (library.folder / "checks.md").read_text()
    with (library.results / "check.journal.jsonl").open("a") as journal:
        journal.write('\n["cut sho')
    resumed = library.run("check", "--under", "mine:off", "-n", "2", "--json")
    assert "1 of 11 are done" in resumed.stderr
    whole = [check for check in checked[1].values() if check["backend"] == "mine:off"]
    assert json.loads(resumed.stdout)["checks"] == whole
    assert not (library.results / "check.journal.jsonl").exists()


def test_a_run_is_not_resumed_once_what_its_backend_imports_has_changed(library):
    write_package(library.folder, {"outer.py": "from mine import off as backend"})
    assert library.run("check", "--under", "outer:backend", "--time-limit", "0.001").returncode == 3
    write_package(library.folder, {"mine.py": COMPILERS + "    off = identity"})
    found = outcomes(library.checks("--under", "outer:backend"), "outer:backend")
    assert {found[name] for name in STEADY} == {"matches"}


def test_a_printed_command_holds_in_a_folder_of_any_name(library):
    library.out = library.out.rename(library.folder / "my res (1)")
    printed = library.run("check", "double", "--under", "mine:off").stdout
    [script] = shlex.split(re.search(r"\$ python (.*)", printed)[1])
    assert script in map(str, library.out.rglob("*.py"))


def test_only_failures_outside_the_baseline_fail(library):
    arguments = ["--under", "mine:off", "--baseline", "known.txt"]
    assert library.run("check", "double", *arguments, "--update-baseline").returncode == 0
    done = library.run("check", "double", "sum", *arguments, "--junit", "checks.xml")
    assert done.returncode == 1 and "1 new, 1 known" in done.stdout
    totals = ElementTree.parse(library.folder / "checks.xml").getroot().attrib
    assert totals == {"tests": "2", "failures": "1", "errors": "0", "skipped": "1"}
    mended = library.run("check", "double", *arguments, "--rtol", "1", "--markdown", "-")
    assert mended.returncode == 0 and "- line 2: `arrays.double mine:off differs " in mended.stdout


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        ([], {"under": "dinamo"}, "did you mean dynamo?"),
        ([], {"under": "jit"}, "jit is a backend of jax"),
        ([], {}, "no framework that has a built-in backend"),
        ([], {"under": "mine:absent"}, "has no attribute 'absent'"),
        ([], {"under": "nowhere:f"}, "No module named 'nowhere'"),
        ([], {"under": "mine:f()"}, "is not module:function"),
        (["doubel"], {}, "Did you mean arrays.double"),
        ([], {"baseline": "absent.txt"}, "--update-baseline to write one"),
    ],
)
def test_bad_input_is_told_its_cause(checked, monkeypatch, patterns, options, message):
    library, _ = checked
    monkeypatch.chdir(library.folder)
    monkeypatch.setenv("PYTHONPATH", str(library.source))
    with pytest.raises(InputError, match=re.escape(message)):
        run_check("arrays", *patterns, python=library.python, **options)


def test_a_mistyped_library_is_not_installed(everycall, checked):
    done = everycall("check", "arays", "--out", checked[0].out)
    assert done.returncode == 2 and "Did you mean arrays? If not, `everycall scrape" in done.stderr
