import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.environments import Library
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.folders import read_folder
from everycall.lib_scraping.examples.formats import READERS, cells_in
from everycall.lib_scraping.examples.places import locate
from everycall.lib_scraping.examples.repositories import Repository
from tests.packages import write_package

CODE = "for n in (1, 2):\n    f(n)"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".md", f"```python\n{CODE}\n```\n```bash\nx=1\n```"),
        (".md", f'~~~Py title="a.py"\n{CODE}\n~~~'),
        (".md", f"```{{code-cell}} ipython3\n{CODE}\n```"),
        (".md", "- Run:\n\n  ```\n  for n in (1, 2):\n      f(n)\n  ```"),
        (".md", "!!! note\n\n    ```python\n    for n in (1, 2):\n        f(n)\n    ```\n"),
        (".md", "Run:\n\n\tfor n in (1, 2):\n\t\tf(n)\n"),
        (".md", "```pycon\n>>> for n in (1, 2):\n...     f(n)\ntensor(1)\n```"),
        (".rst", ".. code:: python\n   :linenos:\n\n   for n in (1, 2):\n       f(n)\n\nSo g(1)."),
        (".rst", ".. code:: bash\n\n   x=1\n\nRun::\n\n  for n in (1, 2):\n      f(n)\n"),
        (".rst", ".. note::\n\n   See g(1).\n\n   >>> for n in (1, 2):\n   ...     f(n)\n   1\n"),
        (".html", "<pre><code>for n in (1, 2):<br>&nbsp;&nbsp;&nbsp;&nbsp;f(n)</code></pre>"),
        (".html", "<PRE><div>for n in (1, 2):</div><div>    f(n)</div><button>Copy</button>"),
        (".html", '<pre><span class="linenos">1</span>for n in (1, 2):\n    <a>f</a>(n)</pre>'),
        (".ipynb", json.dumps({"cells": [{"cell_type": "code", "source": CODE}, {}, 3]})),
    ],
)
def test_code_is_found_in_each_dialect(suffix, text):
    assert cells_in(text, suffix) == (CODE,)


PIECES = ["```", "\n", "    ", ">>> ", "::", ".. code", "<pre>", "</pre>", "<![", "f(", "%", "<a "]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join))
def test_any_text_is_a_document(text):
    for suffix in READERS.keys() - {".ipynb", ".py"}:
        assert all(cell.strip() for cell in cells_in(text, suffix))


def test_a_folder_gives_its_examples_however_they_were_saved(tmp_path):
    names = ["kit/core.py", "kit/core_test.py", "setup.py", "env/a.py", "env/pyvenv.cfg", "x.ipynb"]
    source = write_package(tmp_path / "source", dict.fromkeys(names, CODE))
    (source / "GUIDE.MD").write_bytes(
        f"```python\n{CODE}\n```".replace("\n", "\r\n").encode("utf-16")
    )
    notes = []
    scripts = read_folder(source, tmp_path / "copy", "kit", notes.append)
    assert {script.place: script.cells for script in scripts} == {
        "GUIDE.MD": (CODE,),
        "kit/core_test.py": (CODE,),
    }
    assert ["x.ipynb: it is not a notebook" in note for note in notes] == [True]


@pytest.mark.parametrize(
    ("address", "place"),
    [
        (".", Path()),
        ("GitHub", Repository("https://github.com/org/kit")),
        ("https://github.com/a/b/", Repository("https://github.com/a/b")),
        ("https://github.com/a/b/tree/v1/docs", Repository("https://github.com/a/b", "v1", "docs")),
        ("git+https://example.org/b", Repository("https://example.org/b")),
        ("git@example.org:a/b.git", Repository("git@example.org:a/b.git")),
        ("https://a.github.io/b/", "https://a.github.io/b/"),
    ],
)
def test_a_place_is_known_by_its_form(address, place):
    assert locate(address, Library("kit", github="org/kit")) == place


@pytest.mark.parametrize("address", ["github", "", "no/such/folder", "--upload-pack=x", "http://"])
def test_any_other_place_is_refused(address):
    with pytest.raises(InputError):
        locate(address, Library("kit"))


def test_a_failed_clone_names_its_cause(tmp_path):
    with pytest.raises(InputError, match=r"Cannot clone .*not appear to be a git repository"):
        Repository((tmp_path / "absent").as_uri()).clone(tmp_path / "clone", "1.0")
