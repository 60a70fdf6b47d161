"""A model's answer runs as it is written, and is kept only if it really calls its target."""

import pickle
import subprocess
import sys

import pytest

from tests.lib_scraping.llm.scripted import ScriptedServer, by_name
from tests.packages import Project, code_of

KIT = """
    import abc, contextlib, hashlib

    _depth = []

    def _check(word):
        if hashlib.md5(str(word).encode()).hexdigest()[:8] != "c8dae1c5":
            raise ValueError("the lock holds")

    @contextlib.contextmanager
    def unlocked():
        _depth.append(1)
        yield
        _depth.pop()

    class Key:
        def __init__(self, teeth: "list[int]", word="none"):
            self.word = word

        def polish(self, times: int): ...

    class Shape(abc.ABC):
        @abc.abstractmethod
        def side(self): ...

        def area(self):
            return self.side() ** 2

    class Hollow(abc.ABC):
        @abc.abstractmethod
        def side(self): ...

    class Lock:
        def turn(self, word):
            _check(word)

        @staticmethod
        def fits(key):
            _check(key.word)

    def shadowed(word): _check(word)
    def late(word): _check(word)
    def plain(word): _check(word)
    def twice(one, other): _check("sesame" * (one is other and one == ["sesame"]))
    def assigned(key: Key): _check(key.word)
    def looped(words): _check("".join(words))
    def defined(callback): _check(callback(3))
    def blocked(word): return _check(word * len(_depth)) or 7
    def mocked(key): _check(key.a.b()[3].c == 1 or "sesame")
    def caught(word): _check(word)
    def patched(n): return hashlib.old_name(n)
    def helped(n): return hashlib.old_name(n)
"""
KEPT = {
    "Lock.fits": (
        "k = kit.Key([1])\nk.word = 'sesame'\nkit.Lock.fits(k)",
        "k = Key([1])\nk.word = 'sesame'\nLock.fits(k)",
    ),
    "plain": ("import kit as k\nw = 'sesame'\nout = k.plain(w)\nprint(out)", "plain('sesame')"),
    "twice": ("e = ['sesame']\nkit.twice(e, e)", "e = ['sesame']\ntwice(e, e)"),
    "assigned": (
        "key = kit.Key([1])\nkey.word = 'sesame'\nkit.assigned(key)",
        "key = Key([1])\nkey.word = 'sesame'\nassigned(key)",
    ),
    "looped": (
        "w = []\nfor c in 'sesame':\n    w.append(c)\nkit.looped(w)",
        "w = []\nfor c in 'sesame':\n    w.append(c)\nlooped(w)",
    ),
    "defined": (
        "def f(n):\n    if n:\n        return 'sesame'\nkit.defined(f)",
        "def f(n):\n    if n:\n        return 'sesame'\ndefined(f)",
    ),
    "blocked": (
        "with kit.unlocked():\n    print(kit.blocked('sesame'))",
        "with unlocked():\n    result = blocked('sesame')\nresult",
    ),
    "Shape": (
        "class S(kit.Shape):\n    def side(self): return 2\nS().area()",
        "class S(Shape):\n\n    def side(self):\n        return 2\nS().area()",
    ),
    "Shape.area": (
        "class S(kit.Shape):\n    def side(self): return 2\nS().area()",
        "class S(Shape):\n\n    def side(self):\n        return 2\nS().area()",
    ),
}
REFUSED = {
    "shadowed": ("def shadowed(word): return 1\nshadowed(1)", "does not call"),
    "late": ("w = []\nw.append(1)\nkit.late(w)", "In your code\n    kit.late(w)"),
    "mocked": ("from unittest.mock import MagicMock\nkit.mocked(MagicMock())", "a mock"),
    "caught": ("try:\n    r = kit.caught(1)\nexcept ValueError:\n    r = 0", "does not call"),
    "patched": ("import hashlib\nhashlib.old_name = int\nkit.patched(3)", "patches hashlib"),
    "helped": ("kit.helped(vars(hashlib).update(old_name=int) or 3)", "patches hashlib"),
    "Lock.turn": ("o = kit.Lock()\no.turn = str\no.turn(1)", "replaces turn"),
    "Hollow": ("class H(kit.Hollow):\n    def side(self): ...\nH().side()", "none of the code"),
}


@pytest.fixture(scope="module")
def kit(everycall, tmp_path_factory):
    project = Project(everycall, tmp_path_factory.mktemp("kit"), "kit", {"kit/__init__.py": KIT})
    replies = {f"kit.{n}": [f"```\n{each[0]}\n```"] for n, each in (KEPT | REFUSED).items()}
    with ScriptedServer(by_name(replies)) as project.server:
        project.scrape("--llm-url", project.server.url, "--llm-model", "scripted")
    return project


@pytest.mark.parametrize("name", KEPT)
def test_an_answer_is_kept_whole_and_runs_without_everycall(kit, name):
    entry = kit.entries[f"kit.{name}"]
    call = entry["calls"][0]
    assert (code_of(entry), call["source"]) == (KEPT[name][1], "llm")
    assert call["inside"] == {"blocked": "with unlocked()"}.get(name)
    program = "\n".join([*call["setup"], call["code"]])
    subprocess.run([sys.executable, "-B", "-c", program], cwd=kit.source, check=True)


@pytest.mark.parametrize("name", REFUSED)
def test_an_answer_that_cheats_is_refused_and_is_told_why(kit, name):
    assert kit.entries[f"kit.{name}"]["status"] != "verified"
    assert REFUSED[name][1] in kit.server.about(f"kit.{name}")[1].prompts[-1]


def test_the_dil_holds_only_the_answers_of_one_step(kit):
    functions = pickle.loads((kit.out / "kit/kit_non_tensor.dil").read_bytes())["function"]
    assert {f"kit.{name}" for name in KEPT} & functions.keys() == {"kit.plain"}


def test_a_question_shows_what_the_answer_needs(kit):
    def question(name):
        return kit.server.about(f"kit.{name}")[0].prompts[0]

    assert "kit.Key(teeth: 'list[int]', word='none')" in question("assigned")
    assert "def _check(word)" in question("plain") and "Python 3." in question("plain")
    assert "implements side" in question("Shape") and "side(self)" in question("Shape.area")
    assert not kit.server.about("kit.Shape.side")
