"""The two states of a checkout's package: where their files are, and what each runs in."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.commit.git import Repository
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import cache, checkouts, find_library
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest

_BASES_KEPT = 3
_BUILT = (".so", ".pyd", ".dylib")
_NATIVE = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


@dataclass(frozen=True)
class Side:
    project: Path
    source: Path
    """The folder that the package is imported from."""
    files: dict[str, Path]
    """The package's, by their paths from `source`."""

    @property
    def dependencies(self) -> object:
        table = checkouts.project_table(self.project)
        if "dependencies" in table:
            return table["dependencies"]
        files = (self.project / name for name in _PROJECT_FILES)
        return [file.read_bytes() for file in files if file.is_file()]


def working_tree(repository: Repository, project: Path, library: str) -> Side:
    package = root_of(library)
    for folder in (project, repository.root):
        if source := checkouts.source_of(package, folder):
            own = source.resolve() / package
            files = repository.files(own if own.is_dir() else own.with_suffix(".py"), ignored=False)
            return Side(folder.resolve(), source.resolve(), _by_path(files, source.resolve()))
    raise InputError(
        f"There is no package {package} in {project.resolve()}. Run this in its checkout."
    )


def base(repository: Repository, commit: str, new: Side, library: str, folder: Path) -> Side:
    """The commit's files, in `folder`. The few bases that were used last stay beside it."""
    package, tree = root_of(library), folder / "tree"
    if not tree.exists():
        repository.export(commit, tree)
    folder.touch()
    for other in sorted(folder.parent.glob("*/"), key=lambda each: each.stat().st_mtime)[
        :-_BASES_KEPT
    ]:
        shutil.rmtree(other)
    project = (tree / new.project.relative_to(repository.root)).resolve()
    if not project.is_dir() or not (source := checkouts.source_of(package, project)):
        raise InputError(f"The commit {commit[:10]} has no package {package}.")
    # What a build has made, such as `_version.py`, is in no commit, and is lent to the base.
    made = _by_path(repository.files(new.source / package, ignored=True), new.source)
    for name, file in made.items():
        if file.suffix in (".py", *_BUILT):
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, source / name)
    found = [*(source / package).rglob("*"), source / f"{package}.py"]
    files = _by_path((f for f in found if f.is_file() and "__pycache__" not in f.parts), source)
    return Side(project, source, {name: file for name, file in files.items() if name not in made})


def require_same_native_code(repository: Repository, old: Side, new: Side) -> None:
    """Both sides run one build of the compiled parts, so a change in those would pass unseen."""
    ours = _by_path(repository.files(new.project, ignored=False), new.project)
    theirs = _by_path(old.project.rglob("*"), old.project)
    for name in sorted(ours.keys() | theirs.keys()):
        if name.endswith(_NATIVE) and not _is_same(ours.get(name), theirs.get(name)):
            raise InputError(
                f"{name} has changed, and everycall does not build compiled parts. Install the "
                "base and the working tree in two environments, and give their interpreters with "
                "--old-python and --new-python."
            )


def interpreters(old: Side, new: Side, library: str, say: Say) -> tuple[Path, Path]:
    """One environment serves both sides, unless their dependencies differ."""
    if not checkouts.is_installable(new.project):
        return Path(sys.executable), Path(sys.executable)
    python = _environment(new, library, "checkout", say)
    is_shared = old.dependencies == new.dependencies or not checkouts.is_installable(old.project)
    return python if is_shared else _environment(old, library, "base", say), python


def _environment(side: Side, library: str, role: str, say: Say) -> Path:
    """The project is built from a copy, since a build leaves files where it runs."""
    copy = cache.cache_folder() / "projects" / f"{root_of(library)}-{digest(side.dependencies)}"
    lines = [str(copy), *find_library(library).requirements[1:]]
    recipe = cache.Recipe(f"{root_of(library)}@{role}", lines)
    if recipe.folder in cache.cached(recipe.library):
        return cache.use(recipe.folder)
    shutil.rmtree(copy, ignore_errors=True)
    cached = cache.cache_folder().resolve()

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [p.name for p in paths if p == cached or (p / "pyvenv.cfg").exists()]

    try:
        shutil.copytree(side.project, copy, symlinks=True, ignore=left_out)
        return cache.build(recipe, say)
    finally:
        shutil.rmtree(copy, ignore_errors=True)


def compile_once(side: Side, python: Path) -> None:
    """The sandbox writes no bytecode, so every run would compile the base anew."""
    sources = "\n".join(str(file) for file in side.files.values() if file.suffix == ".py")
    command = [str(python), "-I", "-m", "compileall", "-qq", "-i", "-"]
    subprocess.run(command, input=sources, text=True, capture_output=True, check=False)


def _by_path(files: Iterable[Path], top: Path) -> dict[str, Path]:
    return {file.relative_to(top).as_posix(): file for file in files}


def _is_same(one: Path | None, other: Path | None) -> bool:
    return bool(one and other and one.read_bytes() == other.read_bytes())
