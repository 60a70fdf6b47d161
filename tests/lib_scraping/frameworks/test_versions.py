"""A framework that is too old is refused by name, before anything is recorded with it."""

import pytest

from everycall.lib_scraping.frameworks import ADAPTERS
from tests.conftest import ROOT
from tests.packages import Project


def test_an_old_framework_is_refused_by_name(everycall, tmp_path):
    files = {"kit.py": "import jax\ndef f(): ...", "jax.py": "__version__ = '0.4.35'"}
    project = Project(everycall, tmp_path, "kit", files)
    done = project.run()
    assert done.returncode == 2
    assert "jax 0.4.35 is too old. everycall needs 0.4.36 or later." in done.stderr
    assert not (project.out / "kit/catalog.json").exists()


@pytest.mark.parametrize(
    "framework", [f for f in ADAPTERS if f.oldest_version], ids=lambda f: f.name
)
def test_the_manual_states_each_oldest_version(framework):
    oldest = ".".join(map(str, framework.oldest_version))
    assert f"| `{framework.name}` | {oldest} |" in (ROOT / "docs/libraries.md").read_text()
