"""One pip requirement line: what it asks for, spelled the way that uv accepts."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from lib_scraping.errors import InputError

_SOURCE_OPTIONS = (
    "-f --find-links -i --index-url --extra-index-url --no-index --no-binary --only-binary --pre "
    "--trusted-host --prefer-binary -r --requirement -c --constraint"
)
_EDITABLE = re.compile(r"(?:-e|--editable)[ =]?(.+)")
_URL = re.compile(r"[a-z+]+://\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    for_uv: str
    name: str | None = None
    """The canonical name of the distribution, if the line gives it."""
    location: str | None = None
    """The repository, archive or folder that it is installed from, without a revision."""

    @property
    def is_option(self) -> bool:
        return self.name is None and self.location is None


def parse_line(text: str) -> Line:
    if text.endswith("\\"):  # written out for uv, it would swallow the next line
        raise InputError("a \\ continues a line only at its very end. Move the comment after it.")
    editable = _EDITABLE.fullmatch(text)
    wanted = editable[1] if editable else text.split(" --hash")[0]
    if _URL.fullmatch(wanted) and not (editable and wanted.startswith("file:")):
        return _from_url(wanted)
    if editable or wanted.startswith((".", "/")):
        return Line(text, location=wanted)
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


def _from_url(url: str) -> Line:
    """uv refuses an editable URL, and pins the commit of `name @ URL` just as well."""
    address, _, fragment = url.partition("#")
    fields = dict(parse_qsl(fragment))
    egg = fields.pop("egg", None)
    rest = "&".join(f"{key}={value}" for key, value in fields.items())
    plain = f"{address}#{rest}" if rest else address
    return parse_line(f"{egg} @ {plain}") if egg else Line(plain, location=_location(plain))


def _location(url: str | None) -> str | None:
    return url and re.sub(r"(\.git)?/?(@[^@]*)?(#.*)?$", "", re.sub(r"//[^/]*@", "//", url))
