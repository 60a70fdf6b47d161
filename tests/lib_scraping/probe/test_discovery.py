import pytest

from tests.packages import Project, code_of

pytestmark = pytest.mark.slow

FILES = {
    "kit/__init__.py": """
        import functools
        from json import dumps
        from typing import Callable

        from numpy import add as add, subtract

        from ._impl import Shape, Square, area
        from .tools.saw import saw

        surface = area
        halve = functools.partial(pow, exp=0.5)
        Callback = Callable[[int], int]

        def __getattr__(name):
            if name == "lazy":
                raise SystemExit("needs a plugin")
            raise AttributeError(name)

        def __dir__():
            return [*globals(), "lazy"]
    """,
    "kit/_impl.py": """
        import abc

        def area(side: float): return side * side

        class _Base:
            def describe(self): return "a shape"

        class Shape(_Base, abc.ABC):
            @abc.abstractmethod
            def sides(self): ...
            def name(self): return type(self).__name__

        class Square(Shape):
            def sides(self): return 4
            def _private(self): ...
            @classmethod
            def unit(cls): return cls()
            @property
            def size(self): return 1
    """,
    "kit/tools/__init__.py": "",
    "kit/tools/saw.py": "def saw(): ...\ndef sharpen(): ...",
    "kit/tools/drill.py": "from .saw import sharpen\nhone = sharpen\ndef drill(): ...",
    "kit/extra/loose.py": "def in_a_namespace_package(): ...",
    "kit/tests/__init__.py": "def test_something(): ...",
    "kit/__main__.py": "raise SystemExit",
    "kit/fails.py": "import not_installed",
    "kit/exits.py": "import sys; sys.exit(1)",
    "kit/hangs.py": "import time; time.sleep(600)",
    "kit/crashes.py": "import ctypes; ctypes.string_at(0)",
    "kit/zebra.py": "def after_all_that(): ...",
}


@pytest.fixture(scope="module")
def kit(everycall, tmp_path_factory):
    project = Project(everycall, tmp_path_factory.mktemp("kit"), "kit", FILES)
    project.scrape("--try-limit", "0.7")
    return project


def test_each_public_callable_is_listed_once_under_its_public_path(kit):
    assert {name: entry["kind"] for name, entry in kit.entries.items()} == {
        "kit.Shape": "class",
        "kit.Shape.describe": "method",
        "kit.Shape.name": "method",
        "kit.Shape.sides": "method",
        "kit.Square": "class",
        "kit.Square.sides": "method",
        "kit.Square.unit": "method",
        "kit.add": "function",
        "kit.area": "function",
        "kit.extra.loose.in_a_namespace_package": "function",
        "kit.halve": "function",
        "kit.saw": "function",
        "kit.tools.drill.drill": "function",
        "kit.tools.saw.sharpen": "function",
        "kit.zebra.after_all_that": "function",
    }


def test_other_paths_are_aliases(kit):
    assert kit.entries["kit.area"]["aliases"] == ["kit.surface"]
    assert kit.entries["kit.saw"]["aliases"] == ["kit.tools.saw.saw"]
    assert kit.entries["kit.tools.saw.sharpen"]["aliases"] == ["kit.tools.drill.hone"]


def test_a_module_that_cannot_be_imported_is_reported(kit):
    assert kit.catalog["unimportable"] == {
        "kit.crashes": "crashed (Segmentation fault)",
        "kit.exits": "SystemExit: 1",
        "kit.fails": "ModuleNotFoundError: No module named 'not_installed'",
        "kit.hangs": "hung (no result after 2.1 s)",
    }


def test_a_method_gets_a_receiver_that_does_not_override_it(kit):
    assert code_of(kit.entries["kit.Shape.name"]) == "Square().name()"
    assert code_of(kit.entries["kit.Square.unit"]) == "Square.unit()"
    assert kit.entries["kit.Shape.sides"]["reason"] == "abstract"
    assert kit.entries["kit.Shape"]["reason"] == "abstract"


def test_a_dotted_name_scrapes_that_package_alone(everycall, tmp_path):
    entries = Project(everycall, tmp_path, "kit.tools", FILES).scrape()
    assert list(entries) == ["kit.tools.drill.drill", "kit.tools.saw.saw", "kit.tools.saw.sharpen"]


def test_a_module_that_cannot_be_star_imported_gives_way_to_one_that_can(everycall, tmp_path):
    files = {
        "kit/__init__.py": "from .saws import saw\n__all__ = ['saw', 'gone']",
        "kit/saws.py": "def saw(): ...",
    }
    entry = Project(everycall, tmp_path, "kit", files).scrape()["kit.saws.saw"]
    assert (code_of(entry), entry["aliases"]) == ("saw()", ["kit.saw"])


@pytest.mark.parametrize("top", [{"deep/__init__.py": ""}, {}], ids=["package", "namespace"])
def test_modules_below_folders_without_a_python_file_are_found(everycall, tmp_path, top):
    files = {
        "deep/a/b/leaf.py": "def f(): ...",
        "deep/c/d/package/__init__.py": "def g(): ...",
        "deep/data/not-a-name/script.py": "raise SystemExit",
        f"deep/{'x/' * 8}lost.py": "def h(): ...",
    }
    project = Project(everycall, tmp_path, "deep", files | top)
    assert list(project.scrape()) == ["deep.a.b.leaf.f", "deep.c.d.package.g"]
    assert project.catalog["unimportable"] == {f"deep.{'x.' * 8}lost": "it is over 8 packages deep"}


def test_another_package_that_is_published_under_a_new_name_is_listed(everycall, tmp_path):
    files = {
        "front/__init__.py": "import back.api\n__path__ += back.api.__path__",
        "back/__init__.py": "",
        "back/work.py": "def mean_error(): ...",
        "back/api/__init__.py": "",
        "back/api/losses.py": "from back.work import mean_error as ME\nfrom json import dumps",
    }
    assert list(Project(everycall, tmp_path, "front", files).scrape()) == ["front.losses.ME"]


def test_an_alias_of_a_class_from_elsewhere_brings_no_methods(everycall, tmp_path):
    files = {
        "big/__init__.py": "class Array:\n    def sum(self): ...",
        "big/_impl.py": "class Series:\n    def add(self): ...",
        "big/special.py": """
            import big, big_core, other
            from big._impl import Series
            Array, Table, Kernel = big.Array, other.Table, big_core.Kernel
            __all__ = ["Array", "Kernel", "Series", "Table"]
        """,
        "big_core.py": "class Kernel:\n    def run(self): ...",
        "other.py": "class Table:\n    def join(self): ...",
    }
    entries = Project(everycall, tmp_path, "big.special", files).scrape()
    methods = [name for name, entry in entries.items() if entry["kind"] == "method"]
    assert methods == ["big.special.Kernel.run", "big.special.Series.add"]
    assert {"big.special.Array", "big.special.Table"} <= entries.keys()
