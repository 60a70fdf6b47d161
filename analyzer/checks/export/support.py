"""The files beside the tests that hold our own code, so that they run without everycall."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from everycall.analyzer.checks.export import layout
from everycall.analyzer.checks.export.files import MARK, SUPPORT
from everycall.analyzer.checks.probe.export import decorators
from everycall.analyzer.checks.probe.observe.copies import copy_of
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.frameworks import BY_NAME

_HEAD = f"# {MARK}. Do not edit. Digest: {{}}\n# flake8: noqa\n# isort: skip_file\n# fmt: off\n"
_UNUSED = ("judge", "second", "verdict", "unread")
_FOR_GRADIENTS = ("gradients_of", "parameter_gradients", "is_smooth")


def support_files(folder: Path, library: str, differentiating: Iterable[str]) -> dict[Path, str]:
    """Raises `InputError` if that would replace something of the user's."""
    codes = {
        folder / SUPPORT: copy_of((decorators.__name__, "DECORATORS"), bare=True, unused=_UNUSED)
    }
    for name in differentiating:
        module = BY_NAME[name].part_name("backends")
        codes[folder / f"_gradients_{name}.py"] = copy_of(
            *((module, x) for x in _FOR_GRADIENTS), bare=True
        )
    for path in filter(Path.exists, codes):
        stamp, _, code = read_text(path).partition("\n# fmt: off\n")
        if not re.search(rf"Digest: {_digest(code)}", stamp):
            raise InputError(f"{path} was edited, or not written by everycall. Move it away.")
    # Nobody reviews these, so they are kept small. Their source, with its comments, is ours.
    length = layout.line_length(folder)
    texts = {path: layout.formatted(str(code), length, tabs=True) for path, code in codes.items()}
    texts = {path: _HEAD.format(_digest(text)) + text for path, text in texts.items()}
    # In a package, a test file may have the name of any other. But a package hides its namesakes.
    taken = {root_of(library), *BY_NAME, *sys.stdlib_module_names}
    name = folder.resolve().name
    if not any(folder.glob("*")) and name.isidentifier() and name not in taken:
        texts[folder / "__init__.py"] = ""
    return texts


def _digest(code: str) -> str:
    return digest(code.split())
