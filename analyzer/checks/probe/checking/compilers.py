"""A user's own compiler, as the source of a backend."""

import functools
import importlib
import re
from typing import NamedTuple

from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.probe.discover.code_digest import CodeDigest, digest_code

_SOURCE = """\
def under_compiler(call, examples):
{search}    import {module}

    return {compiled}
"""


class Definition(NamedTuple):
    source: str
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
    elif first and second and re.search(r"^(gm|graph_module)\b|GraphModule", str(first)):
        compiled = f"torch.compile(call, backend={name}, fullgraph=True)"
    elif second and (second.default is second.empty or re.search("inputs|args", second.name)):
        compiled = f"{name}(call, examples)"
    else:
        compiled = f"{name}(call)"
    search = f"    import sys\n\n    sys.path.append({folder!r})\n" if folder else ""
    source = _SOURCE.format(search=search, module=module, compiled=compiled)
    return Definition(source, digest_code(module))
