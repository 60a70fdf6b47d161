"""Runs in a library's interpreter, to learn where that one finds its modules."""

import importlib.util
import sys
from pathlib import Path


def search_path(package: str | None) -> list[str]:
    """The folders to look for modules in. Nothing is imported."""
    folders = [entry for entry in sys.path if entry]
    # An editable install may be found by a hook, and not on the path at all.
    spec = importlib.util.find_spec(package) if package and package not in sys.modules else None
    if spec and spec.origin and spec.has_location:
        origin = Path(spec.origin)
        folders.append(str(origin.parents[1 if spec.submodule_search_locations else 0]))
    return folders
