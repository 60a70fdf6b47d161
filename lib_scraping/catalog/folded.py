"""Reads stored calls that hold several steps in one expression: `[m := C(), m.eval()][0](x)`."""

import ast

from everycall.lib_scraping.calls import syntax


def as_program(stored: str) -> str:
    """A result's `code`, as its call's `program` spells it."""
    return stored if "\n" in stored else "\n".join(unfold(stored))


def unfold(code: str) -> list[str]:
    """Lines of Python, of which the last is an expression."""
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
            case ast.expr() if isinstance(node, syntax.RUNS_LATER_OR_NEVER):
                return syntax.replace_names(node, self._renamed)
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
        self._taken.add(fresh := syntax.unused_name(name, self._taken))
        self.lines.append(f"{fresh} = {text}")
        return ast.Name(fresh, ast.Load())


def _place(index: ast.expr, items: list[ast.expr]) -> int | None:
    """Which of the items an index picks, if it is a plain number."""
    text = ast.unparse(index)
    if not text.removeprefix("-").isdigit() or any(isinstance(i, ast.Starred) for i in items):
        return None
    return int(text) % len(items) if -len(items) <= int(text) < len(items) else None
