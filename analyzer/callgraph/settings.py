"""What to analyze and what to keep of it, from flags or a TOML file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, user_path

Format = Literal["json", "dot", "svg", "html"]

_PATHS = ("ext", "output", "python", "out")
_WORDS = ("engine", "formats")


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is the flag of the same name of `everycall graph`."""

    lib: str | None = None
    ext: Path | None = None
    python: Path | None = None
    out: Path = Path("result")
    engine: Literal["everycall", "pyan"] = "everycall"
    include_modules: tuple[str, ...] = ()
    exclude_modules: tuple[str, ...] = ()
    include_paths: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()
    with_tests: bool = False
    max_depth: Annotated[int, msgspec.Meta(ge=0)] = 10
    namespace: str | None = None
    function: str | None = None
    used_by: tuple[str, ...] = ()
    max_level: Annotated[int, msgspec.Meta(ge=0)] = 3
    show_hidden: bool = False
    attribute_dump: tuple[str, ...] = ()
    output: Path | None = None
    formats: tuple[Format, ...] = ("json", "dot", "svg", "html")

    def aimed_at(self, user: str) -> "Settings":
        """The same settings, for one value of `--used-by`: a script or a library."""
        if Path(user).is_file() or user.endswith(".py"):
            return msgspec.structs.replace(self, lib=None, ext=Path(user))
        return msgspec.structs.replace(self, lib=user, ext=None)


def read_settings(file: Path) -> Settings:
    """Settings at the top of a TOML file or in its `[graph]` table. Paths start from the file."""
    text = read_text(file, 1 << 20).replace("\N{NO-BREAK SPACE}", " ")
    try:
        table = _normalized(file, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply to be a settings file.") from None
    if isinstance(inner := table.get("graph"), dict):
        outer = {key: value for key, value in table.items() if not isinstance(value, dict)}
        table = outer | _normalized(file, inner)
    values = {key: _value(file, key, value) for key, value in table.items()}
    try:
        return msgspec.convert(values, Settings, strict=False, dec_hook=_path)
    except msgspec.ValidationError as error:
        raise InputError(f"{file}: {str(error).replace('$.', '')}.") from None


def _normalized(file: Path, table: dict[str, object]) -> dict[str, object]:
    found = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(found) < len(table):
        raise InputError(f"{file} gives a setting twice, in different spellings.")
    return found


def _value(file: Path, key: str, value: object) -> object:
    known = Settings.__struct_fields__
    if key not in known:
        close = difflib.get_close_matches(key, known, 1)
        mend = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
        raise InputError(f"{file}: there is no setting {key!r}. {mend}")
    if isinstance(value, str) and isinstance(getattr(Settings(), key), tuple):
        value = [value]
    if isinstance(value, list):
        return [_text(key, each) for each in value]
    value = _text(key, value)
    if key in _PATHS and isinstance(value, str):
        is_command = key == "python" and "/" not in value
        return value if is_command else str(file.parent / user_path(value))
    return value


def _text(key: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    return value.strip().lower() if key in _WORDS else value.strip()


def _path(_: type, value: object) -> Path:
    if not isinstance(value, str):
        raise TypeError("Expected a path")
    return Path(value)
