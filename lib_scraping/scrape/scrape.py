#!/usr/bin/env python3
"""Scrape a library from a checkout: `scrape.py [--debug] [-n N] LIBRARY`.

This is `everycall scrape`, writing to the checkout's `result/` from whichever folder it is run.
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NEEDS = ("click", "filelock", "msgspec", "packaging", "platformdirs", "requests", "rich", "uv")


def main() -> None:
    if not all(map(importlib.util.find_spec, NEEDS)):
        python = ROOT / ".venv" / "bin" / "python"
        is_set_up = subprocess.run(["make", "-sC", ROOT, "install"], stdout=sys.stderr, check=False)
        if is_set_up.returncode or Path(sys.prefix) == python.parents[1]:
            sys.exit(f"Cannot set up {python.parents[1]}. Delete it, and run `make install`.")
        os.execv(python, [str(python), __file__, *sys.argv[1:]])
    sys.path[0] = str(ROOT)
    from everycall import cli

    cli.main(["scrape", "--out", str(ROOT / "result"), *sys.argv[1:]])


if __name__ == "__main__":
    main()
