"""Programs a CPU second under Inductor: `check --programs` beside NNSmith, each with cold caches.

    python -m benchmarks.programs NNSMITH PYTHON RESULTS --seconds 3600

NNSMITH is the `nnsmith.fuzz` of an environment that has the same torch as PYTHON. RESULTS holds a
catalog of torch with its samples, and gets the findings of both. Making the samples is left out,
and so is the list of dtypes that NNSmith makes on its first run. Shrinking counts.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from everycall.lib_scraping.catalog import load


def everycall(python: Path, results: Path, seconds: int) -> float:
    flags = ["--programs", 10**6, "--under", "inductor", "--time-limit", seconds, "-n", 1, "--json"]
    common = ["--python", python, "--out", results]
    (results / "torch/check.journal.jsonl").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as os.environ["EVERYCALL_CACHE"]:
        cost = measure([sys.executable, "-m", "everycall", "check", "torch", *flags, *common])
    verdict = json.loads(cost.output)
    (results / "everycall.json").write_text(cost.output)
    [outcomes] = verdict["samples"].values()
    count = sum(outcomes.get(x, 0) for x in ("matches", "differs", "unsupported", "crashed"))
    unused = sum(n for why, n in verdict["left_out"].items() if why.startswith("entries"))
    apis = len(load(results / "torch").entries) - unused
    print(f"everycall: {count:,} programs of {apis:,} APIs compared in {cost}")
    print(f"  {len(verdict['findings'])} findings, in {results / 'torch/findings.json'}")
    return count / cost.cpu


def nnsmith(fuzz: Path, results: Path, seconds: int) -> float:
    command = [fuzz, "model.type=torch", "backend.type=pt2", "fuzz.seed=0"]
    command.append(f"hydra.run.dir={results / 'nnsmith-logs'}")
    os.environ |= {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/first"
        measure([*command, "fuzz.time=0", f"fuzz.root={folder}/reports"])
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache", "TMPDIR": folder}
        cost = measure([*command, f"fuzz.time={seconds}", f"fuzz.root={results / 'nnsmith'}"])
    count, reports = map(int, re.findall(r"Total (\d+) (?:testcases|bugs)", cost.output))
    print(f"NNSmith: {count:,} programs in {cost}\n  {reports} reports, in {results / 'nnsmith'}")
    return count / cost.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("nnsmith", "python", "results"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=int, default=3600, help="for each")
    asked = parser.parse_args()
    if (asked.results / "nnsmith").exists():
        parser.error(f"{asked.results / 'nnsmith'} holds an earlier run's reports. Move it away.")
    ours = everycall(asked.python, asked.results, asked.seconds)
    theirs = nnsmith(asked.nnsmith, asked.results, asked.seconds)
    print(f"{ours:.2f} against {theirs:.2f} programs a CPU second: {ours / theirs:.1f} times")


if __name__ == "__main__":
    main()
