"""Holds the summary against figures worked out here in exact decimals, with none of its code.

    python benchmarks/traces_accuracy.py LOG_FOLDER

For each marked step it checks the duration, and each NCCL or gloo collective's count, host time
and kernel time. It exits with 1 if any differs by more than the summary's rounding.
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


def ours(path: Path) -> Figures:
    [run] = traces.summarize(path)["runs"].values()
    [worker] = run["workers"].values()
    figures: Figures = {}
    for number, step in worker["steps"].items() if worker["steps_marked"] else ():
        figures[number, "step_us"] = step["step_us"]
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
            if key not in expected or abs(float(expected[key]) - found.get(key, -1)) > 0.00051:
                wrong += 1
                print(f"{path}: {key} is {found.get(key)}, not {expected.get(key)}")
    print(f"{checked - wrong} of {checked} figures agree, in {len(files)} files")
    return 1 if wrong or not checked else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
