"""Finds the programs in someone's script that end in a call of a target. Nothing is run."""

from __future__ import annotations

import ast
import copy
import sys
from collections import Counter
from collections.abc import Callable, Iterator

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import found_at, last_part, resolve, root_of
from everycall.lib_scraping.calls.shorten import only_shows, shortened
from everycall.lib_scraping.probe.run.scope import loaded_at, star_import

_LOOKED_BACK, _CALLS = 40, 8
_SIMPLE = (ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Assert)
_IMPORTS = (ast.Import, ast.ImportFrom)


class Script:
    """`look_up` gives the full dotted name for a name that the script uses without defining it.

    The programs that come out name everything in full, and so need no imports.
    """

    def __init__(
        self, statements: list[ast.stmt], name: str, kind: str, look_up: Callable[[str], str | None]
    ) -> None:
        self._name, self._kind = name, kind
        self._imported: dict[str, ast.expr] = {}
        self._statements = self._in_full(copy.deepcopy(statements), look_up)
        self._makers: set[str] = set()
        """The script's own subclasses of the target."""
        self._results: set[str] = set()
        """The variables that hold what the target has made."""
        self._endings = list(self._find_endings())

    def whole(self) -> list[str]:
        """The script up to its last use of the target, after any shorter ways to write that."""
        last = [(at, end) for at, end in self._endings if at == self._endings[-1][0]]
        # A call in a function of the script's shows only when that runs.
        last = last or [(at, _with_value(each)) for at, each in [*enumerate(self._statements)][-1:]]
        programs = [_text([*self._statements[:at], *end]) for at, end in last[-2:]]
        return list(dict.fromkeys(each for code in programs for each in (shortened(code), code)))

    def slices(self) -> list[str]:
        """Each use of the target, with only the statements that make or change what it uses."""
        found = []
        for at, end in self._endings[:_CALLS]:
            needed = _needed(self._statements[max(0, at - _LOOKED_BACK) : at], end)
            # After the first effect, an example mostly just shows more of the object's methods.
            effects = [each for each in needed if _changed_by(each)]
            for kept in ([each for each in needed if each not in effects[1:]], needed):
                found.append(shortened(_text([*kept, *end])))
        return list(dict.fromkeys(found))

    def _in_full(
        self, statements: list[ast.stmt], look_up: Callable[[str], str | None]
    ) -> list[ast.stmt]:
        """An import stays only for what it does, or where a variable would hide its full name."""
        others = [each for each in statements if not isinstance(each, _IMPORTS)]
        bound = Counter(name for each in others for name in syntax.all_bound_names(each))
        used = {name for each in others for name in syntax.free_names(each)}
        kept: list[ast.stmt] = []
        values: dict[str, ast.expr] = {}
        for statement in statements:
            if (names := self._names_from(statement, bound)) is None:
                free = syntax.free_names(statement) - bound.keys() - self._imported.keys()
                looked_up = {n: syntax.parse(full) for n in free if (full := look_up(n))}
                kept.append(syntax.replace_names(statement, values | looked_up))
                continue
            self._imported |= names
            paths = {name: ast.unparse(names[name]) for name in names.keys() & used}
            is_hidden = {*names, *map(root_of, paths.values())} & bound.keys()
            if isinstance(statement, _IMPORTS) and (is_hidden or not paths or _is_shadowed(paths)):
                kept += [statement] * (getattr(statement, "module", "") != "__future__")
            else:
                values |= names
        return kept

    def _names_from(self, statement: ast.stmt, bound: Counter[str]) -> dict[str, ast.expr] | None:
        """What a statement binds, if all it does is to give modules' members shorter names."""
        match statement:
            case ast.ImportFrom(str(module), [ast.alias("*")]) if loaded_at(module):
                public = star_import(module).keys() - bound.keys()
                return {name: syntax.parse(f"{module}.{name}") for name in public}
            case ast.Import() | ast.ImportFrom():
                return dict(syntax.imported_names(statement))
            case ast.Assign([ast.Name(name)], value) if bound[name] == 1:
                path = syntax.dotted(value) or ""
                if root_of(path) in self._imported and root_of(path) not in bound:
                    del bound[name]
                    return {name: syntax.replace_names(value, self._imported)}
        return None

    def _find_endings(self) -> Iterator[tuple[int, list[ast.stmt]]]:
        """A statement's position, and what stands in its place for a program to end there."""
        for at, statement in enumerate(self._statements):
            if isinstance(statement, ast.ClassDef):
                if self._kind == "class" and any(map(self._is_maker, statement.bases)):
                    self._makers.add(statement.name)
            elif isinstance(statement, _SIMPLE):
                for call in self._uses_in(statement)[:1]:
                    yield at, [ast.Expr(call)]
            else:
                yield from ((at, end) for end in self._endings_of_block(statement))

    def _endings_of_block(self, block: ast.stmt) -> Iterator[list[ast.stmt]]:
        block = copy.deepcopy(block)
        headers = [call for item in getattr(block, "items", ()) for call in self._uses_in(item)]
        inner = [node for node in syntax.in_own_scope(block) if isinstance(node, _SIMPLE)]
        uses = [(each, call) for each in inner for call in self._uses_in(each)[:1]]
        for call in headers[:1]:
            yield [ast.Expr(call)]
        for statement, call in uses[-1:]:
            taken = {name for each in self._statements for name in syntax.all_bound_names(each)}
            yield _with_value_of(block, statement, call, syntax.unused_name("result", taken))
        if headers and not uses:
            yield _with_value(block)

    def _uses_in(self, node: ast.AST) -> list[ast.Call]:
        """The chains that call the target, or go on from what it has made. The longest is first."""
        is_shown = isinstance(node, ast.stmt) and only_shows(node)
        calls = [each for each in syntax.in_own_scope(node) if isinstance(each, ast.Call)]
        if self._kind == "method":
            return [c for c in calls if getattr(c.func, "attr", None) == last_part(self._name)]
        own = [call for call in calls if self._opens_with_target(call)]
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.withitem(value, ast.Name(name)):
                if isinstance(value, ast.Call) and value in own:
                    self._results |= set() if isinstance(value.func, ast.Call) else {name}
        further = [c for c in calls if syntax.dotted(syntax.links(c)[0]) in self._results]
        if is_shown and self._kind == "function":  # `print(y.sum())` only looks at the result
            further = [call for call in further if isinstance(call.func, ast.Name)]
        return own or further

    def _opens_with_target(self, call: ast.Call) -> bool:
        first = syntax.opening(call)
        if not first or self._is_maker(first.func):
            return bool(first)
        owner = first.func.value if isinstance(first.func, ast.Attribute) else None
        return self._kind == "class" and owner is not None and self._is_maker(owner)

    def _is_maker(self, node: ast.expr) -> bool:
        root, dot, rest = (syntax.dotted(node) or "").partition(".")
        if root in self._makers:
            return not dot
        paths = [root + dot + rest]
        paths += [ast.unparse(self._imported[root]) + dot + rest] if root in self._imported else []
        return self._name in paths or any(loaded_at(p) is resolve(self._name) for p in paths)


def _is_shadowed(paths: dict[str, str]) -> bool:
    """`from a.b import f` works where `a.b.f` does not, if `a` has a function named `b`."""
    modules = (path.rpartition(".")[0] for path in paths.values())
    return any(found_at(name) is not sys.modules[name] for name in modules if name in sys.modules)


def _text(statements: list[ast.stmt]) -> str:
    return "\n".join(ast.unparse(ast.fix_missing_locations(each)) for each in statements)


def _with_value(statement: ast.stmt) -> list[ast.stmt]:
    """A last statement, in a form that ends in an expression."""
    match statement:
        case (
            ast.Expr(ast.Call(ast.Name("print"), [value])) | ast.Expr(value) | ast.Assign(_, value)
        ):
            return [ast.Expr(value)]
    return [statement, ast.Expr(ast.Constant(None))]


def _with_value_of(block: ast.stmt, inner: ast.stmt, call: ast.Call, name: str) -> list[ast.stmt]:
    """A block, and then an expression for what one of its statements gets from a call."""
    if isinstance(inner, ast.Assign):
        return [block, ast.Expr(syntax.parse(ast.unparse(inner.targets[0])))]
    if not only_shows(inner) and getattr(inner, "value", None) is not call:
        return _with_value(block)

    class Keep(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            kept = ast.Assign([ast.Name(name, ast.Store())], call)
            return kept if node is inner else self.generic_visit(node)

    Keep().visit(block)
    return [block, ast.Expr(syntax.parse(name))]


def _changed_by(statement: ast.stmt) -> set[str]:
    """The variables that a statement assigns into, or calls and then drops the result."""
    changed: list[ast.AST] = []
    for node in syntax.in_own_scope(statement):
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), [ast.Call(part)])) | ast.Expr(ast.Call(part)):
                changed.append(part)
            case ast.AugAssign(part) | ast.withitem(part):
                changed.append(part)
            case ast.Attribute(part, _, ast.Store()) | ast.Subscript(part, _, ast.Store()):
                changed.append(part)
    return {node.id for part in changed for node in ast.walk(part) if isinstance(node, ast.Name)}


def _needed(earlier: list[ast.stmt], ending: list[ast.stmt]) -> list[ast.stmt]:
    variables = {name for statement in earlier for name in syntax.bound_names(statement)}
    wanted, needed = _read_by(*ending) & variables, list[ast.stmt]()
    for statement in reversed(earlier):
        assigned = syntax.bound_names(statement)
        if (assigned | _changed_by(statement)) & wanted:
            wanted = (wanted - assigned) | (_read_by(statement) & variables)
            is_printed = isinstance(statement, ast.Expr)
            needed[:0] = _with_value(statement) if is_printed else [statement]
    return needed


def _read_by(*statements: ast.stmt) -> set[str]:
    names = (node for statement in statements for node in syntax.dotted_names(statement))
    return {root_of(syntax.dotted(node) or "") for node in names}
