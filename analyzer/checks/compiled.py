"""The folder in which compilers keep their work, from one worker and one run to the next."""

from pathlib import Path

from everycall.lib_scraping.environments.cache import place
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.frameworks import ADAPTERS


def kept_for(library: str, python: Path) -> tuple[Path, dict[str, str]]:
    """The folder, which a probe must be allowed to write, and the variables that name it."""
    folder = place("compiled", f"{library}-{digest(python)}")
    variables = (pair for each in ADAPTERS for pair in each.backend_variables.items())
    return folder, {name: value.replace("$CACHE", str(folder)) for name, value in variables}
