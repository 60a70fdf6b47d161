"""Running one body over sets of values, statement by statement."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from everycall.analyzer.callgraph.engine.cells import (
    ASSIGNED,
    DATA,
    NOTHING,
    Constant,
    Value,
    Values,
    constant_names,
    objects,
)
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import (
    attributes,
    calls,
    classes,
    containers,
    definitions,
    functions,
    hints,
    names,
    protocols,
)
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import (
    Alias,
    Arguments,
    Class,
    Container,
    External,
    Instance,
    Link,
    Module,
)

_Scope = dict[str, Values]
#: A loop's second pass carries values from one turn to the next. Deeper loops get only one.
_REPEATED_LOOPS = 2
_MOST_SPELLINGS, _LONGEST_NAME = 32, 200


def interpret(at: Activation) -> None:
    _Evaluator(at).run()


class _Evaluator:
    def __init__(self, at: Activation) -> None:
        self.at, self.body = at, at.code.body
        self.is_module = at.code.kind == "module"
        self.notes_attributes = at.program.with_attributes and at.module.is_whole
        self.scope: _Scope = {}
        #: The outer variables that a function has read. If one changes, it is run again anyway.
        self.outer: _Scope = {}
        #: Whether control has left the block, by `return`, `raise`, `break` or `continue`.
        self.has_left = False
        #: Whether a closure has been made yet.
        self.has_closures = False
        #: For each loop that is running, the variables at its `break`s and `continue`s.
        self.loops: list[list[_Scope]] = []
        #: Items assigned since the last call or branch, which are known to hold nothing older.
        self.fresh: dict[tuple[Value, object], Values] = {}

    def run(self) -> None:
        at = self.at
        at.edges, at.uses, at.unresolved, at.attributes = {}, [], [], []
        at.wide_uses = []
        at.current = self.scope
        if at.function is not None:
            for name, values in functions.parameters(at).items():
                self.bind(name, values)
            if self.body.is_generator:
                at.result.add(frozenset({self.generator()}))
        self.block(self.body.statements)
        if at.function is None:
            published = at.module.top.variables if self.is_module else at.variables
            for name, values in self.scope.items():
                published[name].add(values)

    def value(self, node: ir.Term) -> Values:
        """The busiest rules write this out, which saves them a call."""
        return _RULES[type(node)](self, node)

    def block(self, block: ir.Block) -> None:
        for node in block:
            _RULES[type(node)](self, node)

    def generator(self) -> Container:
        return self.at.once("yield", lambda: Container(generator=self.at.function))

    # Variables

    def bind(self, name: str, values: Values) -> None:
        self.scope[name] = values
        if self.has_closures and name in self.body.captured:
            self.share(name)

    def share(self, name: str) -> None:
        values = self.scope[name]
        self.at.variables[name].add(values if name in self.body.keys else objects(values))

    def enclose(self) -> None:
        """Show closures the variables as they are now. What they held before is out of reach."""
        if self.at.function is not None:
            self.has_closures = True
            for name in sorted(self.body.captured.intersection(self.scope)):
                self.share(name)

    def _Name(self, node: ir.Name) -> Values:
        values = self.scope.get(node.name)
        if values is None:
            return self.outer.get(node.name) or self.free(node.name)
        if self.is_module:
            return self.used(node.name, names.followed(self.at, values))
        if node.name in self.body.shared:
            return values | self.at.variables[node.name].read(self.at)
        return values

    def free(self, name: str) -> Values:
        at = self.at
        if at.function is not None and name in self.body.locals:
            return NOTHING
        if scope := names.binder(at, name):
            values = scope.variables[name].read(at)
        else:
            values = self.used(name, names.global_or_builtin(at, at.module, name))
        if at.function is not None:
            self.outer[name] = values
        return values

    def used(self, name: str, values: Values) -> Values:
        at = self.at
        if self.is_module and name in self.body.shared:
            values = values | names.followed(at, at.variables[name].read(at))
        at.uses.append(values)
        return values

    def _Outer(self, node: ir.Outer) -> Values:
        if node.is_global:
            return names.global_or_builtin(self.at, self.at.module, node.name)
        return names.free(self.at, node.name)

    def _Import(self, node: ir.Import) -> Values:
        at = self.at
        if not self.is_module:
            return names.imported(at, node.module, node.name)
        if at.module.is_whole:
            definitions.load_if_whole(at, node)
        return frozenset({at.program.intern(Link, node.module, node.name)})

    def _Assign(self, node: ir.Assign) -> Values:
        values = _RULES[type(node.value)](self, node.value)
        for target in node.targets:
            if type(target) is not ir.Name:
                self.assign(target, values)
            elif self.is_module and _passes_on(node.value):
                self.bind(target.name, definitions.renamed(self.at, target.name, values))
            else:
                self.bind(target.name, values)
        return values

    def _Declare(self, node: ir.Declare) -> Values:
        values = objects(hints.admitted(self.at, self.at.module, node.hint)) or ASSIGNED
        for owner in self.value(node.target.owner):
            if type(owner) is Instance:
                classes.assign_field(owner.cls, node.target.name, values)
        return NOTHING

    def _Delete(self, node: ir.Delete) -> Values:
        owners = self.value(node.target.owner)
        self.at.line = node.target.line
        attributes.delete(self.at, owners, node.target.name)
        return NOTHING

    def assign(self, target: ir.Term, values: Values) -> None:
        at = self.at
        if type(target) is ir.Name:
            self.bind(target.name, values)
        elif type(target) is ir.Attribute:
            owners = self.value(target.owner)
            at.line = target.line
            attributes.store(at, owners, target.name, values)
        elif type(target) is ir.Display:
            self.unpack(target, values)
        elif type(target) is ir.Subscript:
            owners, keys = self.value(target.owner), self.value(target.key)
            at.line = target.line
            protocols.set_item(at, owners, keys, values)
            self.overwrite(owners, containers.constant_keys(keys), values)
        elif type(target) is ir.Outer:
            scope = None if target.is_global else names.binder(at, target.name)
            (scope or at.module.top).variables[target.name].add(objects(values) | ASSIGNED)

    def unpack(self, target: ir.Display, values: Values) -> None:
        at, items = self.at, target.items
        at.line = target.line
        star = next((i for i, item in enumerate(items) if type(item) is ir.Starred), None)
        for item, part in zip(items, protocols.unpack(at, values, len(items), star), strict=True):
            if type(item) is ir.Starred:
                self.assign(item.value, containers.holding(at, item, part))
            else:
                self.assign(item, part)

    def overwrite(self, owners: Values, keys: list[str | int] | None, values: Values) -> None:
        if len(owners) == 1 and keys and len(keys) == 1:
            (owner,) = owners
            if type(owner) is Container:
                self.fresh[owner, keys[0]] = values
                return
        self.fresh.clear()

    def _Narrow(self, node: ir.Narrow) -> Values:
        tested = self.value(node.classes)
        if node.name in self.scope and not self.is_module:
            self.scope[node.name] = classes.narrowed(
                self.scope[node.name], tested, node.is_instance
            )
        return NOTHING

    # Expressions

    def _Literal(self, node: ir.Literal) -> Values:
        return node.values

    def _Joined(self, node: ir.Joined) -> Values:
        otherwise = self.value(node.otherwise)
        parts = [containers.constant_keys(self.value(part)) or [] for part in node.parts]
        if not 0 < math.prod(map(len, parts)) <= _MOST_SPELLINGS:
            return otherwise
        texts = ("".join(map(str, each)) for each in itertools.product(*parts))
        # A name that is made longer in a loop would never settle.
        made = [
            self.at.program.intern(Constant, text) for text in texts if len(text) <= _LONGEST_NAME
        ]
        return frozenset(made) or otherwise

    def _Typed(self, node: ir.Typed) -> Values:
        if node.is_alias:
            return frozenset({self.at.program.intern(Alias, self.at.module, node.hint)})
        return hints.admitted(self.at, self.at.module, node.hint)

    def _Either(self, node: ir.Either) -> Values:
        for effect in node.effects:
            _RULES[type(effect)](self, effect)
        if len(node.options) == 1:
            return self.value(node.options[0])
        return NOTHING.union(*[self.value(option) for option in node.options])

    def _Attribute(self, node: ir.Attribute) -> Values:
        owners = _RULES[type(node.owner)](self, node.owner)
        if not owners:
            return NOTHING
        self.at.line = node.line
        if self.notes_attributes:
            self.at.attributes += [f"{name}.{node.name}" for name in map(_name_of, owners) if name]
        return attributes.load(self.at, owners, node.name)

    def _Subscript(self, node: ir.Subscript) -> Values:
        owners = _RULES[type(node.owner)](self, node.owner)
        keys = _RULES[type(node.key)](self, node.key)
        if self.fresh and len(owners) == 1 and (known := containers.constant_keys(keys)):
            slots = [(*owners, key) for key in known]
            if len(slots) == 1 and slots[0] in self.fresh:
                return self.fresh[slots[0]]
        self.at.line = node.line
        cut = node.key if type(node.key) is ir.Slice else None
        return protocols.get_item(self.at, node, owners, keys, cut) if owners else NOTHING

    def _Slice(self, node: ir.Slice) -> Values:
        self.block(node.parts)
        return NOTHING

    def _Starred(self, node: ir.Starred) -> Values:
        return protocols.iterate(self.at, self.value(node.value))

    def _Operator(self, node: ir.Operator) -> Values:
        left = _RULES[type(node.left)](self, node.left)
        right = NOTHING if node.right is None else _RULES[type(node.right)](self, node.right)
        for value in (*left, *right):
            if type(value) is not Constant:
                self.at.line = node.line
                return protocols.operate(self.at, node, left, right)
        return DATA if left and right else NOTHING

    def _Display(self, node: ir.Display) -> Values:
        items = [_RULES[type(item)](self, item) for item in node.items]
        if node.is_tuple and not _is_informative(items):
            return DATA
        if not items or ir.Starred in map(type, node.items):
            return containers.holding(self.at, node, NOTHING.union(*items))
        return containers.row(self.at, node, items)

    def _Dictionary(self, node: ir.Dictionary) -> Values:
        made = containers.new(self.at, node, is_mapping=True)
        for key, value in node.items:
            values = self.value(value)
            if key is None:
                containers.merge(self.at, made, values)
            else:
                # A module's table of strings may name what is to be imported.
                is_name = self.is_module and constant_names(values)
                containers.store(made, self.value(key), values if is_name else objects(values))
        return frozenset({made})

    def _Comprehension(self, node: ir.Comprehension) -> Values:
        hidden = {name: self.scope[name] for name in node.variables if name in self.scope}
        self.block(node.steps)
        made = containers.new(self.at, node, is_mapping=node.key is not None)
        keys = self.value(node.key) if node.key else NOTHING
        containers.store(made, keys, objects(self.value(node.element)))
        for name in node.variables:
            self.scope.pop(name, None)
        self.scope.update(hidden)
        return frozenset({made})

    def _Next(self, node: ir.Next) -> Values:
        iterables = self.value(node.iterable)
        self.at.line = node.line
        return protocols.iterate(self.at, iterables, is_async=node.is_async)

    def _Enter(self, node: ir.Enter) -> Values:
        managers = self.value(node.manager)
        self.at.line = node.line
        return protocols.enter(self.at, managers, is_async=node.is_async)

    def _Call(self, node: ir.Call) -> Values:
        at = self.at
        callees = _RULES[type(node.callee)](self, node.callee)
        arguments = self.arguments(node)
        at.line = node.line
        self.fresh.clear()
        if callees <= ASSIGNED:
            at.unresolved.append(node)
        result = calls.call(at, node, callees, arguments) if callees else NOTHING
        if node.is_decorator:
            return definitions.decorated(arguments.at(0), callees, result)
        if type(node.callee) is ir.Attribute and node.callee.name == "update":
            self.note_update(callees, arguments.at(0))
        return result

    def note_update(self, methods: Values, sources: Values) -> None:
        """`d.update({"a": f})` overwrites an item as `d["a"] = f` does."""
        targets = frozenset({getattr(method, "receiver", method) for method in methods})
        for source in sources if len(sources) == 1 else ():
            for key, cell in source.cells.items() if type(source) is Container else ():
                if isinstance(key, str) and cell.values:
                    self.overwrite(targets, [key], cell.values)

    def arguments(self, node: ir.Call) -> Arguments:
        at, arguments = self.at, Arguments([], {})
        is_placed = True
        for argument in node.arguments:
            if type(argument) is ir.Starred:
                spread = self.value(argument.value)
                at.line = node.line
                placed, rest = protocols.spread(at, spread)
                arguments.positional += placed if is_placed else []
                arguments.rest = objects(arguments.rest.union(rest, *([] if is_placed else placed)))
                is_placed = False
            elif is_placed:
                arguments.positional.append(_RULES[type(argument)](self, argument))
            else:
                arguments.rest |= objects(self.value(argument))
        for name, argument in node.keywords:
            values = _RULES[type(argument)](self, argument)
            if name is None:
                arguments.keywords = containers.keywords(at, values) | arguments.keywords
            else:
                arguments.keywords[name] = values
        return arguments

    def _DefineFunction(self, node: ir.DefineFunction) -> Values:
        self.enclose()
        is_needed = not self.at.module.is_outline
        defaults = {name: self.value(each) for name, each in node.defaults if is_needed}
        return definitions.function(self.at, node.code, defaults)

    def _DefineClass(self, node: ir.DefineClass) -> Values:
        self.enclose()
        bases = [self.value(base) for base in node.bases]
        metaclasses = self.value(node.metaclass) if node.metaclass else NOTHING
        return definitions.class_(self.at, node.code, bases, metaclasses)

    # Control flow

    def _Yield(self, node: ir.Yield) -> Values:
        containers.fill(self.generator(), None, objects(self.value(node.value)))
        return NOTHING

    def _Return(self, node: ir.Return) -> Values:
        self.at.result.add(objects(self.value(node.value)))
        self.has_left = True
        return NOTHING

    def _Raise(self, node: ir.Raise) -> Values:
        raised = frozenset([each for each in self.value(node.exception) if type(each) is Class])
        self.at.line = node.line
        calls.call(self.at, node, raised, Arguments([]), "implicit")
        self.has_left = True
        return NOTHING

    def _Jump(self, _: ir.Jump) -> Values:
        if self.loops:
            self.loops[-1].append(dict(self.scope))
        self.has_left = True
        return NOTHING

    def _Branch(self, node: ir.Branch) -> Values:
        before = self.scope
        self.resume([self.attempt(block, before) for block in node.blocks], before)
        return NOTHING

    def _Try(self, node: ir.Try) -> Values:
        before = self.scope
        ends = [self.attempt(node.body, before)]
        interrupted = _joined([before, self.scope])
        ends += [self.attempt(handler, interrupted) for handler in node.handlers]
        self.resume(ends, interrupted)
        return NOTHING

    def _Loop(self, node: ir.Loop) -> Values:
        for _ in range(2 if len(self.loops) < _REPEATED_LOOPS else 1):
            before = self.scope
            self.loops.append([before])
            end = self.attempt(node.body, before)
            self.resume([*self.loops.pop(), end], before)
            carried = (
                n for n, v in before.items() if self.scope[n] is not v and n not in node.variables
            )
            if not any(objects(self.scope[name] - before[name]) for name in carried):
                break
        return NOTHING

    def attempt(self, block: ir.Block, start: _Scope) -> _Scope | None:
        """The variables at the end of a block, or None if control does not get there."""
        self.has_left = False
        if not block:
            self.scope = self.at.current = start
            return start
        self.scope = self.at.current = dict(start)
        self.fresh.clear()
        self.block(block)
        return None if self.has_left else self.scope

    def resume(self, ends: list[_Scope | None], otherwise: _Scope) -> None:
        reached = [end for end in ends if end is not None]
        self.has_left = not reached
        self.scope = self.at.current = _joined(reached or [otherwise])
        self.fresh.clear()


def _joined(scopes: list[_Scope]) -> _Scope:
    if len(scopes) == 1:
        return scopes[0]
    joined = dict(scopes[0])
    for scope in scopes[1:]:
        if scope == joined:  # Most branches assign nothing new, and this tells it at C speed.
            continue
        for name, values in scope.items():
            known = joined.get(name)
            if known is not values:
                joined[name] = values if known is None else known | values
    return joined


def _passes_on(value: ir.Term) -> bool:
    """Whether it is a call whose first argument could be a function."""
    if type(value) is not ir.Call or value.is_decorator or not value.arguments:
        return False
    return type(value.arguments[0]) in (ir.Name, ir.Attribute)


def _is_informative(items: list[Values]) -> bool:
    """Whether there is an object among the values, or a string that could name one."""
    for values in items:
        for each in values:
            if type(each) is not Constant or type(each.value) is str:
                return True
    return False


def _name_of(owner: Value) -> str | None:
    match owner:
        case Module():
            return owner.source.name
        case External():
            return owner.name
        case Class():
            return owner.code.name
        case Instance():
            return owner.cls.code.name
    return None


_RULES: dict[type, Callable[[_Evaluator, Any], Values]] = {
    kind: getattr(_Evaluator, f"_{kind.__name__}")
    for kind in vars(ir).values()
    if isinstance(kind, type) and ir.Term in kind.__bases__
}
