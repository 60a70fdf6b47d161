"""Environments are built for real, from wheels and repositories made here."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.packages import write_package, write_wheel

pytestmark = pytest.mark.slow

# A build backend that needs nothing from an index.
BACKEND = """
import shutil
from pathlib import Path

def build_wheel(folder, *_, **__):
    return Path(shutil.copy(next(Path().glob("*.whl")), folder)).name
"""


def make_repository(folder, name):
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    write_package(folder, {"pyproject.toml": project, "backend.py": BACKEND})
    write_wheel(folder, name, "0.6")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "-f", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *command], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture
def place(everycall, tmp_path):
    wheels = tmp_path / "wheels"
    write_wheel(wheels, "alpha", "1.0", "def f(): ...", ["gym; extra == 'rl'"], ["rl"])
    write_wheel(wheels, "gym", "0.26")
    (tmp_path / "pip.conf").write_text(f"[install]\nno-index = yes\nfind_links = {wheels}\n")
    variables = {
        "EVERYCALL_CACHE": str(tmp_path / "cache"),
        "UV_CACHE_DIR": str(tmp_path / "uv"),
        "PIP_CONFIG_FILE": str(tmp_path / "pip.conf"),
        "PIP_FIND_LINKS": "",
        "PIP_DEFAULT_TIMEOUT": "",
        "UV_PYTHON_DOWNLOADS": "never",
    }

    def scrape(*arguments, **more):
        return everycall("scrape", "alpha", *arguments, cwd=tmp_path, env=variables | more)

    def pins():
        lines = (tmp_path / "result/alpha/requirements.txt").read_text().splitlines()
        return [line for line in lines if line and not line.startswith("#")]

    return SimpleNamespace(folder=tmp_path, wheels=wheels, scrape=scrape, pins=pins, env=variables)


def test_an_unlisted_library_is_installed_under_pips_settings_and_cached(place):
    assert "Building the environment" in place.scrape().stderr
    assert place.pins() == ["alpha==1.0"]
    assert "Building the environment" not in place.scrape().stderr


def test_every_spelling_freezes_to_a_pin_in_the_sections_order_and_rebuilds(place):
    bare = make_repository(place.folder / "bare", "zeta")
    egg = make_repository(place.folder / "egg", "omega")
    (place.folder / "list.txt").write_text(
        f"# alpha - [] - github:org/alpha\ngit+file://{place.folder}/bare\n"
        f"-e git+file://{place.folder}/egg#egg=omega\n--find-links {place.wheels}\nalpha[rl]\n"
    )
    done = place.scrape("--file", "list.txt")
    assert done.returncode == 0, done.stderr
    frozen = [
        f"zeta @ git+file://{place.folder}/bare@{bare}",
        f"omega @ git+file://{place.folder}/egg@{egg}",
        f"--find-links {place.wheels}",
        "alpha==1.0",
        "gym==0.26",
    ]
    assert place.pins() == frozen
    write_wheel(place.wheels, "alpha", "2.0")
    done = place.scrape("--file", "list.txt", "--frozen", "result/alpha/requirements.txt")
    assert "Building the environment" in done.stderr
    assert place.pins() == frozen
    assert len(list(place.folder.glob("cache/environments/alpha-*"))) == 1


def test_frameworks_are_pinned_until_latest_lifts_it(place):
    write_wheel(place.wheels, "alpha", "1.1", "def f(): ...", ["keras"])
    for version in ("3.16.0", "99.0"):
        write_wheel(place.wheels, "keras", version)
    place.scrape()
    assert place.pins() == ["alpha==1.1", "keras==3.16.0"]
    place.scrape("--latest")
    assert place.pins() == ["alpha==1.1", "keras==99.0"]


def test_pips_constraints_hold(place):
    write_wheel(place.wheels, "alpha", "2.0")
    (place.folder / "limits.txt").write_text("alpha<2")
    place.scrape(PIP_CONSTRAINT="limits.txt")
    assert place.pins() == ["alpha==1.0"]


def test_a_failed_install_says_why_and_leaves_nothing(place):
    (place.wheels / "alpha-1.0-py3-none-any.whl").unlink()
    done = place.scrape()
    assert done.returncode == 2
    assert "Cannot install alpha" in done.stderr
    assert not list(place.folder.glob("cache/environments/alpha-*"))


def test_cached_environments_can_be_listed_and_removed(everycall, place):
    place.scrape()
    assert everycall("environments", env=place.env).stdout.startswith("alpha ")
    assert everycall("environments", "--remove", "beta", env=place.env).returncode == 2
    assert everycall("environments", "--remove", "alpha", "--json", env=place.env).stdout == "[]\n"
    assert not list(place.folder.glob("cache/environments/alpha-*"))
