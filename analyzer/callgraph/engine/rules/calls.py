"""Calls: which functions run when a value is called."""

from collections.abc import Hashable, Iterator

from analyzer.callgraph.engine.cells import ASSIGNED, NOTHING, Cells, Value, Values, objects
from analyzer.callgraph.engine.program import Activation, Use
from analyzer.callgraph.engine.rules import classes, functions, hints
from analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Method,
    NativeMethod,
    Partial,
    TypeOf,
    callables,
)
from analyzer.callgraph.model import EdgeKind


def call(
    at: Activation, site: Hashable, callees: Values, arguments: Arguments, kind: EdgeKind = "call"
) -> Values:
    """Record a call of each callee. `site` tells apart what different calls allocate."""
    if len(callees) == 1:
        (callee,) = callees
        return _call(at, site, callee, arguments, kind)
    if len(callees) <= classes.MOST_CALLEES:
        return NOTHING.union(*[_call(at, site, callee, arguments, kind) for callee in callees])
    made = NOTHING
    for callee in callees:
        if type(callee) is Function:
            functions.enter(at, callee, kind)
        else:
            result = _call(at, site, callee, Arguments([]), kind)
            made = made | result if type(callee) is Class else made
    return made


def _call(
    at: Activation, site: Hashable, callee: Value, arguments: Arguments, kind: EdgeKind
) -> Values:
    if type(callee) is Function:
        return functions.invoke(at, site, callee, arguments, kind)
    if type(callee) is Method:
        return _dispatch(at, site, callee, arguments, kind) or NOTHING
    if type(callee) is External or type(callee) is NativeMethod:
        return at.program.call_native(at, site, callee, arguments)
    if type(callee) is Class or type(callee) is TypeOf:
        if metaclass := callee.instance.cls.metaclass:
            trigger(at, metaclass.instance, "__call__")
        return construct(at, site, callee, arguments, kind)
    # What follows can hold itself, and so must not be entered twice.
    if callee in at.program.unwrapping:
        return NOTHING
    at.program.unwrapping.add(callee)
    try:
        if type(callee) is Instance:
            method = at.program.intern(Method, callee, "__call__", None, False)
            return _dispatch(at, site, method, arguments, "implicit") or NOTHING
        if type(callee) is Partial:
            return call(at, site, callee.callees.read(at), _completed(at, callee, arguments), kind)
        if type(callee) is Descriptor:
            return call(at, site, callee.wrapped.read(at), arguments, kind)
        return NOTHING
    finally:
        at.program.unwrapping.discard(callee)


def _completed(at: Activation, partial: Partial, arguments: Arguments) -> Arguments:
    given = {key: cell.read(at) for key, cell in partial.arguments.items()}
    first = [values for key, values in given.items() if isinstance(key, int)]
    keywords = {key: values for key, values in given.items() if isinstance(key, str)}
    return Arguments(first + arguments.positional, keywords | arguments.keywords, arguments.rest)


def candidates(
    at: Activation, receiver: Instance, name: str, use: Use, after: Class | None = None
) -> Iterator[tuple[Value, bool]]:
    """Each class member that a lookup may find, and whether it is a subclass's override."""
    declared, overriders = classes.suppliers(at, receiver, name, after, use)
    if declared is not None:
        for member in declared.scope.variables[name].read(at):
            yield member, False
    for cls in overriders:
        assert type(cls) is Class
        if name not in cls.code.body.locals:
            for value in hints.admitted(at, cls.scope.module, cls.code.hints[name]):
                yield value, True
        for member in cls.scope.variables[name].read(at):
            yield member, True


def special(at: Activation, receiver: Instance, name: str, *operands: Values) -> Values | None:
    """Call a method as syntax does. None if the receiver's class has no such method."""
    cls = receiver.cls
    if not (classes.owner(cls, name) or (not receiver.is_exact and cls.overriders[name].read(at))):
        return None
    method = at.program.intern(Method, receiver, name, None, False)
    return _dispatch(at, name, method, Arguments(list(operands)), "implicit")


def trigger(at: Activation, receiver: Instance, name: str) -> None:
    """Call a hook whose arguments and result are of no interest."""
    for member, is_override in candidates(at, receiver, name, "call"):
        if type(member) is Function and member.code.receiver:
            functions.enter(at, member, "override" if is_override else "implicit")
        elif type(member) is Function:  # a decorator's wrapper, which must be told its receiver
            functions.invoke(at, name, member, Arguments([frozenset({receiver})]), "implicit")


def _dispatch(
    at: Activation, site: Hashable, method: Method, arguments: Arguments, kind: EdgeKind
) -> Values | None:
    receiver = method.receiver
    members = list(candidates(at, receiver, method.name, "call", method.after))
    if not members:
        return None
    is_overridden = len(members) > 1 or classes.is_widely_overridden(receiver, method.name)
    results = []
    for member, is_override in members:
        given = arguments
        targets: Values = frozenset({member})
        if type(member) is Descriptor:
            if member.kind not in ("static", "class"):
                continue
            targets = member.wrapped.read(at)
            if member.kind == "class":
                given = given.after(classes.type_of(at, receiver))
        elif type(member) is not Function:
            if kind == "call" or type(member) not in (Partial, Instance):
                continue  # reading the attribute gave this value itself
        elif member.code.is_abstract and is_overridden and not receiver.is_exact:
            results.append(functions.declared_result(at, member))
            continue
        elif not method.through_class and method.name != "__new__":
            given = given.after(frozenset({receiver}))
        results.append(call(at, site, targets, given, "override" if is_override else kind))
    return results[0] if len(results) == 1 else NOTHING.union(*results)


def construct(
    at: Activation, site: Hashable, callee: Class | TypeOf, arguments: Arguments, kind: EdgeKind
) -> Values:
    made, intern = callee.instance, at.program.intern
    cls = made.cls
    creator = intern(Method, made, "__new__", None, True)
    created = _dispatch(at, site, creator, arguments.after(frozenset({callee})), "implicit")
    if classes.is_record(cls):
        made = _fill_record(at, site, made, arguments)
        special(at, made, "__post_init__")
    else:
        _dispatch(at, site, intern(Method, made, "__init__", None, False), arguments, kind)
    others = (each for each in created or () if type(each) is Instance and each.cls not in cls.mro)
    return frozenset({made, *others})


def _fill_record(at: Activation, site: Hashable, made: Instance, arguments: Arguments) -> Instance:
    cls = made.cls
    given = dict(zip(classes.record_fields(cls), arguments.positional, strict=False))
    given |= arguments.keywords
    for name, values in given.items():
        classes.assign_field(cls, name, objects(values) or ASSIGNED)
    if not callables(arguments.everything()):
        return made
    # A record of functions, such as an optimizer's (init, update), is told apart from its like.
    made = at.once((site, cls), lambda: Instance(cls, made.is_exact, Cells()))
    assert made.own is not None
    for name, values in given.items():
        made.own[name].add(objects(values))
    return made
