"""Reads the library list: sections of pip lines, each under a header that names a library."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import is_within, root_of
from everycall.lib_scraping.environments.requirements import parse_line
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

SHIPPED = Path(__file__).parent.parent / "requirements" / "libraries_requirements.txt"

_FORM = "# name - [frameworks] - github:org/repo"
_DASH = r"[-\u2013\u2014]"
_HEADER = re.compile(
    rf"#+ ?(?P<name>[\w.-]+?) ?{_DASH} ?\[(?P<frameworks>[^\]]*)\]"
    rf"(?: ?{_DASH} ?github ?: ?(?:https://github\.com/)?(?P<github>[\w.-]+/[\w.-]+?)(?:\.git)?/?)?",
    re.IGNORECASE,
)
# A comment that begins or ends like a header is a mistyped one. Read as a comment, it would give
# its requirements to the library above.
_MEANT_AS_HEADER = re.compile(
    rf"#+ ?[\w.-]+ ?{_DASH} ?\[|#+ ?[\w.-]+ (?:\S+ ){{0,8}}github ?: ?[\w.-]+/[\w.-]+$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r" #.*")
_MAX_LINE_LENGTH = 4096
# On PyPI, the names on the left belong to placeholders, or to nobody.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "pyyaml",
}


@dataclass(frozen=True)
class Library:
    name: str
    frameworks: tuple[str, ...] = ()
    github: str | None = None
    requirements: tuple[str, ...] = ()
    is_guessed: bool = field(default=False, compare=False)
    """Whether nothing but its name says what to install."""

    @property
    def header(self) -> str:
        repository = f" - github:{self.github}" if self.github else ""
        return f"# {self.name} - [{', '.join(self.frameworks)}]{repository}"


def check_name(name: str) -> None:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(
            f"{name!r} is not a library name. Give the name that Python imports, "
            "such as optax or torch.nn."
        )


def find_library(name: str, file: Path | None = None) -> Library:
    """The section for `name` or the package that it is in; for an unlisted one, a made-up one."""
    check_name(name)
    around = [lib for lib in read_libraries(file) if is_within(name.lower(), lib.name.lower())]
    root = root_of(name)
    framework = frameworks.BY_NAME.get(root)
    requirement = (framework and framework.requirement) or _DISTRIBUTIONS.get(root, root)
    unlisted = Library(root, requirements=(requirement,), is_guessed=True)
    return max(around, key=lambda library: len(library.name), default=unlisted)


def known_names() -> set[str]:
    """Those of the libraries that everycall knows unasked."""
    listed = (library.name for library in read_libraries())
    return {*listed, *frameworks.BY_NAME, *_DISTRIBUTIONS, *_DISTRIBUTIONS.values()}


def read_libraries(file: Path | None = None) -> list[Library]:
    path = file or SHIPPED
    return parse_libraries(read_text(path), str(path))


def parse_libraries(text: str, origin: str) -> list[Library]:
    """Raises `InputError`, naming the line, for anything that is not understood."""
    sections: dict[str, Library] = {}
    current = ""
    for number, line in logical_lines(text):
        try:
            if len(line) > _MAX_LINE_LENGTH:
                raise InputError(f"the line is longer than {_MAX_LINE_LENGTH} characters.")
            if not line.startswith("#"):
                if not current:
                    raise InputError(f"{line!r} comes before any header ({_FORM}).")
                parse_line(line)
                so_far = sections[current].requirements
                sections[current] = replace(sections[current], requirements=(*so_far, line))
            elif library := _parse_header(line):
                current = library.name.lower()
                if current in sections:
                    raise InputError(f"{library.name} is listed twice. Join its two sections.")
                sections[current] = library
        except InputError as error:
            raise InputError(f"{origin}, line {number}: {error}") from None
    if not sections:
        raise InputError(f"{origin}, line 1: the list has no header ({_FORM}).")
    return list(sections.values())


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines with continuations joined, spaces tidied and trailing comments dropped."""
    pending: list[str] = []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = " ".join(raw.replace("\ufeff", "").split())
        if line.endswith("\\") and not line.startswith("#"):
            pending.append(line[:-1].strip())
            continue
        if line := _COMMENT.sub("", " ".join(filter(None, [*pending, line]))):
            yield number - len(pending), line
        pending = []


def _parse_header(line: str) -> Library | None:
    match = _HEADER.fullmatch(line)
    if match is None:
        if _MEANT_AS_HEADER.match(line) and not line.endswith("github:org/repo"):
            raise InputError(f"this header is not in the form {_FORM}")
        return None
    if line.endswith(_FORM[2:]):
        return None
    check_name(match["name"])
    names = tuple(dict.fromkeys(re.findall(r"[\w.-]+", match["frameworks"].lower())))
    if unknown := [name for name in names if name not in frameworks.BY_NAME]:
        known = ", ".join(sorted(frameworks.BY_NAME))
        raise InputError(f"there is no framework named {unknown[0]}. Choose from {known}.")
    return Library(match["name"], names, match["github"])
