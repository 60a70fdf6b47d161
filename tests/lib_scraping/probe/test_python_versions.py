"""Probes run in the library's interpreter, which may be far from the tool's own."""

import subprocess

import pytest

from tests.conftest import ROOT
from tests.packages import Project, code_of, write_package

pytestmark = pytest.mark.slow

LIBRARY = '''
import dataclasses, enum
from typing import Literal, TypedDict

class Mode(enum.Enum):
    FAST = 1

@dataclasses.dataclass
class Box:
    width: int
    def grow(self, by: float | None): return self.width + by

class Options(TypedDict):
    depth: int

def pick(side: Literal["left"], mode: Mode, box: Box): return {"left": mode.value + box.width}[side]

def unlock(word):
    """
    >>> unlock("sesame")
    """
    assert word == "sesame"

def repaired(n):
    if n != 17: raise ValueError(f"n must be 17, got {n}")

def from_a_script(word): assert hash(word) == hash("xyzzy")
'''

LAZY = """
import dataclasses
from typing import TYPE_CHECKING, Literal, TypedDict
if TYPE_CHECKING:
    from elsewhere import Hidden

def pick(side: Literal["left"], *, count: int, log: Hidden | None = None) -> Hidden:
    return {"left": count + 1}[side]

@dataclasses.dataclass
class Box:
    side: Literal["left"]
    log: list[Hidden] = None
    def __post_init__(self): {"left": 1}[self.side]

class Options(TypedDict):
    depth: int
    log: Hidden
"""


@pytest.fixture(params=["oldest_python", "newest_python"])
def python(request):
    return request.getfixturevalue(request.param)


def test_every_module_of_a_probe_compiles(python):
    folders = [*ROOT.glob("analyzer/**/probe")]
    folders += [ROOT / "lib_scraping" / name for name in ("probe", "calls", "frameworks")]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    code = "import sys\nfor f in sys.argv[1:]: compile(open(f, 'rb').read(), f, 'exec')"
    subprocess.run([python, "-W", "error", "-c", code, *files], check=True)


def test_a_library_is_scraped_and_validated(everycall, tmp_path, python):
    project = Project(everycall, tmp_path, "kit", {"kit.py": LIBRARY}, python)
    write_package(tmp_path, {"examples/use.py": "import kit\nkit.from_a_script('xy' + 'zzy')"})
    entries = project.scrape("--examples", tmp_path / "examples")
    assert code_of(entries["kit.pick"]).startswith("pick('left', Mode.FAST, Box(")
    for name in ("unlock", "repaired", "from_a_script", "Box.grow", "Options"):
        assert code_of(entries[f"kit.{name}"])
    where = ["--out", project.out, "--python", python]
    done = everycall("validate", "kit", *where, env={"PYTHONPATH": f"{ROOT}:{project.source}"})
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_lazy_annotation_that_cannot_be_resolved_costs_only_itself(
    everycall, tmp_path, newest_python
):
    entries = Project(everycall, tmp_path, "kit", {"kit.py": LAZY}, newest_python).scrape()
    assert code_of(entries["kit.pick"]) == "pick('left', count=3)"
    assert code_of(entries["kit.Box"]) == "Box('left')"
    assert code_of(entries["kit.Options"]).startswith("Options(depth=")
