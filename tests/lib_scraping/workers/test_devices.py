"""The sandbox opens for a GPU's driver, under a device only, and no further than that needs."""

import importlib
import sys
import uuid
from pathlib import Path

import pytest

from everycall.lib_scraping.workers import Probe, Worker
from tests.packages import write_package

# As a driver would, in C: the audit hook does not see these.
DRIVER = """
    import ctypes, os, struct

    libc = ctypes.CDLL(None)

    def writes(path):
        return libc.open(path.encode(), os.O_WRONLY | os.O_TRUNC) >= 0

    def allowed(name) -> list[str]:
        address = struct.pack("H", 1) + bytes(1) + name.encode()
        listener, caller = libc.socket(1, 5, 0), libc.socket(1, 5, 0)
        tries = {
            "names its thread": writes(f"/proc/self/task/{os.getpid()}/comm"),
            "listens": libc.bind(listener, address, len(address)) == 0 == libc.listen(listener, 1),
            "connects": libc.connect(caller, address, len(address)) == 0,
            "has datagrams": libc.socket(1, 2, 0) >= 0,
            "has the network": libc.socket(2, 1, 0) >= 0,
            "writes elsewhere in /proc": writes("/proc/self/oom_score_adj"),
            "writes in its folder": open("file", "w").write("x"),
        }
        return [name for name in tries if tries[name]]

    def settings() -> list[str]:
        return [os.environ[name] for name in ("CUDA_VISIBLE_DEVICES", "XLA_FLAGS")]
"""


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_package(tmp_path, {"mock_driver.py": DRIVER}))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return importlib.import_module("mock_driver")


@pytest.mark.parametrize(
    ("device", "more"), [(None, []), ("cuda", ["names its thread", "listens"])]
)
def test_only_what_a_driver_needs_is_opened(driver, device, more):
    with Probe(Path(sys.executable), device=device) as probe, Worker(probe) as worker:
        assert worker.call(driver.allowed, uuid.uuid4().hex) == [*more, "writes in its folder"]


@pytest.mark.parametrize(("device", "seen"), [("cuda", ["4", "6"]), ("cuda:1", ["4,6", "4,6"])])
def test_each_worker_gets_a_device_and_the_toolkits_variables(driver, monkeypatch, device, seen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    monkeypatch.setenv("XLA_FLAGS", "--given")
    probe = Probe(Path(sys.executable), ["mock_driver"], device=device)
    with probe, Worker(probe) as one, Worker(probe) as two:
        assert [w.call(driver.settings) for w in (one, two)] == [[each, "--given"] for each in seen]
