"""Holds the summary against figures worked out here in exact decimals, with none of its code.

    python benchmarks/traces_accuracy.py LOG_FOLDER

For each marked step it checks the duration, and each NCCL or gloo collective's count, host time
and kernel time. In a trace with kernels it also sweeps the step for the three parts of its critical
path. It exits with 1 if any differs by more than the summary's rounding.
"""

import gzip
import json
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from everycall import traces

Figures = dict[tuple[str, ...], Any]

PARTS = ("computation_us", "communication_us", "waiting_us")


def reference(path: Path) -> Figures:
    data = path.read_bytes()
    document = json.loads(
        gzip.decompress(data) if path.suffix == ".gz" else data, parse_float=Decimal
    )
    by_category = defaultdict(list)
    for event in document["traceEvents"]:
        if event.get("ph") == "X":
            by_category[event.get("cat", "").lower()].append(event)
    host = by_category["user_annotation"] + by_category["cpu_op"] + by_category["operator"]
    kernel_time: dict[int, Any] = Counter()
    for kernel in by_category["kernel"]:
        if "nccl" in kernel["name"]:
            kernel_time[kernel["args"]["correlation"]] += kernel["dur"]
    launches = [
        launch
        for launch in by_category["cuda_runtime"]
        + by_category["cuda_driver"]
        + by_category["runtime"]
        if launch["args"].get("correlation") in kernel_time
    ]

    def holds(outer: dict[str, Any], inner: dict[str, Any]) -> bool:
        return bool(outer["ts"] <= inner["ts"] < outer["ts"] + outer["dur"])

    figures: Figures = Counter()
    for step in (event for event in host if event["name"].startswith("ProfilerStep#")):
        number = step["name"].partition("#")[2]
        figures[number, "step_us"] = step["dur"]
        if by_category["kernel"]:
            for part, time in sweep(step, by_category).items():
                figures[number, "critical_path", part] = time
        for op in host:
            if op["name"].startswith(("nccl:", "gloo:")) and holds(step, op):
                figures[number, op["name"], "count"] += 1
                figures[number, op["name"], "host_us"] += op["dur"]
                figures[number, op["name"], "device_us"] += sum(
                    kernel_time[launch["args"]["correlation"]]
                    for launch in launches
                    if launch["tid"] == op["tid"] and holds(op, launch)
                )
    return figures


def sweep(step: dict[str, Any], by_category: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    """Goes through the step from one start or end to the next, counting what is running."""
    start, end = step["ts"], step["ts"] + step["dur"]
    changes = [(end, "", 0)]
    for category in ("kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"):
        for event in by_category[category]:
            kind = "copy" if "mem" in category else "nccl" if "ccl" in event["name"] else "kernel"
            changes += [(event["ts"], kind, 1), (event["ts"] + event["dur"], kind, -1)]
    parts = dict.fromkeys(PARTS, Decimal(0))
    running: Counter[str] = Counter()
    reached = start
    for time, kind, change in sorted(changes):
        computes = running["kernel"] or (running["copy"] and not running["nccl"])
        part = PARTS[0] if computes else PARTS[1] if running["nccl"] else PARTS[2]
        time = min(max(time, start), end)
        parts[part] += time - reached
        reached = time
        running[kind] += change
    return parts


def ours(path: Path) -> Figures:
    [run] = traces.summarize(path)["runs"].values()
    [worker] = run["workers"].values()
    figures: Figures = {}
    for number, step in worker["steps"].items() if worker["steps_marked"] else ():
        figures[number, "step_us"] = step["step_us"]
        for part in PARTS if any(step["phases_device_us"].values()) else ():
            figures[number, "critical_path", part] = step["critical_path"][part]
        for name, collective in step["collectives"].items():
            for key in (
                ("count", "host_us", "device_us") if name.startswith(("nccl", "gloo")) else ()
            ):
                figures[number, name, key] = collective[key]
    return figures


def main(folder: str) -> int:
    files = sorted(Path(folder).rglob("*.pt.trace.json*"))
    checked = wrong = 0
    for path in files:
        expected, found = reference(path), ours(path)
        for key in expected.keys() | found.keys():
            checked += 1
            # A float holds a timestamp to half a nanosecond, and the path adds up thousands.
            allowed = 1 if "critical_path" in key else 0.00051
            if key not in expected or abs(float(expected[key]) - found.get(key, -1)) > allowed:
                wrong += 1
                print(f"{path}: {key} is {found.get(key)}, not {expected.get(key)}")
    print(f"{checked - wrong} of {checked} figures agree, in {len(files)} files")
    return 1 if wrong or not checked else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
