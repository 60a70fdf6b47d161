"""A user's own compiler, as the source of a backend."""

import ast
import functools
import importlib
import importlib.metadata
import re
import sys
from pathlib import Path
from typing import NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.probe.discover.code_digest import CodeDigest, digest_code

_SOURCE = """\
def under_compiler(call, examples):
    import {module}

    return {compiled}
"""
_COPIES = """\
# The backend's own files. Those in the current folder go first, so that a mend can be tried.
FILES = {{
{files}}}


def find_backend():
    import pathlib, sys, tempfile

    folder = pathlib.Path(tempfile.mkdtemp())
    for name, source in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source, encoding="utf-8")
    sys.path += ["", str(folder)]


find_backend()"""
_MOST_COPIED = 40_000
"""Characters. A package beyond that is the compiler itself, and has to be installed."""


class Definition(NamedTuple):
    source: str
    adapter: str
    """See `Way.adapter`."""
    packages: list[str]
    """The installed distributions that it imports."""
    code: CodeDigest
    """Of all that it imports."""


def describe(module: str, function: str, folder: str | None, operator: str) -> Definition:
    """A backend that calls `module.function` in the way that its parameters ask.

    `folder` holds the module, if it is not installed. With an `operator`, it is that one's kernel.
    """
    compiler = functools.reduce(getattr, function.split("."), importlib.import_module(module))
    if not callable(compiler):
        raise TypeError(f"{function} cannot be called")
    try:
        parameters = list(inspect_signature(compiler).parameters.values())
    except ValueError:  # written in C
        parameters = []
    first, second, *_ = [*(p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD), None, None]
    name = f"{module}.{function}"
    if operator:
        compiled = f"with_kernel(call, {operator!r}, {name})"
    elif second and re.search(r"^(gm|(sub|fx_)?graph(_module)?)\b|GraphModule", str(first)):
        compiled = f"torch.compile(call, backend={name}, fullgraph=True)"
    elif second and (second.default is second.empty or re.search("inputs|args", second.name)):
        compiled = f"{name}(call, examples)"
    else:
        compiled = f"{name}(call)"
    files, imported = _own_files(root_of(module), folder)
    entries = "".join(f"    {name!r}: {_literal(text)},\n" for name, text in files.items())
    return Definition(
        _SOURCE.format(module=module, compiled=compiled),
        _COPIES.format(files=entries) if folder else "",
        _distributions(imported),
        digest_code(module),
    )


def _own_files(root: str, folder: str | None) -> tuple[dict[str, str], set[str]]:
    """The source in `folder` that a module reaches, and every top-level name that it imports."""
    files, pending, seen = dict[str, str](), [root], set[str]()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        paths = [Path(folder, f"{name}.py"), *Path(folder, name).rglob("*.py")] if folder else []
        own = {path: path.read_text("utf-8", "replace") for path in paths if path.is_file()}
        if sum(map(len, own.values())) <= _MOST_COPIED:
            files |= {str(path.relative_to(folder or "")): own[path] for path in sorted(own)}
            pending += [each for text in own.values() for each in _imported_by(text)]
    return files, seen


def _imported_by(text: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(text.lstrip("\ufeff"))))
    except (SyntaxError, ValueError):
        return []
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return list(map(root_of, names))


def _literal(text: str) -> str:
    """As it is written, if a raw string can hold it."""
    is_plain = "'''" not in text and text.endswith("\n") and "\0" not in text
    return f"r'''\n{text}'''" if is_plain and text[0] != "\ufeff" else repr(text)


def _distributions(modules: set[str]) -> list[str]:
    others = modules - sys.stdlib_module_names - frameworks.BY_NAME.keys()
    files = (getattr(sys.modules.get(name), "__file__", None) for name in others)
    if all(file and "-packages/" not in file for file in files):  # listing them takes a second
        return []
    owners = importlib.metadata.packages_distributions()
    return sorted({each for name in others for each in owners.get(name, ())})
