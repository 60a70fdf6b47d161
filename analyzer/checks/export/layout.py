"""Lays out new code within the line length of the project that it is for."""

import re
import subprocess
import sys
from pathlib import Path

from everycall.lib_scraping.files import read_text

_USUAL_LENGTH, _SHORTEST, _LONGEST = 88, 40, 320
_SETTINGS = (".ruff.toml", "ruff.toml", "pyproject.toml", "setup.cfg", "tox.ini", ".flake8")
_LENGTH = re.compile(r"^\s*(?:max[-_])?line[-_]length\s*[=:]\s*(\d+)", re.MULTILINE)


def line_length(folder: Path) -> int:
    """What the nearest settings of ruff, black, flake8 or pylint say."""
    for above in (folder.resolve(), *folder.resolve().parents):
        for file in filter(Path.is_file, (above / name for name in _SETTINGS)):
            if found := _LENGTH.search(read_text(file)):
                return min(max(int(found[1]), _SHORTEST), _LONGEST)
        if (above / ".git").exists():
            break
    return _USUAL_LENGTH


def formatted(code: str, length: int, tabs: bool = False) -> str:
    narrow = ["--config=indent-width=2", "--config=format.indent-style='tab'"]
    return _ruff(["format", "--target-version=py310", *narrow * tabs], code, length)


def with_sorted_imports(code: str, length: int, package: str) -> str:
    """Nothing else in it is touched."""
    own = f"lint.isort.known-first-party=[{package!r}]"
    return _ruff(["check", "--select=I001", "--fix-only", "--config", own], code, length)


def _ruff(arguments: list[str], code: str, length: int) -> str:
    options = ["--isolated", "--no-cache", "--quiet", f"--line-length={length}", "-"]
    command = [sys.executable, "-P", "-m", "ruff", *arguments, *options]
    return subprocess.check_output(command, input=code, encoding="utf-8")
