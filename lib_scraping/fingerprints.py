"""Digests that tell whether earlier work still stands."""

import hashlib
from functools import cache
from pathlib import Path

from everycall.lib_scraping import calls, frameworks, probe


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]


def environment_digest(source: object, built: object) -> str:
    """In two parts, because machines that install the same source may build it differently."""
    return f"{digest(source)}-{digest(built)}"


def source_part(environment: str | None) -> str:
    return (environment or "").partition("-")[0]


@cache
def rules() -> str:
    """Changes with any code that takes part in a search."""
    folders = (Path(package.__file__ or "").parent for package in (calls, frameworks, probe))
    return digest([f.read_bytes() for folder in folders for f in sorted(folder.rglob("*.py"))])
