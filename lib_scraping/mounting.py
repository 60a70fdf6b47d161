"""Loads `lib_scraping` and `analyzer` under other names, which leaves those two to the user.

The source imports them by their plain names. Mounted below a parent, they become
`PARENT.lib_scraping` and `PARENT.analyzer`, and so do the names in their import statements.
This file is loaded by its path, before either package can be imported.
"""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

PACKAGES = ("lib_scraping", "analyzer")
ROOT = Path(__file__).resolve().parent.parent
"""The checkout, or in an installed wheel the folder of `everycall`."""

_PARENT = __name__.removesuffix("lib_scraping.mounting")


def mount(parent: str) -> None:
    """From now on, the modules below `parent` import the two packages from below `parent`."""
    sys.meta_path.insert(0, _Finder(parent))


def is_ours(name: str) -> bool:
    """Whether `import name` would give one of the two packages."""
    try:
        spec = importlib.util.find_spec(name) if name in PACKAGES else None
    except ValueError:  # someone's module that has no spec
        return False
    return bool(spec and spec.origin and Path(spec.origin).resolve().parent == ROOT / name)


def name_here(module: str) -> str:
    """This process's name for a module that the tool has named. Others' modules keep theirs."""
    match = re.fullmatch(rf"(?:everycall\.)?((?:{'|'.join(PACKAGES)})\..+)", module)
    return _PARENT + match[1] if match else module


def probe_module_here(module: str) -> str:
    """As `name_here`, where `module` may also be the user's, such as their `analyzer.checks`."""
    is_probe_code = re.search(r"analyzer\.\w+\.probe\b|lib_scraping\.(probe|frameworks)\.", module)
    return name_here(module) if is_probe_code else module


class _Finder:
    def __init__(self, parent: str) -> None:
        self._parent = parent

    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        parent, _, below = name.partition(".")
        if parent != self._parent or not below:
            return None
        spec = PathFinder.find_spec(name, [str(ROOT)] if below in PACKAGES else path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    """Renames in the compiled code, so that Python's cached bytecode serves either way."""

    def get_code(self, fullname: str) -> CodeType | None:
        code = super().get_code(fullname)
        return code and _renamed(code, fullname.partition(".")[0])


def _renamed(code: CodeType, parent: str) -> CodeType:
    names = (f"{parent}.{n}" if n.partition(".")[0] in PACKAGES else n for n in code.co_names)
    inner = (_renamed(c, parent) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_names=tuple(names), co_consts=tuple(inner))
