"""What of a checkout the library can run or read, and so what each side must import from where."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.commit.trees import Tree
from everycall.lib_scraping.calls.names import root_of

_IMPORTED = re.compile(rb"\b(?:from|import)\b(?=( *\([^)]*|(?:[\w., \t]|\\\r?\n)+))")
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
    tests: Sequence[Path]
    """The outermost folders and files that hold the project's own."""

    @property
    def test_code(self) -> list[bytes]:
        names = (name for name in sorted(self.tree.files) if name.suffix == ".py")
        own = (name for name in names if any(map(_TEST.fullmatch, name.parts)))
        return [self.tree.files[name].read_bytes() for name in own]


def side_of(
    tree: Tree,
    python: Path,
    library: str,
    on_path: Sequence[Path],
    changed: Collection[Path],
    *,
    is_installed: bool,
) -> Side:
    """`on_path` holds the folders that the interpreter searches, as paths from the tree's root."""
    places, files, tests = _places(tree, on_path), dict[str, Path](), dict[str, Path]()
    search_path, words, file_names = [tree.source], {*library.split(".")}, set[str]()
    while reached := sorted(places.keys() & words):
        for folder, own in places.pop(reached[0]).items():
            for name, file in own.items():
                is_test = any(map(_TEST.fullmatch, Path(name).parts))
                (tests if is_test else files)[name] = file
                if file.suffix == ".py" and not is_test:
                    source = file.read_bytes()
                    quoted = b"/".join(_QUOTED.findall(source))
                    imported = b" ".join([*_IMPORTED.findall(source), quoted])
                    words.update(word.decode() for word in re.findall(rb"\w+", imported))
                    file_names.update(quoted.decode().split("/"))
            if any((tree.root / name).is_relative_to(folder) for name in changed):
                search_path.append(folder)
    # Tests and prose count only where the library's own code names them, and so does data outside.
    inside = {*files.values(), *tests.values()}
    files = {name: file for name, file in files.items() if not _is_unread_prose(file, file_names)}
    files |= {name: file for name, file in tests.items() if _is_imported(name, words)}
    files |= {
        name.as_posix(): file
        for name, file in tree.files.items()
        if file.name in file_names and file not in inside and file.suffix != ".py"
    }
    search_path = [] if is_installed else [*dict.fromkeys(search_path)]
    return Side(tree, python, search_path, files, sorted({*_tests(tree, root_of(library))}))


def _tests(tree: Tree, package: str) -> Iterator[Path]:
    """Those that lie deep outside the package are likely to be another project's."""
    for file in tree.files.values():
        if file.suffix == ".py" and file.stem != "conftest" and file.is_relative_to(tree.project):
            parts = file.relative_to(tree.project).parts
            at = next((at for at, part in enumerate(parts) if _TEST.fullmatch(part)), None)
            if at is not None and (at < 2 or file.is_relative_to(tree.source / package)):
                is_folder = at < len(parts) - 1
                yield tree.project.joinpath(*parts[: at + 1 if is_folder else 1])


def _places(tree: Tree, on_path: Iterable[Path]) -> dict[str, dict[Path, dict[str, Path]]]:
    """Each top-level package or module of the tree, with its files by the folder that it is in.

    As for Python, the first one of a name hides the others, unless it is a namespace package.
    """
    projects = [f.parent for f in tree.files.values() if f.name in ("pyproject.toml", "setup.py")]
    searched = [tree.source, *(tree.root / folder for folder in on_path)]
    installable = [folder for project in projects for folder in (project / "src", project)]
    places: defaultdict[str, dict[Path, dict[str, Path]]] = defaultdict(dict)
    taken = set[str]()
    for folder in dict.fromkeys([*searched, *installable]):
        prefix = f"{folder}/"
        own = {
            str(f).removeprefix(prefix): f for f in tree.files.values() if str(f).startswith(prefix)
        }
        packages = {name.removesuffix("/__init__.py") for name in own}
        for name, file in own.items():
            top = name.partition("/")[0].removesuffix(".py")
            if top not in taken and (folder in searched or top in packages or top in places):
                places[top].setdefault(folder, {})[name] = file
        taken |= places.keys() & {*packages, *(name.removesuffix(".py") for name in own)}
    return places


def _is_unread_prose(file: Path, named: Iterable[str]) -> bool:
    return file.suffix in _PROSE and not any(name.endswith(file.suffix) for name in named)


def _is_imported(name: str, imported: Collection[str]) -> bool:
    parts = Path(name).parts
    return all(part.removesuffix(".py") in imported for part in parts if _TEST.fullmatch(part))
