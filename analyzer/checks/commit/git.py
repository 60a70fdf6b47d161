"""Reads a checkout's history, and writes to neither its tree nor its index."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from everycall.lib_scraping.errors import InputError

_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self:
        failure = f"--base needs a git checkout, and {folder.resolve()} is in none."
        return cls(Path(cls(folder)._git("rev-parse", "--show-toplevel", failure=failure).strip()))

    def commit(self, ref: str) -> str:
        failure = f"{self.root} has no commit {ref!r}. In a shallow clone, `git fetch` it first."
        arguments = "--verify", "--end-of-options", f"{ref}^{{commit}}"
        return self._git("rev-parse", *arguments, failure=failure).strip()

    def merge_base(self, commit: str) -> str | None:
        """The latest of a commit's ancestors that the working tree has, if history shows one."""
        heads = ["HEAD"]
        with contextlib.suppress(InputError):
            heads.append(self.commit("MERGE_HEAD"))  # of a merge that is not yet committed
        with contextlib.suppress(InputError):
            return self._git("merge-base", commit, *heads).strip()
        return None

    def files(self, *, ignored_in: Path | None = None) -> list[Path]:
        """The working tree's, with those of its submodules. Or what git ignores in one folder."""
        choice = ["--ignored", "--", f":(literal){ignored_in}"] if ignored_in else ["--cached"]
        listed = self._git("ls-files", "-z", "--others", "--exclude-standard", *choice)
        found = []
        for path in (self.root / name for name in listed.split("\0") if name):
            is_submodule = not ignored_in and not path.is_symlink() and _is_checkout(path)
            found += Repository(path).files() if is_submodule else [path]
        return found

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files unless `folder` has them, and those of checked-out submodules."""
        if not any(folder.glob("*")):
            self._write(commit, folder)
        for row in self._git("ls-tree", "-rdz", commit).split("\0"):
            about, _, path = row.partition("\t")
            if about.startswith(_SUBMODULE_MODE) and _is_checkout(self.root / path):
                Repository(self.root / path).export(about.split()[2], folder / path)

    def _write(self, commit: str, folder: Path) -> None:
        """All the files, or none."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent.absolute()) as draft:
            index = {"GIT_INDEX_FILE": f"{draft}/index"}
            failure = f"Cannot read {commit} in {self.root}. Run `git fetch origin {commit}` there."
            self._git("read-tree", "--no-recurse-submodules", commit, failure=failure, **index)
            prefix = f"--prefix={draft}/tree/"
            self._git("checkout-index", "--all", prefix, failure=failure, **index)
            Path(draft, "tree").mkdir(exist_ok=True)
            Path(draft, "tree").rename(folder)

    def _git(self, *arguments: str, failure: str = "", **variables: str) -> str:
        if not shutil.which("git"):
            raise InputError("--base needs git, which is not on PATH.")
        done = subprocess.run(
            ["git", "-C", self.root, "--no-optional-locks", *arguments],
            env={**os.environ, **variables},
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise InputError(f"{failure} git says: {os.fsdecode(done.stderr).strip()}".lstrip())
        return os.fsdecode(done.stdout)


def _is_checkout(path: Path) -> bool:
    return (path / ".git").exists()
