"""What each side of a comparison runs in."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from everycall.analyzer.checks.commit.trees import Tree
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import cache, checkouts, find_library, known
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.workers.variables import probe_variables

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


def built(old: Tree, new: Tree, library: str, say: Say) -> tuple[Path, Path]:
    """One environment serves both sides, unless their dependencies differ."""
    active = known.active_for(new.project, say)
    if not checkouts.is_installable(new.project):
        return (active or Path(sys.executable),) * 2
    python = active or _environment(new.project, library, "checkout", say)
    is_same = _dependencies(old.project) == _dependencies(new.project)
    is_shared = is_same or not checkouts.is_installable(old.project)
    return python if is_shared else _environment(old.project, library, "base", say), python


def searched_in(root: Path, python: Path) -> list[Path]:
    """The folders of a checkout that an interpreter imports from, as paths from its root."""
    printed = _run(python, "-c", "import sys; print(*sys.path[1:], sep='\\n')")
    folders = (Path(line).resolve() for line in printed.splitlines())
    return [folder.relative_to(root) for folder in folders if folder.is_relative_to(root)]


def compile_once(files: Iterable[Path], python: Path) -> None:
    """The sandbox writes no bytecode, so every run would compile the base anew."""
    sources = "\n".join(str(file) for file in files if file.suffix == ".py")
    _run(python, "-I", "-m", "compileall", "-qq", "-i", "-", given=sources)


def _run(python: Path, *arguments: str, given: str = "") -> str:
    """With none of the user's secrets, since starting it runs the environment's `.pth` files."""
    variables = probe_variables(Path(tempfile.gettempdir()), {})
    command, sent = [str(python), *arguments], os.fsencode(given)
    done = subprocess.run(command, input=sent, env=variables, capture_output=True, check=False)
    return os.fsdecode(done.stdout)


def _dependencies(project: Path) -> object:
    table = checkouts.project_table(project)
    if "dependencies" in table:
        return table["dependencies"]
    files = (project / name for name in _PROJECT_FILES)
    return [file.read_bytes() for file in files if file.is_file()]


def _environment(project: Path, library: str, role: str, say: Say) -> Path:
    """The project is built from a copy, since a build leaves files where it runs."""
    name = f"{root_of(library)}-{digest(_dependencies(project))}"
    copy = cache.cache_folder() / "projects" / name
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
        shutil.copytree(project, copy, symlinks=True, ignore=left_out)
        return cache.build(recipe, say)
    finally:
        shutil.rmtree(copy, ignore_errors=True)
