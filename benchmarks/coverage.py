"""How many names of each list get a call, and what that costs beside replaying the calls.

    python -m benchmarks.coverage PYTHON NAMES_FILE... [--out DIR]

Each file is named for its namespace (`torch.nn.txt`) and holds one dotted name a line. A name
counts if the plain reader in `replay.py` can run its call.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import everycall
from benchmarks.measure import measure

SOURCES = ("docstring", "signature", "sibling", "repair")
COLUMNS = ("Names", "Covered", *SOURCES, "Broken", "Cold", "Again", "Replay")


def run(python: Path, names: Path, out: Path) -> Counter[str]:
    scrape = [sys.executable, "-m", "everycall", "scrape", names.stem, "--names", names]
    scrape += ["--python", python, "--out", out]
    cold, again = measure([*scrape, "--fresh"]), measure(scrape)
    replay = measure([python, Path(__file__).with_name("replay.py"), out / names.stem])
    report = json.loads(replay.output.splitlines()[-1])
    catalog, wanted = everycall.load(out / names.stem), names.read_text().split()
    entries = [entry for name in wanted if (entry := catalog.find(name))]
    covered = [entry for entry in entries if entry.name in report["replayed"]]
    row = Counter(entry.calls[0].source for entry in covered)
    row.update(Names=len(wanted), Covered=len(covered), Broken=len(report["broken"]))
    row.update(Cold=round(cold.cpu), Again=round(again.cpu), Replay=round(replay.cpu))
    return row


def show(label: str, row: Counter[str]) -> None:
    cells = (f"{row[column]:,}" for column in COLUMNS)
    print(f"| {label} | {row['Covered'] / row['Names']:.1%} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("lists", type=Path, nargs="+")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    total: Counter[str] = Counter()
    print(f"| Namespace | Share | {' | '.join(COLUMNS)} |")
    with tempfile.TemporaryDirectory() as scratch:
        for names in options.lists:
            row = run(options.python, names, options.out or Path(scratch))
            show(names.stem, row)
            total.update(row)
    show("All", total)


if __name__ == "__main__":
    main()
