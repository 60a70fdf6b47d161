"""Reads a checkout's history, and writes to neither its tree nor its index."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from everycall.lib_scraping.errors import InputError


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

    def files(self, folder: Path, *, ignored: bool) -> list[Path]:
        """Below a folder of the working tree: those that git ignores, or all the others."""
        choice = "--others", "--ignored" if ignored else "--cached", "--exclude-standard"
        listed = self._git("ls-files", "-z", *choice, "--", f":(literal){folder}", failure="")
        paths = (self.root / name for name in listed.split("\0") if name)
        return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files to a new folder: all of them, or none."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent.absolute()) as draft:
            index, failure = {"GIT_INDEX_FILE": f"{draft}/index"}, f"Cannot read {commit}."
            self._git("read-tree", commit, failure=failure, variables=index)
            prefix = f"--prefix={draft}/tree/"
            self._git("checkout-index", "--all", prefix, failure=failure, variables=index)
            Path(draft, "tree").mkdir(exist_ok=True)
            Path(draft, "tree").rename(folder)

    def _git(self, *arguments: str, failure: str, variables: dict[str, str] | None = None) -> str:
        if not shutil.which("git"):
            raise InputError("--base needs git, which is not on PATH.")
        done = subprocess.run(
            ["git", "-C", self.root, "--no-optional-locks", *arguments],
            env={**os.environ, **(variables or {})},
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise InputError(f"{failure} git says: {os.fsdecode(done.stderr).strip()}".lstrip())
        return os.fsdecode(done.stdout)
