"""Times the README's first commands in a fresh clone, with an empty cache.

    python -m benchmarks.first_commands [FLAG...]

The flags go to the audit. Without `--python PATH` among them, it installs torch.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure

_AUDIT = ".venv/bin/everycall audit torchmetrics.functional.regression log_cosh_error"


def main() -> None:
    audit = [*_AUDIT.split(), *sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], "clone"], check=True)
        os.environ["EVERYCALL_CACHE"] = str(Path("cache").absolute())
        os.chdir("clone")
        print(f"make install: {measure(['make', 'install'])}")
        first = measure(audit)
        print(f"{first.output}audit: {first}\nthe same again: {measure(audit)}")


if __name__ == "__main__":
    main()
