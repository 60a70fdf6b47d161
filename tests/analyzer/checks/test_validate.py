import json
import sys

import pytest

from everycall.analyzer.checks.validate import static
from everycall.lib_scraping.catalog import Catalog, Entry, VerifiedCall, save
from tests.analyzer.checks.libraries import Library
from tests.packages import write_package

SOURCE = '''
    import functools
    import os

    def _logged(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    def _double(x):
        return 2 * x

    def _rare(x):
        return -x

    def _secret(x):
        return x

    def scale(x: int, by: int = 2):
        """Scale <b>it</b>.

        More."""
        return _rare(x) if x < 0 else [_double(x) for _ in range(by)]

    def indirect(x):
        return globals()["_sec" + "ret".lower()](x)

    def lazy():
        import plain.late

    @_logged
    def wrapped(x):
        return x

    @_logged
    def unused(x):
        return x

    def broken():
        raise ValueError("no more")

    def dies():
        os._exit(7)

    class Base:
        def run(self):
            return 1

        @functools.cache
        def cached(self):
            return 1

        def spare(self):
            return 1

    class Child(Base):
        def run(self):
            return 2

    ONE = Base()

    def warm():
        return ONE.cached()
'''
CALLS = {
    "Base": "Base()",
    "a_warm": "a_warm()",
    "Base.run": "Child().run()",
    "Child.run": "Child().run()",
    "z.cached": "ONE.cached()",
    "scale": "scale(1)",
    "indirect": "indirect(1)",
    "lazy": "lazy()",
    "wrapped": "wrapped(1)",
    "unused": "wrapped(lambda: unused(1))",
    "broken": "broken()",
    "dies": "dies()",
}


@pytest.fixture(scope="module")
def library(everycall, tmp_path_factory):
    source = SOURCE + "\n    a_warm, z = warm, Base\n"
    made = Library(
        everycall, tmp_path_factory.mktemp("plain"), sys.executable, "plain", None, source, []
    )
    write_package(made.source, {"plain/late.py": "import plain\nplain._rare(1)"})
    entries = {
        f"plain.{name}": Entry(
            name=f"plain.{name}",
            kind="method" if "." in name else "class" if name.istitle() else "function",
            status="verified",
            calls=(VerifiedCall(None, code, ("plain",)),),
        )
        for name, code in CALLS.items()
    }
    save(Catalog(library="plain", entries=entries), "", made.results)
    return made


@pytest.fixture(scope="module")
def found(library):
    return library.json("validate")


@pytest.fixture(scope="module")
def replays(found):
    return {replay["name"].removeprefix("plain."): replay for replay in found["replays"]}


def test_calls_that_fail_or_miss_their_target_are_the_only_findings(replays):
    assert {name: r["outcome"] for name, r in replays.items() if r["outcome"] != "replays"} == {
        "broken": "fails",
        "dies": "fails",
        "Base.run": "misses its target",
        "unused": "misses its target",
    }
    assert replays["broken"]["error"] == "ValueError: no more"


def test_a_cache_that_an_earlier_call_filled_hides_no_target(replays):
    assert replays["z.cached"]["starts"] == ["plain.Base.cached"]


def test_each_edge_says_who_saw_it(replays, found):
    assert replays["scale"]["graph"] == [
        ["plain.scale", "plain._double", "both"],
        ["plain.scale", "plain._rare", "static"],
    ]
    assert found["reach"]["run_time_only"] == [["plain.indirect", "plain._secret"]]


def test_what_an_import_runs_is_not_the_calls_doing(replays):
    assert replays["lazy"]["functions"] == 1


def test_public_functions_that_nothing_reaches_are_listed(found):
    reach = found["reach"]
    assert reach["unreached"] == [
        *("plain.Base.run", "plain.Base.spare", "plain.broken", "plain.dies", "plain.unused")
    ]
    assert (reach["executed"], reach["functions"]) == (10, 17)


def test_the_signature_and_summary_are_kept(replays):
    scale = replays["scale"]
    assert (scale["signature"], scale["summary"]) == ("(x, by=2)", "Scale <b>it</b>.")


def test_a_part_run_has_its_own_exit_code_and_keeps_the_rest(library, found):
    assert library.run("validate", "scale").returncode == 0
    done = library.run("validate", "broken")
    assert done.returncode == 1
    assert "plain.broken  fails: ValueError: no more" in done.stdout
    assert json.loads((library.results / "validation.json").read_text()) == found


@pytest.mark.parametrize(
    ("limit", "scope", "functions"),
    [
        (1000, "big", {"big.a.f", "big.b.g", "big.c.h"}),
        (100, "the 2 modules of big that", {"big.a.f", "big.b.g"}),
        (10, "none, because", set()),
    ],
)
def test_the_static_graph_shrinks_to_fit(tmp_path, monkeypatch, limit, scope, functions):
    files = {"a": "def f(): ...", "b": "def g(): ...", "c": "def h(): ...\n" + "#" * 200}
    write_package(tmp_path, {f"big/{n}.py": s for n, s in {**files, "__init__": ""}.items()})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(static, "MAX_SOURCE_BYTES", limit)
    graph = static.static_graph({"big.a", "big.b"}, None, tmp_path, print)
    assert graph.scope.startswith(scope)
    assert graph.callees.keys() == functions


def test_operators_profile_and_passes_reach_the_report(make_library, everycall, page):
    source = "import jax\ndef wave(x): return jax.numpy.sin(x) * 1 + 0"
    library = make_library("waves", "jax", source, ["wave(jax.numpy.ones(3))"])
    (replay,) = library.json("validate", "--passes")["replays"]
    assert replay["operators"].items() >= {("add", 1), ("mul", 1), ("sin", 1)}
    assert any("sin" in spot["name"] for spot in replay["profile"]["hottest"])
    first_pass, *_ = replay["passes"]

    assert everycall("report", "--out", library.out).returncode == 0
    page.goto((library.out / "report/index.html").as_uri() + "#api=waves.wave")
    page.get_by_role("heading", name="Profile").wait_for()
    page.get_by_role("link", name="See each pass").click()
    page.wait_for_url("**/passes/*")
    page.get_by_text(first_pass).first.wait_for()
