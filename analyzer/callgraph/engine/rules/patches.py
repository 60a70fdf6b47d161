"""Methods that are wrapped after their class is made, as `__init_subclass__` often does.

In `cls.run = logged(cls.run)`, `cls` stands for every subclass at once. So nothing is replaced:
the wrapper is noted with the base class, and calls of `run` are then led through it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from everycall.analyzer.callgraph.engine.cells import NOTHING, Values
from everycall.analyzer.callgraph.engine.program import Activation, Patch, Program, WideUse
from everycall.analyzer.callgraph.engine.rules import classes, containers
from everycall.analyzer.callgraph.engine.values import (
    Class,
    Container,
    Function,
    Instance,
    Method,
    Owners,
    Scope,
    TypeOf,
)

#: The name of a `Method` that stands for whichever one a loop over a class's members has come to.
ANY = "*"
_DEEPEST_WRAPPING = 3


class Route(NamedTuple):
    """The way that a call of a method takes."""

    wrappers: Values
    #: Whether the call may also go straight to the receiver's method, and to its overrides.
    keeps_own: bool
    keeps_overrides: bool


def any_method(at: Activation, owner: Class | TypeOf) -> Values:
    """A member whose name is computed. It is followed only where it may be put back, wrapped."""
    return _any_method(at, owner.instance) if at.code.body.calls_setattr else NOTHING


def _any_method(at: Activation, instance: Instance) -> Values:
    return frozenset({at.program.intern(Method, instance, ANY, None, True)})


def namespace(at: Activation, owner: Class | TypeOf) -> Values:
    """`vars(cls)`"""
    return _namespace(at, owner.instance, any_method(at, owner))


def namespace_for_metaclass(cls: Class) -> Values:
    """The members of a class that is being made. All classes of a hierarchy share one value."""
    root = next(each for each in reversed(cls.mro) if each.metaclass is cls.metaclass)
    assert isinstance(root.scope, Activation)
    return _namespace(root.scope, root.any_instance, _any_method(root.scope, root.any_instance))


def _namespace(at: Activation, instance: Instance, members: Values) -> Values:
    made = at.once(
        (instance, ANY), lambda: Container(is_mapping=True, is_frozen=True, members_of=instance)
    )
    containers.fill(made, None, members)
    return frozenset({made})


def note(at: Activation, cls: Class, names: list[str], values: Values) -> bool:
    """Remember those of the assigned values that wrap a method of the class. True if any does.

    `names` is empty if the name that they are assigned to is computed.
    """
    found = [
        Patch(name, wrapper, original)
        for wrapper in sorted(values)
        if type(wrapper) is Function
        for original in _enclosed(at, wrapper, _DEEPEST_WRAPPING)
        for name in names or (None,)
        if original.receiver.cls is cls and (name is None or original.name in (name, ANY))
    ]
    for patch in found:
        if patch not in at.program.patches.setdefault(cls, []):
            at.program.patches[cls].append(patch)
            for each in (cls, *cls.descendants):
                each.shape.wake()
    return bool(found)


def _enclosed(at: Activation, wrapper: Function, depth: int) -> Iterator[Method]:
    """The methods that a closure, or one that it wraps, has taken from a class."""
    scope: Scope | None = wrapper.parent
    while scope and scope.code.kind in ("function", "method"):
        for name in sorted(scope.code.body.captured & scope.code.body.locals):
            for value in sorted(scope.variables[name].read(at)):
                if type(value) is Method and value.through_class:
                    yield value
                elif type(value) is Function and value is not wrapper and depth:
                    yield from _enclosed(at, value, depth - 1)
        scope = scope.parent


def route(program: Program, method: Method) -> Route | None:
    """None if no wrapper stands in the way."""
    receiver, name = method.receiver, method.name
    order = method.after.mro[1:] if method.after else receiver.cls.mro
    found = [
        patch for base in order for patch in program.patches.get(base, ()) if _covers(patch, name)
    ]
    if not found or any(patch.original is method for patch in found):
        return None
    supplier = Owners(order)[name]
    is_own_wrapped = any(_is_wrapped(patch, order[0], supplier) for patch in found)
    has_overrides = not (receiver.is_exact or method.after) and order[0].overriders[name].values
    if not (is_own_wrapped or has_overrides):
        return None
    # Code that wraps whatever it finds passes over private names about as often as not.
    is_unsure = name[0] == "_" != name[1:2] and all(_name_of(patch) == ANY for patch in found)
    wrappers = frozenset(patch.wrapper for patch in found)
    return Route(wrappers, is_unsure or not is_own_wrapped, is_unsure)


def _name_of(patch: Patch) -> str:
    return patch.name or patch.original.name


def _covers(patch: Patch, name: str) -> bool:
    if _name_of(patch) == ANY:
        return name[:2] != "__" or name == "__call__"
    return _name_of(patch) == name


def _is_wrapped(patch: Patch, cls: Class, supplier: Class | None) -> bool:
    """Whether the patch touches the member that `supplier` gives to `cls`."""
    patched: Instance = patch.original.receiver
    base = patched.cls
    spared = base.mro if patched is base.receiver else base.mro[1:]  # hooks see only subclasses
    if patch.original.name == ANY:
        return supplier is not None and supplier not in spared
    return supplier is not None and cls not in spared


def callees(program: Program, wide: WideUse) -> Iterator[Function]:
    """The functions that a use of many members at once may run."""
    if wide.name != ANY:
        yield from classes.overrides(wide)
        return
    for patch in program.patches.get(wide.cls, ()):
        for cls in (wide.cls, *wide.cls.descendants) if patch.original.name == ANY else ():
            for name, cell in list(cls.scope.variables.items()):
                is_method = type(name) is str and name not in cls.code.hints
                if is_method and _covers(patch, str(name)) and _is_wrapped(patch, cls, cls):
                    yield from (each for each in cell.values if type(each) is Function)
