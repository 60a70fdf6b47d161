import json
import subprocess
import sys

import pytest

import everycall as api
from tests.packages import write_package

SOURCE = '''
import numpy as np

class Camera:
    def __init__(self, focal_length: float): self.focal_length = focal_length

def project(points: np.ndarray, camera: Camera):
    """
    Args:
        points: with shape (N, 3).
    """
    return points[:, :2] * camera.focal_length

def project_badly(): raise RuntimeError("first\\nprint('second') \\x07")
'''


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_package(tmp_path_factory.mktemp("show"), {"optics.py": SOURCE})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder))
        catalog = api.scrape("optics", python=sys.executable, out=str(folder / "result"))
    assert catalog == api.load(folder / "result" / "optics")
    return folder


def test_a_snippet_has_shapes_and_source_and_runs_when_pasted(everycall, folder):
    shown = everycall("show", "optics.project", cwd=folder).stdout
    assert shown == (
        "# optics.project (optics), numpy, source: signature\n"
        "# in:  float64[8, 3]\n"
        "# out: float64[8, 2]\n"
        "import numpy as np\n"
        "from optics import Camera\n"
        "from optics import project\n"
        "\n"
        "project(np.random.randn(8, 3), Camera(3.0))\n"
    )
    subprocess.run([sys.executable, "-c", shown], cwd=folder, check=True)


def test_an_error_stays_a_comment(everycall, folder):
    shown = everycall("show", "project_badly", cwd=folder).stdout
    assert "has no call: no arguments found" in shown
    assert all(line.startswith("# ") and line.isprintable() for line in shown.splitlines())


def test_a_pattern_lists_its_matches(everycall, folder):
    lines = everycall("show", "optics.pro*", cwd=folder).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["optics.project", "optics.project_badly"]
    assert len(json.loads(everycall("show", "*", "--json", cwd=folder).stdout)) == 3


def test_a_typo_gets_close_names(everycall, folder):
    done = everycall("show", "optics.porject", cwd=folder)
    assert done.returncode == 2
    assert "Did you mean optics.project" in done.stderr


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from everycall.cli import everycall;"
        "everycall.main(['--help'], standalone_mode=False);"
        "heavy = {'rich', 'msgspec', 'requests', 'werkzeug', 'jinja2'};"
        "print(*heavy & {*sys.modules}, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stderr.strip(), "scrape" in done.stdout) == ("", True)
