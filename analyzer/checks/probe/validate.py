"""The probe's side of `validate`."""

import contextlib
import functools
import inspect
from collections.abc import Container, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.tracing import name_of, tracing
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve, root_of
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import EntryCall, seed_everything
from everycall.lib_scraping.probe.verify.witness import Witness

_TEXT_LIMIT = 600
_WRAPPERS_LIMIT = 20


class Traced(NamedTuple):
    calls: list[tuple[str, str]]
    starts: list[str]
    reached: bool
    summary: str = ""
    signature: str = ""


def replay(source: EntryCall, raises: str | None = None) -> Traced:
    """Run an entry's code as a reader would, and say what ran and whether the target did."""
    name, kind, code, preamble = source
    witness, target = Witness(name, kind, "\n".join(preamble)), resolve(name)
    seed_everything(1)
    mark("running")
    with tracing(root_of(name)) as calls, _expecting(raises):
        witness.evaluate(code)
    own = {_name(function) for function in _functions(target)}
    if isinstance(target, type):
        starts = [callee for caller, callee in calls if not caller and callee in own]
    else:
        starts = sorted(own & {callee for _, callee in calls})
    reached = witness.has_seen_target or (bool(starts) and not isinstance(target, type))
    return Traced(list(calls), starts, reached, **_described(target))


@contextlib.contextmanager
def _expecting(raises: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if last_part(raises or "") not in (kind.__name__ for kind in type(error).__mro__):
            raise
    else:
        if raises:
            raise AssertionError(f"it does not raise {raises}")


def locate(names: Sequence[str], fatal: Container[str]) -> dict[str, tuple[str, str]]:
    """The module and definition of each public path that leads to the library's own Python.

    A class stands for its constructor, and brings the public methods that it defines.
    """
    found = {}
    for name in (name for name in names if name not in fatal):
        mark(name)
        with contextlib.suppress(Exception, SystemExit):
            members = {name: (target := resolve(name))}
            if isinstance(target, type):
                own = vars(target)
                members = {f"{name}.{key}": own[key] for key in own if not key.startswith("_")}
                members[name] = own.get("__init__")
            for path, member in members.items():
                function = _innermost(member)
                if function and not function.__code__.co_filename.startswith("<"):
                    module = function.__globals__["__name__"]
                    if root_of(module) == root_of(name):
                        found[path] = (module, _name(function))
    return found


def _name(function: FunctionType) -> str:
    return name_of(function.__code__, function.__globals__.get("__name__"))


def _innermost(thing: Any) -> FunctionType | None:
    """The function under the decorators, whose own wrappers are shared with other functions."""
    for _ in range(_WRAPPERS_LIMIT):
        if isinstance(thing, type):
            break
        if isinstance(thing, functools.partial):
            inner: object = thing.func
        else:
            layers = (attribute_of(thing, key) for key in ("__wrapped__", "__func__", "fget"))
            inner = next((layer for layer in layers if layer is not None), None)
        if inner is None:
            break
        thing = inner
    return thing if isinstance(thing, FunctionType) else None


def _functions(target: object) -> Iterator[FunctionType]:
    members = [target]
    if isinstance(target, type):
        members = [member for base in target.__mro__ for member in vars(base).values()]
    return filter(None, map(_innermost, members))


def _described(target: Any) -> dict[str, str]:
    texts = {}
    with contextlib.suppress(Exception):
        texts["summary"] = (inspect.getdoc(target) or "").partition("\n\n")[0]
        signature = inspect_signature(target)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        texts["signature"] = str(inspect.Signature(bare))
    return {
        key: text[:_TEXT_LIMIT].encode(errors="replace").decode() for key, text in texts.items()
    }
