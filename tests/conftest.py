"""Fixtures that give tests the real thing: the command, the frameworks and a browser."""

import compileall
import os
from pathlib import Path

import pytest

from everycall.lib_scraping.environments.cache import cache_folder
from tests import commands, prerequisites

ROOT = Path(__file__).parent.parent
CACHE = cache_folder()

# No test may ask a developer's own model.
for name in [name for name in os.environ if name.startswith("EVERYCALL_LLM_")]:
    del os.environ[name]
# Nor may one take the developer's active environment for a project's.
for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
    os.environ.pop(name, None)


PROVISIONED = {"frameworks_python", "oldest_python", "newest_python", "browser"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make quick` leaves out whatever is marked `slow`, and so all that needs a download.

    The files that may take longest go first, so that no core waits for another at the end.
    """
    weights = {}
    for item in items:
        if PROVISIONED & {*item.fixturenames}:
            item.add_marker("slow")
        weight = ("frameworks_python" in item.fixturenames) + bool(item.get_closest_marker("slow"))
        weights[item.path] = max(weight, weights.get(item.path, 0))
    items.sort(key=lambda item: -weights[item.path])


def pytest_configure():
    """Probes write no bytecode, so without this every one would compile its code anew."""
    for package in ("everycall", "analyzer", "lib_scraping"):
        compileall.compile_dir(ROOT / package, quiet=2)


@pytest.fixture(scope="session")
def everycall():
    """Run the command in a process of its own, and return the completed process."""

    def run(*arguments, cwd=None, env=None, timeout=300):
        variables = {**os.environ, "PYTHONPATH": str(ROOT), "COLUMNS": "200", **(env or {})}
        return commands.run(list(map(str, arguments)), cwd, variables, timeout)

    return run


def _obtained(get, *arguments):
    with pytest.MonkeyPatch.context() as patch:  # the first test to ask may have a cache of its own
        patch.setenv("EVERYCALL_CACHE", str(CACHE))
        return get(*arguments)


@pytest.fixture(scope="session")
def frameworks_python():
    """An interpreter that has torch, jax, TensorFlow and the libraries that tests scrape."""
    return _obtained(prerequisites.frameworks_python)


@pytest.fixture(scope="session")
def oldest_python():
    return _obtained(prerequisites.python, prerequisites.OLDEST_PYTHON)


@pytest.fixture(scope="session")
def newest_python():
    return _obtained(prerequisites.python, prerequisites.NEWEST_PYTHON)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Given no path, Playwright takes its headless shell, which costs less than its browser.
        path = prerequisites.chromium_on_path()
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
