"""What `audit` costs with samples at hand, against two replays of those samples.

    python -m benchmarks.audit result/mylib --python PATH

One replay is `everycall validate --samples`. The other is a plain loop in the library's
interpreter, which is no sandbox: give it only samples that you made. All three import the library.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure

LOOP = """
import contextlib, json, sys, warnings
warnings.simplefilter("ignore")
for sample in map(json.loads, open(sys.argv[1]).readlines()[1:]):
    with contextlib.suppress(Exception):
        exec("\\n".join([*sample["setup"], sample["code"]]), {})
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("catalog", type=Path, help="a library's result folder, with samples")
    parser.add_argument("--python", required=True, help="an interpreter with the library")
    options = parser.parse_args()
    samples = options.catalog.resolve() / "samples.jsonl"
    names = [json.loads(line)["name"] for line in samples.read_text().splitlines()[1:]]
    print(f"{len(names):,} samples of {len(set(names)):,} entries")
    with tempfile.TemporaryDirectory() as out:
        shutil.copytree(samples.parent, Path(out, samples.parent.name))
        everycall = [sys.executable, "-m", "everycall"]
        asked = [samples.parent.name, *sorted(set(names)), "--python", options.python, "--out", out]
        audit = measure([*everycall, "audit", *asked])
        print(f"audit: {audit}.", *re.findall(r"Findings: [\d,]+", audit.output))
        replays = {
            "validate --samples": [*everycall, "validate", *asked, "--samples"],
            "a plain loop": [options.python, "-c", LOOP, samples],
        }
        for name, command in replays.items():
            cost = measure(command)
            print(f"{name}: {cost}. audit takes {audit.cpu / cost.cpu:.1f} times its CPU")


if __name__ == "__main__":
    main()
