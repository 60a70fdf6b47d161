"""Time and memory of a scrape and of `vary`, on a generated library and one ten times its size.

python -m benchmarks.scaling [--size 200]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure

PER_MODULE = 20
FUNCTION = """
def f{number}(x: np.ndarray, mode: str):
    if x.shape[-1] != {size}:
        raise ValueError("wrong size")
    if mode not in ("up", "down"):
        raise ValueError("unknown mode")
    return x * {number}
"""


def generate(package: Path, size: int) -> None:
    package.mkdir()
    (package / "__init__.py").touch()
    for start in range(0, size, PER_MODULE):
        numbers = range(start, start + PER_MODULE)
        functions = "".join(FUNCTION.format(number=n, size=n % 7 + 1) for n in numbers)
        (package / f"m{start}.py").write_text(f"import numpy as np\n{functions}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200)
    small = parser.parse_args().size
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PYTHONPATH"] = scratch
        for size in (small, small * 10):
            generate(Path(scratch, f"made{size}"), size)
            for command in ("scrape", "vary"):
                arguments = [command, f"made{size}", "--out", Path(scratch, "result")]
                cost = measure([sys.executable, "-m", "everycall", *arguments])
                print(f"{cost.output.splitlines()[0]}: {cost}")


if __name__ == "__main__":
    main()
