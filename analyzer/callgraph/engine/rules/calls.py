"""Calls: who runs, what they are given, and what comes back."""

from collections.abc import Hashable, Iterator

from analyzer.callgraph.engine.cells import ASSIGNED, DATA, NOTHING, Cells, Value, Values, objects
from analyzer.callgraph.engine.program import Activation, Program, Use
from analyzer.callgraph.engine.rules import classes, containers, hints
from analyzer.callgraph.engine.syntax import ir
from analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Descriptor,
    External,
    Function,
    Instance,
    Method,
    Module,
    NativeMethod,
    Partial,
    TypeOf,
    callables,
)
from analyzer.callgraph.model import EdgeKind
from analyzer.callgraph.sources import Extent

#: A decorator is analyzed anew for each use, and so are this many levels of its helpers.
_MOST_COPIES = 3
_CLASS_RECEIVERS = ("__new__", "__init_subclass__", "__class_getitem__")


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
            enter(at, callee, kind)
        else:
            result = _call(at, site, callee, Arguments([]), kind)
            made = made | result if type(callee) is Class else made
    return made


def _call(
    at: Activation, site: Hashable, callee: Value, arguments: Arguments, kind: EdgeKind
) -> Values:
    if type(callee) is Function:
        return _invoke(at, site, callee, arguments, kind)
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
            enter(at, member, "override" if is_override else "implicit")
        elif type(member) is Function:  # a decorator's wrapper, which must be told its receiver
            _invoke(at, name, member, Arguments([frozenset({receiver})]), "implicit")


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
            results.append(_declared_result(at, member))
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


def enter(at: Activation, function: Function, kind: EdgeKind) -> None:
    """A call that passes nothing on."""
    at.record(function.code, kind)
    if function.parent.module.extent is Extent.FOLLOWED and at.depth < at.program.max_depth:
        activation = activation_of(at.program, function)
        if _approach(at, activation) or not activation.runs:
            activation.schedule()


def _invoke(
    at: Activation, site: Hashable, function: Function, arguments: Arguments, kind: EdgeKind
) -> Values:
    code = function.code
    at.record(code, kind)
    result = _declared_result(at, function)
    if _is_entered(at, function, arguments, kind):
        activation = _context(at, site, function, arguments)
        given = _match(activation, arguments)
        _pass(at, activation, given)
        is_nearer = _approach(at, activation)
        function.is_called = True
        if not activation.runs:
            at.program.start(activation)
        elif is_nearer:
            activation.schedule()
        if not _is_described(at, function.parent.module, code.hints.get("return")):
            returned = activation.result.read(at)
            result = result | returned if result else returned
            for name in code.body.relayed:
                result = result | given.get(name, NOTHING)
    elif not result and code.kind == "function" and (wrapped := callables(arguments.everything())):
        # A function that is not followed, but makes closures, is taken to wrap what it is given.
        return wrapped if code.body.has_closures else NOTHING
    return _for_receiver(function, result, arguments.at(0))


def _declared_result(at: Activation, function: Function) -> Values:
    hint = function.code.hints.get("return")
    if hint is None:
        return NOTHING
    cls = function.parent.cls
    is_like_self = hint.name.endswith("Self") or hint == function.code.hints.get("self")
    if cls is not None and is_like_self:
        return frozenset({cls.receiver})
    return hints.admitted(at, function.parent.module, hint)


def _is_described(at: Activation, module: Module, hint: ir.TypeHint | None) -> bool:
    """Whether an annotation makes it needless to follow the values that it describes."""
    return hint is not None and hints.meaning(at, module, hint)[1]


def _for_receiver(function: Function, result: Values, first: Values) -> Values:
    """The result, with the method's idea of `self` replaced by the caller's."""
    cls = function.parent.cls
    if cls is None or cls.receiver not in result:
        return result
    actual = [each.instance if isinstance(each, (Class, TypeOf)) else each for each in first]
    instances = [each for each in actual if type(each) is Instance and cls in each.cls.mro]
    return (result - {cls.receiver}).union(instances or [cls.any_instance])


def _is_entered(at: Activation, function: Function, arguments: Arguments, kind: EdgeKind) -> bool:
    extent = function.parent.module.extent
    if extent is Extent.WHOLE:
        return True
    if at.depth >= at.program.max_depth or not (at.function or at.module.extent is Extent.WHOLE):
        return False
    if extent is Extent.FOLLOWED:
        return True
    # An inherited method may call back: this is how `module(x)` leads to the user's `forward`.
    cls = function.parent.cls
    return (
        cls is not None
        and kind != "override"
        and any(
            type(each) is Instance
            and (each.cls.scope.module.extent is not Extent.OUTLINE or each is each.cls.receiver)
            for each in arguments.at(0)
        )
    )


def _approach(at: Activation, activation: Activation) -> bool:
    """Note the way by which a function was reached. True if it is the shortest yet."""
    if activation.module.extent is Extent.WHOLE or 0 < activation.depth <= at.depth + 1:
        return False
    activation.depth = at.depth + 1
    return True


def activation_of(program: Program, function: Function) -> Activation:
    if function not in program.shared:
        program.shared[function] = _activate(program, function)
    return program.shared[function]


def _activate(program: Program, function: Function) -> Activation:
    parent = function.parent
    activation = Activation(program, function.code, parent.module, parent)
    activation.function, activation.copies = function, parent.copies
    return activation


def _context(
    at: Activation, site: Hashable, function: Function, arguments: Arguments
) -> Activation:
    """A function that wraps others gets a context for each call, so that wrappers do not mix."""
    body = function.code.body
    is_in_copy = at.function is not None and at is not at.program.shared.get(at.function)
    is_decorator = type(site) is ir.Call and site.is_decorator
    may_wrap = is_decorator or body.returns_closure or (is_in_copy and body.has_closures)
    if not may_wrap or (copies := max(at.copies, function.parent.copies)) >= _MOST_COPIES:
        return activation_of(at.program, function)
    if is_in_copy and at.function is function:
        return at  # Copies of copies would grow as a power of the number of recursive calls.
    if (site, function) not in at.made:
        given = len(callables(arguments.everything()))
        takes_key = body.returns_closure and not body.keys.isdisjoint(function.code.parameters)
        if given > classes.MOST_CALLEES or not (given or takes_key):
            return activation_of(at.program, function)
        at.made[site, function] = made = _activate(at.program, function)
        made.copies = copies + 1
    activation: Activation = at.made[site, function]
    return activation


def _match(activation: Activation, arguments: Arguments) -> dict[str, Values]:
    """Arguments by parameter. Those for `*args` and `**kwargs` go straight to their containers."""
    code = activation.code
    given = dict(zip(code.positional, arguments.positional, strict=False))
    if code.star:
        extra = containers.new(activation, code.star)
        for index, values in enumerate(arguments.positional[len(code.positional) :]):
            containers.fill(extra, index, objects(values))
        containers.fill(extra, None, arguments.rest)
    for name, values in arguments.keywords.items():
        if name in code.parameters:
            given[name] = values
        elif code.double_star:
            mapping = containers.new(activation, code.double_star, is_mapping=True)
            containers.fill(mapping, name, objects(values))
    if arguments.rest:
        given |= {name: arguments.rest for name in code.positional if name not in given}
    return given


def _pass(at: Activation, activation: Activation, given: dict[str, Values]) -> None:
    code = activation.code
    keys = code.body.keys
    for name, values in given.items():
        if name in keys:
            values = values or DATA
        elif not (values := objects(values)):
            continue
        elif name == code.receiver:
            # `self` is always any instance of the class, but a decorator may be defined in one.
            values = frozenset([each for each in values if type(each) is Function])
        elif _is_described(at, activation.module, code.hints.get(name)):
            continue
        if values:
            cell = activation.arguments[name]
            before = cell.values
            cell.add(values)
            if activation.runs and cell.values is not before:
                activation.schedule()


def parameters(at: Activation) -> dict[str, Values]:
    """The variables with which a function starts."""
    code, function = at.code, at.function
    assert function is not None
    # Callers that are not in the source may pass any key.
    is_open = not function.is_called or at.program.sources.library is not None
    keys, passed = code.body.keys, at.arguments
    scope = {}
    for name in code.parameters:
        values = passed[name].values if name in passed else NOTHING
        if name in code.hints and not (values and name in keys):
            admitted = hints.admitted(at, at.module, code.hints[name])
            values = values | admitted if values else admitted
        if function.defaults and name in function.defaults:
            values = values | function.defaults[name].read(at)
        scope[name] = values | DATA if is_open and name in keys else values
    if code.receiver and function.parent.cls:
        given = passed.get(code.receiver)
        scope[code.receiver] = given.values if given else _receivers(at, function.parent.cls)
    for star, is_mapping in ((code.star, False), (code.double_star, True)):
        if star:
            extra: Container = containers.new(at, star, is_mapping=is_mapping)
            containers.fill(
                extra, None, objects(hints.admitted(at, at.module, code.hints.get(star)))
            )
            scope[star] = frozenset({extra})
    return scope


def _receivers(at: Activation, cls: Class) -> Values:
    if "classmethod" in at.code.decorators or at.code.name.endswith(_CLASS_RECEIVERS):
        return classes.type_of(at, cls.receiver)
    return classes.made_by(at, cls) or frozenset({cls.receiver})
