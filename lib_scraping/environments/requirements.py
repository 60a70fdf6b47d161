"""One pip requirement line: what it asks for, spelled the way that uv accepts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from everycall.lib_scraping.errors import InputError

_SOURCE_OPTIONS = (
    "-f --find-links -i --index-url --extra-index-url --no-index --no-binary --only-binary --pre "
    "--trusted-host --prefer-binary -r --requirement -c --constraint"
)
_EDITABLE = re.compile(r"(?:-e|--editable)[ =]?(.+)")
_URL = re.compile(r"[a-z+]+://\S+", re.IGNORECASE)
_PATH = re.compile(
    r"(?P<before>(?:-e|--editable)[ =]?|(?P<name>[\w.-]+)(?:\[.*\])? ?@ ?|(?!-))(?:file:(?!//))?"
    r"(?P<path>\.\.?|[^:;@\[]*/[^:;\[]*?|[^:;@\[]+\.(?:whl|zip|tar\.gz))"
    r"(?P<after>(?:\[.*\])?(?: ?;.*| --hash.*)?)"
)


@dataclass(frozen=True)
class Line:
    for_uv: str
    name: str | None = None
    """The canonical name of the distribution, if the line gives it."""
    location: str | None = None
    """The repository, archive or folder that it is installed from, without a revision."""
    is_relative: bool = False
    """Whether that place was given as a relative path."""

    @property
    def is_option(self) -> bool:
        return self.name is None and self.location is None


def parse_line(text: str, folders: Iterable[Path] = ()) -> Line:
    """A relative path is taken from the first of `folders` that has it, else the current one."""
    if text.endswith("\\"):  # written out for uv, it would swallow the next line
        raise InputError("a \\ continues a line only at its very end. Move the comment after it.")
    if local := _PATH.fullmatch(text):
        return _from_path(local, folders)
    editable = _EDITABLE.fullmatch(text)
    wanted = editable[1] if editable else text.split(" --hash")[0]
    if _URL.fullmatch(wanted) and not (editable and wanted.startswith("file:")):
        return _from_url(wanted)
    if editable:
        return Line(
            text, location=_location(wanted) if "://" in wanted else str(Path(wanted).resolve())
        )
    if wanted.startswith("-"):
        option = re.split("[ =]", wanted)[0]
        if option not in _SOURCE_OPTIONS.split():
            raise InputError(f"{option} is not an option of pip's requirement files.")
        return Line(text)
    try:
        requirement = Requirement(wanted)
    except (InvalidRequirement, RecursionError):
        raise InputError(f"{text!r} is not a pip requirement, such as kornia>=0.8.") from None
    return Line(text, canonicalize_name(requirement.name), _location(requirement.url))


def _from_path(match: re.Match[str], folders: Iterable[Path]) -> Line:
    given = Path(match["path"])
    places = (folder / given for folder in folders)
    place = next(filter(_can_be_installed, places), given).resolve()
    name = match["name"] and canonicalize_name(match["name"])
    spelled = f"{match['before']}{place.as_uri()}{match['after']}"
    return Line(spelled, name, str(place), is_relative=not given.is_absolute())


def _can_be_installed(place: Path) -> bool:
    return any(file.is_file() for file in (place, place / "pyproject.toml", place / "setup.py"))


def _from_url(url: str) -> Line:
    """uv refuses an editable URL, and pins the commit of `name @ URL` just as well."""
    address, _, fragment = url.partition("#")
    fields = dict(parse_qsl(fragment))
    egg = fields.pop("egg", None)
    rest = "&".join(f"{key}={value}" for key, value in fields.items())
    plain = f"{address}#{rest}" if rest else address
    return parse_line(f"{egg} @ {plain}") if egg else Line(plain, location=_location(plain))


def _location(url: str | None) -> str | None:
    if url and url.startswith("file:"):
        return str(Path(unquote(urlsplit(url).path)).resolve())
    return url and re.sub(r"(\.git)?/?(@[^@]*)?(#.*)?$", "", re.sub(r"//[^/]*@", "//", url))
