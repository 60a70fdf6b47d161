"""What the built-ins and the standard library do with the functions and objects given to them."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from analyzer.callgraph.engine.cells import DATA, NOTHING, Cell, Constant, Value, Values, objects
from analyzer.callgraph.engine.program import Activation
from analyzer.callgraph.engine.rules import attributes, calls, classes, containers, protocols
from analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Descriptor,
    DescriptorKind,
    External,
    Instance,
    Module,
    NativeMethod,
    Partial,
    Scope,
    Super,
    TypeOf,
    callables,
)


class _Call(NamedTuple):
    at: Activation
    site: Hashable
    name: str
    arguments: Arguments


_Model = Callable[[_Call], Values]
_MODELS: dict[str, _Model] = {}

_SPECIAL_METHODS = {
    "len": ("__len__",), "repr": ("__repr__",), "str": ("__str__", "__repr__"),
    "print": ("__str__", "__repr__"), "format": ("__format__", "__str__", "__repr__"),
    "bool": ("__bool__", "__len__"), "int": ("__int__", "__index__"), "float": ("__float__",),
    "complex": ("__complex__",), "bytes": ("__bytes__",), "hash": ("__hash__",),
    "abs": ("__abs__",), "round": ("__round__",), "divmod": ("__divmod__",), "pow": ("__pow__",),
    "dir": ("__dir__",), "delattr": ("__delattr__",),
}  # fmt: skip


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
        return model(_Call(at, (site, name), name.rpartition(".")[2], arguments))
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
        if name == "setter":
            return _descriptor(at, site, "setter", arguments.at(0)) | {receiver}
        return frozenset({receiver})
    if isinstance(receiver, (Class, TypeOf)):  # __subclasses__
        return containers.holding(at, site, classes.type_of(at, receiver.instance.cls.any_instance))
    assert type(receiver) is Super
    if name == "__call__":
        made = classes.made_by(at, receiver.after)
        return _construct(_Call(at, site, name, arguments.after(made)))
    if name == "__new__":
        return frozenset({receiver.receiver})
    if name == "__setattr__":
        return _set_directly(_Call(at, site, name, arguments.after(frozenset({receiver.receiver}))))
    return NOTHING


def _models(*names: str) -> Callable[[_Model], _Model]:
    def register(model: _Model) -> _Model:
        _MODELS.update(dict.fromkeys(names, model))
        return model

    return register


def _instances(values: Values) -> list[Instance]:
    return [value for value in values if type(value) is Instance]


def _names(values: Values) -> list[str]:
    return [v.value for v in values if type(v) is Constant and isinstance(v.value, str)]


# Objects and classes


@_models(*_SPECIAL_METHODS)
def _special(use: _Call) -> Values:
    given = use.arguments.positional if use.name == "print" else [use.arguments.at(0)]
    for instance in _instances(NOTHING.union(*given)):
        protocols.first_special(use.at, instance, _SPECIAL_METHODS[use.name])
    return DATA


@_models("super")
def _super(use: _Call) -> Values:
    scope: Scope | None = use.at
    while scope is not None and scope.cls is None:
        scope = scope.parent
    named = [each for each in use.arguments.at(0) if type(each) is Class]
    starts = named or ([scope.cls] if scope and scope.cls else [])
    return frozenset({use.at.program.intern(Super, cls.receiver, cls) for cls in starts})


@_models("type")
def _type(use: _Call) -> Values:
    return NOTHING.union(*[classes.type_of(use.at, v) for v in _instances(use.arguments.at(0))])


@_models("type.__call__")
def _construct(use: _Call) -> Values:
    given = Arguments(use.arguments.positional[1:], use.arguments.keywords)
    made = (each for each in use.arguments.at(0) if isinstance(each, (Class, TypeOf)))
    return NOTHING.union(*[calls.construct(use.at, use.site, cls, given, "call") for cls in made])


@_models("object.__new__")
def _new(use: _Call) -> Values:
    return frozenset({v.instance for v in use.arguments.at(0) if isinstance(v, (Class, TypeOf))})


@_models("isinstance", "issubclass")
def _check_class(use: _Call) -> Values:
    hook = "__instancecheck__" if use.name == "isinstance" else "__subclasscheck__"
    given = use.arguments.at(1)
    tuples = (containers.everything(use.at, each) for each in given if type(each) is Container)
    for cls in given.union(*tuples):
        if type(cls) is Class and cls.metaclass:
            calls.trigger(use.at, cls.metaclass.instance, hook)
    return DATA


@_models("getattr", "hasattr")
def _get_attribute(use: _Call) -> Values:
    at, owners, keys = use.at, use.arguments.at(0), use.arguments.at(1)
    names = _names(keys)
    prefixes = tuple(key.prefix for key in keys if type(key) is Constant and key.prefix)
    if prefixes:
        names += sorted({n for each in owners for n in _listing(each) if n.startswith(prefixes)})
    if not names:
        for instance in _instances(owners):
            calls.trigger(at, instance, "__getattr__")
    found = use.arguments.at(2).union(*[attributes.load(at, owners, name) for name in names])
    return found if use.name == "getattr" else DATA


def _listing(owner: Value) -> list[str]:
    if type(owner) is Module:
        return list(owner.top.code.body.locals)
    if type(owner) is not Instance:
        return []
    below = [] if owner.is_exact else [str(k) for k, v in owner.cls.overriders.items() if v.values]
    return below + [name for cls in owner.cls.mro for name in cls.code.body.locals]


@_models("setattr")
def _set_attribute(use: _Call) -> Values:
    owners = use.arguments.at(0)
    for instance in _instances(owners):
        calls.trigger(use.at, instance, "__setattr__")
    for name in _names(use.arguments.at(1)):
        attributes.store(use.at, owners, name, use.arguments.at(2))
    return NOTHING


@_models("object.__setattr__")
def _set_directly(use: _Call) -> Values:
    for instance in _instances(use.arguments.at(0)):
        for name in _names(use.arguments.at(1)):
            attributes.store_directly(use.at, instance, name, use.arguments.at(2))
    return NOTHING


@_models("copy.copy", "copy.deepcopy", "dataclasses.replace", "weakref.proxy")
def _copy(use: _Call) -> Values:
    return use.arguments.at(0)


@_models("importlib.import_module")
def _import(use: _Call) -> Values:
    return frozenset(filter(None, map(use.at.program.load, _names(use.arguments.at(0)))))


# Functions


def _descriptor(at: Activation, site: Hashable, kind: DescriptorKind, wrapped: Values) -> Values:
    made = at.once((site, kind), lambda: Descriptor(kind, Cell()))
    made.wrapped.add(wrapped)
    return frozenset({made})


@_models("staticmethod", "classmethod")
def _method_kind(use: _Call) -> Values:
    is_static = use.name == "staticmethod"
    return _descriptor(use.at, use.site, "static" if is_static else "class", use.arguments.at(0))


@_models("property", "functools.cached_property", "abc.abstractproperty")
def _property(use: _Call) -> Values:
    at, site, _, arguments = use
    getter = _descriptor(at, site, "getter", arguments.keywords.get("fget", arguments.at(0)))
    setters = arguments.keywords.get("fset", arguments.at(1))
    return getter | _descriptor(at, site, "setter", setters) if setters else getter


@_models("functools.partial", "types.MethodType")
def _partial(use: _Call) -> Values:
    made, arguments = use.at.once(use.site, Partial), use.arguments
    for key, values in (*enumerate(arguments.positional[1:]), *arguments.keywords.items()):
        made.arguments[key].add(objects(values))
    made.callees.add(objects(arguments.at(0)))
    return frozenset({made})


@_models("functools.wraps", "functools.lru_cache", "functools.update_wrapper")
def _same_function(use: _Call) -> Values:
    given = NOTHING if use.name == "wraps" else callables(use.arguments.at(0))
    return given or use.at.program.external("builtins.identity")


@_models("identity")
def _identity(use: _Call) -> Values:
    return use.arguments.at(0)


@_models("dataclasses.field")
def _field(use: _Call) -> Values:
    factories = use.arguments.keywords.get("default_factory", NOTHING)
    made = calls.call(use.at, use.site, factories, Arguments([]), "implicit")
    return made | use.arguments.keywords.get("default", NOTHING)


# Iteration


def _elements(use: _Call) -> list[Values]:
    return [protocols.iterate(use.at, values) for values in use.arguments.positional]


def _apply(use: _Call, functions: Values, *operands: Values) -> Values:
    return calls.call(
        use.at, (use.site, "applied"), functions, Arguments(list(operands)), "implicit"
    )


@_models("list", "tuple", "set", "frozenset", "sorted", "reversed", "collections.deque")
@_models("itertools.chain", "itertools.cycle", "itertools.islice")
def _collect(use: _Call) -> Values:
    elements = NOTHING.union(*_elements(use))
    _apply(use, use.arguments.keywords.get("key", NOTHING), elements)
    return containers.holding(use.at, use.site, elements)


@_models("itertools.chain.from_iterable")
def _flatten(use: _Call) -> Values:
    inner = protocols.iterate(use.at, NOTHING.union(*_elements(use)))
    return containers.holding(use.at, use.site, inner)


@_models("min", "max", "sum", "any", "all", "random.choice")
def _choose(use: _Call) -> Values:
    is_several = use.name in ("min", "max") and len(use.arguments.positional) > 1
    options = use.arguments.positional if is_several else _elements(use)[:1]
    chosen = NOTHING.union(*options)
    _apply(use, use.arguments.keywords.get("key", NOTHING), chosen)
    return DATA if use.name in ("any", "all") else chosen


@_models("dict", "collections.OrderedDict", "collections.defaultdict")
def _dictionary(use: _Call) -> Values:
    made = containers.new(use.at, use.site, is_mapping=True)
    if use.name == "defaultdict":
        containers.fill(made, None, _apply(use, use.arguments.at(0)))
    containers.call_method(use.at, use.site, made, "update", use.arguments)
    return frozenset({made})


@_models("zip", "enumerate", "itertools.product", "itertools.zip_longest")
def _rows(use: _Call) -> Values:
    columns = [DATA, *_elements(use)[:1]] if use.name == "enumerate" else _elements(use)
    if not use.arguments.rest:
        return containers.holding(use.at, use.site, containers.row(use.at, (use.site, 0), columns))
    mixed = protocols.iterate(use.at, use.arguments.rest).union(*columns)
    return containers.holding(use.at, use.site, containers.holding(use.at, (use.site, 1), mixed))


@_models("map", "filter", "functools.reduce")
def _map(use: _Call) -> Values:
    functions = callables(use.arguments.everything()) or use.arguments.at(0)
    columns = _elements(use)[1:]
    if use.name == "reduce":
        return _apply(use, functions, *columns[:1], *columns[:1])
    results = _apply(use, functions, *columns)
    return containers.holding(
        use.at, use.site, results if use.name == "map" else NOTHING.union(*columns)
    )


@_models("iter")
def _iterator(use: _Call) -> Values:
    given = use.arguments.at(0)
    started = [calls.special(use.at, each, "__iter__") or NOTHING for each in _instances(given)]
    return frozenset([each for each in given if type(each) is Container]).union(*started)


@_models("next")
def _next(use: _Call) -> Values:
    return protocols.advance(use.at, use.arguments.at(0)) | use.arguments.at(1)
