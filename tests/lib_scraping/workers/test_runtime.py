"""Whatever can change a result changes the environment's fingerprint, and nothing else does."""

import base64
import hashlib
import os

import pytest

from everycall.lib_scraping.environments import Environment
from everycall.lib_scraping.fingerprints import source_part
from everycall.lib_scraping.workers import Probe
from everycall.lib_scraping.workers.runtime import import_library
from tests.packages import bare_environment, write_package

LIB = {"lib/__init__.py": "import dep", "lib/kernels.so": "v1", "lib/table.json": "[1]"}
DEP = {"dep/__init__.py": "x = 1", "dep/native.so": "v1"}
CHECKOUT = {
    "own/__init__.py": "import importlib, dep\nimportlib.import_module('plug' + 'in')",
    "own/lazy.py": "def f():\n    import os, helper",
    "own/kernels.so": "v1",
    "helper.py": "def g():\n    from deeper.inside import h",
    "deeper/inside.py": "h = 1",
    "plugin.py": "x = 1",
    "unrelated.py": "x = 1",
}


class Machine:
    def __init__(self, folder):
        self.python, self.site = bare_environment(folder / "venv")
        self.checkout = write_package(folder / "checkout", CHECKOUT)
        self.install("lib", LIB)
        self.install("dep", DEP)

    def install(self, name, files):
        """Always as version 1.0, and with a script that names this machine's interpreter."""
        write_package(self.site, files)
        record = ""
        for path, text in {**files, "../../../bin/tool": f"#!{self.python}"}.items():
            hashed = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest())
            record += f"{path},sha256={hashed.decode().rstrip('=')},{len(text)}\n"
        write_package(self.site, {f"{name}-1.0.dist-info/RECORD": record})

    def fingerprint(self, library, preload=()):
        with Probe(self.python, variables={"PYTHONPATH": str(self.checkout)}) as probe:
            return import_library(probe, Environment(self.python, ""), library, preload).environment


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("original"))
    return {library: machine.fingerprint(library) for library in ("lib", "own")}


def test_the_same_code_has_one_fingerprint_wherever_and_whenever_it_was_written(machine, original):
    for name in LIB:
        os.utime(machine.site / name, (2e9, 2e9))
    results = {"own/result/own/own.dil": "", "own/__pycache__/a.pyc": "", "unrelated.py": "x = 2"}
    write_package(machine.checkout, results)
    preload = ["sysconfig", "multiprocessing", "dep"]
    assert {name: machine.fingerprint(name, preload) for name in original} == original


@pytest.mark.parametrize(("name", "files"), [("lib", LIB), ("dep", DEP)])
def test_another_build_under_the_same_version_counts(machine, original, name, files):
    machine.install(name, {path: text.replace("v1", "v2") for path, text in files.items()})
    rebuilt = machine.fingerprint("lib")
    assert rebuilt != original["lib"]
    assert source_part(rebuilt) == source_part(original["lib"]), "its shards can still be merged"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lib/kernels.so", "v2"),
        ("lib/new.py", ""),
        ("lib/table.json", None),
        ("dep/__init__.py", "x = 2"),
    ],
)
def test_an_edit_of_installed_files_counts(machine, original, path, text):
    file = machine.site / path
    if text is None:
        file.unlink()
    else:
        file.write_text(text)
        os.utime(file, (2e9, 2e9))
    assert machine.fingerprint("lib") != original["lib"]


@pytest.mark.parametrize("path", ["own/kernels.so", "deeper/inside.py", "plugin.py"])
def test_a_checkouts_compiled_parts_and_all_that_it_imports_count(machine, original, path):
    write_package(machine.checkout, {path: CHECKOUT[path].replace("1", "2")})
    assert machine.fingerprint("own") != original["own"]
