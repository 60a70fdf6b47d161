"""Plants delays in four real gloo ranks, and counts how often the summary names just those.

    python benchmarks/traces_stragglers.py TORCH_PYTHON [--log DIR] [EXAMPLE'S OPTIONS...]

A run is right if every delayed rank is named, with its phase and its steps, and no other rank.
Options such as `--ms 30` go to `examples/ddp_straggler.py`. It exits with 1 if any run is wrong.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from everycall import traces

EXAMPLE = Path(__file__).parents[1] / "examples" / "ddp_straggler.py"
PHASES = ("data", "forward", "optimizer")
STEPS = "2,3,4,5,6,7"
CASES = {
    "One rank, in every step": [f"{phase}:{rank}" for phase in PHASES for rank in range(4)],
    "One rank, in some steps": [
        f"{phase}:{rank}:{steps}"
        for phase in PHASES
        for rank, steps in enumerate(["2,3,5,6", "2,4,6", "3,6", "4"])
    ],
    "Two ranks": [
        *("data:0+data:2", "forward:1+forward:3", "optimizer:2+optimizer:3"),
        *("data:1+forward:2", "forward:0+optimizer:1", "data:3+optimizer:0"),
        *("data:0:2,4,6+data:1:3,5,7", "forward:2+data:3:3,4"),
    ],
    "No delay": [f"none:{number}" for number in range(12)],
}


def planted(run: str) -> dict[int, tuple[str, list[str]]]:
    """For each delayed rank, its phase and the steps that it holds up."""
    delays = {}
    for phase, rank, *steps in (text.split(":") for text in run.split("+")):
        numbers = [int(step) for step in (steps or [STEPS])[0].split(",")]
        if phase == "optimizer":
            # It comes after a step's last collective, so the others wait for it in the next step.
            numbers = [number + 1 for number in numbers] + [2] * (not steps)
        if phase != "none":
            delays[int(rank)] = phase, [step for step in STEPS.split(",") if int(step) in numbers]
    return delays


def named(run: dict[str, Any]) -> dict[int, tuple[str, list[str]]]:
    return {each["rank"]: (each["phase"], each["in_steps"]) for each in run["stragglers"]}


def judge(log: Path) -> int:
    summaries = {Path(name).name: run for name, run in traces.summarize(log)["runs"].items()}
    wrong = 0
    for case, runs in CASES.items():
        right = missed = innocent = 0
        for run in runs:
            summary = summaries[run.replace(":", "_")]
            expected, found = planted(run), named(summary)
            right += found == expected
            missed += len(expected.keys() - found.keys())
            innocent += len(found.keys() - expected.keys())
            if found != expected:
                print(f"  {run}: {summary['verdict']}")
        print(
            f"{case}: {right} of {len(runs)} runs are right. "
            f"Delayed ranks not named: {missed}. Ranks named without a delay: {innocent}."
        )
        wrong += len(runs) - right
    return int(wrong > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("python", help="an interpreter that has torch")
    parser.add_argument("--log", type=Path, help="keep the runs here, or reuse those that are here")
    options, passed_on = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = options.log or Path(scratch, "log")
        if not log.exists():
            runs = [run for case in CASES.values() for run in case]
            command = [options.python, EXAMPLE, log, *runs, "--steps=6", *passed_on]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return judge(log)


if __name__ == "__main__":
    sys.exit(main())
