"""Digests that tell whether earlier work still stands."""

import hashlib
from functools import cache
from pathlib import Path

from lib_scraping import probe


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]


@cache
def rules() -> str:
    """Changes with any code that takes part in a search."""
    return digest([file.read_bytes() for file in sorted(Path(probe.__file__).parent.rglob("*.py"))])
