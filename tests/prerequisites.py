"""Gets what the tests need beyond the tool's own environment. `make test` runs this first."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from everycall.lib_scraping.environments import cache, extras
from everycall.lib_scraping.environments.libraries import logical_lines
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.frameworks import BY_NAME
from tests.lib_scraping.workflow import programs

REQUIREMENTS = Path(__file__).parent.parent / "requirements"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OLDEST_PYTHON, NEWEST_PYTHON = "3.10", "3.14"


def frameworks_python():
    if chosen := os.environ.get("EVERYCALL_TEST_PYTHON"):
        return Path(chosen)
    return _environment("tests", "frameworks.in")


def llm_server_python():
    return _environment("llm-server", "llm-server.in")


def _environment(name, file):
    text = (REQUIREMENTS / file).read_text()
    lines = [line for _, line in logical_lines(text) if line[0] != "#"]
    return cache.build(cache.Recipe(name, lines), print)


def python(version):
    """A bare interpreter of this version: from this machine, conda-forge or uv's downloads."""
    prefix = cache.cache_folder() / "programs" / f"python-{version}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    interpreter = prefix / "bin" / f"python{version}"
    venv = [find_uv_bin(), "--project=/", "venv", "--quiet", prefix, "--python"]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    ways = (
        [*venv, version, "--no-python-downloads"],
        *([*venv, found] for found in pyenv.glob(f"versions/{version}.*/bin/python")),
        [
            "micromamba",
            "create",
            "-yq",
            "--prefix",
            prefix,
            "-c",
            "conda-forge",
            f"python={version}",
        ],
        [*venv, version],
    )
    finished = prefix / "finished"
    with FileLock(f"{prefix}.lock"):
        for command in ways:
            if not (finished.exists() and interpreter.exists()) and shutil.which(command[0]):
                shutil.rmtree(prefix, ignore_errors=True)
                if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                    finished.touch()
    if not finished.exists():
        raise InputError(
            f"The tests need Python {version}. Put python{version} on PATH, and retry."
        )
    return interpreter


def chromium_on_path():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def chromium():
    """The browser on PATH, else Playwright's own if it is downloaded, else None."""
    if on_path := chromium_on_path():
        return on_path
    ask = "from playwright.sync_api import sync_playwright as s\nwith s() as p: print(p.chromium.executable_path)"  # noqa: E501
    path = subprocess.run([sys.executable, "-c", ask], capture_output=True, text=True).stdout
    return path.strip() if Path(path.strip()).is_file() else None


def install_chromium():
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    ways = (
        [sys.executable, "-m", "playwright", "install", "chromium"],
        [*as_root, "sh", "-c", "apt-get update -qq && apt-get install -y -qq chromium"],
        [*as_root, "dnf", "install", "-y", "chromium"],
    )
    for command in ways:
        if chromium():
            return
        if shutil.which(command[0]):
            print(f"Getting Chromium: {' '.join(command)}", flush=True)
            subprocess.run(command, stdin=subprocess.DEVNULL, check=False)
    if not chromium():
        sys.exit("The tests need Chromium. Install it (Debian: apt install chromium), and retry.")


if __name__ == "__main__":
    install_chromium()
    try:
        extras.beside(
            frameworks_python(), sorted(BY_NAME["torch"].backends["onnx"].packages), print
        )
        llm_server_python()
        python(OLDEST_PYTHON)
        python(NEWEST_PYTHON)
        for name in programs.VERSIONS:
            programs.program(name)
    except InputError as error:
        sys.exit(str(error))
