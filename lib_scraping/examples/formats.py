"""The Python code in each kind of file that holds examples."""

import json
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator

from markdown_it import MarkdownIt

from everycall.lib_scraping.examples.markup import read_page

_LANGUAGE = re.compile(r"$|i?py|doctest|\{", re.IGNORECASE)
_DIRECTIVE = re.compile(r"\s*\.\. +([\w:-]+) *:: *(.*)")
_NAMES_ITS_LANGUAGE = ("code-block", "code", "sourcecode")
_HOLDS_PYTHON = ("testcode", "testsetup", "doctest", "ipython", "plot", "jupyter-execute")


def cells_in(text: str, suffix: str) -> tuple[str, ...]:
    """`suffix` is one of `READERS`. A cell may still hold lines that are not Python."""
    return (text,) if suffix == ".py" else as_cells(READERS[suffix](text))


def as_cells(blocks: Iterable[str]) -> tuple[str, ...]:
    cells = (_typed(textwrap.dedent(block.expandtabs(4))).strip("\n") for block in blocks)
    return tuple(cell for cell in cells if re.search(r"[(=]|\bimport\b", cell))


def _typed(block: str) -> str:
    """What a person typed in a session, less the commands for IPython and the shell."""
    if re.search(r"^ *(>>>|In \[\d+\]:) ", block, re.MULTILINE):
        prompted = r"^ *(?:>>>|\.\.\.:?|In \[\d+\]:)(?: (.*))?$"
        block = "\n".join(re.findall(prompted, block, re.MULTILINE))
    return re.sub(r"(?m)^( *)(?:%time(?:it)? +(.*)|(?:%+|!)[a-z].*)", _without_magic, block)


def _without_magic(line: re.Match[str]) -> str:
    return line[1] + (line[2] or "pass")


def _markdown(text: str) -> Iterator[str]:
    for token in MarkdownIt().disable("inline").parse(text):
        if token.type == "html_block":
            yield from _html(token.content)
        elif token.type in ("fence", "code_block") and _LANGUAGE.match(token.info.strip()):
            # MkDocs indents the fences in its tabs and notes, and MyST nests them.
            nests = re.search(r"^ *```", token.content, re.MULTILINE)
            inner = textwrap.dedent(token.content)
            yield from _markdown(inner) if nests and len(inner) < len(text) - 8 else [inner]


def _restructured(text: str) -> Iterator[str]:
    lines = text.expandtabs().splitlines()
    at = 0
    while at < len(lines):
        line, end = lines[at], at + 1
        if line.lstrip().startswith(">>> "):
            while end < len(lines) and lines[end].strip():
                end += 1
            yield "\n".join(lines[at:end])
        elif _opens_code(line):
            while end < len(lines) and _indent(lines[end]) > _indent(line):
                end += 1
            body = lines[at + 1 : end]
            yield "\n".join(each for each in body if not re.match(r"\s+:[\w-]+:", each))
        at = end


def _opens_code(line: str) -> bool:
    if directive := _DIRECTIVE.match(line):
        name = directive[1].lower()
        is_python = name in _NAMES_ITS_LANGUAGE and _LANGUAGE.match(directive[2])
        return name in _HOLDS_PYTHON or bool(is_python)
    return line.rstrip().endswith("::")


def _indent(line: str) -> float:
    return len(line) - len(line.lstrip()) if line.strip() else float("inf")


def _notebook(text: str) -> Iterator[str]:
    try:
        cells = list(json.loads(text)["cells"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("it is not a notebook of format 4") from None
    for cell in cells:
        match cell:
            case {"cell_type": "code", "source": str() | list() as source}:
                yield "".join(map(str, source))


def _html(text: str) -> Iterator[str]:
    return iter(read_page(text).blocks)


READERS: dict[str, Callable[[str], Iterable[str]]] = {
    ".py": lambda text: [text],
    ".ipynb": _notebook,
    ".rst": _restructured,
    **dict.fromkeys((".md", ".mdx", ".markdown", ".qmd"), _markdown),
    **dict.fromkeys((".html", ".htm"), _html),
}
