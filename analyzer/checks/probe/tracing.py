"""Records which of a package's Python functions run, and which of them calls which."""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType

from everycall.lib_scraping.calls.names import root_of

Calls = dict[tuple[str, str], None]
"""(caller, callee) in the order of first use. The caller is "" for a call from outside."""

_UNNAMED_SCOPES = re.compile(r"\.?<(locals|genexpr|listcomp|setcomp|dictcomp)>")


def name_of(code: CodeType, module: object) -> str:
    """A function's name as the static graph has it. A comprehension is part of its function."""
    if "." in code.co_name:  # A renamed copy, such as libraries make to keep Dynamo's caches apart.
        code = _definitions(code.co_filename).get(code.co_firstlineno, code)
    qualified = getattr(code, "co_qualname", code.co_name)  # Python 3.10 has only the latter.
    return f"{module}.{_UNNAMED_SCOPES.sub('', qualified)}"


@functools.cache
def _definitions(file: str) -> dict[int, CodeType]:
    """The outermost code that begins on each line of a source file."""
    found: dict[int, CodeType] = {}
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        codes = [compile(Path(file).read_bytes(), file, "exec")]
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        found = {code.co_firstlineno: code for code in reversed(codes[1:])}
    return found


@contextlib.contextmanager
def tracing(package: str) -> Iterator[Calls]:
    """The calls that this thread makes inside the block.

    Other packages' frames are looked through, so the caller of a module's `forward` is the
    function that called the module. What an import runs is left out, because only the first call
    in a process would see it.
    """
    calls: Calls = {}

    def own_name(frame: FrameType) -> str | None:
        module, code = frame.f_globals.get("__name__"), frame.f_code
        if not isinstance(module, str) or root_of(module) != package:
            return None
        is_function = code.co_flags & inspect.CO_OPTIMIZED
        is_named = not _UNNAMED_SCOPES.match(code.co_name)
        # Generated code, such as a dataclass's `__init__`, is in no source file.
        has_source = not code.co_filename.startswith("<")
        return name_of(code, module) if is_function and is_named and has_source else None

    importing = False

    def on_import(frame: FrameType, event: str, _: object) -> object:
        nonlocal importing
        importing = event != "return"
        return on_import

    def on_call(frame: FrameType, *_: object) -> object:
        nonlocal importing
        if importing:
            return None
        if frame.f_code.co_name == "<module>" and "__spec__" in frame.f_globals:
            importing, frame.f_trace_lines = True, False
            return on_import
        if callee := own_name(frame):
            caller, above = None, frame.f_back
            while above and not (caller := own_name(above)):
                above = above.f_back
            calls[caller or "", callee] = None
        return None

    before = sys.gettrace()
    sys.settrace(on_call)  # type: ignore[arg-type]
    try:
        yield calls
    finally:
        sys.settrace(before)
