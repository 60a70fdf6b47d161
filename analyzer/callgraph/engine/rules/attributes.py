"""Reading and writing attributes, with the properties, descriptors and hooks that this runs."""

from everycall.analyzer.callgraph.engine.cells import (
    ASSIGNED,
    DATA,
    NOTHING,
    Constant,
    Value,
    Values,
    objects,
)
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import calls, classes, hints, names, patches
from everycall.analyzer.callgraph.engine.values import (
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

_LONGEST_EXTERNAL_NAME = 6
# Bases that add no methods, so that an unknown attribute cannot be theirs.
_MARKERS = ("builtins.object", "typing.Generic", "typing.Protocol", "abc.ABC")
_DATA_BASES = frozenset({"builtins.tuple", "builtins.str", "builtins.int", "enum.Enum"})


def load(at: Activation, owners: Values, name: str) -> Values:
    found = NOTHING
    for owner in owners:
        if type(owner) is not Instance:
            values = _load(at, owner, name)
        elif owner.is_foreign:
            values = at.recall(_of_instance, owner, name) or NOTHING
        else:
            values = _of_instance(at, owner, name)
        found = found | values if found else values
    return found


def _load(at: Activation, owner: Value, name: str) -> Values:
    if type(owner) is Module:
        found = names.member(at, owner, name)
        if owner.is_whole and "__getattr__" in owner.top.code.body.locals:
            found = _of_lazy_module(at, owner, name, found)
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
        if name == "__get__":
            return frozenset({at.program.intern(NativeMethod, owner, name)})
        return owner.parent.variables[owner.code, name].read(at)
    return DATA if type(owner) is Constant else NOTHING


def _of_lazy_module(at: Activation, module: Module, name: str, found: Values) -> Values:
    if name in module.top.code.body.locals or any(type(each) is not External for each in found):
        return found
    hook = names.member(at, module, "__getattr__")
    given = Arguments([frozenset({at.program.intern(Constant, name)})])
    return calls.call(at, (module, name), hook, given, "implicit") or found


def _of_instance(at: Activation, receiver: Instance, name: str) -> Values:
    if name == "__class__":
        return classes.type_of(at, receiver)
    if name == "__dict__":
        return DATA
    if receiver.cls.owners["__getattribute__"]:
        calls.trigger(at, receiver, "__getattribute__")
    members = _members(at, receiver, name, None, through_class=False)
    assigned = classes.field(at, receiver, name)
    found = members | assigned if members and assigned else members or assigned
    if receiver.own is None and (declared := classes.field_hint(receiver.cls, name)):
        found = found | hints.admitted(at, declared[0].scope.module, declared[1])
    if receiver.cls.owners[name] is not None:
        return found
    if receiver.cls.owners["__getattr__"] and _may_be_missing(receiver, name, assigned, members):
        if not objects(found):
            return calls.special(at, receiver, "__getattr__") or found
        calls.trigger(at, receiver, "__getattr__")
    return found or _inherited_from_outside(at, receiver.cls, name)


def _may_be_missing(receiver: Instance, name: str, assigned: Values, members: Values) -> bool:
    """Whether ordinary lookup may fail, so that `__getattr__` is asked.

    A class with both hooks usually keeps some of what is assigned out of `__dict__`, as
    `torch.nn.Module` does with parameters and modules. Plain data is assumed to stay there.
    """
    if not assigned:
        return Method not in map(type, members)
    cls = receiver.cls
    if not cls.owners["__setattr__"] or any(name in each.stored for each in cls.mro):
        return False
    return any(
        type(v) is Instance and _DATA_BASES.isdisjoint(v.cls.foreign_bases) for v in assigned
    )


def _inherited_from_outside(at: Activation, cls: Class, name: str) -> Values:
    base = next((each for each in cls.foreign_bases if each not in _MARKERS), None)
    return at.program.external(f"{base}.{name}") if base and not at.program.importing else NOTHING


def _of_class(at: Activation, owner: Class | TypeOf, name: str) -> Values:
    receiver = owner.instance
    found = _members(at, receiver, name, None, through_class=True)
    if found or receiver.cls.owners[name]:
        return found
    if name == "__new__":
        return at.program.external("builtins.object.__new__")
    if name == "__subclasses__":
        return frozenset({at.program.intern(NativeMethod, owner, name)})
    if name[:2] == "__":
        return patches.namespace(at, owner) if name == "__dict__" else DATA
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
            # The default of a dataclass's field is copied to the instance, and so is not bound.
            if member.parent.cls is None and _is_record_field(receiver.cls, name):
                found.add(member)
            else:
                has_method = True
        elif type(member) is Descriptor:
            if member.kind in ("static", "class"):
                has_method = True
            elif through_class:
                found.add(member)
            elif member.kind == "getter" and not (is_override and _is_stored(receiver, name)):
                found |= _run_accessor(at, member, is_override, frozenset({receiver}))
        elif type(member) is Instance and member.cls.owners["__get__"]:
            given = NOTHING if through_class else frozenset({receiver})
            got = calls.special(at, member, "__get__", given, classes.type_of(at, receiver))
            found |= got or {member}
        else:
            found.add(member)
    if has_method or (not found and classes.is_widely_overridden(receiver, name)):
        found.add(at.program.intern(Method, receiver, name, after, through_class))
    return frozenset(found)


def _is_record_field(cls: Class, name: str) -> bool:
    return classes.field_hint(cls, name) is not None and classes.is_record(cls)


def _is_stored(receiver: Instance, name: str) -> bool:
    """Whether it is a dependency's field, as `Tensor.shape`, which a subclass rarely computes."""
    return receiver.is_foreign and classes.field_hint(receiver.cls, name) is not None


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
            replaced = owner.instance.cls.owners[name]
            _store_on_class(at, owner, name, values, _is_lasting(at, owners, replaced))
        elif type(owner) is Module:
            variable = owner.top.variables[name]
            if owner.is_whole and _is_lasting(at, owners, variable.values):
                variable.add(objects(values))


def _store_on_class(
    at: Activation, owner: Class | TypeOf, name: str, values: Values, is_lasting: bool
) -> None:
    cls = owner.instance.cls
    may_wrap = is_lasting or at.is_copy or type(owner) is TypeOf
    if may_wrap and patches.note(at, cls, [name], values):
        return
    has_descriptor = type(owner) is Class and any(map(_is_descriptor, values))
    if type(owner) is TypeOf and at.code.name.endswith(".__init_subclass__"):
        classes.add_member(cls, name, objects(values))  # Each subclass gets it, as if inherited.
    elif cls.owners[name] is None and not (callables(values) or (is_lasting and has_descriptor)):
        classes.assign_field(cls, name, objects(values) or ASSIGNED)
    elif is_lasting and type(owner) is Class:
        classes.add_member(cls, name, objects(values))


def _is_descriptor(value: Value) -> bool:
    if type(value) is Instance:
        return any(value.cls.owners[hook] for hook in ("__get__", "__set__"))
    return type(value) is Descriptor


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
        elif type(member) is Instance and member.cls.owners["__set__"]:
            calls.special(at, member, "__set__", frozenset({receiver}), values)
    if not is_intercepted:
        # Even data is noted: that a field is assigned at all decides whether `__getattr__` runs.
        classes.assign_field(receiver.cls, name, values or ASSIGNED)
        if receiver.own is not None and (values or name in receiver.own):
            receiver.own[name].add(values)


def delete(at: Activation, owners: Values, name: str) -> None:
    for owner in owners:
        if type(owner) is not Instance:
            continue
        calls.trigger(at, owner, "__delattr__")
        for member, is_override in calls.candidates(at, owner, name, "deleter"):
            if type(member) is Descriptor and member.kind == "deleter":
                _run_accessor(at, member, is_override, frozenset({owner}))
            elif type(member) is Instance:
                calls.special(at, member, "__delete__", frozenset({owner}))
