"""What a language model is told about a callable."""

from __future__ import annotations

import ast
import inspect
import platform
import textwrap
from collections.abc import Iterator
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import (
    attribute_of,
    definition_of,
    last_part,
    resolve,
    root_of,
)
from everycall.lib_scraping.calls.signature import Type
from everycall.lib_scraping.probe import tasks
from everycall.lib_scraping.probe.discover import identity
from everycall.lib_scraping.probe.messages import Description, PublicCallable, kind_of
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of
from everycall.lib_scraping.probe.verify import forms

_SIBLINGS, _NEIGHBOURS_READ, _CONSTRUCTORS, _METHODS = 4, 200, 8, 12
_HOOKS = ("__init__", "__post_init__", "forward", "call", "__call__")


def describe(name: str, kind: str) -> Description:
    thing = resolve(name)
    cls = {"class": name, "method": _owner(name)}.get(kind, "")
    parts = [thing]
    if kind == "class":
        parts = [vars(thing)[hook] for hook in _HOOKS if hook in vars(thing)]
    elif kind == "method":
        parts.append(vars(resolve(cls)).get("__init__"))
    return Description(
        signature=signature_text(name, thing),
        doc=doc_of(thing),
        source="\n\n".join(filter(None, map(source_text, parts))) or source_text(thing),
        constructors="\n".join(_constructors(name, kind)),
        methods="\n".join(_other_methods(cls, last_part(name))) if cls else "",
        versions=", ".join(_versions(name)),
        must_be_run=forms.must_be_run(thing),
        to_implement=sorted(attribute_of(resolve(cls), "__abstractmethods__") or ()) if cls else [],
        is_hollow=_is_hollow(thing, kind),
        needs_object=kind == "method" and Target(name, kind).needs_instance,
        siblings=[PublicCallable(n, kind_of(resolve(n))) for n in _siblings(name, kind)],
    )


class _Omitted:
    def __repr__(self) -> str:
        return "..."


def signature_text(name: str, thing: Any) -> str:
    """With its annotations as Python prints them, or else as the search has read them."""
    read = signatures_of(thing)
    try:
        own = inspect_signature(thing)
    except Exception:  # written in C
        own = None
    if (
        own
        and list(own.parameters)[:1] == [p.name for p in read[0].parameters[:1]]
        and not read[1:]
    ):
        plain = (bool, int, float, str, type(None), type)
        parameters = [
            p if type(p.default) in plain else p.replace(default=_Omitted())
            for p in own.parameters.values()
        ]
        return f"{name}{own.replace(parameters=parameters)}"

    def spelled(parameter: Any) -> str:
        star = "*" * (parameter.kind == "variadic")
        annotation = parameter.type.name and f": {parameter.type.name}"
        return f"{star}{parameter.name}{annotation}{'' if parameter.required else '=...'}"

    return "\n".join(f"{name}({', '.join(map(spelled, each.parameters))})" for each in read)


def source_text(thing: Any) -> str:
    """Without docstrings, which are sent on their own."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
    except Exception:  # written in C, generated, or a proxy
        return ""
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def _is_hollow(thing: Any, kind: str) -> bool:
    if kind != "method":
        return kind == "class" and bool(vars(thing).get("_is_protocol"))
    match ast.parse(source_text(thing)).body:
        case [ast.FunctionDef(body=[ast.Raise()])]:
            return True
    return forms.is_abstract(thing)


def _constructors(name: str, kind: str) -> list[str]:
    """Of the receiver and of the arguments' classes. An abstract one brings some subclasses."""
    index, found = tasks.context().index, []
    for cls in [resolve(_owner(name))] * (kind == "method") + _classes_taken_by(name):
        subclasses = index.subclasses.get(definition_of(cls), [])[:2]
        paths = subclasses if forms.is_abstract(cls) else [index.path_of(cls), *subclasses[:1]]
        found += [signature_text(path, resolve(path)) for path in paths if path and path != name]
    return list(dict.fromkeys(found))[:_CONSTRUCTORS]


def _classes_taken_by(name: str) -> list[type]:
    def classes_in(declared: Type) -> Iterator[type]:
        if declared.kind == "instance" and isinstance(declared.detail, type):
            yield declared.detail
        for item in declared.items:
            yield from classes_in(item)

    parameters = signatures_of(resolve(name))[0].parameters
    return [cls for parameter in parameters for cls in classes_in(parameter.type)]


def _other_methods(cls: str, but: str) -> list[str]:
    """Those that the library defines, the class's own before the inherited ones."""
    bases = (base for base in resolve(cls).__mro__ if root_of(base.__module__) == root_of(cls))
    abstract = attribute_of(resolve(cls), "__abstractmethods__") or ()
    public = (word for base in bases for word in vars(base) if not word.startswith("_"))
    members = {w: attribute_of(resolve(cls), w) for w in (*sorted(abstract), *public) if w != but}
    return [signature_text(w, m) for w, m in members.items() if callable(m)][:_METHODS]


def _versions(name: str) -> Iterator[str]:
    for root in dict.fromkeys([root_of(name), *tasks.context().frameworks]):
        package = frameworks.BY_NAME[root].home if root in frameworks.BY_NAME else root
        if version := identity.version_of(resolve(package)):
            yield f"{root} {version}"
    yield f"Python {'.'.join(platform.python_version_tuple()[:2])}"


def _siblings(name: str, kind: str) -> list[str]:
    """The classes that it needs, then the neighbours that share the most parameters with it."""
    index = tasks.context().index
    paths = map(index.path_of, _classes_taken_by(name))
    needed = [path for path in paths if path and path in index.names]
    if kind == "method":
        return list(dict.fromkeys([_owner(name), *needed]))[:_SIBLINGS]
    parameters = signatures_of(resolve(name))[0].parameters
    words = {parameter.name for parameter in parameters} | set(last_part(name).split("_"))
    owner = resolve(_owner(name))

    def likeness(other: str) -> int:
        theirs = signatures_of(attribute_of(owner, last_part(other)))[0].parameters
        return len(words & {*(p.name for p in theirs), *last_part(other).split("_")})

    near = [n for n in index.names if _owner(n) == _owner(name)]
    start = max(0, sum(other < name for other in near) - _NEIGHBOURS_READ // 2)
    ranked = sorted(near[start : start + _NEIGHBOURS_READ], key=likeness, reverse=True)
    return [other for other in dict.fromkeys([*needed, *ranked]) if other != name][:_SIBLINGS]


def _owner(name: str) -> str:
    return name.rpartition(".")[0]
