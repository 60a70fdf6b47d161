"""Time `everycall graph` beside pyan3 and `ast.parse`, on the same files, in CPU seconds.

python -m benchmarks.callgraph --python venv/bin/python torch.nn kornia
python -m benchmarks.callgraph --python venv/bin/python --no-pyan torch
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from everycall.analyzer.callgraph import pyan
from everycall.analyzer.callgraph.locate import locate
from everycall.analyzer.callgraph.settings import Settings

PARSE = """
import ast, contextlib, sys
for file in sys.argv[1:]:
    with contextlib.suppress(SyntaxError), open(file, "rb") as source:
        ast.parse(source.read())
"""


def measure(command: Sequence[str]) -> tuple[float, int]:
    """The CPU seconds and peak MiB of a command, its children included."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command[:5])} failed.")
    kibibytes = usage.ru_maxrss >> 10 if sys.platform == "darwin" else usage.ru_maxrss
    return usage.ru_utime + usage.ru_stime, kibibytes >> 10


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--python", type=Path, default=Path(sys.executable))
    parser.add_argument(
        "--no-pyan", action="store_true", help="for a library that pyan3 cannot finish"
    )
    parser.add_argument(
        "--runs", type=int, default=1, help="alternate this many runs and keep the fastest"
    )
    options = parser.parse_args()
    for library in options.libraries:
        modules = locate(Settings(lib=library, python=options.python)).start
        files = [each.file for each in modules if each.file and each.file.suffix == ".py"]
        graph = ["graph", "--lib", library, "--python", str(options.python), "--json"]
        commands = {
            "everycall": [sys.executable, "-m", "everycall", *graph],
            "ast.parse": [sys.executable, "-W", "ignore", "-c", PARSE, *map(str, files)],
        }
        if not options.no_pyan:
            commands["pyan3"] = pyan.command(files, modules[0].root or Path())
        runs = [
            {name: measure(each) for name, each in commands.items()} for _ in range(options.runs)
        ]
        best = {name: min(run[name] for run in runs) for name in commands}
        print(f"{library}: {len(files)} files")
        for name, (seconds, mebibytes) in best.items():
            ratio = seconds / best["everycall"][0]
            print(
                f"  {name:10} {seconds:7.2f} s {mebibytes:6} MiB {ratio:7.2f} x everycall",
                flush=True,
            )


if __name__ == "__main__":
    main()
