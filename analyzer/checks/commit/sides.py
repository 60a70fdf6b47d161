"""What of a checkout the library can run or read, and so what each side must import from where."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from everycall.analyzer.checks.commit.trees import Tree

_IMPORTED = re.compile(rb"\b(?:from|import)[ \t]+([\w., \t]+)")
_QUOTED = re.compile(rb"""["']([\w./*-]+)["']""")
_TEST = re.compile(r"tests?|test_.*\.py|.*_tests?\.py|conftest\.py")
_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class Side:
    tree: Tree
    python: Path
    search_path: Sequence[Path]
    """The library's own folder, and those of the changed packages that it imports.

    It is empty if the interpreter has this side installed, compiled parts and all.
    """
    files: dict[str, Path]
    """All that the library can run or read, by their paths from where they are imported."""

    @cached_property
    def tests(self) -> list[Path]:
        """The outermost folders and files that hold the project's tests."""
        project, found = self.tree.project, set()
        for file in self.tree.files.values():
            if file.suffix == ".py" and file.stem != "conftest" and file.is_relative_to(project):
                parts = file.relative_to(project).parts
                named = (at for at, part in enumerate(parts) if _TEST.fullmatch(part))
                if (at := next(named, None)) is not None:
                    is_folder = at < len(parts) - 1
                    found.add(project.joinpath(*parts[: at + 1 if is_folder else 1]))
        return sorted(found)

    @property
    def test_code(self) -> list[bytes]:
        names = (name for name in sorted(self.tree.files) if name.suffix == ".py")
        own = (name for name in names if any(map(_TEST.fullmatch, name.parts)))
        return [self.tree.files[name].read_bytes() for name in own]


def side_of(
    tree: Tree,
    python: Path,
    package: str,
    on_path: Sequence[Path],
    changed: Collection[Path],
    *,
    is_installed: bool,
) -> Side:
    """`on_path` holds the folders that the interpreter searches, as paths from the tree's root."""
    places = _places(tree, on_path)
    files, tests = dict[str, Path](), dict[str, Path]()
    search_path, pending, imported, quoted = [tree.source], [package], set[str](), set[str]()
    while pending:
        folder, own = places.pop(pending.pop(), (tree.source, {}))
        for name, file in own.items():
            is_test = any(map(_TEST.fullmatch, Path(name).parts))
            (tests if is_test else files)[name] = file
            if file.suffix == ".py" and not is_test:
                source = file.read_bytes()
                imported.update(re.findall(r"\w+", b" ".join(_IMPORTED.findall(source)).decode()))
                quoted.update(text.decode() for text in _QUOTED.findall(source))
        if any((tree.root / name).is_relative_to(folder) for name in changed):
            search_path.append(folder)
        pending = sorted(places.keys() & {*imported, *(text.split(".")[0] for text in quoted)})
    # Tests and prose count only where the library's own code names them, and so does data outside.
    named = {part for text in quoted for part in text.split("/")}
    files = {name: file for name, file in files.items() if not _is_unread_prose(file, named)}
    files |= {name: file for name, file in tests.items() if _is_imported(name, imported)}
    inside = {*files.values(), *tests.values()}
    files |= {
        name.as_posix(): file
        for name, file in tree.files.items()
        if file.name in named and file not in inside and file.suffix != ".py"
    }
    return Side(tree, python, [] if is_installed else [*dict.fromkeys(search_path)], files)


def _places(tree: Tree, on_path: Iterable[Path]) -> dict[str, tuple[Path, dict[str, Path]]]:
    """Each top-level package or module of the tree: the folder that it is in, and its files.

    A namespace package may be in several folders, and is told by the first of them.
    """
    projects = [f.parent for f in tree.files.values() if f.name in ("pyproject.toml", "setup.py")]
    searched = [tree.source, *(tree.root / folder for folder in on_path)]
    installable = [folder for project in projects for folder in (project / "src", project)]
    places: dict[str, tuple[Path, dict[str, Path]]] = {}
    for folder in dict.fromkeys([*searched, *installable]):
        prefix = f"{folder}/"
        for file in tree.files.values():
            if (name := str(file).removeprefix(prefix)) != str(file):
                top = name.partition("/")[0].removesuffix(".py")
                is_package = folder in searched or (folder / top / "__init__.py").exists()
                if is_package and places.setdefault(top, (folder, {}))[0] == folder:
                    places[top][1][name] = file
    return places


def _is_unread_prose(file: Path, named: Iterable[str]) -> bool:
    return file.suffix in _PROSE and not any(name.endswith(file.suffix) for name in named)


def _is_imported(name: str, imported: Collection[str]) -> bool:
    parts = Path(name).parts
    return all(part.removesuffix(".py") in imported for part in parts if _TEST.fullmatch(part))
