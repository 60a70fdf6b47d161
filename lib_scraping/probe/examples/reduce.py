"""Finds the code in a docstring, and reduces a program to one expression. Nothing is run."""

from __future__ import annotations

import ast
import math
import re
import textwrap
from collections.abc import Iterator

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.probe.signatures.docstrings import MAX_DOC_LENGTH

UNDEFINED = "undefined"
"""Stands for a value that cannot be written. The search then supplies that argument."""

_MAX_NODES = 800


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


def written_out(code: str) -> str:
    """A program's last expression, with what each of its variables stands for in their place.

    An example seldom needs two arguments to be one object, and one expression fits a `.dil`.
    """
    *earlier, last = syntax.module(code).body
    return ast.unparse(syntax.replace_names(last, _values(earlier, {})))


def _values(statements: list[ast.stmt], known: dict[str, ast.expr]) -> dict[str, ast.expr]:
    for statement in statements:
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                known |= _assigned(target, syntax.replace_names(value, known))
            case ast.FunctionDef(name, arguments, [*steps, ast.Return(ast.expr() as result)]):
                for parameter in (n for n in ast.walk(arguments) if isinstance(n, ast.arg)):
                    parameter.annotation = None
                body = syntax.replace_names(result, _values(steps, {}))
                known[name] = syntax.replace_names(ast.Lambda(arguments, body), known)
            case ast.With(body=body) | ast.For(body=body) | ast.If(body=body):
                _values(body, known)
    return known


def _assigned(target: ast.expr, value: ast.expr) -> dict[str, ast.expr]:
    if isinstance(target, ast.Name):
        return {target.id: value} if sum(1 for _ in ast.walk(value)) < _MAX_NODES else {}
    parts, items = getattr(target, "elts", []), getattr(value, "elts", [])
    if len(items) != len(parts):
        items = [ast.Subscript(value, ast.Constant(at), ast.Load()) for at in range(len(parts))]
    pairs = (_assigned(part, item) for part, item in zip(parts, items, strict=True))
    return {name: each for found in pairs for name, each in found.items()}


def element_count(expression: ast.AST) -> int:
    """About how many numbers the largest tensor in an expression holds."""
    largest = 0
    for node in ast.walk(expression):
        items = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
        sizes = [n.value for n in items if isinstance(n, ast.Constant) and type(n.value) is int]
        if len(sizes) == len(items) <= 6:
            largest = max(largest, math.prod(sizes))
    return largest
