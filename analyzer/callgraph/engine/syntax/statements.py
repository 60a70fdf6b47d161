"""Lowering statements and scopes: a module's syntax tree becomes `ir`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.syntax.annotations import dotted, read_alias, read_hint
from everycall.analyzer.callgraph.engine.syntax.expressions import EMPTY, IN_PLACE, Expressions
from everycall.analyzer.callgraph.model import NodeKind
from everycall.analyzer.callgraph.sources import named_parameters

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
# The only decorators that count in a module that is not read whole: following the others would
# load much of a framework to learn that `jnp.sum` is still `sum`.
_DESCRIPTORS = frozenset({"property", "cached_property", "staticmethod", "classmethod", "setter"})
_LONGEST_LOOKUP = 6


@dataclass
class Unit:
    """What the scopes of one module share."""

    name: str
    package: str
    is_whole: bool
    #: Whether `__all__` is mentioned just once, and so is not added to.
    has_fixed_exports: bool = False
    stars: list[str] = field(default_factory=list)
    #: Names listed in `__all__`; None if it is missing or computed.
    exported: frozenset[str] | None = None
    constants: dict[object, ir.Literal] = field(default_factory=dict)


def lower_module(tree: ast.Module, unit: Unit) -> ir.Body:
    """A module's statements, or some of them."""
    body = _Scope(unit, unit.name, "module", "").finish(tree.body)
    if "__all__" in body.locals and unit.has_fixed_exports:
        unit.exported = _exported(tree.body)
    return body


class _Scope(Expressions):
    def __init__(self, unit: Unit, name: str, kind: NodeKind, private_prefix: str) -> None:
        super().__init__(unit.constants, private_prefix)
        self.unit, self.name, self.kind = unit, name, kind
        self.fields: dict[str, ir.TypeHint] = {}
        self.returns: list[ir.Return] = []
        self.functions: set[str] = set()
        self.tested: set[str] = set()
        self.lambdas = 0

    def finish(self, statements: Sequence[ast.stmt], parameters: Sequence[str] = ()) -> ir.Body:
        body = self.body
        body.statements = self.block(statements)
        for node in self.returns:
            name = node.value.name if isinstance(node.value, ir.Name) else ""
            body.returns_closure |= body.has_closures and self._holds_closure(node.value)
            # A wrapper has a context for each caller, in which a test of the class can be heeded.
            is_tested = body.has_closures and name in self.tested
            if name in parameters and name not in body.locals and not is_tested:
                body.relayed.add(name)
                node.value = EMPTY
        is_short = bool(self.returns) and len(body.statements) <= _LONGEST_LOOKUP
        body.is_lookup = is_short and not body.keys.isdisjoint(parameters)
        body.locals.update(parameters)
        return body

    def _holds_closure(self, value: ir.Term) -> bool:
        match value:
            case ir.Name():
                return value.name in self.functions
            case ir.Call():
                parts = (*value.arguments, *(each for _, each in value.keywords))
            case ir.Display(items=parts) | ir.Either(options=parts):
                pass
            case ir.Dictionary():
                parts = tuple(each for _, each in value.items)
            case _:
                return type(value) is ir.DefineFunction
        return any(map(self._holds_closure, parts))

    def block(self, statements: Sequence[ast.stmt]) -> ir.Block:
        lowered: list[ir.Term] = []
        for node in self.each(statements):
            if type(node) is ir.Branch and len(node.blocks) == 1:
                lowered.extend(node.blocks[0])
            elif type(node) is not ir.Literal:
                lowered.append(node)
        return tuple(lowered)

    def bind(self, name: str) -> ir.Term:
        variable = self.names.get(name) or self.variable(name)
        if type(variable) is ir.Name:
            self.body.locals.add(variable.name)
        return variable

    def _assign(self, name: str, value: ir.Term) -> ir.Term:
        return ir.Assign((self.bind(name),), value)

    # Definitions

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ir.Term:
        decorators = _decorator_names(node) if node.decorator_list else ()
        if "overload" in decorators and node.name in self.functions:
            return EMPTY  # The first stands for them all, until an implementation replaces it.
        self.functions.add(node.name)
        defined = self._function(node, node.name, node.body)
        defined.code.decorators = decorators
        error = _sole_error(node)
        defined.code.refuses = error is not None
        defined.code.is_abstract = "abstractmethod" in decorators or error == "NotImplementedError"
        if self.kind == "class" and "staticmethod" not in decorators:
            defined.code.receiver = next(iter(defined.code.positional), None)
        if node.returns:
            hint = defined.code.hints["return"] = read_hint(node.returns)
            if self.kind != "class" and type(node.returns) is ast.Name:
                first = next(iter(node.args.posonlyargs + node.args.args), None)
                defined.code.echoes = getattr(first and first.annotation, "id", None) == hint.name
        return self._decorated(node, defined)

    _AsyncFunctionDef = _FunctionDef

    def _Lambda(self, node: ast.Lambda) -> ir.Term:
        self.lambdas += 1
        return self._function(node, f"<lambda{self.lambdas}>", [ast.Return(node.body)])

    def _function(self, node: _Function, name: str, body: list[ast.stmt]) -> ir.DefineFunction:
        signature = node.args
        named = named_parameters(signature)
        parameters = tuple([each.arg for each in named])
        positional = parameters[: len(named) - len(signature.kwonlyargs)]
        stars = [each for each in (signature.vararg, signature.kwarg) if each]
        kind: NodeKind = "method" if self.kind == "class" else "function"
        qualified = f"{self.name}.{name}"

        hints: dict[str, ir.TypeHint] = {}

        def read_hints(annotated: list[ast.arg]) -> None:
            hints.update(
                {each.arg: read_hint(each.annotation) for each in annotated if each.annotation}
            )

        def lower() -> ir.Body:
            read_hints(named + stars)
            scope = _Scope(self.unit, qualified, kind, self.private_prefix)
            lowered = scope.finish(body, parameters)
            lowered.locals.update(each.arg for each in stars)
            self._enclose(scope)
            return lowered

        if parameters[:1] == ("self",):  # `self: T` tells what `-> T` means before any call.
            read_hints(named[:1])
        is_nested = self.kind in ("function", "method")
        code = ir.Code(
            qualified,
            kind,
            node.lineno,
            lower() if self.unit.is_whole or is_nested else ir.DeferredBody(lower),
            positional,
            parameters,
            signature.vararg.arg if signature.vararg else None,
            signature.kwarg.arg if signature.kwarg else None,
            hints,
        )
        given = [
            *zip(
                positional[len(positional) - len(signature.defaults) :],
                signature.defaults,
                strict=True,
            ),
            *zip(parameters[len(positional) :], signature.kw_defaults, strict=True),
        ]
        defaults = [(parameter, self.lower(default)) for parameter, default in given]
        return ir.DefineFunction(code, tuple([pair for pair in defaults if pair[1] is not EMPTY]))

    def _ClassDef(self, node: ast.ClassDef) -> ir.Term:
        scope = _Scope(self.unit, f"{self.name}.{node.name}", "class", f"_{node.name.lstrip('_')}")
        code = ir.Code(scope.name, "class", node.lineno, scope.finish(node.body))
        code.hints, code.decorators = scope.fields, _decorator_names(node)
        self._enclose(scope)
        metaclass = next((each.value for each in node.keywords if each.arg == "metaclass"), None)
        bases = self.each(
            base.value if isinstance(base, ast.Subscript) else base for base in node.bases
        )
        return self._decorated(node, ir.DefineClass(code, bases, self.optional(metaclass)))

    def _enclose(self, inner: "_Scope") -> None:
        """Note which of this scope's variables a nested one may use."""
        hiding = set() if inner.kind == "class" else inner.body.locals
        used = {variable.name for variable in inner.names.values()} | inner.body.captured
        assigned = {name for name, each in inner.names.items() if isinstance(each, ir.Outer)}
        self.body.has_closures = True
        if self.kind != "module":
            self.body.captured |= used - hiding
            self.body.keys |= inner.body.keys - hiding
        self.body.shared |= (assigned | inner.body.shared) - hiding

    def _decorated(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, value: ir.Term
    ) -> ir.Term:
        for decorator in reversed(node.decorator_list):
            if self.unit.is_whole or dotted(decorator).rpartition(".")[2] in _DESCRIPTORS:
                value = ir.Call(self.lower(decorator), (value,), (), decorator.lineno, True)
        return self._assign(node.name, value)

    # Bindings

    def _Import(self, node: ast.Import) -> ir.Term:
        steps: list[ir.Term] = []
        for each in node.names:
            top = each.name.partition(".")[0]
            steps.append(ir.Import(each.name, None))
            bound = ir.Import(each.name if each.asname else top, None)
            steps.append(self._assign(each.asname or top, bound))
        return _sequence(*steps)

    def _ImportFrom(self, node: ast.ImportFrom) -> ir.Term:
        parents = self.unit.package.split(".") if self.unit.package and node.level else []
        kept = parents[: max(len(parents) + 1 - node.level, 0)]
        module = ".".join([*kept, *filter(None, [node.module])])
        if node.names[0].name == "*":
            self.unit.stars.append(module)
            return ir.Import(module, None)
        return _sequence(
            *(
                self._assign(
                    each.asname or each.name,
                    ir.Import(module, each.name) if module else ir.Import(each.name, None),
                )
                for each in node.names
            )
        )

    def _Global(self, node: ast.Global | ast.Nonlocal) -> ir.Term:
        if self.kind != "module":
            for name in node.names:
                self.names[name] = ir.Outer(name, isinstance(node, ast.Global))
        return EMPTY

    _Nonlocal = _Global

    def _Assign(self, node: ast.Assign) -> ir.Term:
        return ir.Assign(self.each(node.targets), self._value(node.value))

    def _value(self, node: ast.expr) -> ir.Term:
        alias = read_alias(node) if self.kind == "module" else None
        value = self.lowerers[type(node)](self, node)
        return ir.Either((value, ir.Typed(alias, is_alias=True))) if alias else value

    def _AnnAssign(self, node: ast.AnnAssign) -> ir.Term:
        hint = read_hint(node.annotation)
        if self.kind == "class" and isinstance(node.target, ast.Name):
            self.fields[self.mangled(node.target.id)] = hint
            if node.value is None:
                return EMPTY
            return ir.Assign((self.lower(node.target),), self.lower(node.value))
        target = self.lower(node.target)
        if node.value is None and type(target) is ir.Attribute:
            return ir.Declare(target, hint)
        value = self._value(node.value) if node.value else EMPTY
        return ir.Assign((target,), ir.Either((value, ir.Typed(hint))))

    def _TypeAlias(self, node: ast.Assign) -> ir.Term:
        """`type X = ...`, which the parser of Python 3.12 and later knows."""
        target = self.lower(getattr(node, "name", None))
        return ir.Assign((target,), ir.Typed(read_hint(node.value), is_alias=True))

    def _AugAssign(self, node: ast.AugAssign) -> ir.Term:
        target = self.lower(node.target)
        value = ir.Operator(*IN_PLACE[type(node.op)], target, self.lower(node.value), node.lineno)
        return ir.Assign((target,), value)

    def _Delete(self, node: ast.Delete) -> ir.Term:
        steps: list[ir.Term] = []
        for target in self.each(node.targets):
            if isinstance(target, ir.Subscript):
                steps.append(
                    ir.Operator(("__delitem__",), None, target.owner, target.key, target.line)
                )
            elif isinstance(target, ir.Attribute):
                steps.append(ir.Delete(target))
        return _sequence(*steps)

    # Control flow

    def _Expr(self, node: ast.Expr) -> ir.Term:
        return EMPTY if isinstance(node.value, ast.Constant) else self.lower(node.value)

    def _Return(self, node: ast.Return) -> ir.Term:
        self.returns.append(lowered := ir.Return(self.lower(node.value)))
        return lowered

    def _Raise(self, node: ast.Raise) -> ir.Term:
        return ir.Raise(self.effects([self.lower(node.cause)], self.lower(node.exc)), node.lineno)

    def _Break(self, _: ast.Break | ast.Continue) -> ir.Term:
        return ir.Jump()

    _Continue = _Break

    def _Assert(self, node: ast.Assert) -> ir.Term:
        return _sequence(
            self.test(node.test), self.lower(node.msg), *self._narrowed(node.test, True)
        )

    def _If(self, node: ast.If) -> ir.Term:
        test, body = self.test(node.test), node.body
        if self.kind == "class" and dotted(node.test).endswith("TYPE_CHECKING"):
            body = [each for each in body if type(each) is not ast.FunctionDef]  # they never exist
        then, otherwise = self.block(body), self.block(node.orelse) if node.orelse else ()
        if "isinstance" in self.names:
            then = (*self._narrowed(node.test, True), *then)
            otherwise = (*self._narrowed(node.test, False), *otherwise)
        return _sequence(test, ir.Branch((then, otherwise)))

    def _narrowed(self, test: ast.expr, outcome: bool) -> Iterator[ir.Term]:
        """What a test's outcome tells about the classes of variables."""
        match test:
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), classes]):
                members = classes.elts if isinstance(classes, ast.Tuple) else [classes]
                if all(map(dotted, members)):
                    self.tested.add(name)
                    yield ir.Narrow(name, ir.Either(self.each(members)), outcome)
            case ast.UnaryOp(op=ast.Not()):
                yield from self._narrowed(test.operand, not outcome)
            case ast.BoolOp() if isinstance(test.op, ast.And) == outcome:
                for part in test.values:
                    yield from self._narrowed(part, outcome)

    def _For(self, node: ast.For | ast.AsyncFor) -> ir.Term:
        element = ir.Next(self.lower(node.iter), node.iter.lineno, isinstance(node, ast.AsyncFor))
        return self._loop(ir.Assign((self.lower(node.target),), element), node)

    _AsyncFor = _For

    def _While(self, node: ast.While) -> ir.Term:
        return self._loop(self.test(node.test), node)

    def _loop(self, head: ir.Term, node: ast.For | ast.AsyncFor | ast.While) -> ir.Term:
        renewed = () if isinstance(node, ast.While) else ast.walk(node.target)
        names = frozenset(each.id for each in renewed if isinstance(each, ast.Name))
        loop = ir.Loop((head, *self.block(node.body)), names)
        return _sequence(loop, ir.Branch((self.block(node.orelse), ()))) if node.orelse else loop

    def _With(self, node: ast.With | ast.AsyncWith) -> ir.Term:
        steps = []
        for item in node.items:
            manager, is_async = item.context_expr, isinstance(node, ast.AsyncWith)
            entered = ir.Enter(self.lower(manager), manager.lineno, is_async)
            steps.append(ir.Assign(self.each(filter(None, [item.optional_vars])), entered))
        return _sequence(*steps, *self.block(node.body))

    _AsyncWith = _With

    def _Try(self, node: ast.Try | ast.TryStar) -> ir.Term:
        body = self.block([*node.body, *node.orelse])
        handlers = []
        for handler in node.handlers:
            caught = [self.lower(handler.type)]
            if handler.name:
                caught = [self._assign(handler.name, EMPTY), ir.Narrow(handler.name, caught[0])]
            handlers.append((*caught, *self.block(handler.body)))
        return _sequence(ir.Try(body, tuple(handlers)), *self.block(node.finalbody))

    _TryStar = _Try

    def _Match(self, node: ast.Match) -> ir.Term:
        subject = self.lower(node.subject)
        cases = [
            (*self._captures(case.pattern, subject), self.lower(case.guard), *self.block(case.body))
            for case in node.cases
        ]
        return _sequence(subject, ir.Branch((*cases, ())))

    def _captures(self, pattern: ast.pattern, subject: ir.Term) -> Iterator[ir.Term]:
        """The assignments that a successful match makes."""
        line = pattern.lineno
        parts: list[tuple[ast.pattern, ir.Term]] = []
        match pattern:
            case ast.MatchAs(pattern=inner, name=name):
                if name:
                    subject = self._assign(name, subject)
                    yield subject
                    subject = self.variable(name)
                parts = [(inner, subject)] if inner else []
            case ast.MatchStar(name=str(name)):
                yield self._assign(name, ir.Display((subject,), False, line))
            case ast.MatchOr():
                parts = [(each, subject) for each in pattern.patterns]
            case ast.MatchSequence():
                parts = [(each, ir.Next(subject, line)) for each in pattern.patterns]
            case ast.MatchMapping():
                items = [ir.Subscript(subject, key, line) for key in self.each(pattern.keys)]
                parts = list(zip(pattern.patterns, items, strict=True))
            case ast.MatchClass():
                if isinstance(subject, ir.Name):
                    yield ir.Narrow(subject.name, self.lower(pattern.cls))
                fields = [ir.Attribute(subject, name, line) for name in pattern.kwd_attrs]
                parts = [(each, EMPTY) for each in pattern.patterns]
                parts += zip(pattern.kwd_patterns, fields, strict=True)
        for part, value in parts:
            yield from self._captures(part, value)


def _sequence(*steps: ir.Term) -> ir.Term:
    return ir.Branch((steps,))


def _decorator_names(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
) -> tuple[str, ...]:
    heads = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
    return tuple([dotted(head).rpartition(".")[2] for head in heads])


def _sole_error(node: ast.FunctionDef | ast.AsyncFunctionDef) -> str | None:
    """The name of the exception, if all that a function does is raise one."""
    match node.body:
        case [ast.Raise(exc=error)] | [ast.Expr(ast.Constant()), ast.Raise(exc=error)] if error:
            return dotted(error.func if isinstance(error, ast.Call) else error)
    return None


def _exported(statements: Sequence[ast.stmt]) -> frozenset[str] | None:
    for node in statements:
        match node:
            case (
                ast.Assign(targets=[ast.Name("__all__")], value=ast.List(items) | ast.Tuple(items))
                | ast.AnnAssign(
                    target=ast.Name("__all__"), value=ast.List(items) | ast.Tuple(items)
                )
            ) if all(isinstance(item, ast.Constant) for item in items):
                return frozenset(str(ast.literal_eval(item)) for item in items)
    return None
