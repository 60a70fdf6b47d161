"""The script that a library's interpreter is started with.

    supervisor       never runs library code; kills whatever is left when the tool goes away
    └─ fork server   sandboxed; imports the library once
       └─ workers    forked from it; answer the tool's calls

Only the tool's own packages are mounted, so that the tool's dependencies stay out of sight.
They go below a private name, as the library may have an `analyzer` of its own.
"""

import importlib
import json
import runpy
import sys
from pathlib import Path
from types import ModuleType

_PARENT = "_everycall"


def main() -> None:
    here = Path(__file__).resolve().parent
    mounting = runpy.run_path(str(here.parents[1] / "mounting.py"))
    folders = [mounting["ROOT"] / name for name in mounting["PACKAGES"]]
    # A checkout of the tool may be on the path, and must not hide the user's `analyzer`.
    entries = (entry for entry in sys.path if Path(entry).resolve() != here)
    sys.path[:] = sorted(entries, key=lambda entry: Path(entry).resolve() == mounting["ROOT"])
    sys.modules[_PARENT] = ModuleType(_PARENT)
    sys.modules[_PARENT].__path__ = []
    mounting["mount"](_PARENT)
    sandbox, forkserver, supervisor = (
        importlib.import_module(f"{_PARENT}.lib_scraping.probe.{name}")
        for name in ("sandbox", "host.forkserver", "host.supervisor")
    )

    settings = json.loads(sys.argv.pop())
    scratch = Path(settings["scratch"])
    supervisor.guard(settings["lifeline"], settings["channel"], scratch)
    readable, writable = (list(map(Path, settings[key])) for key in ("readable", "writable"))
    protections = sandbox.enter([scratch, *writable], [*folders, *readable])
    forkserver.serve(settings["channel"], settings["mark"], protections)


if __name__ == "__main__":
    main()
