"""How many names of each list get a call, and what that costs beside replaying the calls.

    python -m benchmarks.coverage PYTHON NAMESPACE_OR_FILE... [--methods] [--out DIR] [-n N]

`names.py` lists a namespace, and for `kornia.*` its sub-packages too. A file is named for its
namespace (`torch.nn.txt`) and holds one dotted name a line. A name counts if the plain reader in
`replay.py` can run its call, and that is more than building an object that is there to be called.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import everycall
from benchmarks.measure import measure

SOURCES = ("docstring", "signature", "sibling", "repair", "caller")
COLUMNS = ("Names", "Covered", *SOURCES, "Broken", "Cold", "Again", "Replay")


def listed(python: Path, given: str, methods: bool, folder: Path) -> Path:
    if given.endswith(".txt"):
        return Path(given)
    namespace = given.removesuffix(".*")
    flags = ["--below"] * (namespace != given) + ["--methods"] * methods
    file = folder / f"{namespace}.txt"
    file.write_text(
        measure([python, Path(__file__).with_name("names.py"), namespace, *flags]).output
    )
    return file


def run(python: Path, names: Path, out: Path, workers: str) -> Counter[str]:
    scrape = [sys.executable, "-m", "everycall", "scrape", names.stem, "--names", names]
    scrape += ["--python", python, "--out", out, "-n", workers]
    cold, again = measure([*scrape, "--fresh"]), measure(scrape)
    replay = measure([python, Path(__file__).with_name("replay.py"), out / names.stem])
    report = json.loads(replay.output.splitlines()[-1])
    catalog, wanted = everycall.load(out / names.stem), names.read_text().split()
    entries = [entry for name in wanted if (entry := catalog.find(name))]
    replayed = (entry for entry in entries if entry.name in report["replayed"])
    covered = [entry for entry in replayed if not entry.calls[0].constructed_only]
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
    parser.add_argument("lists", nargs="+")
    parser.add_argument("--methods", action="store_true")
    parser.add_argument("-n", default="1")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    total: Counter[str] = Counter()
    print(f"| Namespace | Share | {' | '.join(COLUMNS)} |")
    with tempfile.TemporaryDirectory() as scratch:
        for given in options.lists:
            names = listed(options.python, given, options.methods, Path(scratch))
            row = run(options.python, names, options.out or Path(scratch), options.n)
            show(names.stem, row)
            total.update(row)
    show("All", total)


if __name__ == "__main__":
    main()
