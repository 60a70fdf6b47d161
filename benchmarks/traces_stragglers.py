"""Plants a delay in one of four real gloo ranks, and counts how often the summary names it.

    python benchmarks/traces_stragglers.py TORCH_PYTHON [--log DIR] [EXAMPLE'S OPTIONS...]

Each rank is delayed in each of three phases, and twelve more runs have no delay. Options such as
`--ms 30 --steps 3` go to `examples/ddp_straggler.py`. It exits with 1 if any verdict is wrong.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from everycall import traces

EXAMPLE = Path(__file__).parents[1] / "examples" / "ddp_straggler.py"
RUNS = [f"{phase}:{rank}" for phase in ("data", "forward", "optimizer") for rank in range(4)]
RUNS += [f"none:{number}" for number in range(12)]


def judge(log: Path) -> int:
    right: Counter[bool] = Counter()
    runs: Counter[bool] = Counter()
    for name, run in traces.summarize(log)["runs"].items():
        phase, rank = Path(name).name.split("_")
        delayed, found = phase != "none", run["straggler"]
        if delayed:
            good = bool(found) and (found["phase"], found["rank"]) == (phase, int(rank))
        else:
            good = not found and not any(step["worker"] for step in run["slowest"].values())
        runs[delayed] += 1
        right[delayed] += good
        if not good:
            print(f"{name}: {run['verdict']}")
    print(f"With a delay, its rank and phase are named in {right[True]} of {runs[True]} runs.")
    print(f"With none, no rank is blamed in {right[False]} of {runs[False]}.")
    return int(right != runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("python", help="an interpreter that has torch")
    parser.add_argument("--log", type=Path, help="keep the runs here, or reuse those that are here")
    options, passed_on = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = options.log or Path(scratch, "log")
        if not log.exists():
            command = [options.python, EXAMPLE, log, *RUNS, *passed_on]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return judge(log)


if __name__ == "__main__":
    sys.exit(main())
