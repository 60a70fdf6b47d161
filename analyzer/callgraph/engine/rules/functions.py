"""Entering a function: in which context, with which arguments, and to what result."""

from collections.abc import Hashable

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Values, constant_names, objects
from everycall.analyzer.callgraph.engine.program import Activation, Program
from everycall.analyzer.callgraph.engine.rules import classes, containers, hints
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Function,
    Instance,
    Module,
    TypeOf,
    callables,
)
from everycall.analyzer.callgraph.model import EdgeKind
from everycall.analyzer.callgraph.sources import Extent

#: A decorator is analyzed anew for each use, and so are this many levels of its helpers.
_DEEPEST_COPY = 3
#: Past this many, the calls of a function that is no decorator share a context.
_MOST_CONTEXTS = 200
#: The methods of a larger class are not analyzed anew for each object.
_MOST_MEMBERS = 12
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
    module = function.parent.module
    if module.is_whole or _is_entered(at, function, arguments, kind):
        activation = _context(at, site, function, arguments)
        given = _match(activation, arguments)
        _pass(at, activation, given)
        is_nearer = not module.is_whole and _approach(at, activation)
        # A library's users may ask for any name, so its lookups are also run with none known.
        function.is_called |= not (code.body.is_lookup and at.program.sources.library)
        if not activation.runs:
            at.program.start(activation)
        elif is_nearer:
            activation.schedule()
        if activation.is_copy or not _is_described(
            at, function.parent.module, code.hints.get("return")
        ):
            returned = activation.result.read(at)
            result = result | returned if result and not classes.are_traced(returned) else returned
            for name in code.body.relayed:
                result = result | given.get(name, NOTHING)
    elif not (result or code.echoes) and code.kind == "function":
        # A function that is not followed, but makes closures, is taken to wrap what it is given.
        wrapped = callables(arguments.everything())
        return wrapped if wrapped and code.body.has_closures else NOTHING
    if code.echoes and not result:
        return objects(arguments.at(0))
    cls = function.parent.cls
    return _for_receiver(cls, result, arguments.at(0)) if cls and cls.receiver in result else result


def declared_result(at: Activation, function: Function) -> Values:
    hint = function.code.hints.get("return")
    if hint is None:
        return NOTHING
    cls = function.parent.cls
    if cls is not None and (hint.name.endswith("Self") or hint == function.code.hints.get("self")):
        return frozenset({cls.receiver})
    return hints.admitted(at, function.parent.module, hint)


def _is_described(at: Activation, module: Module, hint: ir.TypeHint | None) -> bool:
    """Whether an annotation makes it needless to follow the values that it describes."""
    return hint is not None and (module.meanings.get(hint) or hints.meaning(at, module, hint))[1]


def _for_receiver(cls: Class, result: Values, first: Values) -> Values:
    """The result, with the method's idea of `self` replaced by the caller's."""
    actual = [each.instance if isinstance(each, (Class, TypeOf)) else each for each in first]
    instances = [each for each in actual if type(each) is Instance and cls in each.cls.mro]
    return (result - {cls.receiver}).union(instances or [cls.any_instance])


def _is_entered(at: Activation, function: Function, arguments: Arguments, kind: EdgeKind) -> bool:
    """Whether the body of a dependency's function is analyzed for this call."""
    module = function.parent.module
    if at.depth >= at.program.max_depth or not (at.function or at.module.is_whole):
        return False
    if not module.is_outline:
        return True
    # An inherited method may call back: this is how `module(x)` leads to the user's `forward`.
    cls = function.parent.cls
    return (
        cls is not None
        and kind != "override"
        and any(
            type(each) is Instance
            and (not each.cls.scope.module.is_outline or each is each.cls.receiver)
            for each in arguments.at(0)
        )
    )


def _approach(at: Activation, activation: Activation) -> bool:
    """Note the way by which a function was reached. True if it is the shortest yet."""
    if 0 < activation.depth <= at.depth + 1:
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
    """A call gets a context of its own where sharing one would mix up what callers get back."""
    program, body = at.program, function.code.body
    if function.code.receiver and len(first := arguments.at(0)) == 1:
        (receiver,) = first
        if (
            type(receiver) is Instance
            and receiver.own is not None
            and not body.returns_closure
            and is_small(receiver.cls)
        ):
            return _bound_context(at, function, receiver)
    is_decorator = type(site) is ir.Call and site.is_decorator
    may_wrap = is_decorator or body.returns_closure or (at.is_copy and body.has_closures)
    if not (may_wrap or body.is_lookup):
        return program.shared.get(function) or activation_of(program, function)
    if at.is_copy and at.function is function:
        return at  # Copies of copies would grow as a power of the number of recursive calls.
    if (site, function) not in at.made:
        copies = max(at.copies, function.parent.copies)
        is_wanted = _is_given_a_name(function.code, arguments) or (
            may_wrap and _is_given_code(arguments)
        )
        is_spent = not is_decorator and program.copies[function.code] >= _MOST_CONTEXTS
        if not is_wanted or is_spent or copies >= _DEEPEST_COPY:
            return activation_of(program, function)
        program.copies[function.code] += 1
        made = at.made[site, function] = _activate(program, function)
        made.is_copy, made.copies = True, copies + 1
    activation: Activation = at.made[site, function]
    return activation


def is_small(cls: Class) -> bool:
    return sum(len(each.code.body.locals) for each in cls.mro) <= _MOST_MEMBERS


def _bound_context(at: Activation, function: Function, receiver: Instance) -> Activation:
    """The context in which `self` is one particular wrapper or record."""
    if (function, receiver) not in at.program.bound:
        made = at.program.bound[function, receiver] = _activate(at.program, function)
        made.arguments[function.code.receiver].add(frozenset({receiver}))
        made.copies = _DEEPEST_COPY  # or else wrappers that make wrappers would never end
    return at.program.bound[function, receiver]


def _is_given_code(arguments: Arguments) -> bool:
    given = [each for each in objects(arguments.everything()) if each.is_behaviour]
    return 0 < len(given) <= classes.MOST_CALLEES


def _is_given_a_name(code: ir.Code, arguments: Arguments) -> bool:
    given = (*zip(code.positional, arguments.positional, strict=False), *arguments.keywords.items())
    return any(name in code.body.keys and constant_names(values) for name, values in given)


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
        elif not values or values is DATA:
            continue
        elif name == code.receiver:
            # `self` is always any instance of the class, but a decorator may be defined in one.
            values = frozenset([each for each in values if type(each) is Function])
        elif _is_described(at, activation.module, code.hints.get(name)):
            continue
        else:
            values = objects(values)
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
    is_open = not (at.is_copy or (function.is_called and at.program.sources.library is None))
    keys, passed = code.body.keys, at.arguments
    scope = {}
    for name in code.parameters:
        values = passed[name].values if name in passed else NOTHING
        if name in code.hints and not (values and (name in keys or _is_exact(at, values))):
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
            if star in code.hints and not _is_exact(at, containers.everything(at, extra)):
                admitted = hints.admitted(at, at.module, code.hints[star])
                containers.fill(extra, None, objects(admitted))
            scope[star] = frozenset({extra})
    return scope


def _is_exact(at: Activation, values: Values) -> bool:
    """Whether this context's one caller has said more than an annotation can."""
    return at.is_copy and classes.are_traced(values)


def _receivers(at: Activation, cls: Class) -> Values:
    if "classmethod" in at.code.decorators or at.code.name.endswith(_CLASS_RECEIVERS):
        return classes.type_of(at, cls.receiver)
    return classes.made_by(at, cls) or frozenset({cls.receiver})
