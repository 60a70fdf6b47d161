"""Many edits at once in a checkout that needs nothing installed, where each must be told apart."""

import json

import pytest

from tests.checkouts import commit, edit, git
from tests.lib_scraping.llm.scripted import ScriptedServer, by_name
from tests.packages import bare_environment, write_package

pytestmark = pytest.mark.slow

LIBRARY = """
    import datetime
    from _other import shared
    from kit._parts import helper

    _TABLE = {}
    def _registered(function):
        _TABLE[function.__name__] = function
    @_registered
    def _entry(n): return n + 11
    def from_table(n: int): return _TABLE["_entry"](n)

    def _op_a(n): return n + 12
    def by_name(n: int): return globals()["_op_" + "a"](n)
    def blind(n: int): return _op_a(n) * 0

    def from_sibling(n: int): return shared(n)
    def with_helper(n: int): return helper(n)

    def _old_name(n): return n + 15
    def renamed(n: int): return _old_name(n)

    def _is_large(value): return value > 70_000
    def boundary(n: int): return _is_large(n)

    def rounded(size: float): return size // 1000**3 >= 1000**2

    def halved(n: int): return n // 2

    def rare(n: int, mode: str = "a"):
        if mode == "zig" and n == 77:
            return 16

    def covered(text: str):
        if text[::-1] == text.swapcase() and text.count("q") == 2:
            return 17

    def asked(text: str):
        if text[::-1] == text.swapcase() and text.count("w") == 2:
            return 18

    def hinted(text: str):
        if text[::-1] == text.swapcase() and text.count("z") == 2:
            return 19

    def never(text: str):
        if text[::-1] == text.swapcase() and text.count("k") == 9:
            return 20

    def half_seen(text: str):
        if len(text) < 3:
            return text

    def zoned(moment: datetime.datetime | None = None): return moment and moment.hour

    def spaced(text: str): return text.split(" ")

    def listed(text: str): return text.replace("x" + str(len("a" * 9) * 3), "y")

    def untouched(n: int): return n
"""
TESTS = """
    import pytest
    from kit.main import covered, listed

    def test_covered(): assert covered("qqQQ")

    @pytest.mark.parametrize("text", [f"x{n}" for n in range(30)])
    def test_listed(text): assert listed(text)
"""
CLASSES = """
    class Base:
        def run(self, n: int): return self._step(n)
        def _step(self, n): return n

    class Sub(Base):
        def _step(self, n): return n + 21
        def __add__(self, other): return 22
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return bare_environment(tmp_path_factory.mktemp("bare"))[0]


@pytest.fixture(scope="module")
def diff(everycall, python, tmp_path_factory):
    cache = {"EVERYCALL_CACHE": str(tmp_path_factory.mktemp("cache"))}

    def run(folder, *more, base="HEAD"):
        arguments = "kit", "--base", base, "--python", python, "--json", *more
        done = everycall("diff", *arguments, cwd=folder, env=cache)
        assert done.returncode in (0, 1, 3), done.stderr
        return done.returncode, json.loads(done.stdout or "null")

    return run


@pytest.fixture(scope="module")
def found(diff, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    files = {
        "kit/__init__.py": "",
        "kit/main.py": LIBRARY,
        "kit/shapes.py": CLASSES,
        "kit/_parts.py": "def helper(n: int): return n + 14",
        "_other/__init__.py": "def shared(n): return n + 13",
        "tests/test_it.py": TESTS,
        "hints.txt": "kit.main.hinted('zzZZ')",
    }
    commit(folder, files)
    edit(
        folder / "kit/main.py",
        *((f" {number}\n", f" -{number}\n") for number in (11, 12, 15, 16, 17, 18, 19, 20)),
        *(("def _old_name", "def _new_name"), ("_old_name(n)", "_new_name(n)")),
        *(
            ("helper(n)", "helper(n)[0]"),
            ("n // 2", "n >> 1"),
            ("len(text) < 3", "len(text) < 3 or text.count('K') == 999 + len(text)"),
            ("moment.hour", "(moment - (moment.utcoffset() or moment - moment)).hour"),
            ('split(" ")', "split()"),
            ('"y")', '"z")'),
            ("value >", "value >="),
            (">= 1000**2", "> 1000**2"),
        ),
    )
    edit(folder / "kit/shapes.py", ("21", "-21"), ("22", "-22"))
    edit(folder / "kit/_parts.py", ("n + 14", "n + 14, None"))
    edit(folder / "_other/__init__.py", ("13", "-13"))
    answers = {"kit.main.asked": ["asked('wwWW')"], "kit.main.never": ["open(kit.main.__file__)"]}
    with ScriptedServer(by_name(answers)) as llm:
        code, found = diff(folder, "--hints", "hints.txt", "--llm-url", llm.url)
    assert code == 1
    return found | {"questions": {each.name: each.prompts[0] for each in llm.requests}}


def blamed(found):
    return {change["function"]: change["names"] for change in found["changes"]}


@pytest.mark.parametrize(
    ("function", "api"),
    [
        ("kit.main._entry", "kit.main.from_table"),
        ("kit.main._op_a", "kit.main.by_name"),
        ("_other.shared", "kit.main.from_sibling"),
        ("kit.shapes.Sub._step", "kit.shapes.Sub"),
        ("kit.shapes.Sub.__add__", "kit.shapes.Sub"),
    ],
)
def test_an_edit_is_seen_however_it_is_reached(found, function, api):
    assert api in blamed(found)[function]


@pytest.mark.parametrize(
    "function",
    ["_is_large", "rounded", "rare", "covered", "listed", "zoned", "spaced", "hinted", "asked"],
)
def test_calls_are_aimed_at_the_changed_lines(found, function):
    assert f"kit.main.{function}" in blamed(found)


def test_a_model_is_shown_only_the_edits_that_nothing_else_has_told_apart(found):
    assert "-        return 18\n+        return -18" in found["questions"]["kit.main.asked"]
    assert "kit.main.rare" not in found["questions"]


def test_only_code_that_exists_is_blamed_and_only_apis_count(found):
    assert not [function for function in blamed(found) if "_old_name" in function]
    names = {name for change in found["changes"] for name in change["names"]}
    assert "kit.main.renamed" in names and not [name for name in names if "helper" in name]
    assert "kit.main.halved" not in names
    assert found["out_of_reach"] == 1 and not found["other_edits"]


def test_a_change_that_no_call_has_run_is_not_passed_over(found):
    assert [(each["name"], each["summary"]) for each in found["uncompared"]] == [
        ("kit.main.never", "no call runs any of its changed lines"),
        ("kit.main.half_seen", "no compared call makes `text.count('K') == 999 + len(text)` true"),
    ]


def test_a_baseline_accepts_what_was_seen_in_a_branch_and_no_more(diff, tmp_path):
    source = (
        "def _seven(): return 7\nK = _seven()\ndef f(n: int): return n + K\ndef _dead(): return 1"
    )
    commit(tmp_path, {"kit/__init__.py": source, "examples/demo.c": "int a;"})
    git(tmp_path, "checkout", "-b", "ahead")
    commit(tmp_path, {"kit/__init__.py": source + "\ndef later(): pass"})
    git(tmp_path, "checkout", "-")
    edit(file := tmp_path / "kit/__init__.py", ("7", "8"), ("1", "2"))
    write_package(tmp_path, {"intended.txt": "kit.gone 123abc  # values\n"})
    options = "--baseline", "intended.txt", "--out", "results"
    assert diff(tmp_path, *options, "--update-baseline", base="ahead")[0] == 0
    kept, *added = (row.split(maxsplit=2) for row in (tmp_path / "intended.txt").open())
    assert kept[0] == "kit.gone"
    assert [row[::2] for row in added] == [
        ["kit._seven", "values\n"],
        ["kit._dead", "not compared\n"],
    ]
    edit(file, ("8", "9"))
    code, found = diff(tmp_path, *options, base="ahead")
    assert (code, [each["kind"] for each in found["accepted"]]) == (1, ["not compared"])


def test_a_stopped_run_says_so_in_its_markdown(diff, tmp_path):
    commit(tmp_path, {"kit/__init__.py": "def f(n: int): return n + 1\ndef g(n: int): return f(n)"})
    edit(tmp_path / "kit/__init__.py", ("1", "2"))
    assert diff(tmp_path, "--time-limit", "0.001", "--markdown", "summary.md")[0] == 3
    text = (tmp_path / "summary.md").read_text()
    assert "did not finish" in text and "No change" not in text


@pytest.mark.parametrize(("more", "left"), [([], 23), ([("[0]", "[-1]")], 7)])
def test_far_apis_are_left_only_by_a_run_that_has_failed(diff, tmp_path, more, left):
    """An edit that shows nothing gets further APIs, but not all."""
    far = "".join(f"def far{number}(): return near()\n" for number in range(25))
    source = f"def near(): return 'a'\ndef same(): return 'c'[0]\n{far}"
    commit(tmp_path, {"kit/__init__.py": source})
    edit(tmp_path / "kit/__init__.py", ("'a'", "'b'"), *more)
    code, found = diff(tmp_path)
    assert (code, found["postponed"]) == (1, left)
