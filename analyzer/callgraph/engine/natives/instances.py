"""Models of the built-ins that make, inspect and change objects, classes and modules."""

import contextlib
import importlib.util
import itertools

from everycall.analyzer.callgraph.engine.cells import (
    DATA,
    NOTHING,
    Constant,
    Value,
    Values,
    constant_names,
)
from everycall.analyzer.callgraph.engine.natives.registry import Models, NativeCall
from everycall.analyzer.callgraph.engine.rules import (
    attributes,
    calls,
    classes,
    containers,
    names,
    patches,
    protocols,
)
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Container,
    Instance,
    Module,
    Scope,
    Super,
    TypeOf,
)

models = Models()

_SPECIAL_METHODS = {
    "len": ("__len__",), "repr": ("__repr__",), "str": ("__str__", "__repr__"),
    "print": ("__str__", "__repr__"), "format": ("__format__", "__str__", "__repr__"),
    "bool": ("__bool__", "__len__"), "int": ("__int__", "__index__"), "float": ("__float__",),
    "complex": ("__complex__",), "bytes": ("__bytes__",), "hash": ("__hash__",),
    "abs": ("__abs__",), "round": ("__round__",), "divmod": ("__divmod__",), "pow": ("__pow__",),
    "dir": ("__dir__",), "delattr": ("__delattr__",),
}  # fmt: skip


def _instances(values: Values) -> list[Instance]:
    return [value for value in values if type(value) is Instance]


@models.of(*_SPECIAL_METHODS)
def _special(use: NativeCall) -> Values:
    given = use.arguments.positional if use.name == "print" else [use.arguments.at(0)]
    for instance in _instances(NOTHING.union(*given)):
        protocols.first_special(use.at, instance, _SPECIAL_METHODS[use.name])
    return DATA


@models.of("super")
def _super(use: NativeCall) -> Values:
    scope: Scope | None = use.at
    while scope is not None and scope.cls is None:
        scope = scope.parent
    named = [each for each in use.arguments.at(0) if type(each) is Class]
    starts = named or ([scope.cls] if scope and scope.cls else [])
    return frozenset({use.at.program.intern(Super, cls.receiver, cls) for cls in starts})


@models.of("type")
def _type(use: NativeCall) -> Values:
    return NOTHING.union(*[classes.type_of(use.at, v) for v in _instances(use.arguments.at(0))])


@models.of("type.__call__")
def construct(use: NativeCall) -> Values:
    given = Arguments(use.arguments.positional[1:], use.arguments.keywords)
    made = (each for each in use.arguments.at(0) if isinstance(each, (Class, TypeOf)))
    return NOTHING.union(*[calls.construct(use.at, use.site, cls, given, "call") for cls in made])


@models.of("object.__new__")
def _new(use: NativeCall) -> Values:
    return frozenset({v.instance for v in use.arguments.at(0) if isinstance(v, (Class, TypeOf))})


@models.of("isinstance", "issubclass")
def _check_class(use: NativeCall) -> Values:
    hook = "__instancecheck__" if use.name == "isinstance" else "__subclasscheck__"
    given = use.arguments.at(1)
    tuples = (containers.everything(use.at, each) for each in given if type(each) is Container)
    for cls in given.union(*tuples):
        if type(cls) is Class and cls.metaclass:
            calls.trigger(use.at, cls.metaclass.instance, hook)
    return DATA


@models.of("getattr", "hasattr")
def _get_attribute(use: NativeCall) -> Values:
    at, owners, keys = use.at, use.arguments.at(0), use.arguments.at(1)
    wanted = constant_names(keys)
    prefixes = tuple(key.prefix for key in keys if type(key) is Constant and key.prefix)
    if prefixes:
        wanted += sorted({n for each in owners for n in _listing(each) if n.startswith(prefixes)})
    found = use.arguments.at(2)
    for owner in () if wanted else owners:
        if type(owner) is Instance:
            calls.trigger(at, owner, "__getattr__")
        elif type(owner) is Class or type(owner) is TypeOf:
            found |= patches.any_method(at, owner)
    for instance in _instances(owners) if use.name == "hasattr" else ():
        if not all(instance.cls.owners[name] for name in wanted):
            calls.trigger(at, instance, "__getattr__")  # It is asked because it may be missing.
    found = found.union(*[attributes.load(at, owners, name) for name in wanted])
    return found if use.name == "getattr" else DATA


def _listing(owner: Value) -> list[str]:
    if type(owner) is Module:
        return list(owner.top.code.body.locals)
    if type(owner) is not Instance:
        return []
    below = [] if owner.is_exact else [str(k) for k, v in owner.cls.overriders.items() if v.values]
    return below + [name for cls in owner.cls.mro for name in cls.code.body.locals]


@models.of("setattr")
def _set_attribute(use: NativeCall) -> Values:
    owners, keys, values = map(use.arguments.at, range(3))
    for owner in owners:
        if type(owner) is Instance:
            calls.trigger(use.at, owner, "__setattr__")
        elif isinstance(owner, (Class, TypeOf)) and not constant_names(keys):
            patches.note(use.at, owner.instance.cls, [], values)
    for name in constant_names(keys):
        attributes.store(use.at, owners, name, values)
    return NOTHING


@models.of("vars", "inspect.getmembers")
def _members(use: NativeCall) -> Values:
    at, given = use.at, use.arguments.at(0)
    owners = [each for each in given if isinstance(each, (Class, TypeOf))]
    if use.name == "vars":
        modules = frozenset([each for each in given if type(each) is Module])
        return modules.union(*[patches.namespace(at, each) for each in owners])
    members = NOTHING.union(*[patches.any_method(at, each) for each in owners])
    return containers.holding(at, use.site, containers.row(at, (use.site, 0), [DATA, members]))


@models.of("globals")
def _globals(use: NativeCall) -> Values:
    return frozenset({use.at.module})  # which can be subscripted like its `__dict__`


@models.of("object.__setattr__")
def set_directly(use: NativeCall) -> Values:
    for instance in _instances(use.arguments.at(0)):
        for name in constant_names(use.arguments.at(1)):
            if use.at.code.name.endswith((".__init__", ".__post_init__")):
                instance.cls.stored.add(name)
            attributes.store_directly(use.at, instance, name, use.arguments.at(2))
    return NOTHING


@models.of("copy.copy", "copy.deepcopy", "dataclasses.replace", "weakref.proxy")
def _copy(use: NativeCall) -> Values:
    return use.arguments.at(0)


@models.of("importlib.import_module", "__import__")
def _import(use: NativeCall) -> Values:
    arguments, found = use.arguments, NOTHING
    packages = constant_names(arguments.keywords.get("package", arguments.at(1))) or [""]
    gives_top = use.name == "__import__" and not (
        arguments.at(3) or "fromlist" in arguments.keywords
    )
    for name, package in itertools.product(constant_names(arguments.at(0)), packages):
        with contextlib.suppress(ImportError):
            name = importlib.util.resolve_name(name, package)
            found |= names.imported(use.at, name.partition(".")[0] if gives_top else name, None)
    return found
