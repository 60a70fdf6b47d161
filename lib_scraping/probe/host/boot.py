"""The script that a library's interpreter is started with.

    supervisor       never runs library code; kills whatever is left when the tool goes away
    └─ fork server   sandboxed; imports the library once
       └─ workers    forked from it; answer the tool's calls

Only the tool's own packages are mounted, so that the tool's dependencies stay out of sight.
"""

import importlib.util
import json
import sys
from pathlib import Path

PACKAGES = ("lib_scraping", "analyzer")


def main() -> None:
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    folders = [here.parents[2] / name for name in PACKAGES]
    for folder in folders:
        spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
        assert spec is not None
        sys.modules[folder.name] = importlib.util.module_from_spec(spec)

    from lib_scraping.probe import sandbox
    from lib_scraping.probe.host import forkserver, supervisor

    settings = json.loads(sys.argv.pop())
    scratch = Path(settings["scratch"])
    supervisor.guard(settings["lifeline"], settings["channel"], scratch)
    protections = sandbox.enter(scratch, [*folders, *map(Path, settings["readable"])])
    forkserver.serve(settings["channel"], settings["mark"], protections)


if __name__ == "__main__":
    main()
