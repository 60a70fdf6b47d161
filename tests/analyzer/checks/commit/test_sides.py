"""Which of a checkout's files count as the library's, and where each side imports them from."""

import sys
from pathlib import Path

import pytest

from everycall.analyzer.checks.commit import edits, trees
from everycall.analyzer.checks.commit.git import Repository
from everycall.analyzer.checks.commit.sides import side_of
from tests.checkouts import commit
from tests.packages import write_package

FILES = {
    "src/p/__init__.py": "from . import (\n t_test,\n)\nimport ns.b, far\nopen('../table.csv')",
    "src/p/t_test.py": "",
    "src/p/test_it.py": "",
    "src/p/README.md": "",
    "src/p/limits.py": "LIMIT = 3",
    "src/p/user.py": "from .limits import LIMIT\ndef f(n): return min(n, LIMIT)",
    "src/ns/a.py": "",
    "more/ns/b.py": "",
    "other/pyproject.toml": "",
    "other/far/__init__.py": "",
    "other/unused/__init__.py": "",
    "elsewhere/linked.py": "",
    "table.csv": "",
    "notes.csv": "",
    "examples/demo.c": "",
}


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Every file is edited, and the results are inside the checkout."""
    root = tmp_path_factory.mktemp("checkout")
    (write_package(root, FILES) / "src/p/link").symlink_to("../../elsewhere")
    kept = root / "out/p" / trees.BASES / commit(root, FILES)
    write_package(root, {name: f"{text}\nLIMIT = 4" for name, text in FILES.items()})
    write_package(root, {"out/p/table.csv": ""})
    old, new = trees.both(Repository(root), root, "p", kept, [root / "out"])
    changed = trees.changed_files(old, new)
    assert {*changed} == {*map(Path, [*FILES, "src/p/link/linked.py"])}
    trees.require_same_native_code(changed, Path())
    python, on_path = Path(sys.executable), [Path("more")]
    return [side_of(tree, python, "p", on_path, changed, is_installed=False) for tree in (old, new)]


def test_all_that_the_library_imports_or_names_counts_and_nothing_else(sides):
    own = ["__init__.py", "t_test.py", "limits.py", "user.py", "link/linked.py"]
    others = ["ns/a.py", "ns/b.py", "far/__init__.py", "table.csv"]
    assert [{*side.files} for side in sides] == [{*(f"p/{name}" for name in own), *others}] * 2


def test_the_base_imports_changed_packages_from_its_own_copy(sides):
    folders = {folder.relative_to(sides[0].tree.root).name for folder in sides[0].search_path}
    assert folders == {"src", "more", "other"}


def test_a_function_in_another_module_that_reads_a_changed_constant_is_looked_at(sides):
    old, new = ({name: side.files[name] for name in ["p/limits.py"]} for side in sides)
    user = {"p/user.py": sides[0].files["p/user.py"]}
    (edit,) = edits.compare(old | user, new | user).functions
    assert (edit.name, edit.reads) == ("p.user.f", {"LIMIT"})
