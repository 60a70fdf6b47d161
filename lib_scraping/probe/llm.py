"""What a language model is told about a callable, and about what its answer did."""

from __future__ import annotations

import ast
import inspect
import textwrap
import traceback
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import execute
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve
from everycall.lib_scraping.probe import sandbox
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.messages import Description, PublicCallable, Rehearsal, kind_of
from everycall.lib_scraping.probe.run.runner import FullNames, describe_error
from everycall.lib_scraping.probe.run.state import Watch
from everycall.lib_scraping.probe.run.subjects import seed_everything
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of
from everycall.lib_scraping.probe.verify import forms

_SIBLINGS, _NEIGHBOURS_READ, _FRAMES = 4, 200, 6

_context: Context


def prepare(library: str, index: Index, framework_names: list[str]) -> None:
    global _context
    _context = Context(library, index, framework_names, Watch(library))


def describe(name: str, kind: str) -> Description:
    thing = resolve(name)
    parts = [thing]
    if kind == "class":
        hooks = ("__init__", "__post_init__", "forward", "call", "__call__")
        parts = [vars(thing)[hook] for hook in hooks if hook in vars(thing)]
    elif kind == "method":
        parts.append(vars(resolve(_owner(name))).get("__init__"))
    sources = [source for source in map(_source, parts) if source]
    return Description(
        _signature(name, thing),
        doc_of(thing),
        "\n\n".join(sources) or _source(thing),
        forms.must_be_run(thing),
        [PublicCallable(n, kind_of(resolve(n))) for n in _siblings(name, kind)[:_SIBLINGS]],
    )


def rehearse(name: str, kind: str, script: str) -> Rehearsal:
    """Run an answer's call as it was written."""
    sandbox.forbid_processes()
    near = _owner(name) if kind == "method" else name
    reducer = reduce.Reducer(name, kind, lambda word: _context.look_up(word, near))
    calls = [ast.unparse(call) for call in reducer.calls(reduce.statements_of(script))]
    if not calls:
        return Rehearsal()
    code = max(calls, key=len)
    seed_everything(0)
    try:
        result = FullNames().evaluate(code)
    except BaseException as error:
        return Rehearsal(code, traceback=_traceback(error))
    framework = frameworks.of_module(type(result))
    if not framework or not framework.defines_forward(type(result)):
        return Rehearsal(code)
    forward = framework.module_call(result).forward
    return Rehearsal(code, forward=_source(forward) or _signature("forward", forward))


def _traceback(error: BaseException) -> str:
    """Without this machine's paths: they are private, and would make each question a new one."""
    lines = ["Traceback (most recent call last):"]
    frames = traceback.extract_tb(error.__traceback__)
    start = next(
        (n for n, frame in enumerate(frames) if frame.filename == execute.FILE), len(frames)
    )
    for frame in frames[start + 1 :][-_FRAMES:]:
        file = frame.filename.rpartition("/")[2]
        lines += [f'  File "{file}", line {frame.lineno}, in {frame.name}', f"    {frame.line}"]
    return "\n".join([*lines, describe_error(error)])


def _signature(name: str, thing: Any) -> str:
    def spelled(parameter: Any) -> str:
        star = "*" * (parameter.kind == "variadic")
        annotation = parameter.type.name and f": {parameter.type.name}"
        is_plain = type(parameter.default) in (bool, int, float, str, type(None))
        default = "" if parameter.required else f"={parameter.default!r}" if is_plain else "=..."
        return f"{star}{parameter.name}{annotation}{default}"

    overloads = (", ".join(map(spelled, each.parameters)) for each in signatures_of(thing))
    return "\n".join(f"{name}({parameters})" for parameters in overloads)


def _source(thing: Any) -> str:
    """Without docstrings, which are sent on their own."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
    except Exception:  # written in C, generated, or a proxy
        return ""
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def _siblings(name: str, kind: str) -> list[str]:
    """The classes that it needs, then the neighbours that share the most parameters with it."""
    parameters = signatures_of(resolve(name))[0].parameters
    classes = (t.detail for p in parameters for t in p.type.members if t.kind == "instance")
    paths = [_context.index.path_of(cls) for cls in classes if isinstance(cls, type)]
    needed = [path for path in paths if path in _context.index.names]
    if kind == "method":
        return list(dict.fromkeys([_owner(name), *filter(None, needed)]))
    words = {parameter.name for parameter in parameters} | set(last_part(name).split("_"))
    owner = resolve(_owner(name))

    def likeness(other: str) -> int:
        theirs = signatures_of(attribute_of(owner, last_part(other)))[0].parameters
        return len(words & {*(p.name for p in theirs), *last_part(other).split("_")})

    near = [n for n in _context.index.names if _owner(n) == _owner(name)]
    start = max(0, sum(other < name for other in near) - _NEIGHBOURS_READ // 2)
    ranked = sorted(near[start : start + _NEIGHBOURS_READ], key=likeness, reverse=True)
    return [other for other in dict.fromkeys([*needed, *ranked]) if other and other != name]


def _owner(name: str) -> str:
    return name.rpartition(".")[0]
