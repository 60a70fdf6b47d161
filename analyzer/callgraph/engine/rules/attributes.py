"""Reading and writing attributes, with the properties, descriptors and hooks that this runs."""

from analyzer.callgraph.engine.cells import (
    ASSIGNED,
    DATA,
    NOTHING,
    Constant,
    Value,
    Values,
    objects,
)
from analyzer.callgraph.engine.program import Activation
from analyzer.callgraph.engine.rules import calls, classes, hints, names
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
    Super,
    TypeOf,
    callables,
)
from analyzer.callgraph.sources import Extent

_LONGEST_EXTERNAL_NAME = 6
# Bases that add no methods, so that an unknown attribute cannot be theirs.
_MARKERS = ("builtins.object", "typing.Generic", "typing.Protocol", "abc.ABC")


def load(at: Activation, owners: Values, name: str) -> Values:
    if len(owners) == 1:
        (owner,) = owners
        return _load(at, owner, name)
    return NOTHING.union(*[_load(at, owner, name) for owner in owners])


def _load(at: Activation, owner: Value, name: str) -> Values:
    if type(owner) is Instance:
        return _of_instance(at, owner, name)
    if type(owner) is Module:
        found = names.member(at, owner, name)
        at.uses.append(found)
        return found
    if type(owner) is Class or type(owner) is TypeOf:
        return _of_class(at, owner, name)
    if type(owner) is Container or type(owner) is Descriptor:
        return frozenset({at.program.intern(NativeMethod, owner, name)})
    if type(owner) is Super:
        found = _members(at, owner.receiver, name, owner.after, through_class=False)
        return found or frozenset({at.program.intern(NativeMethod, owner, name)})
    if type(owner) is External and owner.name.count(".") < _LONGEST_EXTERNAL_NAME:
        return at.program.external(f"{owner.name}.{name}")
    if type(owner) is Function:
        if name in ("__call__", "__wrapped__", "__func__"):
            return frozenset({owner})
        return owner.parent.variables[owner.code, name].read(at)
    return DATA if type(owner) is Constant else NOTHING


def _of_instance(at: Activation, receiver: Instance, name: str) -> Values:
    if name == "__class__":
        return classes.type_of(at, receiver)
    if name == "__dict__":
        return DATA
    if classes.owner(receiver.cls, "__getattribute__"):
        calls.trigger(at, receiver, "__getattribute__")
    members = _members(at, receiver, name, None, through_class=False)
    assigned = classes.field(at, receiver, name)
    found = members | assigned if members and assigned else members or assigned
    if receiver.own is None and (declared := classes.field_hint(receiver.cls, name)):
        found = found | hints.admitted(at, declared[0].scope.module, declared[1])
    if classes.owner(receiver.cls, name) is not None:
        return found
    if classes.owner(receiver.cls, "__getattr__") and _may_be_missing(receiver, assigned, members):
        if not objects(found):
            return calls.special(at, receiver, "__getattr__") or found
        calls.trigger(at, receiver, "__getattr__")
    return found or _inherited_from_outside(at, receiver.cls, name)


def _may_be_missing(receiver: Instance, assigned: Values, members: Values) -> bool:
    """Whether ordinary lookup may fail, so that `__getattr__` is asked.

    A class with both hooks usually keeps some of what is assigned out of `__dict__`, as
    `torch.nn.Module` does with parameters and modules. Plain data is assumed to stay there.
    """
    if not assigned:
        return not any(type(member) is Method for member in members)
    has_hook = classes.owner(receiver.cls, "__setattr__") is not None
    return has_hook and any(type(value) is Instance for value in assigned)


def _inherited_from_outside(at: Activation, cls: Class, name: str) -> Values:
    base = next((each for each in cls.foreign_bases if each not in _MARKERS), None)
    return at.program.external(f"{base}.{name}") if base and not at.program.importing else NOTHING


def _of_class(at: Activation, owner: Class | TypeOf, name: str) -> Values:
    receiver = owner.instance
    found = _members(at, receiver, name, None, through_class=True)
    if found or classes.owner(receiver.cls, name):
        return found
    if name == "__new__":
        return at.program.external("builtins.object.__new__")
    if name == "__subclasses__":
        return frozenset({at.program.intern(NativeMethod, owner, name)})
    if name[:2] == "__":
        return DATA
    metaclass = receiver.cls.metaclass
    return (
        classes.field(at, receiver, name)
        or (_of_instance(at, metaclass.instance, name) if metaclass else NOTHING)
        or _inherited_from_outside(at, receiver.cls, name)
    )


def _members(
    at: Activation, receiver: Instance, name: str, after: Class | None, *, through_class: bool
) -> Values:
    found: set[Value] = set()
    has_method = False
    for member, is_override in calls.candidates(at, receiver, name, "getter", after):
        if type(member) is Function:
            has_method = True
        elif type(member) is Descriptor:
            if member.kind in ("static", "class"):
                has_method = True
            elif through_class:
                found.add(member)
            elif member.kind == "getter":
                found |= _run_accessor(at, member, is_override, frozenset({receiver}))
        elif type(member) is Instance and classes.owner(member.cls, "__get__"):
            got = calls.special(at, member, "__get__", frozenset({receiver}))
            found |= got or {member}
        else:
            found.add(member)
    if has_method or (not found and classes.is_widely_overridden(receiver, name)):
        found.add(at.program.intern(Method, receiver, name, after, through_class))
    return frozenset(found)


def _run_accessor(
    at: Activation, accessor: Descriptor, is_override: bool, *given: Values
) -> Values:
    functions, arguments = accessor.wrapped.read(at), Arguments(list(given))
    return calls.call(at, accessor, functions, arguments, "override" if is_override else "implicit")


def store(at: Activation, owners: Values, name: str, values: Values) -> None:
    for owner in owners:
        if type(owner) is Instance:
            calls.trigger(at, owner, "__setattr__")
            store_directly(at, owner, name, values)
        elif type(owner) is Function:
            if len(owners) == 1:
                owner.parent.variables[owner.code, name].add(objects(values))
        elif type(owner) is Class or type(owner) is TypeOf:
            cls = owner.instance.cls
            if classes.owner(cls, name) is None and not callables(values):
                classes.assign_field(cls, name, objects(values) or ASSIGNED)
            elif type(owner) is Class and _is_lasting(at, owners, classes.owner(cls, name)):
                classes.add_member(cls, name, objects(values))
        elif type(owner) is Module:
            variable = owner.top.variables[name]
            if owner.extent is Extent.WHOLE and _is_lasting(at, owners, variable.values):
                variable.add(objects(values))


def _is_lasting(at: Activation, owners: Values, replaced: object) -> bool:
    """Whether to believe a patch of a class or module.

    When a function of a library replaces something, it is as a rule for a while, to trace or test.
    """
    is_library = at.program.sources.library is not None
    return len(owners) == 1 and not (replaced and at.function and is_library)


def store_directly(at: Activation, receiver: Instance, name: str, values: Values) -> None:
    """An assignment as `object.__setattr__` makes it."""
    values, is_intercepted = objects(values), False
    for member, is_override in calls.candidates(at, receiver, name, "setter"):
        if type(member) is Descriptor and member.kind == "setter":
            _run_accessor(at, member, is_override, frozenset({receiver}), values)
            is_intercepted |= not is_override
        elif type(member) is Instance and classes.owner(member.cls, "__set__"):
            calls.special(at, member, "__set__", frozenset({receiver}), values)
    if not is_intercepted:
        # Even data is noted: that a field is assigned at all decides whether `__getattr__` runs.
        classes.assign_field(receiver.cls, name, values or ASSIGNED)
        if receiver.own is not None and name in receiver.own:
            receiver.own[name].add(values)
