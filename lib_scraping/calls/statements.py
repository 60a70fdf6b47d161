"""Statements as one expression, which is what catalogs hold, and that as statements again."""

from __future__ import annotations

import ast
import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence

from everycall.lib_scraping.calls import syntax

_RUNS_LATER_OR_NEVER = (
    *(ast.Lambda, ast.IfExp, ast.BoolOp),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def fold(statements: Sequence[ast.stmt]) -> ast.Call:
    """One call that does what the statements do. Raises `ValueError` unless they end in a call.

    `m = C(); m.eval(); m(x)` becomes `[m := C(), m.eval()][0](x)`. Imported names are written in
    full, and a variable that only passes a value on is left out.
    """
    imported: dict[str, ast.expr] = {}
    items: list[ast.expr] = []
    for statement in copy.deepcopy(list(statements)):
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            imported.update(imported_names(statement))
        else:
            items += [replace_names(item, imported) for item in _expressions(statement)]
    last = items.pop() if items else None
    last = last.value if isinstance(last, ast.NamedExpr) else last
    if not isinstance(last, ast.Call):
        raise ValueError("the last statement is not a call")
    *items, last = _without_passing_variables([*items, last])
    assert isinstance(last, ast.Call)
    return _after(items, last) if items else last


def imported_names(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, ast.expr]]:
    """Each name that an import binds, with its full dotted name."""
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            full = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or full, syntax.parse(full)
        elif statement.module and alias.name != "*":
            yield alias.asname or alias.name, syntax.parse(f"{statement.module}.{alias.name}")


def replace_names(expression: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    """Changes the expression itself. Names that it binds are left alone."""
    free = syntax.free_names(expression)

    class Replace(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return copy.deepcopy(values.get(node.id, node)) if node.id in free else node

    replaced: ast.expr = Replace().visit(expression)
    return replaced


def _expressions(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Expr(value):
            return [value]
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
            ast.Name(name), _, ast.expr() as value
        ):
            return [_named(name, value)]
        case ast.Assign([ast.Tuple(parts)], value) if all(isinstance(p, ast.Name) for p in parts):
            names = [ast.unparse(part) for part in parts]
            whole = "_".join(names)
            picked = (_named(n, syntax.parse(f"{whole}[{at}]")) for at, n in enumerate(names))
            return [_named(whole, value), *picked]
    first_line = ast.unparse(statement).partition("\n")[0]
    raise ValueError(f"{first_line!r} is not an import, a call or an assignment to a variable")


def _named(name: str, value: ast.expr) -> ast.NamedExpr:
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)


def _without_passing_variables(items: list[ast.expr]) -> list[ast.expr]:
    """Write a value where it is used, if that is once, and only other values are made between."""
    for at in reversed(range(len(items) - 1)):
        if not isinstance(item := items[at], ast.NamedExpr):
            continue
        name, later = item.target.id, items[at + 1 :]
        uses = [n for n, each in enumerate(later) for node in ast.walk(each) if _is(node, name)]
        if len(uses) != 1 or not any(_is(node, name) for node in _run_at_once(later[uses[0]])):
            continue
        between = later[: uses[0]]
        variables = {each.target.id for each in items if isinstance(each, ast.NamedExpr)}
        if syntax.free_names(item.value) & variables:  # which it may change, or find changed
            may_move = not between and syntax.free_names(later[0]) & variables == {name}
        else:
            may_move = all(isinstance(each, ast.NamedExpr) for each in between)
        if may_move:
            items[at + 1 + uses[0]] = replace_names(later[uses[0]], {name: item.value})
            del items[at]
    return items


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if isinstance(node, _RUNS_LATER_OR_NEVER) else ast.iter_child_nodes(node):
        yield from _run_at_once(child)


def _after(items: list[ast.expr], call: ast.Call) -> ast.Call:
    """The call, with the items put where Python looks first: its receiver or first argument."""
    names = [item.target.id if isinstance(item, ast.NamedExpr) else "" for item in items]

    def sequence(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Name) and value.id in names:
            at = len(names) - 1 - names[::-1].index(value.id)
            return ast.Subscript(ast.List(items), ast.Constant(at)) if items[1:] else items[0]
        return ast.Subscript(ast.List([*items, value]), ast.Constant(len(items)))

    root, links = syntax.links(call)
    first = next(link for link in links if isinstance(link, ast.Call))
    if not isinstance(root, ast.Name) or root.id in names:
        setattr(links[0], "func" if links[0] is first else "value", sequence(root))
    elif first.args:
        first.args[0] = sequence(first.args[0])
    elif first.keywords:
        first.keywords[0].value = sequence(first.keywords[0].value)
    elif first is not call:  # `x = ...; C()(x, x)`
        following = links[links.index(first) + 1]
        setattr(following, "func" if isinstance(following, ast.Call) else "value", sequence(first))
    else:
        raise ValueError("the last call uses nothing that the statements before it make")
    return call


def unfold(code: str) -> list[str]:
    """The inverse of `fold`: lines of Python, of which the last is an expression."""
    if ":=" not in code and "][" not in code:
        return [code]
    try:
        unfolder = _Unfolder(code)
    except SyntaxError:  # a catalog can be anyone's file
        return [code]
    last = ast.unparse(unfolder.visit(syntax.parse(code)))
    return [*unfolder.lines, last] if unfolder.lines else [code]


class _Unfolder(ast.NodeTransformer):
    def __init__(self, code: str) -> None:
        self.lines: list[str] = []
        self._taken = syntax.free_names(syntax.parse(code))
        self._renamed: dict[str, ast.expr] = {}

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.NamedExpr(ast.Name(name), value):
                self._renamed[name] = self._assign(name, value)
                return self._renamed[name]
            case ast.Name(name):
                return self._renamed.get(name, node)
            case ast.Subscript(ast.List(items), index) if (at := _place(index, items)) is not None:
                return self._in_turn(items, at)
            case ast.expr() if isinstance(node, _RUNS_LATER_OR_NEVER):
                return replace_names(node, self._renamed)
        return self.generic_visit(node)

    def _in_turn(self, items: list[ast.expr], chosen: int) -> ast.AST:
        for at, item in enumerate(items):
            if at == chosen:
                is_settled = isinstance(item, ast.NamedExpr) or at == len(items) - 1
                result = self.visit(item) if is_settled else self._assign("value", item)
            elif not isinstance(step := self.visit(item), ast.Name):
                self.lines.append(ast.unparse(step))
        return result

    def _assign(self, name: str, value: ast.expr) -> ast.Name:
        """Two arguments may each have an `obj`, and now both are made before either is used."""
        text = ast.unparse(self.visit(value))
        numbered = (f"{name}{number}" for number in itertools.count(2))
        fresh = next(n for n in itertools.chain([name], numbered) if n not in self._taken)
        self._taken.add(fresh)
        self.lines.append(f"{fresh} = {text}")
        return ast.Name(fresh, ast.Load())


def _place(index: ast.expr, items: list[ast.expr]) -> int | None:
    """Which of the items an index picks, if it is a plain number."""
    text = ast.unparse(index)
    if not text.removeprefix("-").isdigit() or any(isinstance(i, ast.Starred) for i in items):
        return None
    return int(text) % len(items) if -len(items) <= int(text) < len(items) else None


def opening(tree: ast.expr) -> ast.Call | None:
    """The first call of a chain. If the chain starts at a variable, the one that made that."""
    root, links = syntax.links(tree)
    match root:
        case ast.NamedExpr(_, value):
            return opening(value)
        case ast.Subscript(ast.List(items), index) if (at := _place(index, items)) is not None:
            return opening(items[at])
    return next((link for link in links if isinstance(link, ast.Call)), None)


def is_plain_chain(code: str) -> bool:
    """Whether it starts at a name, and no argument uses a variable that another one binds."""
    if ":=" not in code and not code.startswith("["):
        return True
    try:
        root, links = syntax.links(tree := syntax.parse(code))
    except SyntaxError:
        return False
    calls = [link for link in links if isinstance(link, ast.Call)]
    used = [syntax.free_names(value) for call in calls for value in syntax.arguments(call)]
    return isinstance(root, ast.Name) and all(names <= syntax.free_names(tree) for names in used)
