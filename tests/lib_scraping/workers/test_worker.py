import importlib
import math
import sys
from functools import partial
from pathlib import Path

import pytest

from everycall.analyzer.checks.probe import ops, surface
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker
from everycall.lib_scraping.workers.worker import around_fatal_steps
from tests.packages import write_package

SOURCE = """
    import os

    spoiled, scale = [], 1

    def special(): return [float("nan"), float("-inf")]
    def spoil(): spoiled.append(1)
    def touchy(): return os.abort() if spoiled else 1
    def fussy(): return [1][len(spoiled)]
    def switch():
        global scale
        scale = 2
    def scaled(): return scale
    def fatal(): os.abort()

    def outputs(name: str) -> list[float]:
        result = globals()[name]()
        return result if isinstance(result, list) else [result or 0]

    def __getattr__(name):
        if name == "mine":
            os.abort()
        raise AttributeError(name)
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    source = write_package(tmp_path_factory.mktemp("source"), {"lib.py": SOURCE})
    variables = {"PYTHONPATH": str(source)}
    with (
        pytest.MonkeyPatch.context() as patch,
        Probe(Path(sys.executable), ["lib"], variables=variables) as it,
    ):
        patch.syspath_prepend(source)
        yield it
    sys.modules.pop("lib", None)


def call_of(name):
    return EntryCall(f"lib.{name}", "function", f"{name}()", [f"from lib import {name}"])


def outputs(worker, name):
    return worker.call(importlib.import_module("lib").outputs, name)


def test_a_result_arrives_typed_with_its_special_values(probe):
    with Worker(probe) as worker:
        nan, infinity = outputs(worker, "special")
        assert math.isnan(nan) and infinity == -math.inf
        with pytest.raises(CallError, match="TypeError"):
            worker.call(ops.measure)


def test_a_death_is_blamed_only_on_a_call_that_also_kills_a_fresh_process(probe):
    with Worker(probe) as worker:
        outputs(worker, "spoil")
        assert outputs(worker, "touchy") == [1]
        with pytest.raises(DiedError, match="crashed"):
            outputs(worker, "fatal")


def test_an_error_counts_only_in_a_fresh_process(probe):
    with Worker(probe) as worker:
        worker.call(ops.measure, call_of("spoil"), None)
        assert worker.call(ops.measure, call_of("fussy"), None) == {}


def test_a_process_is_replaced_after_a_call_that_changes_a_setting_and_only_then(probe):
    with Worker(probe) as worker:
        for name, is_kept in (("scaled", True), ("switch", False)):
            with worker.watched("lib", "lib.scaled"):
                outputs(worker, name)
            assert bool(worker.calls) == is_kept
        assert outputs(worker, "scaled") == [1]


def test_work_goes_on_around_a_step_that_kills(probe):
    found = around_fatal_steps(probe, 60, partial(surface.surface, ["lib.mine", "lib.spoil"]))
    assert list(found) == ["lib.spoil"]
