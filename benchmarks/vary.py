"""How many samples `vary` makes a CPU second, beside another installed everycall.

    python -m benchmarks.vary PYTHON OTHER_EVERYCALL [--names N] [--seed S] [SET...]

PYTHON has jax and kornia. Both tools get the same functions and classes, drawn at random from a
set, or all of them without `--names`. Each varies its own catalog. Imports count, scrapes do not.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.measure import measure

SETS = {
    "jax.numpy": ["jax.numpy"],
    "kornia": ["kornia.filters", "kornia.losses", "kornia.enhance", "kornia.morphology"],
}


def names_in(namespace: str, python: Path) -> list[str]:
    lister = Path(__file__).with_name("names.py")
    return subprocess.check_output([python, lister, namespace], text=True).split()


def samples_a_second(tool: list[str], library: str, names: list[str], python: Path) -> float:
    with tempfile.TemporaryDirectory() as out:
        (listed := Path(out, "names.txt")).write_text("\n".join(names))
        flags = [library, "--python", str(python), "--out", out, "-n", "1", "--json"]
        measure([*tool, "scrape", *flags, "--names", listed])
        cost = measure([*tool, "vary", *flags])
    made = json.loads(cost.output)
    print(f"  {tool[0]}: {made['samples']:,} samples of {made['entries']} entries in {cost}")
    return float(made["samples"] / cost.cpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("other", help="the path of another release's `everycall`")
    parser.add_argument("sets", nargs="*", default=[*SETS], help=", ".join(SETS))
    parser.add_argument("--names", type=int, help="how many of each set")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_intermixed_args()
    for library in asked.sets:
        names = [name for each in SETS[library] for name in names_in(each, asked.python)]
        chosen = random.Random(asked.seed).sample(names, min(asked.names or len(names), len(names)))
        print(f"{library}: {len(chosen)} of {len(names)} names")
        rate = partial(samples_a_second, library=library, names=chosen, python=asked.python)
        with ThreadPoolExecutor(2) as both:  # side by side, they meet the same load
            ours, theirs = both.map(rate, ([sys.executable, "-m", "everycall"], [asked.other]))
        print(f"  {ours:.1f} against {theirs:.1f} samples a CPU second: {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
