import math
import sys
from functools import partial
from pathlib import Path

import pytest

from everycall.analyzer.checks.probe import diff
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker
from everycall.lib_scraping.workers.worker import around_fatal_steps
from tests.packages import write_package

SOURCE = """
    import os

    spoiled = []

    def special(): return [float("nan"), float("-inf")]
    def spoil(): spoiled.append(1)
    def touchy(): return os.abort() if spoiled else 1
    def fatal(): os.abort()

    def __getattr__(name):
        if name == "mine":
            os.abort()
        raise AttributeError(name)
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    source = write_package(tmp_path_factory.mktemp("source"), {"lib.py": SOURCE})
    with Probe(Path(sys.executable), ["lib"], variables={"PYTHONPATH": str(source)}) as it:
        yield it


def outputs(worker, name):
    seen = worker.call(diff.observe, EntryCall(f"lib.{name}", "function", f"{name}()", ["lib"]), 1)
    return [element for leaf in seen.outputs for element in leaf.elements]


def test_a_result_arrives_typed_with_its_special_values(probe):
    with Worker(probe) as worker:
        nan, infinity = outputs(worker, "special")
        assert math.isnan(nan) and infinity == -math.inf
        with pytest.raises(CallError, match="TypeError"):
            worker.call(diff.observe)


def test_a_death_is_blamed_only_on_a_call_that_also_kills_a_fresh_process(probe):
    with Worker(probe) as worker:
        outputs(worker, "spoil")
        assert outputs(worker, "touchy") == [1]
        with pytest.raises(DiedError, match="crashed"):
            outputs(worker, "fatal")


def test_work_goes_on_around_a_step_that_kills(probe):
    found = around_fatal_steps(probe, 60, partial(diff.surface, ["lib.mine", "lib.spoil"]))
    assert list(found) == ["lib.spoil"]
