"""The id by which a stored result names the call that it is about."""

import hashlib
from collections.abc import Iterable


def call_id(code: str, imports: Iterable[str]) -> str:
    """A digest of a call's text, with the modules that give its names their meaning."""
    return hashlib.sha256("\n".join([*imports, code]).encode(errors="replace")).hexdigest()[:12]
