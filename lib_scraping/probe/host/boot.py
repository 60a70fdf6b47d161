"""The script that a library's interpreter is started with.

    supervisor       never runs library code; kills whatever is left when the tool goes away
    └─ fork server   sandboxed; imports the library once
       └─ workers    forked from it; answer the tool's calls

`everycall` is imported by its path, so that the tool's dependencies stay out of sight.
"""

import importlib.util
import json
import sys
from pathlib import Path


def main() -> None:
    here = Path(__file__).parent
    package = here.parents[2]
    # A checkout of the tool may be on the path, and must not hide the user's `analyzer`.
    entries = (entry for entry in sys.path if Path(entry).resolve() != here.resolve())
    sys.path[:] = sorted(entries, key=lambda e: Path(e).resolve() == package.parent.resolve())
    spec = importlib.util.spec_from_file_location("everycall", package / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    from everycall.lib_scraping.probe import sandbox
    from everycall.lib_scraping.probe.host import forkserver, supervisor

    settings = json.loads(sys.argv.pop())
    scratch = Path(settings["scratch"])
    supervisor.guard(settings["lifeline"], settings["channel"], scratch)
    readable, writable = (list(map(Path, settings[key])) for key in ("readable", "writable"))
    ours = [package, package / "analyzer", package / "lib_scraping"]  # in a checkout, two are links
    protections = sandbox.enter([scratch, *writable], [*ours, *readable], settings["device"])
    forkserver.serve(settings["channel"], settings["mark"], protections)


if __name__ == "__main__":
    main()
