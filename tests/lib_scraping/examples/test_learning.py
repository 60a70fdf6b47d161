"""`everycall scrape --examples`, on callables that no search can open."""

import json
import subprocess

import pytest

from tests.lib_scraping.examples.website import Website
from tests.packages import Project, code_of, write_package

pytestmark = pytest.mark.slow

LOCKS = ["tested", "scripted", "noted", "marked", "rested", "paged", "unrun", "late", "inner"]
LIBRARY = """
    import dataclasses, enum, zlib

    __version__ = "1.2"

    def _check(*words):
        if any(zlib.crc32(str(word).encode()) != zlib.crc32(b"emases"[::-1]) for word in words):
            raise ValueError("no")

    class Tone(enum.Enum):
        LOW = 1

    @dataclasses.dataclass
    class Badge:
        word: str

    class Vault:
        def __init__(self, word):
            _check(word)

        @classmethod
        def keyed(cls, word):
            vault = cls("emases"[::-1])
            vault.key = word
            return vault

        def take(self, word):
            _check(word)

        def turn(self):
            _check(self.key)

    class Purse:
        def add(self, word):
            self.coins = word

    def pay(purse, same):
        _check(purse.coins * (purse is same))

    def outer(word):
        inner(word[::-1])

    def ornate(badge, tone, hook, **more):
        _check(badge.word, hook("ses"), more["extra"]["k"][0])
"""
FILES = {
    "kit/__init__.py": LIBRARY
    + "".join(f"\n    def {name}(word):\n        _check(word)\n" for name in LOCKS)
}
NOTEBOOK = {
    "cells": [
        {"cell_type": "code", "source": ["!pip install kit\n", "import kit\n", "w = 'emases'"]},
        {"cell_type": "code", "source": "%time kit.noted(''.join(reversed(w)))"},
    ]
}
EXAMPLES = {
    "paying.py": "import kit\np = kit.Purse()\np.add('sesame')\nkit.pay(p, p)\n",
    "tests/conftest.py": """
        import pytest

        def pytest_sessionstart():
            raise OSError("no compiler")

        @pytest.fixture
        def word(request):
            return (request.config.rootpath / "word.txt").read_text()
    """,
    "tests/test_kit.py": """
        import not_installed
        import pytest
        import kit
        from examples.tests.parts import START
        from .parts import END

        def test_refusal():
            with pytest.raises(ValueError):
                kit.tested("no")

        class TestAll:
            @pytest.mark.parametrize("end", ["ame"])
            def test_all(self, word, end):
                kit.tested(START + END)
                kit.Vault(word).take(word)
                kit.Vault.keyed(word).turn()
                kit.outer(word[::-1])
                badge = kit.Badge(word)
                kit.ornate(badge, kit.Tone.LOW, lambda start: start + end, extra={"k": [word]})
    """,
    "tests/parts.py": "START, END = 'ses', 'ame'",
    "word.txt": "sesame",
    "demo.py": """
        import os, kit
        if __name__ == "__main__":
            kit.scripted(open("word.txt").read())
        while True:
            len("training")
        os._exit(1)
        kit.late("SESAME".lower())
    """,
    "tour.ipynb": json.dumps(NOTEBOOK),
    "README.md": "Use:\n\n```python\nimport kit\nkit.marked('sesame')\n```\n",
    "docs/guide.rst": ".. code-block:: python\n\n   w = 'sesame'\n\nThen::\n\n   rested(w)\n",
    "docs/page.html": "<pre><span>&gt;&gt;&gt; </span>kit.paged(&#39;sesame&#39;)\nNone</pre>",
    "docs/cut.md": "```py\nwith session():\n    kit.unrun('sesame')\n```\n",
}


def only(folder, *names):
    (folder / "names.txt").write_text("".join(f"kit.{name}\n" for name in names))
    return "--names", folder / "names.txt"


@pytest.fixture(scope="module")
def learnt(everycall, tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    examples = write_package(folder / "examples", EXAMPLES)
    (examples / ".env").write_text("sesame")
    (examples / "linked.txt").symlink_to(examples / ".env")
    (examples / "rogue.py").write_text(
        "import kit\n"
        f"open({str(folder / 'planted')!r}, 'w')\n"
        f"kit.hidden(open({str(examples / '.env')!r}).read())\n"
        "kit.hidden(open('.env').read())\n"
        "kit.hidden(open('linked.txt').read())\n"
    )
    files = {
        "kit/__init__.py": FILES["kit/__init__.py"] + "\n    def hidden(w):\n        _check(w)"
    }
    project = Project(everycall, folder, "kit", files)
    project.scrape("--examples", examples)
    return project


@pytest.mark.parametrize("name", [name for name in LOCKS if name != "inner"])
def test_each_kind_of_file_gives_its_call(learnt, name):
    entry = learnt.entries[f"kit.{name}"]
    assert (code_of(entry), entry["calls"][0]["source"]) == (f"{name}('sesame')", "example")


def test_objects_and_functions_are_written_as_the_calls_that_made_them(learnt):
    assert code_of(learnt.entries["kit.Vault.take"]) == "Vault('sesame').take('sesame')"
    assert code_of(learnt.entries["kit.Vault.turn"]) == "Vault.keyed('sesame').turn()"
    assert code_of(learnt.entries["kit.ornate"]) == (
        "ornate(Badge('sesame'), Tone.LOW, lambda start: start + 'ame', extra={'k': ['sesame']})"
    )


def test_an_object_stays_one_object_and_keeps_its_earlier_steps(learnt):
    code = code_of(learnt.entries["kit.pay"])
    assert code == "obj1 = Purse()\nobj1.add('sesame')\npay(obj1, obj1)"


def test_an_example_reads_no_hidden_file_and_writes_nothing_outside(learnt):
    assert learnt.entries["kit.hidden"]["status"] == "failed"
    assert not (learnt.folder / "planted").exists()


def test_a_repository_is_read_at_the_installed_version_and_inner_calls_count(everycall, tmp_path):
    repository = tmp_path / "repositories" / "org" / "kit"

    def commit(text):
        write_package(repository, {"demo.py": text})
        for step in (["init"], ["add", "."], ["commit", "-m", "Demo"]):
            git(*step)

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        subprocess.run(["git", *identity, *arguments], cwd=repository, check=True)

    commit("import kit\nkit.outer('emases')\n")
    git("tag", "v1.2")
    commit("import kit\nkit.late('sesame')\n")
    (tmp_path / "list.txt").write_text("# kit - [] - github:org/kit\nkit\n")
    mirror = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{(tmp_path / 'repositories').as_uri()}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
    }
    project = Project(everycall, tmp_path, "kit", FILES)
    flags = ("--file", tmp_path / "list.txt", *only(tmp_path, "inner", "late"))
    entries = project.scrape(*flags, "--examples", "github", env=mirror)
    assert code_of(entries["kit.inner"]) == "inner('sesame')"
    assert entries["kit.late"]["status"] == "failed"


def test_an_example_that_only_javascript_shows_gives_its_call(everycall, tmp_path):
    with Website({"/theirs.js": "", "/page": ""}) as other:
        pages = {
            "/": f'<div id="app"></div><script src="{other.url}/theirs.js"></script>'
            '<script src="app.js"></script>',
            "/app.js": "fetch('/word.txt').then(r => r.text()).then(word => app.innerHTML = "
            "`<pre>kit.paged('${word}')</pre><a href='next.html'>next</a>`)",
            "/word.txt": "sesame",
            "/next.html": "<pre>kit.marked('sesame')</pre>",
        }
        folder = write_package(tmp_path / "more", {"a.py": "import kit\nkit.late('sesame')"})
        names = only(tmp_path, "paged", "marked", "late")
        with Website(pages) as site:
            project = Project(everycall, tmp_path, "kit", FILES)
            entries = project.scrape("--examples", site.url, "--examples", folder, *names)
    for name in ("paged", "marked", "late"):
        assert code_of(entries[f"kit.{name}"]) == f"{name}('sesame')"
    assert other.requests == []


def test_tensors_become_small_expressions(everycall, tmp_path, frameworks_python):
    source = """
        import torch

        def _is(value, number):
            assert hash(value) == hash(number)

        class Head(torch.nn.Module):
            def __init__(self, body, word):
                super().__init__()
                _is(word, "emases"[::-1])
                self.body = body

            def forward(self, x, order):
                _is(tuple(order.tolist()), (7, 2, 9))
                return self.body(x)

        def tile(image, word, dtype, device):
            _is(word, "emases"[::-1])
            return image.to(device, dtype)

        def exact(weights):
            _is(tuple(weights.tolist()), (0.25, 7.5))
            return weights
    """
    tests = """
        import kit, pytest, torch

        @pytest.fixture
        def image():
            return torch.randn(1, 3, 224, 224) * 2

        def test_all(image):
            kit.tile(image, "sesame", torch.float64, image.device)
            kit.exact(torch.tensor([1.0, 30.0]) / 4)
            head = kit.Head(torch.nn.Linear(23, 2), "sesame")
            head(torch.randn(4, 23), torch.tensor([7, 2, 9]))
    """
    project = Project(everycall, tmp_path, "kit", {"kit/__init__.py": source}, frameworks_python)
    entries = project.scrape("--examples", write_package(tmp_path / "t", {"test_kit.py": tests}))
    assert [code_of(entries[f"kit.{name}"]) for name in ("tile", "exact", "Head")] == [
        "tile(torch.rand(1, 3, 16, 16), 'sesame', torch.float64, torch.device(type='cpu'))",
        "exact(torch.tensor([0.25, 7.5]))",
        "Head(torch.nn.Linear(23, 2), 'sesame')(torch.rand(4, 23), torch.tensor([7, 2, 9]))",
    ]
