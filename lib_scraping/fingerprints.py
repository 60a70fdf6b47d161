"""Digests that tell whether earlier work still stands."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

from everycall.lib_scraping import calls, frameworks, probe

_PROSE = re.compile(
    r"""
    (?=[\n"'#])
    (?: \n[ ]*+\"\"\"(?:[^"]++|"(?!""))*\"\"\"$(?!\s*[])}.,%+"])              # a docstring
    | (\"\"\".*?\"\"\" | "(?:[^"\\\n]++|\\.)*" | '(?:[^'\\\n]++|\\.)*')  # another string: it stays
    | \#[^\n]* )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]


def environment_digest(source: object, built: object) -> str:
    """In two parts, because machines that install the same source may build it differently."""
    return f"{digest(source)}-{digest(built)}"


def source_part(environment: str | None) -> str:
    return (environment or "").partition("-")[0]


def rules() -> str:
    """Changes with any code that takes part in a search."""
    return digest(
        [code_in(Path(each.__file__ or "").parent) for each in (calls, frameworks, probe)]
    )


def own_code() -> str:
    """Changes with any code of everycall's."""
    return code_in(Path(__file__).parent.parent)


@cache
def code_in(folder: Path) -> str:
    walk = os.walk(folder, followlinks=True)
    files = (f"{at}/{name}" for at, _, names in walk for name in names if name.endswith(".py"))
    return digest([_code_of(file) for file in sorted(files)])


@cache
def _code_of(file: str) -> str:
    return digest("\n".join(without_prose(Path(file).read_text(encoding="utf-8"))))


def without_prose(source: str) -> list[str]:
    """The lines of everycall's own code, less comments. Parsing it all would take a second."""
    code = "".join(filter(None, _PROSE.split(f"\n{source}")))
    return list(filter(None, map(str.rstrip, code.splitlines())))
