"""Finding and parsing modules as the import system would, without importing anything."""

import ast
import contextlib
import enum
import importlib.util
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from everycall.analyzer.callgraph.model import is_within
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import MAX_TEXT_BYTES, decode, read_bytes

_SUFFIXES = (".py", ".pyi")
# The engine knows these by name, so their source would only hide what they mean.
_BUILT_IN = sys.stdlib_module_names | {"typing_extensions"}


class Extent(enum.Enum):
    """How much of a module is analyzed."""

    WHOLE = enum.auto()  # every function, called or not
    FOLLOWED = enum.auto()  # the functions that are reached
    OUTLINE = enum.auto()  # names, classes, annotations, and methods that the others inherit


class SourceError(Exception):
    """A file cannot be analyzed. The message says why."""


@dataclass(frozen=True)
class Source:
    name: str
    file: Path | None  # a namespace package has none
    folders: tuple[Path, ...] = ()  # where a package's submodules are
    root: Path | None = None  # the entry of the search path that it was found under


class Patterns(NamedTuple):
    """Modules, chosen by shell-style patterns for their names or for their files and folders."""

    modules: Sequence[str] = ()
    paths: Sequence[str] = ()

    def cover(self, source: Source) -> bool:
        if matches(source.name, self.modules):
            return True
        path = str(source.file or source.folders[0])
        # Folders above the root do not count: `tests` must not skip a project kept in ~/tests.
        inside = path.removeprefix(str(source.root))
        return any(
            fnmatchcase(f"{inside}/", f"*/{pattern.strip('/')}/*")
            or ("/" in pattern and f"{path}/".startswith(f"{Path(pattern).resolve()}/"))
            for pattern in self.paths
        )


@dataclass
class Sources:
    """The modules on a search path, and how far the analysis goes into each.

    Modules within `library` or under the root `home` are read whole, and those in `follow` as far
    as they are reached. `skip` overrules both.
    """

    roots: Sequence[Path]
    library: str | None = None
    home: Path | None = None
    follow: Patterns = field(default_factory=Patterns)
    skip: Patterns = field(default_factory=Patterns)
    _found: dict[str, Source | None] = field(default_factory=dict)
    _listings: dict[Path, frozenset[str]] = field(default_factory=dict)

    def add_script(self, script: Path) -> Source:
        """Make a file importable under its stem, whatever its suffix."""
        source = self._found[script.stem] = Source(script.stem, script, root=script.parent)
        return source

    def find(self, name: str) -> Source | None:
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def walk(self, source: Source, above: frozenset[Path] = frozenset()) -> Iterator[Source]:
        """A module and all below it, less those that are skipped."""
        folders = frozenset(folder.resolve() for folder in source.folders)
        if self.extent(source) is not Extent.WHOLE or folders & above:
            return
        yield source
        for stem in self.children(source):
            if child := self.find(f"{source.name}.{stem}"):
                yield from self.walk(child, above | folders)

    def children(self, package: Source) -> list[str]:
        """The names in a package's folders that could be modules."""
        entries = (entry for folder in package.folders for entry in self._listing(folder))
        stems = {entry.partition(".")[0] for entry in entries}
        return sorted(stems - {"", "__init__", "__pycache__"})

    def extent(self, source: Source) -> Extent:
        if self.skip.cover(source):
            return Extent.OUTLINE
        if is_within(source.name, self.library) if self.library else source.root == self.home:
            return Extent.WHOLE
        return Extent.FOLLOWED if self.follow.cover(source) else Extent.OUTLINE

    def _search(self, name: str) -> Source | None:
        parent_name, _, stem = name.rpartition(".")
        places: list[tuple[Path, Path | None]]
        if parent_name:
            parent = self.find(parent_name)
            places = [(folder, parent.root) for folder in parent.folders] if parent else []
        else:
            is_built_in = name in _BUILT_IN and name != (self.library or "").partition(".")[0]
            places = [(root, root) for root in self.roots if root == self.home or not is_built_in]
        portions = []
        for folder, root in places:
            entries, package = self._listing(folder), folder / stem
            inner = self._listing(package) if stem in entries else frozenset()
            for suffix in _SUFFIXES:
                if f"__init__{suffix}" in inner:
                    return Source(name, package / f"__init__{suffix}", (package,), root)
                if stem + suffix in entries:
                    return Source(name, folder / (stem + suffix), (), root)
            if inner and name not in _BUILT_IN:
                portions.append((package, root))
        if not portions:
            return None
        return Source(name, None, tuple(folder for folder, _ in portions), portions[0][1])

    def _listing(self, folder: Path) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(folder))  # noqa: PTH208
            except OSError:
                self._listings[folder] = frozenset()
        return self._listings[folder]


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a dotted name is, or lies within, one of the shell-style patterns."""
    return any(fnmatchcase(f"{name}.", f"{pattern}.*") for pattern in patterns)


def with_stub(tree: ast.Module, file: Path) -> ast.Module:
    """A module's syntax tree, given the annotations of the stub beside its file."""
    stub = file.with_suffix(".pyi")
    if stub != file and stub.exists():
        with contextlib.suppress(SourceError):
            _copy_annotations(parse(read_source(stub)).body, tree.body)
    return tree


def read_source(file: Path) -> str:
    """A file's text, in the encoding that it declares or else in the one that it was saved in."""
    if not file.is_file():
        raise SourceError("not a regular file")
    try:
        data = read_bytes(file, MAX_TEXT_BYTES)
    except InputError as error:
        raise SourceError(str(error)) from None
    if b"\0" not in data[:4]:
        with contextlib.suppress(SyntaxError, UnicodeError, LookupError):
            return importlib.util.decode_source(data)
    return decode(data)


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        where = f" on line {error.lineno}" if error.lineno else ""
        raise SourceError(f"syntax error{where}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise SourceError("nested too deeply") from None
    except ValueError as error:
        raise SourceError(str(error)) from None


def _copy_annotations(stub: Sequence[ast.stmt], source: Sequence[ast.stmt]) -> None:
    """Give the functions of `source` the annotations that only their stubs have."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    declared = {node.name: node for node in stub if isinstance(node, (*functions, ast.ClassDef))}
    for node in source:
        twin = declared.get(getattr(node, "name", ""))
        if isinstance(node, ast.ClassDef) and isinstance(twin, ast.ClassDef):
            _copy_annotations(twin.body, node.body)
        elif isinstance(node, functions) and isinstance(twin, functions):
            node.returns = node.returns or twin.returns
            hints = {each.arg: each.annotation for each in named_parameters(twin.args)}
            for each in named_parameters(node.args):
                each.annotation = each.annotation or hints.get(each.arg)


def named_parameters(arguments: ast.arguments) -> list[ast.arg]:
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
