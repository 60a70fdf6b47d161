"""Times the full analysis of traces beside torch-tb-profiler and HolisticTraceAnalysis.

    python benchmarks/traces_speed.py PEERS_PYTHON TRACE...
    python benchmarks/traces_speed.py PEERS_PYTHON TRACE --grow 1000 --alone

PEERS_PYTHON has both peers installed, with pandas 2. Each tool runs in a process of its own, the
tools take turns, and the least CPU time of each is kept. "work" leaves out starting and imports.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

# Each is given a trace and a scratch folder.
TOOLS = {
    "everycall": (
        "from everycall.analyzer.traces import loading\n"
        "from everycall.analyzer.traces.view import lanes, summary, terminal\n"
        "from everycall.cli import everycall",
        "everycall.main(['trace', 'summary', trace, '--json'], standalone_mode=False)",
    ),
    "torch-tb-profiler": (
        "from torch_tb_profiler.profiler.data import RunProfileData\n"
        "from torch_tb_profiler.profiler.run_generator import RunGenerator",
        "data = RunProfileData.parse('worker', None, trace, scratch)\n"
        "RunGenerator('worker', None, data).generate_run_profile()",
    ),
    "HolisticTraceAnalysis": (
        "from hta.trace_analysis import TraceAnalysis",
        "analysis = TraceAnalysis({0: trace}, scratch, include_last_profiler_step=True)\n"
        "analysis.get_temporal_breakdown(visualize=False)\n"
        "analysis.get_comm_comp_overlap(visualize=False)",
    ),
}
PROGRAM = """
import os, sys
trace, scratch = sys.argv[1:]
{imports}
began = sum(os.times()[:4])
{work}
with open(os.path.join(scratch, "work"), "w") as file:
    print(sum(os.times()[:4]) - began, file=file)
"""


class Cost(NamedTuple):
    seconds: float
    work_seconds: float
    mebibytes: int


def measure(tool: str, python: str, trace: Path) -> Cost | None:
    imports, work = TOOLS[tool]
    with tempfile.TemporaryDirectory() as scratch:
        program = PROGRAM.format(imports=imports, work=work)
        child = subprocess.Popen(
            [python, "-c", program, trace.absolute(), scratch],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            return None
        work_seconds = float(Path(scratch, "work").read_text())
    return Cost(usage.ru_utime + usage.ru_stime, work_seconds, usage.ru_maxrss >> 10)


def grow(trace: Path, megabytes: int, target: Path) -> None:
    """Repeat a trace's events, later in time and with new ids, until the file is this large."""
    data = trace.read_bytes()
    document = json.loads(gzip.decompress(data) if trace.suffix == ".gz" else data)
    events = [event for event in document.pop("traceEvents") if "ts" in event]
    length = max(e["ts"] + e.get("dur", 0) for e in events) - min(e["ts"] for e in events)
    steps = [e for e in events if e["name"].startswith("ProfilerStep#")]
    with target.open("w") as file:
        file.write(json.dumps(document)[:-1] + ', "traceEvents": [\n{}')
        while file.tell() < megabytes * 10**6:
            for event in events:
                file.write(",\n" + json.dumps(event))
                event["ts"] += length + 1000
                if "correlation" in event.get("args", {}):
                    event["args"]["correlation"] += 10**7
            for step in steps:
                step["name"] = f"ProfilerStep#{int(step['name'].partition('#')[2]) + len(steps)}"
        file.write("]}")


def compare(trace: Path, title: str, options: argparse.Namespace) -> None:
    tools = ["everycall"] if options.alone else list(TOOLS)
    costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
    for _ in range(options.repeat):
        for tool, samples in costs.items():
            python = sys.executable if tool == "everycall" else options.peers
            samples += filter(None, [measure(tool, python, trace)])
    print(f"{title}\n  {'':22}{'CPU s':>8}{'work s':>8}{'MiB':>7}{'times ours':>16}")
    best = {tool: Cost(*map(min, zip(*runs, strict=True))) for tool, runs in costs.items() if runs}
    ours = best["everycall"]
    for tool in costs:
        if cost := best.get(tool):
            print(
                f"  {tool:22}{cost.seconds:8.2f}{cost.work_seconds:8.2f}{cost.mebibytes:7}"
                f"{cost.seconds / ours.seconds:8.1f}{cost.work_seconds / ours.work_seconds:8.1f}"
            )
        else:
            print(f"  {tool:22}  failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("peers", help="an interpreter that has both peers")
    parser.add_argument("traces", nargs="+", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--grow", type=int, metavar="MB", help="first repeat each to this size")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    for trace in options.traces:
        if not options.grow:
            compare(trace, str(trace), options)
            continue
        with tempfile.TemporaryDirectory() as folder:
            grown = Path(folder, "grown.pt.trace.json")
            # In another process, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(grow, trace, options.grow, grown).result()
            compare(grown, f"{trace}, grown to {grown.stat().st_size // 10**6} MB", options)


if __name__ == "__main__":
    main()
