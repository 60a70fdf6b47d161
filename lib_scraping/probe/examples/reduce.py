"""Writes out an example's variables, so that the search can change each argument on its own."""

from __future__ import annotations

import ast
import copy
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part, resolve
from everycall.lib_scraping.probe.run.scope import loaded_at
from everycall.lib_scraping.probe.signatures.docstrings import MAX_DOC_LENGTH

_MAX_NODES = 400


def statements_in(doc: str) -> list[ast.stmt]:
    """The statements of a docstring's `>>>` lines, fenced blocks and reST blocks."""
    text = f"{doc[:MAX_DOC_LENGTH]}\n"
    prompted = re.findall(r"^ *(?:>>>|\.\.\.)(?: (.*))?$", text, re.MULTILINE)
    fenced = re.findall(r"```\w*\n(.*?)```", text, re.DOTALL)
    literal = re.findall(r"::(?: *\w+)? *\n *\n((?: {2,}.*\n|\n)+)", text)
    blocks = [textwrap.dedent(block) for block in (*fenced, *literal) if ">>>" not in block]
    return [s for lines in (prompted, *map(str.splitlines, blocks)) for s in _parse_lines(lines)]


def statements_of(script: str) -> list[ast.stmt]:
    """The statements of a script, passing over any line that is not Python."""
    try:
        return ast.parse(script).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return statements_in(script) or list(_parse_lines(script[:MAX_DOC_LENGTH].splitlines()))


def _parse_lines(lines: list[str]) -> Iterator[ast.stmt]:
    """Parse as much as can be: examples hold output, prose and `...` among the code."""
    start = 0
    while start < len(lines):
        for end in range(start + 1, min(start + 30, len(lines)) + 1):
            if end < len(lines) and re.match(r"\s+\S|else|elif|except|finally", lines[end]):
                continue
            try:
                yield from ast.parse(textwrap.dedent("\n".join(lines[start:end]))).body
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
            start = end - 1
            break
        start += 1


class Reducer:
    """Follows a script's assignments, so that each name can be replaced by what it stands for.

    `look_up` gives the full dotted name for a name that the script uses without defining it.
    """

    def __init__(self, name: str, kind: str, look_up: Callable[[str], str | None]) -> None:
        self._name, self._kind, self._look_up = name, kind, look_up
        self._known: dict[str, ast.expr | None] = {}

    def calls(self, statements: list[ast.stmt]) -> list[ast.expr]:
        """Each chain that calls the target, with everything named in full."""
        found = (
            call
            for expression in self._expressions(statements)
            for call in self._calls_in(expression)
        )
        return list({ast.dump(call): call for call in found}.values())

    def _expressions(self, statements: list[ast.stmt]) -> Iterator[ast.expr]:
        for statement in statements:
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                self._known.update(syntax.imported_names(statement))
            elif isinstance(statement, ast.FunctionDef):
                self._known[statement.name] = self._as_lambda(statement)
            elif isinstance(statement, ast.ClassDef):
                self._known[statement.name] = None
            elif isinstance(statement, (ast.With, ast.For, ast.If, ast.Try)):
                for item in getattr(statement, "items", ()):
                    yield self._inlined(item.context_expr)
                yield from self._expressions(statement.body)
            elif isinstance(
                value := getattr(statement, "value", None) or getattr(statement, "test", None),
                ast.expr,
            ):
                inlined = self._inlined(value)
                yield inlined
                if isinstance(statement, (ast.Assign, ast.AnnAssign)):
                    for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                        self._assign(target, inlined)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self._known[target.id] = value if sum(1 for _ in ast.walk(value)) < _MAX_NODES else None
        elif isinstance(target, (ast.Tuple, ast.List)):
            items = getattr(value, "elts", [])
            for position, part in enumerate(target.elts):
                indexed = ast.Subscript(value, ast.Constant(position), ast.Load())
                self._assign(part, items[position] if len(items) == len(target.elts) else indexed)

    def _as_lambda(self, function: ast.FunctionDef) -> ast.expr | None:
        *steps, last = function.body
        if not isinstance(last, ast.Return) or last.value is None:
            return None
        arguments = copy.deepcopy(function.args)
        names = [node for node in ast.walk(arguments) if isinstance(node, ast.arg)]
        inner = Reducer(self._name, self._kind, self._look_up)
        inner._known = {**self._known, **{n.arg: ast.Name(n.arg, ast.Load()) for n in names}}
        for node in names:
            node.annotation = None
        list(inner._expressions(steps))
        return ast.Lambda(arguments, inner._inlined(last.value))

    def _inlined(self, expression: ast.expr) -> ast.expr:
        values = {}
        for name in syntax.free_names(expression):
            if name in self._known:
                values[name] = self._known[name] or ast.Name(UNDEFINED, ast.Load())
            elif full := self._look_up(name):
                values[name] = syntax.parse(full)
            elif not syntax.is_builtin(name):
                values[name] = ast.Name(UNDEFINED, ast.Load())
        inlined: ast.expr = _Inline(values).visit(copy.deepcopy(expression))
        return inlined

    def _calls_in(self, expression: ast.expr) -> Iterator[ast.expr]:
        for node in _outside_inner_scopes(expression):
            if not isinstance(node, ast.Call):
                continue
            if self._kind == "method":
                if getattr(node.func, "attr", None) == last_part(self._name):
                    yield node
                continue
            chain = copy.deepcopy(node)
            first = syntax.opening(chain)
            if first and (renamed := self._as_target(syntax.dotted(first.func) or "")):
                first.func = syntax.parse(renamed)
                yield chain

    def _as_target(self, path: str) -> str | None:
        """The path under the target's own name, if it leads to the target or a factory of it."""
        owner, _, last = path.rpartition(".")
        target = resolve(self._name)
        if "." in path and loaded_at(path) is target:
            return self._name
        if self._kind == "class" and "." in owner and loaded_at(owner) is target:
            return f"{self._name}.{last}"
        return None


UNDEFINED = "undefined"
"""Stands for a name that an example never defines. The search then supplies that argument."""


class _Inline(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._values.get(node.id, node))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        spread = (
            getattr(a.value, "elts", [a]) if isinstance(a, ast.Starred) else [a] for a in node.args
        )
        node.args = [argument for arguments in spread for argument in arguments]
        return node


def _outside_inner_scopes(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, (ast.Lambda, ast.ListComp, ast.DictComp, ast.GeneratorExp)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _outside_inner_scopes(child)


def element_count(expression: ast.AST) -> int:
    """About how many numbers the largest tensor in an expression holds."""
    largest = 0
    for node in ast.walk(expression):
        items = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
        sizes = [n.value for n in items if isinstance(n, ast.Constant) and type(n.value) is int]
        if len(sizes) == len(items) <= 6:
            largest = max(largest, math.prod(sizes))
    return largest
