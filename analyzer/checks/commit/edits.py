"""What differs between two states of a library's files. Comments and layout do not count.

A module is its functions' bodies, which act only when they are called, and its *outline*: all the
rest, in order, which acts on import. Any difference in an outline may reach anything.
"""

import ast
import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest

Function = ast.FunctionDef | ast.AsyncFunctionDef
_UNREADABLE = (SyntaxError, ValueError, RecursionError)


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
    def statements(self) -> list[tuple[range, str]]:
        """Each statement that leaves a trace when it runs, without the statements inside it.

        Its text begins with its depth, so that moving it into or out of a block changes it.
        """
        return list(_statements(self.node.body, ""))

    @cached_property
    def code(self) -> str:
        return ast.unparse(self.node)

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in ast.iter_child_nodes(self.node.args) if type(each) is ast.arg]

    @property
    def behaviour(self) -> list[str]:
        """Without what only code that inspects the function can see."""
        defaults = filter(None, [*self.node.args.defaults, *self.node.args.kw_defaults])
        parts = [*self.node.decorator_list, *defaults, *self.node.body]
        return [type(self.node).__name__, *self.parameters, *map(ast.unparse, parts)]

    def ran_in(self, lines: Mapping[str, Sequence[int]]) -> bool:
        return any(line in self.lines for line in lines.get(self.file, ()))


@dataclass(frozen=True)
class Edit:
    name: str
    old: Definition | None
    new: Definition | None
    reads: frozenset[str] = frozenset()
    """The constants that it names, and that have changed."""

    @property
    def sides(self) -> tuple[Definition | None, Definition | None]:
        return self.old, self.new

    @property
    def is_method(self) -> bool:
        return any(side and side.is_method for side in self.sides)

    @property
    def is_direct(self) -> bool:
        """Whether the function itself has changed, and not only a constant that it reads."""
        return not self.old or not self.new or self.old.behaviour != self.new.behaviour

    @property
    def digest(self) -> str:
        return digest([side and side.code for side in self.sides])

    @cached_property
    def changed(self) -> tuple[list[range], list[range]]:
        """On each side, the statements that the other lacks, or that read a changed constant."""
        before, after = (side.statements if side else [] for side in self.sides)
        was, now = ([text for _, text in side] for side in (before, after))
        found: tuple[list[range], list[range]] = [], []
        for tag, a, b, c, d in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
            for own, part in zip(found, (before[a:b], after[c:d]), strict=True):
                own += [at for at, text in part if tag != "equal" or self.reads & _words(text)]
        return found

    def ran_in(self, lines: Iterable[Mapping[str, Sequence[int]]]) -> bool:
        """`lines` are those that a call ran on each side."""
        return any(side and side.ran_in(ran) for side, ran in zip(self.sides, lines, strict=True))

    def lines_run(self, lines: Iterable[Mapping[str, Sequence[int]]]) -> set[tuple[int, int]]:
        """The changed statements among them, each by its side and its first line."""
        return {
            (number, statement.start)
            for number, (side, ran) in enumerate(zip(self.sides, lines, strict=True))
            for statement in self.changed[number]
            if side and any(line in statement for line in ran.get(side.file, ()))
        }

    def is_tried_by(self, lines: Sequence[Mapping[str, Sequence[int]]]) -> bool:
        """A call that runs none of the changed statements says nothing about them."""
        return bool(self.lines_run(lines)) if any(self.changed) else self.ran_in(lines)


@dataclass
class Edits:
    functions: list[Edit] = field(default_factory=list)
    other: dict[str, str] = field(default_factory=dict)
    """The changes whose reach nothing tells, each in a few words and with a digest."""
    imports: dict[str, str] = field(default_factory=dict)
    """By file, a digest of the changes to its imports, which matter if other modules get loaded."""

    def __bool__(self) -> bool:
        return bool(self.functions or self.other or self.imports)


def compare(old: Mapping[str, Path], new: Mapping[str, Path]) -> Edits:
    """Each maps a side's files, such as `kornia/io/io.py`, to where they are."""
    edits, documented = Edits(), {}
    for file in sorted(old.keys() | new.keys()):
        was, now = (side[file].read_bytes() if file in side else None for side in (old, new))
        if was == now:
            continue
        if not (modules := _parsed(file, was, now)):
            edits.other[f"{file} has changed"] = digest(was, now)
            continue
        before, after = modules
        edits.functions += _edited(before, after)
        difference = _difference(*_outlines(file, before, after, new))
        if imports := _difference(before.imports, after.imports):
            edits.imports[file] = digest(imports)
        if difference or was is None or now is None:
            edits.other[f"{file} has changed outside its functions' bodies"] = digest(difference)
        if difference := _difference(before.docstrings, after.docstrings):
            documented[f"a docstring of {file} has changed, and code reads those"] = digest(
                difference
            )
    if documented and any(map(_reads_docstrings, new.values())):
        edits.other |= documented
    return edits


def module_of(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class _Module:
    def __init__(self, file: str, source: bytes) -> None:
        self._file, self._tree = file, ast.parse(source, file)
        self.docstrings = [*_taken_docstrings(self._tree)]
        self.words = _words(ast.unparse(self._tree))
        self.imports = [
            ast.unparse(n) for n in self._tree.body if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        self.functions: dict[str, Definition] = {}
        self.constants: dict[str, ast.expr] = {}
        self._read(self._tree, module_of(file), is_class=False)

    def outline(self, other: "_Module", is_loose: Callable[[ast.stmt], bool]) -> list[str]:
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


def _parsed(file: str, was: bytes | None, now: bytes | None) -> tuple[_Module, _Module] | None:
    """None for data, and for a file such as a template that has never been Python."""
    try:
        before = _Module(file, was or b"") if file.endswith(".py") else None
    except _UNREADABLE:
        return None
    try:
        return (before, _Module(file, now or b"")) if before else None
    except _UNREADABLE as error:
        if was is None:
            return None
        raise InputError(f"Cannot read {file}: {error}.") from None


def _edited(before: _Module, after: _Module) -> Iterator[Edit]:
    constants = {
        name
        for name in before.constants.keys() & after.constants.keys()
        if ast.dump(before.constants[name]) != ast.dump(after.constants[name])
    }
    for name in sorted(before.functions.keys() | after.functions.keys()):
        old, new = before.functions.get(name), after.functions.get(name)
        reads = frozenset(constants & _words(new.code) if new else ())
        if (edit := Edit(name.rstrip("'"), old, new, reads)).is_direct or reads:
            yield edit


def _difference(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """The lines that come and go, without their places, which a rebase would move."""
    return [line for line in difflib.unified_diff(before, after, n=0) if line[0] != "@"]


def _taken_docstrings(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            yield from filter(None, [ast.get_docstring(node, clean=False)])
            node.body = [each for each in node.body if not _is_text(each)]


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _reads_docstrings(file: Path) -> bool:
    """A line that reads one docstring to write another changes no behaviour."""
    lines = file.read_bytes().splitlines() if file.suffix == ".py" else ()
    reading = (line for line in lines if b"__doc__" in line or b"getdoc" in line)
    return any(not re.search(rb"__doc__ *\+?= ", line) for line in reading)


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


def _outlines(
    file: str, before: _Module, after: _Module, new: Mapping[str, Path]
) -> tuple[list[str], list[str]]:
    """An import is loose if no other module can depend on the name that it binds.

    Whether it changes what is loaded, only importing both sides can tell.
    """
    star = re.compile(rf"\b{last_part(module_of(file))} +import +\*|from +\.+ +import +\*".encode())
    is_passed_on = any(
        star.search(each.read_bytes()) for each in new.values() if each.suffix == ".py"
    )

    def may_come(node: ast.stmt) -> bool:
        return not is_passed_on and getattr(node, "module", None) != "__future__"

    def may_go(node: ast.stmt) -> bool:
        origin = ast.unparse(node).split()[1]
        return may_come(node) and root_of(origin) not in ("", root_of(module_of(file)))

    return before.outline(after, may_go), after.outline(before, may_come)


def _statements(body: Iterable[ast.AST], depth: str) -> Iterator[tuple[range, str]]:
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
        if not isinstance(node, ast.Global | ast.Nonlocal | ast.Try):
            head = type(node)(**dict(ast.iter_fields(node)) | {name: [] for name in blocks})
            text = ast.unparse(ast.copy_location(head, node))
            yield range(place.lineno, max(last, place.lineno) + 1), depth + text
        for name, inner in blocks.items():
            yield from _statements(inner, f"{depth}{name[0]} ")


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
