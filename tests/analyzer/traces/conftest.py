"""Traces to test with: real ones recorded here, and GPU ones built in the profiler's own shapes."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).parents[3]


class Trace:
    """Events as Kineto writes them. Times are microseconds from a real trace's origin."""

    ORIGIN = 4458676456914.077
    MAIN, AUTOGRAD = 100, 200

    def __init__(self, rank=0, **header):
        self.rank, self.header, self.events = rank, header, []

    def add(self, name, start, duration, cat="cpu_op", tid=MAIN, pid=1, args=None):
        ts = round(self.ORIGIN + start, 3)
        event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts}
        self.events.append({**event, "dur": duration, "args": args or {}})
        return self

    def range(self, name, start, duration, **more):
        return self.add(name, start, duration, "user_annotation", **more)

    def node(self, name, start, duration, tid=MAIN):
        return self.add(f"autograd::engine::evaluate_function: {name}", start, duration, tid=tid)

    def kernel(self, name, launched, start, duration, tid=MAIN):
        args = {"correlation": len(self.events)}
        self.add("cudaLaunchKernel", launched, 1, "cuda_runtime", tid, args=args)
        return self.add(name, start, duration, "kernel", 7, 0, args)

    def collective(self, name, start, device, elements, tid=MAIN, group=None):
        self.add(f"c10d::{name.replace('_', '')}_", start - 2, 14, tid=tid)
        size = {"In msg nelems": elements, "dtype": "Float"}
        size |= {"Process Group Name": group} if group else {}
        self.add("record_param_comms", start - 1, 12, tid=tid, args=size)
        self.range(f"nccl:{name}", start, 10, tid=tid)
        self.range(f"nccl:{name}", *device, tid=7, pid=0).events[-1]["cat"] = "gpu_user_annotation"
        return self.kernel("ncclDevKernel_Generic(args)", start + 2, *device, tid)

    def gpu_step(self, number, at=0, wait=400.125, layer="aten::linear"):
        """A DDP step whose host is done at 1000, before the device has begun.

        The first all-reduce is wholly hidden. The second is hidden for 50, and lasts `wait`.
        """
        autograd, device = self.AUTOGRAD, at + 1000
        self.range(f"ProfilerStep#{number}", at, 1000)
        self.add(f"ProfilerStep#{number}", device, 900, "gpu_user_annotation", 7, 0)
        self.collective("broadcast", at + 10, (device, 20), 16)
        self.add(layer, at + 50, 200).kernel("gemm", at + 60, device + 22, 100)
        self.add("aten::mse_loss", at + 260, 30).kernel("mse", at + 270, device + 124, 10)
        self.node("MseLossBackward0", at + 300, 100, autograd)
        self.kernel("mse_backward", at + 310, device + 136, 10, autograd)
        self.collective("all_reduce", at + 350, (device + 150, 100), 1024, autograd)
        self.node("AddmmBackward0", at + 410, 290, autograd)
        self.kernel("gemm", at + 420, device + 148, 202, autograd)
        self.collective("all_reduce", at + 600, (device + 300, wait), 2048, autograd)
        self.range("Optimizer.step#Lion.step", at + 750, 150).add("aten::add_", at + 760, 20)
        return self.kernel("add", at + 765, device + 302 + wait, 30)

    def text(self, **layout):
        info = {"backend": "nccl", "rank": self.rank, "world_size": 2}
        document = {"schemaVersion": 1, "distributedInfo": info, "traceEvents": self.events}
        return json.dumps({**document, **self.header, "traceName": "trace.json"}, **layout)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        data = self.text().encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path


@pytest.fixture(scope="session")
def new_trace():
    return Trace


@pytest.fixture
def trace():
    return Trace()


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    """Not for the whole session, whose other tests keep their environments in the real cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVERYCALL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """A folder that `make` has filled, once even if the tests are spread over processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return folder


@pytest.fixture(scope="session")
def gloo_log(made_once, frameworks_python):
    """What the example writes: two runs of two ranks."""
    example = [frameworks_python, ROOT / "examples" / "ddp_gloo.py"]
    return made_once("gloo", lambda log: subprocess.run([*example, log], check=True, timeout=300))


@pytest.fixture(scope="session")
def straggler_log(made_once, frameworks_python):
    """Two runs of four ranks, with delays that stand out even on a very busy machine."""
    example = [frameworks_python, ROOT / "examples" / "ddp_straggler.py"]
    runs = ["data:2", "forward:0+optimizer:3", "--ms=400", "--steps=3", "--batch-norm"]
    return made_once(
        "stragglers", lambda log: subprocess.run([*example, log, *runs], check=True, timeout=600)
    )


@pytest.fixture(scope="session")
def loops_log(made_once, everycall, frameworks_python):
    """A run for each way of writing a training loop in `loops.py`, by `trace record`."""
    loops = Path(__file__).with_name("loops.py")
    names = ["usual", "by_hand", "closure", "accumulating", "inference", "quoted"]

    def record(log):
        targets = [f"{loops}:{name}" for name in names]
        done = everycall("trace", "record", *targets, "-o", log, "--python", frameworks_python)
        assert "Recorded 6 of 6" in done.stdout, done.stderr

    return made_once("loops", record)
