"""The syntax that calls special methods: iteration, subscripts, operators and `with`."""

from collections.abc import Hashable

from everycall.analyzer.callgraph.engine.cells import (
    NOTHING,
    Value,
    Values,
    constant_names,
    objects,
)
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import calls, classes, containers, names, patches
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import Class, Container, External, Instance, Module

_JOINS = ("__add__", "__iadd__", "__or__", "__ior__", "__mul__")


def first_special(
    at: Activation, receiver: Instance, methods: tuple[str, ...], *operands: Values
) -> Values | None:
    """Call the first of these methods that the class has, and any before it that subclasses add."""
    found = None
    for name in methods:
        if (result := calls.special(at, receiver, name, *operands)) is not None:
            found = result | found if found else result
            if receiver.cls.owners[name]:
                break
    return found


def operate(at: Activation, node: ir.Operator, left: Values, right: Values) -> Values:
    found: set[Value] = set()
    is_handled = bool(left)
    for value in left:
        if type(value) is Instance:
            operands = (right,) if node.right else ()
            result = first_special(at, value, node.methods, *operands)
            is_handled &= result is not None
            found.update(result or ())
        elif type(value) is Container and node.methods[0] in _JOINS:
            found |= _joined(at, node, value, right)
        else:
            is_handled = False
    if node.reflected and not is_handled:
        for value in right:
            if type(value) is Instance:
                found.update(calls.special(at, value, node.reflected, left) or ())
    if not found and node.methods[0].startswith("__i"):
        return objects(left)
    return frozenset(found)


def _joined(at: Activation, node: ir.Operator, left: Container, right: Values) -> Values:
    is_in_place = node.methods[0].startswith("__i") and left.length is None and not left.is_frozen
    made = left if is_in_place else containers.new(at, node, is_mapping=left.is_mapping)
    containers.merge(at, made, right | {left})
    return frozenset({made})


def iterate(at: Activation, iterables: Values, *, is_async: bool = False) -> Values:
    """The elements that a loop would see."""
    start, step = ("__aiter__", "__anext__") if is_async else ("__iter__", "__next__")
    found: set[Value] = set()
    for iterable in iterables:
        if type(iterable) is Container:
            found |= advance(at, frozenset({iterable}))
        elif type(iterable) is Class and iterable.metaclass:
            found |= iterate(at, frozenset({iterable.metaclass.instance}))
        elif type(iterable) is Class and any(b.startswith("enum.") for b in iterable.foreign_bases):
            found.add(iterable.instance)
        elif type(iterable) is Instance:
            if (iterators := calls.special(at, iterable, start)) is not None:
                found |= advance(at, iterators, step)
            elif (items := calls.special(at, iterable, "__getitem__")) is not None:
                found |= items
            else:
                found.update(*tuple_fields(at, iterable))
    return frozenset(found)


def advance(at: Activation, iterators: Values, step: str = "__next__") -> Values:
    found: set[Value] = set()
    for iterator in iterators:
        if type(iterator) is Container:
            found |= containers.elements(at, iterator)
            if iterator.generator is not None:
                at.record(iterator.generator.code, "implicit")
        elif type(iterator) is Instance:
            found.update(calls.special(at, iterator, step) or ())
    return frozenset(found)


def tuple_fields(at: Activation, instance: Instance) -> list[Values]:
    """A named tuple's values in order, and nothing for any other instance."""
    if "typing.NamedTuple" not in instance.cls.foreign_bases:
        return []
    return [classes.field(at, instance, name) for name in classes.record_fields(instance.cls)]


def known_items(at: Activation, value: Value) -> list[Values]:
    """The elements of a sequence whose length is known, and nothing for any other value."""
    if type(value) is Container:
        return [containers.item(at, value, index) for index in range(value.length or 0)]
    return tuple_fields(at, value) if type(value) is Instance else []


def unpack(at: Activation, values: Values, count: int, star: int | None) -> list[Values]:
    """What each of `count` targets gets; the one at `star` gets the elements that are left over."""
    parts = [NOTHING] * count
    for value in values:
        items = known_items(at, value)
        if not items:
            items = [iterate(at, frozenset({value}))] * count
        elif star is not None and len(items) >= count - 1:
            end = len(items) - (count - 1 - star)
            items[star:end] = [NOTHING.union(*items[star:end])]
        if len(items) == count:
            parts = [known | item for known, item in zip(parts, items, strict=True)]
    return parts


def spread(at: Activation, values: Values) -> tuple[list[Values], Values]:
    """The arguments that `*values` gives: those whose position is known, and the others."""
    if len(values) == 1:
        (only,) = values
        if type(only) is Container and not only.is_mapping and only.generator is None:
            return containers.by_position(at, only)
    return [], iterate(at, values)


def get_item(
    at: Activation, site: Hashable, owners: Values, keys: Values, cut: ir.Slice | None
) -> Values:
    found: set[Value] = set()
    for owner in owners:
        if type(owner) is Container:
            if cut is None:
                found |= containers.load(at, owner, keys)
            else:
                found |= containers.sliced(at, site, owner, cut.bounds)
        elif type(owner) is Instance:
            if (items := calls.special(at, owner, "__getitem__", keys)) is not None:
                found |= items
            else:
                fields, known = tuple_fields(at, owner), containers.constant_keys(keys)
                found.update(*[v for i, v in enumerate(fields) if not known or i in known])
        elif type(owner) is Class:
            found.add(owner)
            if owner.metaclass:
                found.update(calls.special(at, owner.metaclass.instance, "__getitem__", keys) or ())
        elif type(owner) is Module:
            found.update(*[names.member(at, owner, name) for name in constant_names(keys)])
        elif type(owner) is External and owner.name == "sys.modules":
            found.update(*[names.imported(at, name, None) for name in constant_names(keys)])
        elif type(owner) is External and owner.name.startswith("typing."):
            found.add(owner)
    return frozenset(found)


def set_item(at: Activation, owners: Values, keys: Values, values: Values) -> None:
    for owner in owners:
        if type(owner) is Container and owner.members_of:
            patches.note(at, owner.members_of.cls, constant_names(keys), values)
        elif type(owner) is Container:
            containers.store(owner, keys, objects(values))
        elif type(owner) is Instance:
            calls.special(at, owner, "__setitem__", keys, values)


def enter(at: Activation, managers: Values, *, is_async: bool) -> Values:
    """What `with ... as` binds."""
    opening, closing = ("__aenter__", "__aexit__") if is_async else ("__enter__", "__exit__")
    found: set[Value] = set()
    for manager in managers:
        if type(manager) is Instance:
            found.update(calls.special(at, manager, opening) or ())
            calls.trigger(at, manager, closing)
        elif type(manager) is Container:  # a generator under `contextlib.contextmanager`
            found |= containers.everything(at, manager)
        elif type(manager) is External:
            found.add(manager)
    return frozenset(found)
