"""Times `diff --base` on all of kornia with one function changed, against importing kornia.

    python -m benchmarks.one_change PYTHON [EDIT...] [-n N]

PYTHON has kornia 0.9.2. Each EDIT is one of `planted_changes`, and starts with nothing cached.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.planted_changes import PLANTED, check_out, plant


def main() -> None:
    edits = PLANTED["kornia.enhance"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("edits", nargs="*", default=[*edits], help=", ".join(edits))
    parser.add_argument("-n", default="1")
    asked = parser.parse_args()
    python = asked.python.absolute()
    command = [sys.executable, "-m", "everycall", "diff", "kornia", "--base", "HEAD", "--json"]
    command += ["--python", str(python), "-n", asked.n]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        imported = measure([python, "-c", "import kornia"])
        print(f"import kornia: {imported}")
        check_out("kornia", python)
        for name in asked.edits:
            subprocess.run(["git", "checkout", "--quiet", "."], check=True)
            plant(Path("kornia/enhance"), *edits[name])
            with tempfile.TemporaryDirectory() as out:
                cost = measure([*command, "--out", out])
            found = json.loads(cost.output)
            blamed = sorted({change.get("function", change["name"]) for change in found["changes"]})
            print(f"{name}: {cost}, {cost.cpu / imported.cpu:.0f} imports. Blamed: {blamed}")
            print(f"  {found['replayed']:,} calls, {found['postponed']:,} APIs postponed")


if __name__ == "__main__":
    main()
