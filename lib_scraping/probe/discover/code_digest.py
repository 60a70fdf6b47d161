"""A digest of all the code that a module can run, which is the same wherever it is installed.

An installer's RECORD holds a hash of each file, so installed files are read only if they have been
written to since. A checkout is read whole, and so is whatever it imports.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from everycall.lib_scraping.calls.names import root_of

_IMPORT = re.compile(
    r"\bfrom\s+(\w+)[\w.]*\s+import\b|(?:^|[:;])[ \t]*import[ \t]+([\w., \t]+)"
    r"|(?:import_module|__import__)\(\s*['\"](\w+)",
    re.MULTILINE,
)
_COMPILED = re.compile(r"\.(so|dylib)(\.\d+)*$")
_PROBE = ("__main__", "__mp_main__")
"""Our own script, which `multiprocessing` gives a second name."""
_MAX_DATA_BYTES = 64 << 20
"""A larger file that is not code, such as a model's weights, is told by its size."""


class CodeDigest(NamedTuple):
    python: str
    """Of Python source."""
    built: str
    """Of all else. Two builds of the same source, as on two machines, may differ here."""


_Installed = tuple[str, str, str, float]
"""A file's name, its hash and size as RECORD spells them, and when that was written."""


def digest_code(module: str) -> CodeDigest:
    """Call this with the module imported, so that imports by a computed name count too."""
    installed = dict(_installed_files())
    hashes = {name: hash_ for name, hash_, _, _ in installed.values()}
    pending, seen = [root_of(module)], set()
    for name, path in _loaded_files():
        if file := installed.get(path):
            hashes[file[0]] = _hash(path, file)
        elif not _is_in_site(path):
            pending.append(root_of(name))
    while pending:
        if (package := pending.pop()) in seen:
            continue
        seen.add(package)
        for name, path in _files_of(package, installed):
            file = installed.get(path)
            hashes[name] = _hash(path, file)
            if name.endswith(".py") and not (file and file[1] == hashes[name]):
                pending += _imported_by(path)
    python = sorted(item for item in hashes.items() if item[0].endswith(".py"))
    built = sorted(item for item in hashes.items() if not item[0].endswith(".py"))
    return CodeDigest(
        _encoded(ascii(python).encode()), _encoded(ascii([sys.version, built]).encode())
    )


def _installed_files() -> Iterator[tuple[str, _Installed]]:
    for folder in reversed(sys.path):
        for record in sorted(Path(folder).glob("*.dist-info/RECORD")):
            with contextlib.suppress(OSError):
                written = record.stat().st_mtime
                for line in record.read_text(errors="replace").splitlines():
                    name, _, rest = line.partition(",sha256=")
                    if rest and _is_code_or_data(name := name.strip('"')):
                        hash_, _, size = rest.partition(",")
                        yield f"{folder}/{name}", (name, hash_, size, written)


def _is_code_or_data(name: str) -> bool:
    """The other files tell where and how a package was installed."""
    is_about_place = name.startswith(("../", "__editable__")) or name.endswith((".pth", ".pyc"))
    return not is_about_place and ".dist-info/" not in name


def _loaded_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            path = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(path, str) and path.startswith("/") and name not in _PROBE:
                yield name, path


def _files_of(package: str, installed: dict[str, _Installed]) -> Iterator[tuple[str, str]]:
    """The name and path of each file of a top-level package or module, and of any it has lost."""
    for place in _places(package):
        prefix, inside = len(str(place.parent)) + 1, f"{place}/"
        paths = {path for path in installed if path.startswith(inside)}
        for folder, children, files in os.walk(place, followlinks=True):
            children[:] = [name for name in children if _may_hold_code(Path(folder, name))]
            paths.update(f"{folder}/{name}" for name in files if not name.startswith("."))
        yield from ((path[prefix:], path) for path in (paths if place.is_dir() else [str(place)]))


def _places(package: str) -> list[Path]:
    """Neither the standard library, nor everycall, nor code that was generated on import."""
    if package == "everycall":
        return []
    try:
        spec = importlib.util.find_spec(package)
    except Exception:  # a module that has replaced itself, or an import hook that fails
        spec = None
    if spec and spec.submodule_search_locations is not None:
        places = list(map(Path, spec.submodule_search_locations))
    elif spec:
        places = [Path(spec.origin)] if spec.origin and spec.has_location else []
    else:
        known = getattr(sys.modules.get(package), "__dict__", {})
        places = [Path(p) for p in known.get("__path__") or [known.get("__file__")] if p]
    others = [Path(os.__file__).parent, Path.home()]
    return [
        place for place in places if _is_in_site(str(place)) or {*others}.isdisjoint(place.parents)
    ]


def _is_in_site(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def _may_hold_code(folder: Path) -> bool:
    """Results that are written into a package must not make themselves stale."""
    if folder.name.startswith(".") or folder.name == "__pycache__":
        return False
    if folder.is_symlink() and any(folder.resolve() == each.resolve() for each in folder.parents):
        return False
    marks = (".lock", "journal.jsonl", f"{folder.name}.dil")
    return not any(os.path.lexists(folder / mark) for mark in marks)


def _hash(path: str, installed: _Installed | None) -> str:
    size = None
    with contextlib.suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 - a `Path` for each of torch's files costs more
        size = status.st_size
        if installed:
            _, recorded, recorded_size, written = installed
            if str(size) == recorded_size and status.st_mtime <= written:
                return recorded
        file = Path(path)
        if file.is_file() and (size <= _MAX_DATA_BYTES or installed or _COMPILED.search(path)):
            return _encoded(file.read_bytes())
    return f"{size} bytes"


def _encoded(content: bytes) -> str:
    """A hash as RECORD spells it."""
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _imported_by(path: str) -> Iterator[str]:
    """The top-level names in a file's imports, also in those that run only when called."""
    with contextlib.suppress(OSError):
        for found in _IMPORT.findall(Path(path).read_text(errors="replace")):
            yield from re.findall(r"(?:^|,)\s*(\w+)", "".join(found))
