"""Builds tiny real packages for tests to scrape."""

import json
import sys
import textwrap
import time
import venv
import zipfile
from pathlib import Path

import msgspec

from everycall.lib_scraping.catalog import VerifiedCall


def write_package(folder, files):
    """Write `{relative path: source}` under a folder, and return the folder."""
    for name, source in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"))
    return Path(folder)


def write_wheel(folder, name, version, source="", requires=(), extras=(), package=None):
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Provides-Extra: {extra}" for extra in extras]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{package or name}/__init__.py", textwrap.dedent(source))
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata) + "\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "".join(f"{file},,\n" for file in wheel.namelist()))


def bare_environment(folder):
    """An interpreter with nothing installed, which starts quickly, and its site-packages."""
    venv.create(folder, symlinks=True)
    return folder / "bin/python", next(folder.glob("lib/python*/site-packages"))


class Project:
    """A package in a temporary folder, and the command line that scrapes it."""

    def __init__(self, everycall, folder, name, files, python=sys.executable):
        self.everycall, self.folder, self.name, self.python = everycall, folder, name, python
        self.source = write_package(folder / "source", files)
        self.out = folder / "result"

    def arguments(self, *more):
        return ["scrape", self.name, "--python", self.python, "--out", self.out, *more]

    def run(self, *more, env=None):
        variables = {"PYTHONPATH": str(self.source), "EVERYCALL_TRACEBACK": "1", **(env or {})}
        return self.everycall(*self.arguments(*more), env=variables)

    def scrape(self, *more, env=None):
        done = self.run(*more, env=env)
        assert done.returncode == 0, done.stderr
        return self.entries

    @property
    def catalog(self):
        return json.loads((self.out / self.name / "catalog.json").read_text())

    @property
    def entries(self):
        return self.catalog["entries"]


def code_of(entry):
    assert entry["status"] == "verified", entry
    return msgspec.convert(entry["calls"][0], VerifiedCall).program


def processes_mentioning(text, patience=5):
    """Probes carry their scratch folder on their command line."""
    deadline = time.monotonic() + patience
    while True:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                found += [process.name] * (text.encode() in (process / "cmdline").read_bytes())
            except OSError:
                continue
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)
