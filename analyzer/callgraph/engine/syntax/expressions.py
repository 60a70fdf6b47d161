"""Lowering expressions. `statements` adds statements and scopes."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Constant
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.syntax.annotations import dotted, read_hint

PLAIN = ir.Literal(DATA)
EMPTY = ir.Literal(NOTHING)

_EVERYTHING = ir.Slice((), slice(None))
_LONGEST_KEY = 64
_INERT = (ir.Literal, ir.Name)
_ARITHMETIC = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.MatMult: "matmul", ast.Div: "truediv",
    ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift",
    ast.RShift: "rshift", ast.BitOr: "or", ast.BitXor: "xor", ast.BitAnd: "and",
}  # fmt: skip
_Methods = dict[type, tuple[tuple[str, ...], str | None]]
_BINARY: _Methods = {
    **{op: ((f"__{name}__",), f"__r{name}__") for op, name in _ARITHMETIC.items()},
    ast.Eq: (("__eq__",), "__eq__"),
    ast.NotEq: (("__ne__", "__eq__"), "__ne__"),
    ast.Lt: (("__lt__",), "__gt__"),
    ast.LtE: (("__le__",), "__ge__"),
    ast.Gt: (("__gt__",), "__lt__"),
    ast.GtE: (("__ge__",), "__le__"),
}
IN_PLACE: _Methods = {
    op: ((f"__i{name}__", f"__{name}__"), f"__r{name}__") for op, name in _ARITHMETIC.items()
}
_UNARY: dict[type, str] = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
_CONVERSIONS = {ord("r"): ("__repr__",), ord("s"): ("__str__", "__repr__")}
_CASTS = frozenset({"cast", "typing.cast", "t.cast", "tp.cast"})
#: Which argument of a function is a key, or the name of an attribute or module.
_KEY_POSITIONS = {
    **dict.fromkeys(("get", "pop", "setdefault", "import_module", "__import__"), 0),
    **dict.fromkeys(("getattr", "setattr", "hasattr"), 1),
}


class Expressions(ABC):
    """Each kind of syntax is lowered by the method that bears its name."""

    lowerers: ClassVar[dict[type, Callable[[Any, Any], ir.Term]]]

    def __init_subclass__(cls) -> None:
        kinds = (type(None), *ast.stmt.__subclasses__(), *ast.expr.__subclasses__())
        cls.lowerers = {kind: getattr(cls, f"_{kind.__name__}", cls._other) for kind in kinds}

    def __init__(self, constants: dict[object, ir.Literal], private_prefix: str) -> None:
        self.body = ir.Body()
        self.names: dict[str, ir.Name | ir.Outer] = {}
        self.constants = constants
        self.private_prefix = private_prefix

    def lower(self, node: ast.AST | None) -> ir.Term:
        return self.lowerers[type(node)](self, node)

    def optional(self, node: ast.AST | None) -> ir.Term | None:
        return self.lower(node) if node else None

    def each(self, nodes: Iterable[ast.AST | None]) -> ir.Block:
        lowerers, lowered = self.lowerers, []
        for node in nodes:  # Before Python 3.12 a comprehension would cost a call.
            lowered.append(lowerers[type(node)](self, node))
        return tuple(lowered)

    def effects(self, nodes: Iterable[ir.Term], result: ir.Term = PLAIN) -> ir.Term:
        """`result`, after those of `nodes` that could call something."""
        kept = tuple([node for node in nodes if type(node) not in _INERT])
        return ir.Either((result,), kept) if kept else result

    def test(self, node: ast.expr) -> ir.Term:
        """An expression whose truth is asked for."""
        if isinstance(node, ast.BoolOp):
            return self.effects(map(self.test, node.values))
        if isinstance(node, (ast.Name, ast.Attribute)):
            return ir.Operator(("__bool__", "__len__"), None, self.lower(node), None, node.lineno)
        return self.lower(node)

    def mangled(self, name: str) -> str:
        return self.private_prefix + name if name[:2] == "__" != name[-2:] else name

    def variable(self, name: str) -> ir.Name | ir.Outer:
        if name not in self.names:
            self.names[name] = ir.Name(self.mangled(name) if name[0] == "_" else name)
        return self.names[name]

    @abstractmethod
    def bind(self, name: str) -> ir.Term:
        """The target for an assignment to a variable."""

    def _other(self, _: ast.AST | None) -> ir.Term:
        return EMPTY

    def _Constant(self, node: ast.Constant) -> ir.Term:
        value = node.value
        if type(value) is int or (type(value) is str and len(value) <= _LONGEST_KEY):
            return self.constants.get(value) or self._constant(value)
        return EMPTY if value is None else PLAIN

    def _constant(self, value: str | int) -> ir.Literal:
        if value not in self.constants:
            self.constants[value] = ir.Literal(frozenset({Constant(value)}))
        return self.constants[value]

    def _Name(self, node: ast.Name) -> ir.Term:
        if type(node.ctx) is ast.Store:
            return self.bind(node.id)
        return self.names.get(node.id) or self.variable(node.id)

    def _Attribute(self, node: ast.Attribute) -> ir.Term:
        owner, name = node.value, node.attr
        return ir.Attribute(
            self.lowerers[type(owner)](self, owner),
            self.mangled(name) if name[0] == "_" else name,
            node.end_lineno or node.lineno,
        )

    def _Subscript(self, node: ast.Subscript) -> ir.Term:
        owner, key = self.lower(node.value), self._key(node.slice)
        # In an array's index, such as `x[..., :, i]`, only the calls can matter.
        if type(key) is ir.Display and (PLAIN in key.items or ir.Slice in map(type, key.items)):
            key = self.effects([each for each in key.items if each is not _EVERYTHING])
        return ir.Subscript(owner, key, node.lineno)

    def _key(self, node: ast.expr) -> ir.Term:
        """An expression whose exact value is worth knowing."""
        if type(node) is ast.Name:
            self.body.keys.add(node.id)
        elif type(node) in (ast.JoinedStr, ast.BinOp) and (parts := _string_parts(node)):
            return ir.Joined(tuple(map(self._key, parts)), self.lower(node))
        return self.lower(node)

    def _Slice(self, node: ast.Slice) -> ir.Term:
        parts = (node.lower, node.upper, node.step)
        if not any(parts):
            return _EVERYTHING
        numbers = [part and _integer(part) for part in parts]
        is_known = numbers.count(None) == parts.count(None) and numbers[2] != 0
        return ir.Slice(self.each(filter(None, parts)), slice(*numbers) if is_known else None)

    def _Starred(self, node: ast.Starred) -> ir.Term:
        return ir.Starred(self.lower(node.value))

    def _Call(self, node: ast.Call) -> ir.Term:
        callee = self.lowerers[type(node.func)](self, node.func)
        line = callee.line if type(callee) is ir.Attribute else node.lineno
        name = callee.name if type(callee) is ir.Name or type(callee) is ir.Attribute else ""
        if name in _KEY_POSITIONS:
            self.body.calls_setattr |= name == "setattr"
            arguments = tuple(
                self._key(each) if index == _KEY_POSITIONS[name] else self.lower(each)
                for index, each in enumerate(node.args)
            )
        else:
            arguments = self.each(node.args) if node.args else ()
        if name == "cast" and len(arguments) == 2 and dotted(node.func) in _CASTS:
            return ir.Either((ir.Typed(read_hint(node.args[0])), arguments[1]))
        keywords = (
            tuple([(k.arg, self.lower(k.value)) for k in node.keywords]) if node.keywords else ()
        )
        return ir.Call(callee, arguments, keywords, line)

    def _BinOp(self, node: ast.BinOp) -> ir.Term:
        left, right = self.each((node.left, node.right))
        if type(node.left) is ast.Constant and type(node.left.value) is str:
            return self.effects([right], _starting_with(node.left.value.partition("%")[0]))
        return ir.Operator(*_BINARY[type(node.op)], left, right, node.lineno)

    def _UnaryOp(self, node: ast.UnaryOp) -> ir.Term:
        if isinstance(node.op, ast.Not):
            return self.effects([self.test(node.operand)])
        if (number := _integer(node)) is not None:
            return self._constant(number)
        methods = (_UNARY[type(node.op)],)
        return ir.Operator(methods, None, self.lower(node.operand), None, node.lineno)

    def _Compare(self, node: ast.Compare) -> ir.Term:
        operands = self.each([node.left, *node.comparators])
        steps: list[ir.Term] = []
        for op, left, right in zip(node.ops, operands, operands[1:], strict=False):
            if isinstance(op, (ast.In, ast.NotIn)):
                methods = ("__contains__", "__iter__")
                steps.append(self.effects([ir.Operator(methods, None, right, left, node.lineno)]))
            elif isinstance(op, (ast.Is, ast.IsNot)):
                steps.append(self.effects([left, right]))
            else:
                steps.append(ir.Operator(*_BINARY[type(op)], left, right, node.lineno))
        return steps[0] if len(steps) == 1 else ir.Either(tuple(steps))

    def _BoolOp(self, node: ast.BoolOp) -> ir.Term:
        return ir.Either(self.each(node.values))

    def _IfExp(self, node: ast.IfExp) -> ir.Term:
        return ir.Either(self.each([node.body, node.orelse]), (self.test(node.test),))

    def _NamedExpr(self, node: ast.NamedExpr) -> ir.Term:
        return ir.Assign((self.lower(node.target),), self.lower(node.value))

    def _Await(self, node: ast.Await) -> ir.Term:
        awaited = self.lower(node.value)
        if isinstance(awaited, ir.Call):
            return awaited
        return ir.Either(
            (awaited,), (ir.Operator(("__await__",), None, awaited, None, node.lineno),)
        )

    def _Yield(self, node: ast.Yield) -> ir.Term:
        self.body.is_generator = True
        return ir.Yield(self.lower(node.value))

    def _YieldFrom(self, node: ast.YieldFrom) -> ir.Term:
        self.body.is_generator = True
        return ir.Yield(ir.Next(self.lower(node.value), node.lineno))

    def _JoinedStr(self, node: ast.JoinedStr) -> ir.Term:
        first = node.values[0] if node.values else None
        start = first.value if isinstance(first, ast.Constant) else ""
        fields = (part for part in node.values if isinstance(part, ast.FormattedValue))
        return self.effects(self.each(fields), _starting_with(str(start)))

    def _FormattedValue(self, node: ast.FormattedValue) -> ir.Term:
        methods = _CONVERSIONS.get(node.conversion, ("__format__", "__str__", "__repr__"))
        text = ir.Operator(methods, None, self.lower(node.value), None, node.value.lineno)
        return self.effects([self.lower(node.format_spec)], text)

    def _List(self, node: ast.List | ast.Tuple | ast.Set) -> ir.Term:
        return ir.Display(self.each(node.elts), type(node) is ast.Tuple, node.lineno)

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict) -> ir.Term:
        pairs = zip(node.keys, node.values, strict=True)
        return ir.Dictionary(tuple([(self.optional(key), self.lower(v)) for key, v in pairs]))

    def _ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> ir.Term:
        steps: list[ir.Term] = []
        variables: set[str] = set()
        for loop in node.generators:
            element = ir.Next(self.lower(loop.iter), loop.iter.lineno, bool(loop.is_async))
            # The loop's variables are not the function's, so their binding is noted elsewhere.
            outer, self.body.locals = self.body.locals, variables
            steps.append(ir.Assign((self.lower(loop.target),), element))
            self.body.locals = outer
            steps.extend(map(self.test, loop.ifs))
        key, value = (node.key, node.value) if isinstance(node, ast.DictComp) else (None, node.elt)
        return ir.Comprehension(
            tuple(steps), tuple(sorted(variables)), self.optional(key), self.lower(value)
        )

    _SetComp = _GeneratorExp = _DictComp = _ListComp


def _string_parts(node: ast.expr) -> list[ast.expr]:
    """The pieces of an f-string or a sum, if they are plain names and at least one string."""
    parts = [node]
    if isinstance(node, ast.JoinedStr):
        parts = [
            each.value if isinstance(each, ast.FormattedValue) else each for each in node.values
        ]
    while isinstance(first := parts[0] if parts else None, ast.BinOp) and type(first.op) is ast.Add:
        parts[:1] = first.left, first.right
    texts = [each for each in parts if type(each) is ast.Constant and type(each.value) is str]
    is_plain = all(each in texts or type(each) is ast.Name for each in parts)
    return parts if texts and is_plain else []


def _integer(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    return None


def _starting_with(prefix: str) -> ir.Literal:
    return ir.Literal(frozenset({Constant(prefix=prefix)})) if prefix.isidentifier() else PLAIN
