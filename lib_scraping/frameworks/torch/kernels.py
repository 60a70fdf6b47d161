"""Has the C++ compiler build all the kernels of one of Inductor's graphs in a single run.

It takes far longer to start than to build a small kernel. The kernels' machine code stays the same.
"""

import contextlib
import ctypes
import functools
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

_QUICKER = "-g0 -w --param ggc-min-heapsize=2000000"
"""No debugging information, no warnings, and no collection of the compiler's own garbage."""


@contextlib.contextmanager
def built_together() -> Iterator[None]:
    if not (module := sys.modules.get("torch._inductor.async_compile")):
        yield
        return
    original, pending = module.AsyncCompile.cpp_pybinding, _Unit()

    def postponed(compiler: Any, types: list[str], source: str) -> Any:
        nonlocal pending
        if not all(each.endswith(("*", "int64_t")) for each in types):
            return original(compiler, types, source)
        pending = _Unit() if pending.entry else pending
        return pending.add(types, source, functools.partial(_quickly, original, compiler))

    with (
        mock.patch.object(module.AsyncCompile, "cpp_pybinding", postponed),
        mock.patch("sympy.simplify", _simplified),
    ):
        yield


@functools.lru_cache(maxsize=10_000, typed=True)
def _simplified(*arguments: Any, **options: Any) -> Any:
    """The same few strides come up in kernel after kernel."""
    return sys.modules["sympy.simplify.simplify"].simplify(*arguments, **options)


def unbroken() -> contextlib.AbstractContextManager[Any]:
    """One break would make a graph of each call. An error tells which call to compile apart."""
    dynamo = sys.modules.get("torch._dynamo")
    return getattr(dynamo, "error_on_graph_break", contextlib.nullcontext)(True)


def _quickly(build: Callable[..., Any], *arguments: Any) -> Any:
    builder = sys.modules["torch._inductor.cpp_builder"]
    original = builder.run_compile_cmd
    # The usual linker takes half a second to read torch's symbols.
    flags = _QUICKER + " -fuse-ld=gold" * bool(shutil.which("ld.gold"))

    def run(command: str, cwd: str) -> None:
        uses_header = " -include " in command  # the others make that, for plain compilations too
        original(f"{command} {flags}" if uses_header else command, cwd)

    with mock.patch.object(builder, "run_compile_cmd", run):
        return build(*arguments)


def is_a_break(error: BaseException) -> bool:
    """Whether Dynamo has met a step that it would otherwise leave to run eagerly."""
    errors = sys.modules.get("torch._dynamo.exc")
    return errors is not None and isinstance(error, errors.Unsupported)


class _Unit:
    """Its entry takes a kernel's number, and the address of that kernel's arguments."""

    def __init__(self) -> None:
        self.entry: Any = None
        self._sources: list[str] = []
        self._cases: list[str] = []

    def add(self, types: list[str], source: str, build: Callable[..., Any]) -> Callable[..., None]:
        number = len(self._cases)
        arguments = ", ".join(f"({kind})given[{at}]" for at, kind in enumerate(types))
        self._sources.append(f"#define kernel kernel_{number}\n{source}\n#undef kernel")
        self._cases.append(f"case {number}: return kernel_{number}({arguments});")

        def kernel(*values: Any) -> None:
            self.entry = self.entry or build(["int64_t", "int64_t"], self._source())
            plain = [x.data_ptr() if hasattr(x, "data_ptr") else x for x in values]
            given = (ctypes.c_int64 * len(plain))(*plain)
            self.entry(number, ctypes.addressof(given))

        return kernel

    def _source(self) -> str:
        head = 'extern "C" void kernel(int64_t number, int64_t address) {'
        switch = "auto given = (int64_t*)address; switch (number) {"
        return "\n".join([*self._sources, head, switch, *self._cases, "}}"])
