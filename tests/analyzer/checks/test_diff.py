import json

import pytest

from everycall import checks
from everycall.lib_scraping.catalog import Catalog, Entry, VerifiedCall, save
from tests.packages import write_package, write_wheel

pytestmark = pytest.mark.slow

BOTH = """
    import os, random, time

    LOADED = time.time_ns()

    def address(x): return id(address)
    def stamp(x, since=LOADED): return since
    def same(x): return [x, __file__, object()]
    def rounded(x): return x + {epsilon}
    def dice(x): return random.random() + {epsilon} * 1e12
    def picks(x): return [x + {epsilon} * 1e12] * random.randrange(1, 99)
    def entropy(x): return os.urandom(8)
    def broken(x): raise ValueError
    def outer(x): return 0 * scale(x)
"""
OLD = """
    def scale(x): return x * 2.0
    def pair(x): return x, x
    def strict(x): return x
    def lenient(x): raise ValueError("no")
    def fatal(x): return x
    def resize(x: int, size=1, mode="a"): return x
    def typed(x: int): return x
    def stamped(x): return time.time_ns(), x
    def steady(x): return x
    def tamed(x): return os.urandom(8)
    def narrow(x): return x
    def zero(x): return x * 0
    def square(x, known=[]): return x * x
    def spin(x): return x
    def gone(x): return x
    legacy = scale

    class Old:
        def method(self): pass
"""
NEW = """
    def scale(x): return x * 2.5
    def pair(x): return x, x, x
    def strict(x): raise TypeError("x must be a list")
    def lenient(x): return x
    def fatal(x): os.abort()
    def resize(x, size=2, *, antialias=False): return x
    def typed(x: "int | float"): return x
    def fresh(x): return x
    def stamped(x): return time.time_ns(), -x
    def steady(x): return x * (random.random() < 0.5)
    def tamed(x): return b"12345678"
    def narrow(x): return 2
    def zero(x): return -x * 0
    def square(x, known=[]): return known.append(x * x) or known[0]
    def spin(x): time.sleep(1e6)
"""
RANDOM = "entropy address stamp"
CALLED = f"""{RANDOM} dice picks same rounded broken outer scale pair strict lenient fatal
    resize gone stamped steady tamed narrow zero square spin"""


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """Wheels of two releases, and a result folder that is frozen at each."""
    folder = tmp_path_factory.mktemp("releases")
    for version, source, epsilon in (("1.0", OLD, 0), ("2.0", NEW, 1e-12)):
        write_wheel(folder / "wheels", "tiny", version, BOTH.format(epsilon=epsilon) + source)
        entries = {
            f"tiny.{name}": Entry(
                kind="function",
                status="verified",
                calls=tuple(
                    VerifiedCall(None, f"{name}({x})", ("tiny",))
                    for x in (1.0, 3.0)[: 1 + (name == "square")]
                ),
            )
            for name in CALLED.split()
        }
        catalog = Catalog(library="tiny", version=version, entries=entries)
        save(catalog, f"tiny=={version}\n", folder / version / "tiny")
    return folder


@pytest.fixture(scope="module")
def variables(releases):
    found = {"EVERYCALL_CACHE": releases / "cache", "PIP_FIND_LINKS": releases / "wheels"}
    return {name: str(path) for name, path in found.items()} | {"PIP_NO_INDEX": "1"}


@pytest.fixture(scope="module")
def diff(everycall, releases, variables):
    return lambda *more: everycall(
        "diff", *more, cwd=releases, env=variables | {"EVERYCALL_TRACEBACK": "1"}
    )


def changes(done):
    assert done.returncode == 1, done.stderr
    found = json.loads(done.stdout)["changes"]
    return {(c["name"].removeprefix("tiny."), c["kind"]): c.get("summary", "") for c in found}


def test_every_kind_of_change_is_found_and_noise_is_not(diff, releases):
    done = diff("1.0", "2.0/tiny", "--json", "--try-limit", "2")
    assert changes(done) == {
        ("Old", "removed"): "",
        ("gone", "removed"): "",
        ("legacy", "removed"): "still available as tiny.scale",
        ("fatal", "raises"): "the process crashed (Aborted)",
        ("strict", "raises"): "TypeError: x must be a list",
        ("pair", "shapes"): "result[2] is new",
        ("scale", "values"): "result: 2 became 2.5",
        ("resize", "signature"): "mode removed; default of size: 1 became 2; antialias added",
        ("lenient", "no longer raises"): "ValueError: no",
        ("fresh", "added"): "",
        ("dice", "values"): "result: 0.134364 became 1.13436",
        ("picks", "values"): "result[0]: 1 became 2",
        ("stamped", "values"): "result[1]: 1 became -1",
        ("steady", "random"): "result has become random",
        ("tamed", "random"): "result is no longer random",
        ("narrow", "values"): "result: 1 became 2",
        ("narrow", "shapes"): "result: float became int",
        ("zero", "sign of zero"): "result: 0.0 became -0.0",
        ("square", "values"): "result: 9 became 1",
        ("spin", "hangs"): "the process hung (no result after 2 s)",
    }
    stored = json.loads((releases / "result" / "tiny" / "diff.json").read_text())
    assert (stored["format"], stored["old_version"], stored["version"]) == (1, "1.0", "2.0")
    reasons = {f"tiny.{name}": "random" for name in RANDOM.split()}
    assert stored["not_compared"] == reasons | {
        "tiny.broken": "fails in both",
        "tiny.typed": "no call",
    }
    assert stored["reasons"] == {"random": 3, "fails in both": 1}


def test_a_run_that_compared_nothing_fails(diff):
    done = diff("1.0", "2.0", "entropy", "typed")
    assert done.returncode == 1 and "No change" not in done.stdout
    assert "Not compared: 1 of 1 calls (random 1). APIs that have no call: 1." in done.stdout


def test_a_release_does_not_differ_from_itself_in_another_installation(diff):
    done = diff("1.0", "tiny==1.0")
    assert (
        done.returncode == 0 and "24 calls replayed" in done.stdout and "No change" in done.stdout
    )


def test_releases_without_a_catalog_are_scraped(diff):
    done = diff("tiny==1.0", "tiny==2.0", "scale", "strict", "--out", "empty", "--json")
    assert changes(done).keys() == {
        ("scale", "values"),
        ("strict", "raises"),
        ("legacy", "removed"),
    }


@pytest.mark.parametrize("user", ["train.py", "trainer"])
def test_used_by_keeps_what_a_script_or_package_reaches_even_through_the_library(
    releases, variables, monkeypatch, user
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    script = "import tiny\nfrom tiny import gone as g\n\ng(tiny.outer(1))\ntiny.Old()\n"
    write_package(releases, {"train.py": script, "trainer/__init__.py": script})
    found = checks.diff(
        releases / "1.0", releases / "2.0", used_by=[releases / user], out=releases / "own"
    )
    assert {change.name for change in found.changes} == {
        "tiny.gone",
        "tiny.Old",
        "tiny.scale",
        "tiny.legacy",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tiny", "2.0"], "neither a result folder nor a release"),
        (["other==1", "2.0"], "different libraries"),
        (["wheels", "2.0"], "There is no catalog in wheels"),
        (["1.0", "2.0", "--used-by", "absent.py"], "absent.py is not a file"),
        (["tiny==9", "2.0"], "Cannot install tiny"),
    ],
)
def test_bad_input_gets_one_message(diff, arguments, message):
    done = diff(*arguments)
    assert done.returncode == 2 and message in done.stderr
