"""Entering a function: in which context, with which arguments, and to what result."""

from collections.abc import Hashable

from analyzer.callgraph.engine.cells import DATA, NOTHING, Values, objects
from analyzer.callgraph.engine.program import Activation, Program
from analyzer.callgraph.engine.rules import classes, containers, hints
from analyzer.callgraph.engine.syntax import ir
from analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Function,
    Instance,
    Module,
    TypeOf,
    callables,
)
from analyzer.callgraph.model import EdgeKind
from analyzer.callgraph.sources import Extent

#: A decorator is analyzed anew for each use, and so are this many levels of its helpers.
_MOST_COPIES = 3
_CLASS_RECEIVERS = ("__new__", "__init_subclass__", "__class_getitem__")


def enter(at: Activation, function: Function, kind: EdgeKind) -> None:
    """A call that passes nothing on."""
    at.record(function.code, kind)
    if function.parent.module.extent is Extent.FOLLOWED and at.depth < at.program.max_depth:
        activation = activation_of(at.program, function)
        if _approach(at, activation) or not activation.runs:
            activation.schedule()


def invoke(
    at: Activation, site: Hashable, function: Function, arguments: Arguments, kind: EdgeKind
) -> Values:
    code = function.code
    at.record(code, kind)
    result = declared_result(at, function)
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


def declared_result(at: Activation, function: Function) -> Values:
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
