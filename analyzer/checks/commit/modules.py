"""A module as its functions' bodies, which act only when they are called, and its *outline*: all
the rest, in order, which acts on import."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import root_of

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Statement(NamedTuple):
    lines: range
    head: ast.AST
    """Without the statements inside it."""
    text: str
    """It begins with its depth, so that moving it into or out of a block changes it."""


@dataclass(frozen=True)
class Definition:
    """A function or a method as one side has it."""

    file: str
    node: Function
    is_method: bool
    constants: Mapping[str, ast.expr]
    """What its module and its classes assign to each name."""

    @property
    def lines(self) -> range:
        first = min(each.lineno for each in (self.node, *self.node.decorator_list))
        return range(first, (self.node.end_lineno or first) + 1)

    @cached_property
    def statements(self) -> list[Statement]:
        """Those that leave a trace when they run."""
        return list(_statements(self.node.body, ""))

    @cached_property
    def code(self) -> str:
        return ast.unparse(self.node)

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in ast.iter_child_nodes(self.node.args) if type(each) is ast.arg]

    @property
    def outer_names(self) -> set[str]:
        """The variables that are not its own, and the attributes, that it mentions."""
        attributes = {each.attr for each in ast.walk(self.node) if isinstance(each, ast.Attribute)}
        return syntax.free_names(self.node) | attributes

    @property
    def behaviour(self) -> list[str]:
        """Without what only code that inspects the function can see."""
        defaults = filter(None, [*self.node.args.defaults, *self.node.args.kw_defaults])
        parts = [*self.node.decorator_list, *defaults, *self.node.body]
        return [type(self.node).__name__, *self.parameters, *map(ast.unparse, parts)]

    def ran_in(self, lines: Mapping[str, Sequence[int]]) -> bool:
        return any(line in self.lines for line in lines.get(self.file, ()))


def module_of(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class Module:
    def __init__(self, file: str, source: bytes) -> None:
        self._file, self._tree = file, ast.parse(source, file)
        self.docstrings = [*_taken_docstrings(self._tree)]
        self.words = words_in(ast.unparse(self._tree))
        self.imports = [
            ast.unparse(n) for n in self._tree.body if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        self.functions: dict[str, Definition] = {}
        self.constants: dict[str, ast.expr] = {}
        self._read(self._tree, module_of(file), is_class=False)

    def outline(self, other: "Module", is_loose: Callable[[ast.stmt], bool]) -> list[str]:
        """Without the helpers and the loose imports whose names the other side never mentions."""
        nodes = (node for each in self.functions.values() for node in ast.walk(each.node))
        helpers = {node.id for node in nodes if isinstance(node, ast.Name)} - other.words
        lines = []
        for node in self._tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = ast.unparse(node).partition("import ")[0]
                lines += [
                    f"{origin}import {ast.unparse(alias)}"
                    for alias in node.names
                    if not is_loose(node)
                    or alias.name == "*"
                    or root_of(alias.asname or alias.name) in other.words
                ]
            elif not (isinstance(node, Function) and node.name in helpers and _is_helper(node)):
                lines += ast.unparse(_without_bodies(node)).splitlines()
        return lines

    def _read(self, parent: ast.AST, scope: str, is_class: bool) -> None:
        for node in ast.iter_child_nodes(parent):
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    name = f"{scope}.{node.name}"
                    # A property's setter, or an overload, shares its name with what came before.
                    while name in self.functions:
                        name += "'"
                    self.functions[name] = Definition(self._file, node, is_class, self.constants)
                case ast.ClassDef():
                    self._read(node, f"{scope}.{node.name}", is_class=True)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    self.constants |= {name: value} if value else {}
                case _:
                    self._read(node, scope, is_class)


def _taken_docstrings(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            yield from filter(None, [ast.get_docstring(node, clean=False)])
            node.body = [each for each in node.body if not _is_text(each)]


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _without_bodies(node: ast.AST) -> ast.AST:
    """A copy that shares whatever holds no function."""
    fields = dict(ast.iter_fields(node))
    for name in fields.keys() & {"body", "orelse", "handlers", "finalbody", "cases"}:
        fields[name] = [] if isinstance(node, Function) else [*map(_without_bodies, fields[name])]
    return ast.copy_location(type(node)(**fields), node)


def _is_helper(node: Function) -> bool:
    """Whether defining it does nothing but bind a private name."""
    calls = (each for each in ast.walk(node.args) if isinstance(each, ast.Call))
    return bool(re.match("_[^_]", node.name)) and not node.decorator_list and not any(calls)


def _statements(body: Iterable[ast.AST], depth: str) -> Iterator[Statement]:
    for node in body:
        blocks = {
            name: inner
            for name in ("body", "handlers", "cases", "orelse", "finalbody")
            if (inner := getattr(node, name, None))
        }
        place = node.pattern if isinstance(node, ast.match_case) else node
        assert isinstance(place, ast.stmt | ast.excepthandler | ast.pattern)
        inside = [each.lineno for each in blocks.get("body", ())[:1]]
        last = min([(place.end_lineno or place.lineno), *(line - 1 for line in inside)])
        is_declaration = isinstance(node, ast.AnnAssign) and not node.value
        if not is_declaration and not isinstance(node, ast.Global | ast.Nonlocal | ast.Try):
            head = type(node)(**dict(ast.iter_fields(node)) | {name: [] for name in blocks})
            text = ast.unparse(ast.copy_location(head, node))
            yield Statement(range(place.lineno, max(last, place.lineno) + 1), head, depth + text)
        for name, inner in blocks.items():
            yield from _statements(inner, f"{depth}{name[0]} ")


def words_in(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
