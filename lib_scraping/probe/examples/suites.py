"""Runs a file of tests under pytest, which knows its fixtures, parameters and base classes."""

from __future__ import annotations

import ast
import importlib.util
import os
import random
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from everycall.lib_scraping.probe.examples.instruments import Instruments

_TESTS_A_FILE, _SURE_CASES = 200, 6
_CHEAP_CASES, _CHEAP_EVENTS = 1000, 300_000
"""A file's further cases run until they have entered or left functions this often."""
# These repeat another test's call, at a hundred times the cost.
_COSTLY = re.compile(r"gradcheck|dynamo|compile|onnx|benchmark|slow", re.IGNORECASE)
# A project's hooks for these warm up compilers, start processes and write reports.
_CEREMONY = re.compile(r"pytest_(session|report|terminal|runtest|unconfigure)")


def without_ceremony(statements: list[ast.stmt]) -> list[ast.stmt]:
    return [each for each in statements if not _CEREMONY.match(getattr(each, "name", ""))]


def run_tests(file: Path, root: Path, instruments: Instruments, lent: Mapping[str, str]) -> None:
    """`lent` has the files of pytest's packages, for an environment that lacks them."""
    sys.meta_path.append(_Lender(lent))
    import pytest

    # A project's own settings ask for plugins, and turn warnings into errors.
    settings = Path("everycall.ini").resolve()
    settings.write_text("[pytest]\n")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    flags = [f"--config-file={settings}", f"--rootdir={root}", f"--confcutdir={root}"]
    flags += ["--import-mode=importlib", "--assert=plain", "--capture=no", "--tb=no", "--quiet"]
    flags += [f"-pno:{plugin}" for plugin in ("cacheprovider", "faulthandler", "warnings")]
    outcome = pytest.main([*flags, str(file)], plugins=[_Plugin(instruments)])
    if outcome in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        raise RuntimeError(f"pytest ended with status {outcome:d}")


class _Lender:
    """Comes last among the finders, so that the environment's own packages win."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        file = self._files.get(name)
        return importlib.util.spec_from_file_location(name, file) if file else None


class _Plugin:
    def __init__(self, instruments: Instruments) -> None:
        self._instruments = instruments
        self._further: set[str] = set()
        self._further_since: int | None = None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """A test's first case, and then others by lot: neighbours differ in the same parameter."""
        cases = defaultdict(list)
        for position, item in enumerate(items):
            if not _COSTLY.search(item.name.partition("[")[0]):
                cases[item.nodeid.partition("[")[0]].append(position)
        ranked: list[tuple[int, int]] = []
        for first, *others in cases.values():
            random.Random(0).shuffle(others)
            ranked += enumerate([first, *others][: self._instruments.watcher.most])
        ranked.sort()
        sure = [position for rank, position in ranked[:_TESTS_A_FILE] if rank < _SURE_CASES]
        further = [position for _, position in ranked[len(sure) : _CHEAP_CASES]]
        self._further = {items[position].nodeid for position in further}
        items[:] = [items[position] for position in (*sorted(sure), *further)]

    def pytest_runtest_protocol(self, item: Any) -> bool | None:
        """Anything but None tells pytest that the test has been dealt with."""
        if item.nodeid in self._further:
            events = self._instruments.watcher.events
            self._further_since = self._further_since or events
            if events - self._further_since > _CHEAP_EVENTS:
                return True
        return None if self._instruments.begin(item.nodeid) else True

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.when == "call":
            self._instruments.rest()

    def pytest_exception_interact(self, call: Any) -> None:
        self._instruments.failed(call.excinfo.value)
