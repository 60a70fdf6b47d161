"""Which library this is: its version, its frameworks, and a digest of its code."""

import sys
from collections import Counter
from dataclasses import dataclass
from types import ModuleType

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import root_of, text_of
from everycall.lib_scraping.probe.discover.code_digest import CodeDigest, digest_code
from everycall.lib_scraping.probe.host.forkserver import installed


@dataclass(frozen=True)
class Identity:
    version: str | None
    frameworks: list[str]
    loaded: list[str]
    code: CodeDigest


def describe(library: str) -> Identity:
    root = sys.modules[root_of(library)]
    loaded = [framework.name for framework in frameworks.loaded()]
    return Identity(version_of(root), frameworks_of(root), loaded, digest_code(library))


def version_of(root: ModuleType) -> str | None:
    if version := text_of(root, "__version__"):
        return version
    import importlib.metadata  # slow to import, and few libraries need it

    try:
        return importlib.metadata.version(root.__name__)
    except importlib.metadata.PackageNotFoundError:
        return None


def frameworks_of(root: ModuleType) -> list[str]:
    """Those that the library's modules use. NumPy counts only alone, since all others use it."""
    if root.__name__ in frameworks.BY_NAME:
        return [root.__name__]
    uses = Counter(
        used
        for name, module in list(sys.modules.items())
        if root_of(name) == root.__name__
        for used in {root_of(_origin(value)) for value in getattr(module, "__dict__", {}).values()}
    )
    most = max(uses[adapter.name] for adapter in frameworks.ADAPTERS[:-1])
    # A library for one framework often has a module or two that converts to the others.
    used = [f.name for f in frameworks.ADAPTERS[:-1] if uses[f.name] and uses[f.name] * 3 >= most]
    if not used or uses["numpy"] > 5 * most:
        return installed(["numpy"])
    return used


def _origin(value: object) -> str:
    if issubclass(type(value), ModuleType):
        return str(vars(value).get("__name__"))
    return text_of(value, "__module__") if isinstance(value, type) else ""
