"""Calling what has no source: by its model if there is one, and else by a guess."""

from collections.abc import Hashable

from everycall.analyzer.callgraph.engine.cells import NOTHING, Values
from everycall.analyzer.callgraph.engine.natives import decorators, instances, iteration
from everycall.analyzer.callgraph.engine.natives.registry import NativeCall
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import calls, classes, containers, protocols
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Descriptor,
    DescriptorKind,
    External,
    Function,
    NativeMethod,
    Super,
    TypeOf,
    callables,
)

_MODELS = instances.models | decorators.models | iteration.models
_ACCESSORS = {"__get__": "getter", "fget": "getter", "__set__": "setter", "fset": "setter"}


def call(
    at: Activation, site: Hashable, callee: External | NativeMethod, arguments: Arguments
) -> Values:
    if isinstance(callee, NativeMethod):
        return _call_method(at, site, callee, arguments)
    name = callee.name
    is_builtin = name.startswith("builtins.")
    if not is_builtin:
        at.record(callee, "call")
    if callee.is_instance:
        return NOTHING
    if model := _MODELS.get(name.removeprefix("builtins.")):
        return model(NativeCall(at, (site, name), name.rpartition(".")[2], arguments))
    if name.rpartition(".")[2][:1].isupper() or name == "builtins.open":
        return at.program.external(name, is_instance=True)
    return NOTHING if is_builtin else callables(arguments.everything())


def _call_method(
    at: Activation, site: Hashable, method: NativeMethod, arguments: Arguments
) -> Values:
    receiver, name = method.receiver, method.name
    if type(receiver) is Container:
        if name in ("extend", "update") and not receiver.is_mapping:
            given = containers.holding(at, (site, name), protocols.iterate(at, arguments.at(0)))
            arguments = Arguments([given])
        return containers.call_method(at, site, receiver, name, arguments)
    if type(receiver) is Descriptor:
        return _of_descriptor(NativeCall(at, site, name, arguments), receiver)
    if type(receiver) is Function:  # __get__
        bound = Arguments([frozenset({receiver}), arguments.at(0)])
        return decorators.partial(NativeCall(at, (site, name), name, bound))
    if isinstance(receiver, (Class, TypeOf)):  # __subclasses__
        return containers.holding(at, site, classes.type_of(at, receiver.instance.cls.any_instance))
    assert type(receiver) is Super
    if name == "__call__":
        made = classes.made_by(at, receiver.after)
        return instances.construct(NativeCall(at, site, name, arguments.after(made)))
    if name == "__new__":
        return frozenset({receiver.receiver})
    if name == "__setattr__":
        return instances.set_directly(
            NativeCall(at, site, name, arguments.after(frozenset({receiver.receiver})))
        )
    return NOTHING


def _of_descriptor(use: NativeCall, descriptor: Descriptor) -> Values:
    at, site, name, arguments = use
    if name == "setter" or name == "deleter":
        kind: DescriptorKind = "setter" if name == "setter" else "deleter"
        return calls.descriptor(at, site, kind, arguments.at(0)) | {descriptor}
    if name in _ACCESSORS:
        is_asked = descriptor.kind == _ACCESSORS[name]
        return calls.call(at, site, descriptor.wrapped.read(at) if is_asked else NOTHING, arguments)
    return frozenset({descriptor})
