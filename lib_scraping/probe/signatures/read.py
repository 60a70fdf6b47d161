"""Asks each reader for a callable's signatures, and adds what its docstring says."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.introspection import annotations_of, inspect_signature
from everycall.lib_scraping.calls.names import attribute_of, text_of
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.probe.signatures import docstrings, stubs
from everycall.lib_scraping.probe.signatures.annotations import (
    from_annotation,
    from_prose,
    namespace_of,
)

UNKNOWN = Signature((Parameter("args", "variadic"),), takes_any_keyword=True)

_MAX_OVERLOADS = 4
_KINDS: Mapping[object, Any] = {
    inspect.Parameter.POSITIONAL_ONLY: "positional",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "either",
    inspect.Parameter.KEYWORD_ONLY: "keyword",
    inspect.Parameter.VAR_POSITIONAL: "variadic",
}


def signatures_of(target: Any, more_doc: str = "") -> list[Signature]:
    """At least one signature. That of a method taken from its class begins with the receiver."""
    doc = f"{doc_of(target)}\n{more_doc}"
    for reader in _READERS:
        try:
            found = [signature for signature in reader(target) if not signature.is_opaque]
        except Exception:  # anything can happen inside another object's __signature__
            continue
        if found:
            return [_documented(signature, doc) for signature in found[:_MAX_OVERLOADS]]
    return [replace(UNKNOWN, doc=doc)]


def doc_of(target: Any) -> str:
    doc = inspect.cleandoc(text_of(target, "__doc__"))
    if isinstance(target, type) and inspect.isfunction(init := attribute_of(target, "__init__")):
        return f"{doc}\n\n{inspect.cleandoc(text_of(init, '__doc__'))}"
    return doc


def _from_framework(target: Any) -> list[Signature]:
    return [found for framework in frameworks.loaded() for found in framework.signatures(target)]


def _from_ufunc(target: Any) -> list[Signature]:
    count = attribute_of(target, "nin")
    if not isinstance(count, int):
        return []
    operands = (Parameter(f"x{i + 1}", "positional", type=Type("tensor")) for i in range(count))
    return [Signature(tuple(operands))]


def _from_typed_dict(target: Any) -> list[Signature]:
    if not isinstance(target, type) or not hasattr(target, "__required_keys__"):
        return []
    namespace = namespace_of(target)
    fields = (
        Parameter(name, "keyword", type=from_annotation(annotation, namespace))
        for name, annotation in annotations_of(target).items()
    )
    return [Signature(tuple(fields))]


def _from_inspect(target: Any) -> list[Signature]:
    found = [_inspected(target, target)]
    if isinstance(target, type) and found[0].is_opaque:
        # A metaclass, `__new__` or a subclass passes everything on to an `__init__` further up.
        for base in target.__mro__[:-1]:
            if inspect.isfunction(init := vars(base).get("__init__")):
                found.append(without_receiver(_inspected(init, init)))
        return [signature for signature in found if not signature.is_opaque][:1]
    return found


def _inspected(target: Any, definer: Any) -> Signature:
    if isinstance(target, type) and inspect.isfunction(target.__init__):  # type: ignore[misc]
        definer = target.__init__  # type: ignore[misc]
    namespace = namespace_of(inspect.unwrap(definer)) or namespace_of(target)
    parameters = inspect_signature(target).parameters.values()
    return Signature(
        tuple(
            Parameter(
                parameter.name,
                _KINDS[parameter.kind],
                required=parameter.default is parameter.empty,
                default=None if parameter.default is parameter.empty else parameter.default,
                type=Type()
                if parameter.annotation is parameter.empty
                else from_annotation(parameter.annotation, namespace),
            )
            for parameter in parameters
            if parameter.kind in _KINDS
        ),
        takes_any_keyword=any(p.kind is p.VAR_KEYWORD for p in parameters),
        names_are_real=inspect.isfunction(definer) and not hasattr(definer, "__wrapped__"),
    )


def _from_stubs(target: Any) -> list[Signature]:
    found = [_from_syntax(arguments, target) for arguments in stubs.definitions(target)]
    return list(map(without_receiver, found)) if isinstance(target, type) else found


def _from_header(target: Any) -> Iterator[Signature]:
    name = text_of(target, "__name__")
    for arguments in docstrings.headers(doc_of(target), name):
        signature = _from_syntax(arguments, target)
        has_self = [parameter.name for parameter in signature.parameters[:1]] == ["self"]
        if inspect.ismethoddescriptor(target) and not has_self:
            signature = replace(signature, parameters=(Parameter("self"), *signature.parameters))
        yield signature
    if isinstance(target, type):
        init = attribute_of(target, "__init__")
        for arguments in docstrings.headers(text_of(init, "__doc__"), "__init__"):
            yield without_receiver(_from_syntax(arguments, target))


_READERS: tuple[Callable[[Any], Any], ...] = (
    _from_framework,
    _from_ufunc,
    _from_typed_dict,
    _from_inspect,
    _from_stubs,
    _from_header,
)


def without_receiver(signature: Signature) -> Signature:
    if signature.parameters and signature.parameters[0].kind == "variadic":
        return signature
    return replace(signature, parameters=signature.parameters[1:])


def _from_syntax(arguments: ast.arguments, target: Any) -> Signature:
    def parameter(node: ast.arg, kind: Any, required: bool) -> Parameter:
        type_ = (
            from_annotation(node.annotation, namespace_of(target)) if node.annotation else Type()
        )
        return Parameter(node.arg, kind, required, type=type_)

    leading = [*arguments.posonlyargs, *arguments.args]
    required = len(leading) - len(arguments.defaults)
    found = [
        parameter(node, "positional" if node in arguments.posonlyargs else "either", i < required)
        for i, node in enumerate(leading)
    ]
    found += [parameter(arguments.vararg, "variadic", True)] if arguments.vararg else []
    for node, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        found.append(parameter(node, "keyword", default is None))
    return Signature(tuple(found), takes_any_keyword=arguments.kwarg is not None)


def _documented(signature: Signature, doc: str) -> Signature:
    entries = docstrings.parameter_entries(doc)
    parameters = []
    for parameter in signature.parameters:
        if entry := entries.get(parameter.name.lower()):
            type_ = parameter.type if parameter.type.is_known else from_prose(entry.type)
            text = f"{parameter.doc} {entry.type} {entry.text}".strip()
            parameter = replace(
                parameter, type=type_ if type_.is_known else parameter.type, doc=text
            )
        parameters.append(parameter)
    return replace(signature, parameters=tuple(parameters), doc=doc)
