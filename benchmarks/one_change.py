"""Times `diff --base` on all of kornia: with one function changed, and with every call replayed.

    python -m benchmarks.one_change PYTHON FOLDER [-n N]

PYTHON has kornia 0.9.2. FOLDER keeps the checkout and the base's calls, which take long to find.
"""

import argparse
import contextlib
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.planted_changes import PLANTED, check_out, plant


def diff(label: str, options: list[str]) -> None:
    """Compare the working tree with its commit, and then put it back."""
    cost = measure([sys.executable, "-m", "everycall", "diff", "kornia", "--json", *options])
    found = json.loads(cost.output)
    print(f"{label}: {found['replayed']:,} calls, {len(found['changes'])} changes, {cost}")
    subprocess.run(["git", "checkout", "--quiet", "."], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-n", default="1")
    asked = parser.parse_args()
    python = asked.python.absolute()
    options = ["--base", "HEAD", "--python", str(python), "-n", asked.n, "--out", "result"]
    edits = list(PLANTED["kornia.enhance"].values())
    checkout = asked.folder / "one-change"  # its edits are thrown away, so it must be our own
    checkout.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(checkout):
        if not Path(".git").exists():
            check_out("kornia", python)
        subprocess.run(["git", "checkout", "--quiet", "."], check=True)
        plant(Path("kornia/enhance"), *edits[0])
        diff("First run", options)
        for edit in edits:
            plant(Path("kornia/enhance"), *edit)
            diff(edit[0], options)
        with Path("kornia/constants.py").open("a") as module:
            module.write("\npi = pi.clone()\n")  # a changed constant might reach any call
        diff("Every call", options)


if __name__ == "__main__":
    main()
