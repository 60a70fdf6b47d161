"""Fetches one revision of a git repository."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.errors import InputError

_FORGE = re.compile(
    r"(?P<url>https://(?:www\.)?(?:github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)"
    r"/[^/]+/[^/?#]+)(?:(?:/-)?/(?:tree|blob)/(?P<ref>[^/?#]+)(?P<inside>/[^?#]*)?)?/?(?:[?#].*)?",
    re.IGNORECASE,
)
_GIT = re.compile(r"git\+\w+://.+|(git|ssh|file)://.+|\w[\w.-]*@[\w.-]+:.+|https?://.+\.git/?")
_SECONDS = 1800


@dataclass(frozen=True)
class Repository:
    url: str
    ref: str | None = None
    inside: str = ""
    """The part of it that is wanted."""

    @classmethod
    def at(cls, address: str) -> "Repository | None":
        """The repository at this address, if it has the form of one."""
        if forge := _FORGE.fullmatch(address):
            return cls(forge["url"], forge["ref"], (forge["inside"] or "").strip("/"))
        return cls(address.removeprefix("git+")) if _GIT.fullmatch(address) else None

    def clone(self, folder: Path, version: str | None) -> Path:
        """The wanted part, at the tag of `version` if there is one: later tests use later APIs."""
        ref = self.ref or self._tag_of(version)
        branch = [f"--branch={ref}"] if ref else []
        self._git("clone", "--quiet", "--depth=1", *branch, "--", self.url, str(folder))
        wanted = (folder / self.inside).resolve()
        if not wanted.exists() or not wanted.is_relative_to(folder.resolve()):
            raise InputError(f"{without_password(self.url)} holds no {self.inside}.")
        return wanted

    def _tag_of(self, version: str | None) -> str | None:
        if not version:
            return None
        release = version.partition("+")[0]
        listed = self._git("ls-remote", "--tags", "--refs", "--", self.url)
        tags = re.findall(rf"(?m)refs/tags/((?:\S+[-_])?v?{re.escape(release)})$", listed)
        return min(tags, key=len, default=None)

    def _git(self, *arguments: str) -> str:
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
        try:
            return subprocess.run(
                ["git", *arguments],
                stdin=subprocess.DEVNULL,
                env={**os.environ, **quiet},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
                check=True,
            ).stdout
        except FileNotFoundError:
            cause = "git is not installed"
        except subprocess.TimeoutExpired:
            cause = f"it took over {_SECONDS // 60} minutes"
        except subprocess.CalledProcessError as error:
            cause = error.stderr.strip().partition("\n")[0].rstrip(".")
        raise InputError(without_password(f"Cannot clone {self.url}: {cause}."))


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
