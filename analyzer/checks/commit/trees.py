"""The two states of a checkout, as files: the working tree, and a copy of the base."""

import filecmp
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.commit.git import Repository
from everycall.lib_scraping.environments import checkouts
from everycall.lib_scraping.errors import InputError

BASES = ".bases"
"""The folder, among a library's results, that has a folder for each base."""
_BASES_KEPT = 3
_BUILT = (".py", ".so", ".pyd", ".dylib")
_NATIVE = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_NOT_BUILT_FROM = {"build", "dist", "doc", "docs", "examples", "benchmarks", "test", "tests"}


@dataclass(frozen=True)
class Tree:
    root: Path
    project: Path
    source: Path
    """The folder that the library's package is imported from."""
    files: dict[Path, Path]
    """By their paths from `root`. Neither what git ignores is among them, nor our own output."""


def both(
    repository: Repository, project: Path, package: str, kept: Path, output: Sequence[Path]
) -> tuple[Tree, Tree]:
    """The base, which goes into the folder `kept` that is named after it, and the working tree."""
    root, project = repository.root, project.resolve()
    if not (source := checkouts.source_of(package, project)):
        if not (source := checkouts.source_of(package, root)):
            raise InputError(
                f"There is no package {package} in {project}. Run this in its checkout."
            )
        project = root
    ours = {
        path.relative_to(root)
        for path in map(Path.resolve, output)
        if path.is_relative_to(root) and not (source / package).is_relative_to(path)
    }
    new = Tree(root, project, source, _listed(root, repository.files(), ours))

    copy = _exported(repository, kept)
    old_project = copy / project.relative_to(root)
    if not old_project.is_dir() or not (old_source := checkouts.source_of(package, old_project)):
        raise InputError(f"The commit {kept.name[:10]} has no package {package}.")
    # What a build has made, such as `_version.py`, is in no commit, and is lent to the base.
    for file in _listed(root, repository.files(ignored_in=source / package), ours).values():
        lent = old_source / file.relative_to(source)
        if file.suffix in _BUILT:
            lent.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, lent)
            ours.add(lent.relative_to(copy))
    return Tree(copy, old_project, old_source, _listed(copy, copy.rglob("*"), ours)), new


def changed_files(old: Tree, new: Tree) -> list[Path]:
    return [
        name
        for name in sorted(old.files.keys() | new.files.keys())
        if name not in old.files
        or name not in new.files
        or not filecmp.cmp(old.files[name], new.files[name], shallow=False)
    ]


def require_same_native_code(changed: Iterable[Path], project: Path) -> None:
    """Both sides run one build of the compiled parts, so a change in those would pass unseen."""
    for name in changed:
        is_ours = name.is_relative_to(project) and name.suffix in _NATIVE
        if is_ours and name.relative_to(project).parts[0] not in _NOT_BUILT_FROM:
            raise InputError(
                f"{name} has changed, and everycall does not build compiled parts. Install the "
                "base and the working tree in two environments, and give their interpreters with "
                "--old-python and --new-python."
            )


def _exported(repository: Repository, kept: Path) -> Path:
    """The few bases that were used last stay beside it."""
    kept.mkdir(parents=True, exist_ok=True)
    (kept.parent / ".gitignore").write_text("*\n")  # the results may be inside the checkout
    repository.export(kept.name, kept / "tree")
    kept.touch()
    bases = sorted(kept.parent.glob("*/"), key=lambda each: each.stat().st_mtime)
    for other in bases[:-_BASES_KEPT]:
        shutil.rmtree(other)
    return (kept / "tree").resolve()


def _listed(root: Path, paths: Iterable[Path], left_out: set[Path]) -> dict[Path, Path]:
    """A link to another folder of the tree stands for the files there."""
    named = {path.relative_to(root): path for path in paths}
    named = {
        name: path
        for name, path in named.items()
        if left_out.isdisjoint([name, *name.parents])
        and {BASES, "__pycache__"}.isdisjoint(name.parts)
    }
    files = {name: path for name, path in named.items() if path.is_file()}
    linked = {
        link / file.relative_to(target): root / link / file.relative_to(target)
        for link, path in named.items()
        if path.is_symlink() and (target := path.resolve()).is_dir()
        for file in files.values()
        if file.is_relative_to(target)
    }
    return files | linked
