"""Models of what wraps a function: `property`, `partial`, `wraps` and their like."""

from everycall.analyzer.callgraph.engine.cells import NOTHING, Values, objects
from everycall.analyzer.callgraph.engine.natives.registry import Models, NativeCall
from everycall.analyzer.callgraph.engine.rules import calls
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Partial,
    callables,
)

models = Models()


@models.of("staticmethod", "classmethod")
def _method_kind(use: NativeCall) -> Values:
    is_static = use.name == "staticmethod"
    return calls.descriptor(
        use.at, use.site, "static" if is_static else "class", use.arguments.at(0)
    )


@models.of("property", "functools.cached_property", "abc.abstractproperty")
def _property(use: NativeCall) -> Values:
    at, site, _, arguments = use
    named = arguments.keywords
    made = calls.descriptor(at, site, "getter", named.get("fget", arguments.at(0)))
    if setters := named.get("fset", arguments.at(1)):
        made |= calls.descriptor(at, site, "setter", setters)
    if deleters := named.get("fdel", arguments.at(2)):
        made |= calls.descriptor(at, site, "deleter", deleters)
    return made


@models.of("functools.partial", "types.MethodType")
def partial(use: NativeCall) -> Values:
    made, arguments = use.at.once(use.site, Partial), use.arguments
    for key, values in (*enumerate(arguments.positional[1:]), *arguments.keywords.items()):
        made.arguments[key].add(objects(values))
    made.callees.add(objects(arguments.at(0)))
    return frozenset({made})


@models.of("functools.wraps", "functools.lru_cache", "functools.update_wrapper")
def _same_function(use: NativeCall) -> Values:
    given = NOTHING if use.name == "wraps" else callables(use.arguments.at(0))
    return given or use.at.program.external("builtins.identity")


@models.of("identity")
def _identity(use: NativeCall) -> Values:
    return use.arguments.at(0)


@models.of("dataclasses.field")
def _field(use: NativeCall) -> Values:
    factories = use.arguments.keywords.get("default_factory", NOTHING)
    made = calls.call(use.at, use.site, factories, Arguments([]), "implicit")
    return made | use.arguments.keywords.get("default", NOTHING)
