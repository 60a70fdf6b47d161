"""Running one body over sets of values, statement by statement."""

from collections.abc import Callable
from typing import Any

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
from analyzer.callgraph.engine.rules import (
    attributes,
    calls,
    containers,
    definitions,
    functions,
    hints,
    names,
    protocols,
)
from analyzer.callgraph.engine.syntax import ir
from analyzer.callgraph.engine.values import (
    Alias,
    Arguments,
    Class,
    Container,
    External,
    Instance,
    Link,
    Module,
)
from analyzer.callgraph.sources import Extent

_Scope = dict[str, Values]
#: A loop's second pass carries values from one turn to the next. Deeper loops get only one.
_REPEATED_LOOPS = 2


def interpret(at: Activation) -> None:
    _Evaluator(at).run()


class _Evaluator:
    def __init__(self, at: Activation) -> None:
        self.at, self.body = at, at.code.body
        self.is_module = at.code.kind == "module"
        self.notes_attributes = at.program.with_attributes and at.module.extent is Extent.WHOLE
        self.scope: _Scope = {}
        #: Whether control has left the block, by `return`, `raise`, `break` or `continue`.
        self.has_left = False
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
        if name in self.body.captured and self.at.function is not None:
            self.at.variables[name].add(values if name in self.body.keys else objects(values))

    def _Name(self, node: ir.Name) -> Values:
        at, name = self.at, node.name
        values = self.scope.get(name)
        if values is None:
            if at.function is not None and name in self.body.locals:
                return NOTHING
            values = names.free(at, name)
        elif self.is_module:
            values = names.followed(at, values)
        else:
            return values | at.variables[name].read(at) if name in self.body.shared else values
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
        if at.module.extent is Extent.WHOLE:
            definitions.load_if_whole(at, node)
        return frozenset({at.program.intern(Link, node.module, node.name)})

    def _Assign(self, node: ir.Assign) -> Values:
        values = self.value(node.value)
        for target in node.targets:
            self.assign(target, values)
        return values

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
        known = [each for each in tested if type(each) is Class]
        if known and node.name in self.scope and not self.is_module:
            before = self.scope[node.name]
            kept = {v for v in before if type(v) is Instance and any(c in v.cls.mro for c in known)}
            met = {ancestor for each in kept for ancestor in each.cls.mro}
            narrowed = frozenset({*kept, *(cls.any_instance for cls in known if cls not in met)})
            self.scope[node.name] = narrowed if len(known) == len(tested) else narrowed | before
        return NOTHING

    # Expressions

    def _Literal(self, node: ir.Literal) -> Values:
        return node.values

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
        owners, keys = self.value(node.owner), self.value(node.key)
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
        left = self.value(node.left)
        right = self.value(node.right) if node.right else NOTHING
        if not (objects(left) or (right and objects(right))):
            return DATA if left and right else NOTHING
        self.at.line = node.line
        return protocols.operate(self.at, node, left, right)

    def _Display(self, node: ir.Display) -> Values:
        items = [self.value(item) for item in node.items]
        if node.is_tuple and not any(map(_is_informative, items)):
            return DATA
        if any(type(item) is ir.Starred for item in node.items) or not items:
            return containers.holding(self.at, node, NOTHING.union(*items))
        return containers.row(self.at, node, items)

    def _Dictionary(self, node: ir.Dictionary) -> Values:
        made = containers.new(self.at, node, is_mapping=True)
        for key, value in node.items:
            if key is None:
                containers.merge(self.at, made, self.value(value))
            else:
                containers.store(made, self.value(key), objects(self.value(value)))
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
        result = calls.call(at, node, callees, arguments)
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
            values = self.value(argument)
            if name is None:
                arguments.keywords = containers.keywords(at, values) | arguments.keywords
            else:
                arguments.keywords[name] = values
        return arguments

    def _DefineFunction(self, node: ir.DefineFunction) -> Values:
        is_needed = self.at.module.extent is not Extent.OUTLINE
        defaults = {name: self.value(each) for name, each in node.defaults if is_needed}
        return definitions.function(self.at, node.code, defaults)

    def _DefineClass(self, node: ir.DefineClass) -> Values:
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
        classes = frozenset([each for each in self.value(node.exception) if type(each) is Class])
        self.at.line = node.line
        calls.call(self.at, node, classes, Arguments([]), "implicit")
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
    joined = dict(scopes[0])
    for scope in scopes[1:]:
        if scope == joined:  # Most branches assign nothing new, and this tells it at C speed.
            continue
        for name, values in scope.items():
            known = joined.get(name)
            if known is not values:
                joined[name] = values if known is None else known | values
    return joined


def _is_informative(values: Values) -> bool:
    """Whether there is an object among the values, or a string that could name one."""
    return any(type(each) is not Constant or isinstance(each.value, str) for each in values)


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
