"""Visits a library's public modules, surviving whatever their imports and attributes do."""

from __future__ import annotations

import importlib
import importlib.machinery
import pkgutil
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of, is_within, root_of
from everycall.lib_scraping.probe.host.channel import mark

MAX_DEPTH = 8

# By convention these hold the implementation, and the packages above them publish it.
_IMPLEMENTATION = re.compile(r"src|python|vendor(ed)?|third_party|externals?_?deps|.*_pb2(_grpc)?")
# These are left alone unless their package imports them itself, as with `tensorflow.test`.
_NOT_FOR_USERS = re.compile(
    r"tests?|test_.*|.*_tests?|conftest|setup|examples?|benchmarks?|scripts"
)
# Without the bare `.so`, which is mostly a C library.
_MODULE_SUFFIXES = (".py", *importlib.machinery.EXTENSION_SUFFIXES[:-1])

Members = dict[str, Any]


class Walk:
    def __init__(self, library: str, fatal: dict[str, str]) -> None:
        self._library, self._fatal = library, fatal
        self.unimportable: dict[str, str] = {}

    def modules(self, names: Sequence[str] | None) -> Iterator[tuple[str, ModuleType, Members]]:
        """Each module's public path, with its public members, the shortest paths first.

        Modules outside the library's own namespace, or off the way to `names`, are visited only
        if something has already imported them: they supply arguments, not targets.
        """
        parts = [name.split(".") for name in (*(names or ()), f"{self._library}.")]
        on_the_way = {".".join(name[:end]) for name in parts for end in range(1, len(name))}
        root = root_of(self._library)
        pending, files = deque([(root, sys.modules[root])]), set()
        while pending:
            path, module = pending.popleft()
            file = vars(module).get("__file__") or id(module)
            if file in files and path not in on_the_way:
                continue
            files.add(file)
            whole = names is None and is_within(path, self._library)
            members = self._members(path, module, lazy_too=whole or path in on_the_way)
            yield path, module, members
            for child in self._children(path, module, members):
                below = f"{path}.{child}"
                wanted = below in on_the_way
                if not wanted and not self._is_public(below, module, members, whole):
                    continue
                if found := self._enter(below, module, must_import=whole or wanted):
                    pending.append((below, found))

    def _members(self, path: str, module: ModuleType, lazy_too: bool) -> Members:
        mark(path)
        present = dict(vars(module))
        names = set(present)
        if lazy_too and path not in self._fatal:
            for listing in (lambda: dir(module), lambda: module.__all__):
                try:
                    names.update(listing())
                except Exception:
                    continue
        members = {}
        for name in sorted(n for n in names if isinstance(n, str) and n.isidentifier()):
            if name in present and not name.startswith("_"):
                members[name] = present[name]
            elif not name.startswith("_") and not self._is_fatal(f"{path}.{name}"):
                members[name] = attribute_of(module, name)
        return members

    def _children(self, path: str, module: ModuleType, members: Members) -> list[str]:
        folders = vars(module).get("__path__") or ()
        on_disk = {found.name for found in pkgutil.iter_modules(list(folders))}
        on_disk.update(_namespace_packages(folders))
        if path.count(".") >= MAX_DEPTH:
            too_deep = (f"{path}.{name}" for name in sorted(on_disk) if not _is_skipped(name))
            self.unimportable |= dict.fromkeys(too_deep, f"it is over {MAX_DEPTH} packages deep")
            return []
        registered = {name for name in members if f"{path}.{name}" in sys.modules}
        # A function that hides the module of the same name leaves no path into that module.
        return sorted(
            name
            for name in on_disk | registered
            if members.get(name) is None or issubclass(type(members[name]), ModuleType)
        )

    def _is_public(self, path: str, parent: ModuleType, members: Members, whole: bool) -> bool:
        name = path.rpartition(".")[2]
        if name.startswith("_") or not name.isidentifier() or _IMPLEMENTATION.fullmatch(name):
            return False
        if name in members:
            return True
        deleted_by_its_package = path in sys.modules and name not in vars(parent)
        return whole and not deleted_by_its_package and not _NOT_FOR_USERS.fullmatch(name)

    def _enter(self, path: str, parent: ModuleType, must_import: bool) -> ModuleType | None:
        if self._is_fatal(path):
            return None
        name = path.rpartition(".")[2]
        try:
            if must_import:
                importlib.import_module(path)
        except BaseException as error:
            self.unimportable[path] = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            return None
        module = vars(parent).get(name) or sys.modules.get(path)
        return module if isinstance(module, ModuleType) else None

    def _is_fatal(self, path: str) -> bool:
        if path in self._fatal:
            self.unimportable[path] = self._fatal[path]
            return True
        mark(path)
        return False


def _namespace_packages(folders: Sequence[str]) -> Iterator[str]:
    """Sub-folders that have no `__init__.py`, which `pkgutil` passes over, and code below them."""
    for folder in map(Path, folders):
        yield from (child.name for child in folder.glob("*/") if _holds_code(child, MAX_DEPTH))


def _holds_code(folder: Path, depth: int) -> bool:
    if not depth or not folder.name.isidentifier() or folder.name == "__pycache__":
        return False
    try:
        children = list(folder.iterdir())
    except OSError:  # a plain file, too
        return False
    return any(child.name.endswith(_MODULE_SUFFIXES) for child in children) or any(
        _holds_code(child, depth - 1) for child in children if not _is_skipped(child.name)
    )


def _is_skipped(name: str) -> bool:
    return bool(
        name.startswith("_") or _IMPLEMENTATION.fullmatch(name) or _NOT_FOR_USERS.fullmatch(name)
    )
