"""Tiny real libraries, each with a catalog whose calls the test chooses."""

import json
import os
import re
import subprocess

from everycall.lib_scraping.catalog import Catalog, Entry, VerifiedCall, save
from tests.packages import write_package


class Library:
    def __init__(self, everycall, folder, python, name, framework, source, calls, samples=()):
        self.everycall, self.folder, self.python, self.name = everycall, folder, python, name
        self.source = write_package(folder / "source", {f"{name}/__init__.py": source})
        self.out = folder / "result"
        self.results = self.out / name
        entries = [self._entry(code, framework) for code in calls]
        save(Catalog(library=name, entries={e.name: e for e in entries}), "", self.results)
        self._write_samples(samples, framework)

    def _write_samples(self, samples, framework):
        """Each is a call, or a call and the exception that it must raise."""
        rows = [{"format": 1, "library": self.name}]
        for code, *raises in ([each] if isinstance(each, str) else each for each in samples):
            entry = self._entry(code, framework)
            call = {"code": code, "imports": entry.calls[0].imports, "framework": framework}
            rows.append({"name": entry.name, "raises": next(iter(raises), None), **call})
        if samples:
            (self.results / "samples.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def _entry(self, code, framework):
        target = re.match(r"\w+", code)[0]
        # Every call has `np`, and NumPy's star import is slow.
        imports = (self.name, *{framework} - {None, "numpy"})
        call = VerifiedCall(framework if "()" not in code[-2:] else None, code, imports)
        kind = "class" if target[0].isupper() else "function"
        return Entry(name=f"{self.name}.{target}", kind=kind, status="verified", calls=(call,))

    def run(self, command, *more):
        arguments = [command, self.name, *more, "--python", self.python, "--out", self.out]
        variables = {"PYTHONPATH": str(self.source), "EVERYCALL_TRACEBACK": "1"}
        return self.everycall(*arguments, cwd=self.folder, env=variables)

    def json(self, command, *more):
        done = self.run(command, *more, "--json")
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    def checks(self, *more):
        """By the function's name and the backend."""
        found = self.json("check", *more)["checks"]
        return {(check["name"].rpartition(".")[2], check["backend"]): check for check in found}

    def reproduce(self, check):
        """Run a failure's script as a user would, with nothing of everycall's in reach."""
        return subprocess.run(
            [self.python, self.results / check["reproducer"]],
            cwd=self.results,
            env={**os.environ, "PYTHONPATH": str(self.source)},
            capture_output=True,
            text=True,
        )


def outcomes(checks, backend):
    """Each function's outcome under a backend, or the cause if it is not comparable."""
    return {
        name: check["cause"]
        if check["outcome"] in ("not comparable", "fell back")
        else check["outcome"]
        for (name, own), check in checks.items()
        if own == backend
    }
