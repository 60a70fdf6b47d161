"""Calls: which functions run when a value is called."""

from collections.abc import Hashable

from everycall.analyzer.callgraph.engine.cells import (
    ASSIGNED,
    NOTHING,
    Cell,
    Value,
    Values,
    new_cells,
    objects,
)
from everycall.analyzer.callgraph.engine.program import Activation, Use, WideUse
from everycall.analyzer.callgraph.engine.rules import classes, functions, hints, patches
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Descriptor,
    DescriptorKind,
    External,
    Function,
    Instance,
    Method,
    NativeMethod,
    Partial,
    TypeOf,
    callables,
)
from everycall.analyzer.callgraph.model import EdgeKind

#: How many objects of one class are told apart by the functions that they wrap.
_MOST_WRAPPERS = 64


def call(
    at: Activation, site: Hashable, callees: Values, arguments: Arguments, kind: EdgeKind = "call"
) -> Values:
    """Record a call of each callee. `site` tells apart what different calls allocate."""
    if len(callees) == 1:
        (callee,) = callees
        if type(callee) is Function:  # the commonest case, spared a step
            return functions.invoke(at, site, callee, arguments, kind)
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
) -> list[tuple[Value, bool]]:
    """Each class member that a lookup may find, and whether it is a subclass's override."""
    declared, overriders = classes.suppliers(at, receiver, name, after, use)
    found = []
    if declared is not None:
        for member in declared.scope.variables[name].read(at):
            found.append((member, False))
    for cls in overriders:
        assert type(cls) is Class
        members = cls.scope.variables[name].read(at)
        if name not in cls.code.body.locals:
            members |= hints.admitted(at, cls.scope.module, cls.code.hints[name])
        found += [(member, True) for member in members]
    return found


def special(at: Activation, receiver: Instance, name: str, *operands: Values) -> Values | None:
    """Call a method as syntax does. None if the receiver's class has no such method."""
    if receiver.is_foreign and (found := at.recall(_special_unseen, receiver, name)) is not None:
        return found
    cls = receiver.cls
    if not (cls.owners[name] or (not receiver.is_exact and cls.overriders[name].read(at))):
        return None
    method = at.program.intern(Method, receiver, name, None, False)
    return _dispatch(at, name, method, Arguments(list(operands)), "implicit")


def _special_unseen(at: Activation, receiver: Instance, name: str) -> Values | None:
    return _call_unseen(at, at.program.intern(Method, receiver, name, None, False), "implicit")


def trigger(at: Activation, receiver: Instance, name: str) -> None:
    """Call a hook whose arguments and result are of no interest."""
    at.recall(_trigger, receiver, name)


def _trigger(at: Activation, receiver: Instance, name: str) -> None:
    for member, is_override in candidates(at, receiver, name, "call"):
        if type(member) is Function and member.code.receiver:
            functions.enter(at, member, "override" if is_override else "implicit")
        elif type(member) is Function:  # a decorator's wrapper, which must be told its receiver
            functions.invoke(at, name, member, Arguments([frozenset({receiver})]), "implicit")


def _dispatch(
    at: Activation, site: Hashable, method: Method, arguments: Arguments, kind: EdgeKind
) -> Values | None:
    """Call the members that a method stands for. None if there are none."""
    if method.name == patches.ANY:
        at.wide_uses.append(WideUse(method.receiver.cls, method.name, "call", at.line))
        return NOTHING
    if at.program.patches and (route := patches.route(at.program, method)):
        return _call_wrapped(at, site, method, route, arguments, kind)
    if method.receiver.is_foreign and not method.through_class:
        found = at.recall(_call_unseen, method, kind)
        if found is not None:
            return found
    return _call_members(at, site, method, arguments, kind)


def _call_unseen(at: Activation, method: Method, kind: EdgeKind) -> Values | None:
    """Call a method that is not followed, whose arguments are of no use. None for any other."""
    if patches.route(at.program, method):
        return None
    for member, _ in candidates(at, method.receiver, method.name, "call", method.after):
        is_unseen = type(member) is Function and member.parent.module.is_outline
        if not is_unseen:
            return None
    return _call_members(at, method, method, Arguments([]), kind)


def _call_wrapped(
    at: Activation,
    site: Hashable,
    method: Method,
    route: patches.Route,
    arguments: Arguments,
    kind: EdgeKind,
) -> Values | None:
    """The edge leads to the wrappers. Values go past them, as all subclasses share each one."""
    edges, wide_uses = at.edges, at.wide_uses
    at.edges, at.wide_uses = {}, wide_uses if route.keeps_overrides else []
    result = _call_members(at, site, method, arguments, kind)
    direct, at.edges, at.wide_uses = at.edges, edges, wide_uses
    for (callee, _), found_as in direct.items():
        if route.keeps_overrides if found_as == "override" else route.keeps_own:
            at.record(callee, found_as)
    given = arguments if method.through_class else arguments.after(frozenset({method.receiver}))
    call(at, site, route.wrappers, given, kind)
    return result or NOTHING


def _call_members(
    at: Activation, site: Hashable, method: Method, arguments: Arguments, kind: EdgeKind
) -> Values | None:
    receiver = method.receiver
    members = candidates(at, receiver, method.name, "call", method.after)
    if not members:
        return None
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
        elif (member.code.is_abstract or (is_override and member.code.refuses)) and _is_overridden(
            method, len(members)
        ):
            results.append(functions.declared_result(at, member))
            continue
        elif not method.through_class and method.name != "__new__":
            given = given.after(frozenset({receiver}))
        results.append(call(at, site, targets, given, "override" if is_override else kind))
    return results[0] if len(results) == 1 else NOTHING.union(*results)


def _is_overridden(method: Method, members: int) -> bool:
    receiver = method.receiver
    return not receiver.is_exact and (
        members > 1 or classes.is_widely_overridden(receiver, method.name)
    )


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
        wrapped = _functions(arguments.everything())
        if wrapped and _is_wrapper(cls):
            made = _told_apart(at, site, made)
        _dispatch(at, site, intern(Method, made, "__init__", None, False), arguments, kind)
        if wrapped and "builtins.property" in cls.foreign_bases and not cls.owners["__get__"]:
            return descriptor(at, site, "getter", _functions(arguments.at(0)))
    others = (each for each in created or () if type(each) is Instance and each.cls not in cls.mro)
    return frozenset({made, *others})


def _functions(values: Values) -> Values:
    return frozenset([each for each in callables(values) if type(each) is not Class])


def _is_wrapper(cls: Class) -> bool:
    """Whether its objects can stand in for a function or a property."""
    suppliers = filter(None, (cls.owners[hook] for hook in ("__call__", "__get__")))
    return functions.is_small(cls) and any(not each.scope.module.is_outline for each in suppliers)


def _told_apart(at: Activation, site: Hashable, made: Instance) -> Instance:
    if (site, made.cls) not in at.made:
        if at.program.copies[made.cls.code] >= _MOST_WRAPPERS:
            return made
        at.program.copies[made.cls.code] += 1
    return at.once((site, made.cls), lambda: Instance(made.cls, made.is_exact, new_cells()))


def descriptor(at: Activation, site: Hashable, kind: DescriptorKind, wrapped: Values) -> Values:
    made = at.once((site, kind), lambda: Descriptor(kind, Cell()))
    made.wrapped.add(wrapped)
    return frozenset({made})


def _fill_record(at: Activation, site: Hashable, made: Instance, arguments: Arguments) -> Instance:
    cls = made.cls
    given = dict(zip(classes.record_fields(cls), arguments.positional, strict=False))
    given |= arguments.keywords
    for name, values in given.items():
        classes.assign_field(cls, name, objects(values) or ASSIGNED)
    if not callables(arguments.everything()):
        return made
    # A record of functions, such as an optimizer's (init, update), is told apart from its like.
    made = at.once((site, cls), lambda: Instance(cls, made.is_exact, new_cells()))
    assert made.own is not None
    for name, values in given.items():
        made.own[name].add(objects(values))
    return made
