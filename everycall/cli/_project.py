"""`[tool.everycall]` in pyproject.toml, as the defaults of a command's flags."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from everycall.lib_scraping.environments import checkouts
from everycall.lib_scraping.errors import InputError

_PATHS = ("python", "hints", "examples", "out", "baseline")
# Nothing about an LLM: a checkout must not be able to say where the user's key is sent.
_KEYS = (*_PATHS, "keep", "leave-out", "rtol", "atol", "under", "samples", "try-limit")
_OF_ONE_COMMAND = ("baseline",)


def defaults(name: str, command: click.Command, commands: Sequence[str]) -> dict[str, Any]:
    """From the nearest pyproject.toml. The command's own table goes before the general one."""
    folders = (Path.cwd(), *Path.cwd().parents)
    project = next((each for each in folders if (each / "pyproject.toml").is_file()), None)
    if not project or not (table := checkouts.settings_table(project)):
        return {}
    file, relative = project / "pyproject.toml", Path(os.path.relpath(project))
    general = {key: value for key, value in table.items() if key not in (*commands, "package")}
    own = table.get(name, {})
    if not isinstance(own, dict):
        raise InputError(f"{file}: {name} must be a table, [tool.everycall.{name}].")
    flags = {flag: each for each in command.params for flag in each.opts}
    found: dict[str, Any] = (
        {"library": f"./{relative}".removesuffix("/.")} if "package" in table else {}
    )
    if name == "diff" and found:
        found["old"] = found.pop("library")
    for key, value in (general | own).items():
        _check_key(file, key, key in own)
        if parameter := flags.get(f"--{key}"):
            values = [_placed(key, each, relative) for each in _listed(value)]
            found[str(parameter.name)] = _accepted(file, key, parameter, values)
        elif key in own:
            raise InputError(f"{file}: `everycall {name}` has no --{key}.")
    if used := [key for key in (general | own) if f"--{key}" in flags]:
        click.echo(f"Defaults from {relative / file.name}: {', '.join(used)}", err=True)
    return found


def _check_key(file: Path, key: str, is_own: bool) -> None:
    if key not in _KEYS:
        close = difflib.get_close_matches(key.lower(), [*_KEYS, "package"], n=1)
        advice = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(_KEYS)}."
        raise InputError(f"{file}: [tool.everycall] has no setting {key!r}. {advice}")
    if key in _OF_ONE_COMMAND and not is_own:
        raise InputError(f"{file}: each command has its own {key}, as in [tool.everycall.check].")


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _placed(key: str, value: object, project: Path) -> object:
    """A path is from the project's folder. A URL, `github` and `python3.12` are no paths."""
    if key not in _PATHS or not isinstance(value, str):
        return value
    path = project / Path(value).expanduser()
    is_word = key in ("python", "examples") and not os.path.lexists(path) and "/" not in value
    return value if is_word or "://" in value else str(path.absolute() if key == "python" else path)


def _accepted(file: Path, key: str, parameter: click.Parameter, values: list[object]) -> object:
    is_flag = getattr(parameter, "is_flag", False)
    is_plain = all(type(v) in ((bool,) if is_flag else (str, int, float)) for v in values)
    if not is_plain or (len(values) != 1 and not parameter.multiple):
        raise InputError(f"{file}: {key} must be {'true or false' if is_flag else 'one value'}.")
    given = values if is_flag else [str(value) for value in values]
    try:
        for value in given:
            parameter.type.convert(value, None, None)
    except click.BadParameter as error:
        raise InputError(f"{file}: {key}: {error.message}") from None
    return given if parameter.multiple else given[0]
