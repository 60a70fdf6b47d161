"""After `kill -9` at any moment, the same command leaves what a run never stopped would have.

`EVERYCALL_TEST_KILLS=999` tries every moment, in place of a few seeded ones.
"""

import json
import os
import random
import shutil
import signal
import sys

import pytest

from everycall.lib_scraping.catalog import Catalog, Entry, VerifiedCall, save
from tests import killing
from tests.packages import bare_environment, write_package

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("EVERYCALL_TEST_KILLS", 3))
FILES = {
    "plain.py": "def a(n: int): ...\ndef b(s: str): ...\ndef c(): ...\ndef never(): 1 / 0\n",
    "arrays.py": """
        def same(x): return 0 * x
        def grown(x): return x + 1
        def halved(x): return x / 2
        def doubling(call): return lambda *inputs: 2 * call(*inputs)
    """,
}


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    return {"PYTHONPATH": str(write_package(tmp_path_factory.mktemp("source"), FILES))}


@pytest.fixture(scope="module")
def scrape(tmp_path_factory):
    return ["scrape", "plain", "--python", bare_environment(tmp_path_factory.mktemp("venv"))[0]]


def contents(folder):
    """Every file, hidden ones too, less locks and the time that each search took."""
    files = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }
    return {
        name: json.loads(data) | {"seconds": None} if name.endswith("catalog.json") else data
        for name, data in files.items()
    }


def assert_survives_kills(command, start, variables, code=0):
    """`command(out)` gives the arguments. Each run begins with a copy of the `start` folder."""

    def copy(name):
        return shutil.copytree(start, start.with_name(name))

    whole = copy("whole")
    ended, changes = killing.run(command(whole), whole, variables)
    assert ended == code and contents(whole) != contents(start)
    for moment in random.Random(start.name).sample(range(changes), min(KILLS, changes)):
        out = copy(f"killed-{moment}")
        assert killing.run(command(out), out, variables, moment)[0] == -signal.SIGKILL
        assert killing.run(command(out), out, variables)[0] == code
        assert contents(out) == contents(whole), f"after a kill at change {moment} of {changes}"


def test_scrape(scrape, variables, tmp_path):
    (tmp_path / "scrape").mkdir()
    assert_survives_kills(lambda _: [*scrape, "-n", 2], tmp_path / "scrape", variables)


def test_check(variables, tmp_path):
    entries = {
        f"arrays.{name}": Entry(
            kind="function",
            status="verified",
            calls=(VerifiedCall("numpy", f"{name}(np.ones(3))", ("arrays",)),),
        )
        for name in ("same", "grown", "halved")
    }
    save(Catalog(library="arrays", entries=entries), "", tmp_path / "check/arrays")
    check = ["check", "arrays", "--under", "arrays:doubling", "--python", sys.executable]
    assert_survives_kills(lambda _: check, tmp_path / "check", variables, code=1)


def test_merge(scrape, variables, tmp_path):
    for shard in ("1/2", "2/2"):
        assert killing.run([*scrape, "--shard", shard], tmp_path / "merge", variables)[0] == 0
    assert_survives_kills(lambda out: ["merge", out], tmp_path / "merge", variables)
