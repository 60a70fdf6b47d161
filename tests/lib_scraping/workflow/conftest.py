import shutil
import sys
from pathlib import Path

import pytest

from tests.lib_scraping.workflow import tiny_libraries
from tests.lib_scraping.workflow.github_server import GitHubServer

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def off_the_runner(monkeypatch):
    """When these tests run on GitHub, they must not reach its API or write to its summary."""
    for name in ("ACTIONS", "OUTPUT", "STEP_SUMMARY", "TOKEN", "REPOSITORY", "API_URL"):
        monkeypatch.delenv(f"GITHUB_{name}", raising=False)
    for name in ("URL", "MODEL", "KEY", "BUDGET"):
        monkeypatch.delenv(f"EVERYCALL_LLM_{name}", raising=False)


@pytest.fixture
def github():
    with GitHubServer() as server:
        yield server


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The real workflow, action and launcher, with a list of two tiny libraries.

    Its `make install` links to the environment of these tests, which spares each job a build.
    """
    folder = tmp_path_factory.mktemp("a checkout")
    for name in (".github/workflows/scrape.yml", "action.yml", "lib_scraping/scrape/scrape.sh"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    listed = folder / "lib_scraping/requirements/libraries_requirements.txt"
    listed.parent.mkdir()
    listed.write_text(tiny_libraries.LIST)
    (folder / "Makefile").write_text(f"install:\n\tln -sfn '{sys.prefix}' .venv\n")
    return folder
