"""Which rules made a call, what each gains, and that nothing else decides a call."""

import json
import subprocess
import sys

import pytest

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.search.guess import conventions
from everycall.lib_scraping.probe.search.rules import named_after
from tests.conftest import ROOT
from tests.packages import Project, code_of

SOURCE = '''
import ctypes, threading
import numpy as np

_hidden = threading.local()

def a_spoiler(n: int): _hidden.is_spoilt = True
def b_victim(n: int):
    if hasattr(_hidden, "is_spoilt"): ctypes.string_at(0)
    return n

def documented(x):
    """>>> documented(np.random.randn(7))"""
    return x * 2

def smooth(x: np.ndarray, kernel_size: int, mode: str):
    if mode != "wrap": raise ValueError("mode must be one of 'wrap'")
    return x * kernel_size
'''


@pytest.fixture(scope="module")
def tiny(everycall, tmp_path_factory):
    project = Project(everycall, tmp_path_factory.mktemp("tiny"), "tiny", {"tiny.py": SOURCE})
    project.scrape()
    return project


def test_a_call_names_the_rules_that_made_it(tiny):
    assert tiny.entries["tiny.documented"]["calls"][0]["rules"] == ["start:example"]
    assert tiny.entries["tiny.smooth"]["calls"][0]["rules"] == [
        "improve:use_both_signs",
        "name:kernel",
        "name:mode",
        "repair:use_listed_choice",
        "start:signature",
    ]


def test_the_benchmark_credits_a_rule_only_with_the_names_that_need_it(tiny, tmp_path):
    report = tmp_path / "gains.json"
    command = [sys.executable, "-m", "benchmarks.rules", sys.executable, tiny.out / "tiny"]
    variables = {"PYTHONPATH": str(tiny.source)}
    subprocess.run([*command, "--json", report], cwd=ROOT, env=variables, check=True)
    lost = {row["rule"]: row["lost"] for row in json.loads(report.read_text())}
    assert lost["repair:use_listed_choice"] == ["tiny.smooth"]
    assert lost["name:kernel"] == lost["start:example"] == []


def test_every_row_of_a_table_has_a_name_of_its_own():
    tables = [dict(conventions._PLAIN), dict(conventions._TENSORS)]
    for table in (*tables, *(each.special_values for each in frameworks.ADAPTERS)):
        names = [named_after("", pattern) for pattern in table]
        assert sorted(names) == sorted(set(names))


def test_a_crash_that_an_earlier_call_has_caused_changes_no_call(everycall, tmp_path):
    source = f"{SOURCE}\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    # A library that has started a thread cannot be forked, so its workers are reused.
    entries = Project(everycall, tmp_path, "tiny", {"tiny.py": source}).scrape()
    assert code_of(entries["tiny.b_victim"]) == "b_victim(3)"
