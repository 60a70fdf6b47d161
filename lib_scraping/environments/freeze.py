"""Records exactly what an environment holds, in the order of its library's section."""

from dataclasses import dataclass
from pathlib import Path

from lib_scraping.environments.libraries import Library
from lib_scraping.environments.requirements import Line, parse_line
from lib_scraping.environments.uv import run_uv


@dataclass(frozen=True)
class Environment:
    python: Path
    requirements: str
    """Its freeze, from which `--frozen` builds it again."""


def freeze(python: Path, library: Library) -> Environment:
    printed = run_uv("pip", "freeze", "--python", python, failure=f"Cannot inspect {python}:")
    installed = {text: parse_line(text) for text in printed.splitlines()}
    listed = []
    for text in library.requirements:
        wanted = parse_line(text)
        pins = [pin for pin, line in installed.items() if _satisfies(line, wanted)]
        listed += (
            [text] if wanted.is_option and not text.startswith(("-r", "-c", "--req")) else pins
        )
    rest = [pin for pin in installed if pin not in listed]
    lines = [library.header, *dict.fromkeys(listed), "", "# The rest of the environment:", *rest]
    return Environment(python, "\n".join(lines) + "\n")


def _satisfies(installed: Line, wanted: Line) -> bool:
    if wanted.name:
        return installed.name == wanted.name
    return wanted.location is not None and installed.location == wanted.location
