"""Records exactly what an environment holds, in the order of its library's section."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.environments.libraries import Library, logical_lines
from everycall.lib_scraping.environments.requirements import Line, parse_line
from everycall.lib_scraping.environments.uv import run_uv
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

TORCH_INDEX = "https://download.pytorch.org/whl"

_TORCH_BUILD = re.compile(r"(?:torch|xformers)[\w-]*==.*\+(cpu|xpu|cu\d+|rocm[\d.]+)")
_PYTHON = re.compile(r"#+ ?Built with Python (3\.\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Environment:
    python: Path
    requirements: str
    """Its freeze, from which `--frozen` builds it again."""

    @property
    def pins(self) -> list[str]:
        """What is installed, whichever library's section it was frozen for."""
        return sorted(line for line in self.requirements.splitlines() if line[:1].isalnum())


@dataclass(frozen=True)
class Frozen:
    """A freeze that was read back."""

    text: str
    lines: tuple[Line, ...]
    python: str | None
    """Such as `3.12`. A file that someone wrote by hand may not say."""

    def matches(self, installed: "Frozen") -> bool:
        return self.python in (None, installed.python) and self._packages() == installed._packages()

    def _packages(self) -> set[str]:
        # One wheel can be spelled as a path or as `name @ URL`, but a repository needs its commit.
        return {
            line.location if line.location and line.location.startswith("/") else line.for_uv
            for line in self.lines
            if not line.is_option
        }


def read_frozen(file: Path) -> Frozen:
    """Relative paths are looked for from the folders above the file, which move with it."""
    frozen = parse_frozen(read_text(file), file, file.absolute().parents)
    if not frozen.lines:
        raise InputError(f"{file} names no package. Pass a catalog's requirements.txt.")
    return frozen


def parse_frozen(text: str, origin: object = "", folders: Iterable[Path] = ()) -> Frozen:
    lines, python = [], None
    for number, line in logical_lines(text):
        try:
            if version := _PYTHON.match(line):
                python = version[1]
            elif not line.startswith("#"):
                lines.append(parse_line(line, folders))
        except InputError as error:
            raise InputError(f"{origin}, line {number}: {error}") from None
    return Frozen(text, tuple(lines), python)


def freeze(python: Path, library: Library) -> Environment:
    failure = f"Cannot inspect {python}:"
    printed = run_uv("pip", "freeze", "--python", python, failure=failure)
    version = run_uv("python", "find", "--show-version", python, failure=failure)
    installed = {text: parse_line(text) for text in printed.splitlines()}
    listed, rest = [], dict(installed)
    for text in library.requirements:
        wanted = parse_line(text)
        pins = [pin for pin, line in installed.items() if _satisfies(line, wanted)]
        rest = {pin: line for pin, line in rest.items() if pin not in pins}
        if wanted.is_option:
            listed += [] if text.startswith(("-r", "-c", "--req")) else [text]
        else:
            is_in_place = any(installed[pin].location == wanted.location for pin in pins)
            listed += [text] if wanted.is_relative and is_in_place else pins
    builds = filter(None, map(_TORCH_BUILD.fullmatch, installed))
    listed += [f"--extra-index-url {TORCH_INDEX}/{build[1]}" for build in builds]
    lines = [library.header, *dict.fromkeys(listed), "", "# The rest of the environment:", *rest]
    lines += ["", f"# Built with Python {'.'.join(version.split('.')[:2])}"]
    return Environment(python, "\n".join(lines) + "\n")


def is_torch_index(line: str) -> bool:
    return line.startswith(f"--extra-index-url {TORCH_INDEX}/")


def _satisfies(installed: Line, wanted: Line) -> bool:
    if wanted.name:
        return installed.name == wanted.name
    return wanted.location is not None and installed.location == wanted.location
