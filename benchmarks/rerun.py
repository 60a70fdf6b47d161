"""Times `scrape --samples` with nothing changed, against importing the library.

    python -m benchmarks.rerun PYTHON LIBRARY [PATTERN...] [--out DIR] [-n N]

A first run makes the catalog and the samples, unless DIR has them already.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import measure

_REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("library")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--out", type=Path)
    parser.add_argument("-n", default="1")
    asked = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "everycall", "scrape", asked.library, *asked.patterns]
        command += ["--samples", "--python", asked.python, "--out", asked.out or scratch]
        command += ["-n", asked.n, "--json"]
        first = measure(command)
        importing = [asked.python, "-c", f"import {asked.library}"]
        pairs = [(measure(command).cpu, measure(importing).cpu) for _ in range(_REPEATS)]
    again, imported = map(median, zip(*pairs, strict=True))
    print(f"first run: {json.loads(first.output)['samples']['samples']:,} samples in {first}")
    print(f"rerun: {again:.2f} CPU s, import: {imported:.2f}, so {again / imported:.1f} imports")


if __name__ == "__main__":
    main()
