"""The class hierarchy: method resolution order, overrides, and the fields of instances."""

from collections.abc import Iterator

from everycall.analyzer.callgraph.engine.cells import ASSIGNED, NOTHING, Cell, Values
from everycall.analyzer.callgraph.engine.program import Activation, Use, WideUse
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import (
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Owners,
    TypeOf,
)

#: Each class remembers its whole ancestry, so a generated chain must not go on for ever.
_LONGEST_MRO = 100
#: Values pass between a call site and its callees only if they are no more than this.
MOST_CALLEES = 12
_MOST_ALTERNATIVES = 24


def inherit(cls: Class, bases: list[Values], metaclasses: Values) -> None:
    """Place a class in the hierarchy, or move it if more has been learned about its bases."""
    known = [base for values in bases for base in sorted(values) if type(base) is Class]
    parents = tuple(dict.fromkeys(base for base in known if cls not in base.mro))
    foreign = [base.name for values in bases for base in values if type(base) is External]
    cls.foreign_bases = tuple(foreign) + tuple(name for b in parents for name in b.foreign_bases)
    own = next((each for each in metaclasses if type(each) is Class), None)
    cls.metaclass = own or next((base.metaclass for base in parents if base.metaclass), None)
    for metaclass in own.mro if own else ():
        metaclass.users.insist(cls)
    if parents != cls.bases:
        cls.bases = parents
        _link(cls)


def add_member(cls: Class, name: str, values: Values) -> None:
    """Give a class a member that is assigned to it from outside its body."""
    cls.scope.variables[name].add(values)
    if name not in cls.code.body.locals:
        cls.code.body.locals.add(name)
        for ancestor in cls.mro[1:]:
            ancestor.overriders[name].insist(cls)
        for each in (cls, *cls.descendants):
            each.owners.pop(name, None)
            each.shape.wake()


def _link(cls: Class) -> None:
    cls.mro = (cls, *_merge([list(base.mro) for base in cls.bases] + [list(cls.bases)]))
    cls.mro = cls.mro[:_LONGEST_MRO]
    cls.owners = Owners(cls.mro)
    cls.shape.wake()
    cls.fields.clear()
    for ancestor in cls.mro[1:]:
        ancestor.descendants[cls] = None
        if len(cls.bases) > 1:
            ancestor.mixed.insist(cls)
        for supplier in cls.mro if len(cls.bases) > 1 else (cls,):
            if supplier not in ancestor.mro:
                _reveal(cls, supplier, ancestor)
    for heir in [each for each in cls.descendants if cls in each.bases]:
        _link(heir)


def _reveal(cls: Class, supplier: Class, ancestor: Class) -> None:
    """Tell an ancestor of `cls` about the members and fields that `supplier` gives to `cls`."""
    for name in _declared(supplier):
        if supplier is cls or cls.owners[name] in (supplier, None):
            ancestor.overriders[name].insist(supplier)
    if ancestor not in supplier.seen_by:
        supplier.seen_by[ancestor] = None
        for key, cell in supplier.assigned.items():
            ancestor.fields_below[key].add(cell.values)


def _declared(cls: Class) -> list[str]:
    return sorted(cls.code.body.locals.union(cls.code.hints))


def _merge(orders: list[list[Class]]) -> list[Class]:
    """C3 linearization, which takes the first candidate where Python would refuse the class."""
    merged: list[Class] = []
    while orders := [order for order in orders if order]:
        heads = (order[0] for order in orders)
        head = next((h for h in heads if not any(h in o[1:] for o in orders)), orders[0][0])
        merged.append(head)
        orders = [[each for each in order if each is not head] for order in orders]
    return merged


def suppliers(
    at: Activation, receiver: Instance, name: str, after: Class | None, use: Use
) -> tuple[Class | None, Values]:
    """The class that supplies a member, and those that supply it in subclasses instead.

    When those are many, as for `forward`, the use is only noted, and becomes edges at the end.
    No values pass: every layer's result would seem to come out of every other layer.
    """
    cls = receiver.cls
    cls.shape.read(at)
    if after is None:
        if receiver.is_exact:
            return cls.owners[name], NOTHING
        overriders = cls.overriders[name]
        if receiver.is_foreign and cls.owners[name]:
            return cls.owners[name], _own_overriders(overriders.read(at))
        if len(overriders.values) <= MOST_CALLEES:
            return cls.owners[name], overriders.read(at)
        at.wide_uses.append(WideUse(cls, name, use, at.line))
        return cls.owners[name], NOTHING
    declared = Owners(after.mro[1:])[name]
    # With several bases, what follows a class in the MRO depends on the subclass.
    mixed = (each for each in after.mixed.read(at) if type(each) is Class and after in each.mro)
    others = {Owners(each.mro[each.mro.index(after) + 1 :])[name] for each in mixed}
    return declared, frozenset([each for each in others if each and each is not declared])


def _own_overriders(overriders: Values) -> Values:
    """For a value known only as, say, some `nn.Module`: the few overrides in the analyzed code.

    Which of the dependency's own subclasses have been read is an accident.
    """
    if len(overriders) > MOST_CALLEES:
        return NOTHING
    return frozenset(
        each for each in overriders if type(each) is Class and not each.scope.module.is_outline
    )


def overrides(wide: WideUse) -> Iterator[Function]:
    """The functions of subclasses that a use of a member may run."""
    for cls in wide.cls.overriders[wide.name].values:
        assert type(cls) is Class
        for member in cls.scope.variables[wide.name].values:
            functions = frozenset({member}) if wide.use == "call" else NOTHING
            if type(member) is Descriptor:
                use = "call" if member.kind in ("static", "class") else member.kind
                functions = member.wrapped.values if use == wide.use else NOTHING
            yield from (f for f in functions if type(f) is Function and is_implemented(f))


def is_implemented(function: Function) -> bool:
    return not (function.code.is_abstract or function.code.refuses)


def is_widely_overridden(receiver: Instance, name: str) -> bool:
    return not receiver.is_exact and len(receiver.cls.overriders[name].values) > MOST_CALLEES


def assign_field(cls: Class, name: str, values: Values) -> None:
    cell = cls.assigned[name]
    before = cell.values
    cell.add(values)
    if cell.values is not before:
        for ancestor in cls.seen_by:
            ancestor.fields_below[name].add(cell.values)
        for each in (cls, *cls.descendants):
            if name in each.fields:
                each.fields[name].add(cell.values)


def field(at: Activation, receiver: Instance, name: str) -> Values:
    """What has been assigned to an attribute, of the instance or from outside to its class."""
    cls = receiver.cls
    if receiver.own is not None and name in receiver.own:
        return receiver.own[name].read(at)
    if (cell := cls.fields.get(name)) is None:
        cell = cls.fields[name] = Cell()
        for each in cls.mro:
            if name in each.assigned:
                cell.add(each.assigned[name].values)
    found = cell.read(at)
    if not receiver.is_exact and (below := cls.fields_below[name].read(at)):
        found = found | below
    # Every function that any record of this class holds is not an answer to "which one is this?".
    is_vague = len(found) > _MOST_ALTERNATIVES and receiver is receiver.cls.any_instance
    return ASSIGNED if is_vague and is_record(receiver.cls) else found


def field_hint(cls: Class, name: str) -> tuple[Class, ir.TypeHint] | None:
    for each in cls.mro:
        if name in each.code.hints:
            return each, each.code.hints[name]
    return None


def record_fields(cls: Class) -> list[str]:
    """The parameters of a generated `__init__`, as of a dataclass or a named tuple."""
    names = (
        name
        for each in reversed(cls.mro)
        for name, hint in each.code.hints.items()
        if not hint.name.endswith(("ClassVar", "KW_ONLY"))
    )
    return list(dict.fromkeys(names))


def is_record(cls: Class) -> bool:
    """Whether the constructor is made from the annotated fields."""
    for each in cls.mro:
        if "__init__" in each.code.body.locals:
            return False
        if "dataclass" in each.code.decorators:
            return True
    return any(each.code.hints for each in cls.mro)


def type_of(at: Activation, instance: Instance) -> Values:
    return frozenset({instance.cls if instance.is_exact else at.program.intern(TypeOf, instance)})


def made_by(at: Activation, metaclass: Class) -> Values:
    users = metaclass.users.read(at)
    return NOTHING.union(*[type_of(at, each.any_instance) for each in users if type(each) is Class])


def are_traced(values: Values) -> bool:
    """Whether there are only objects that are told apart by where they were made."""
    for value in values:
        if type(value) is not Instance or value.own is None:
            return False
    return bool(values)


def narrowed(values: Values, tested: Values, is_instance: bool) -> Values:
    """What a variable holds once `isinstance` with these classes has given this answer."""
    known = [each for each in tested if type(each) is Class]
    if not known:
        return values
    passing = [v for v in values if type(v) is Instance and any(c in v.cls.mro for c in known)]
    if not is_instance:
        return values.difference(passing) if len(tested) == 1 else values
    met = {ancestor for each in passing for ancestor in each.cls.mro}
    # The variable may hold more than is known.
    guessed = [] if are_traced(values) else [cls.any_instance for cls in known if cls not in met]
    return frozenset(passing + guessed) if len(known) == len(tested) else values.union(guessed)
