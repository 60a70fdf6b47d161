"""A call's text, read as the arguments that it gives the library, so that those can be replaced."""

import ast
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from everycall.analyzer.checks.probe.surface import Api, Parameter
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import is_within, last_part

Slot = tuple[str, str]
"""What is called, and its parameter, or `#0` for a position whose name is not known."""
NOT_LITERAL = object()


def as_imported(apis: Mapping[str, Api], imports: Iterable[str]) -> dict[str, Api]:
    """Also under the names that they have after these statements."""
    found = dict(apis)
    for node in syntax.module("\n".join(imports)).body:
        pairs = syntax.imported_names(node) if isinstance(node, ast.Import | ast.ImportFrom) else ()
        for local, full in ((name, ast.unparse(path)) for name, path in pairs):
            found |= {
                local + n.removeprefix(full): a for n, a in apis.items() if is_within(n, full)
            }
    return found


class Draft:
    def __init__(self, code: str, apis: Mapping[str, Api]) -> None:
        self.code, self._apis = code, apis
        self.given: dict[Slot, ast.expr] = {}
        self.defaults: dict[Slot, str] = {}
        self.variables = syntax.bound_names(tree := syntax.module(code))
        for callee, call, parameters in self._calls(tree):
            for name, value in _arguments(call, parameters).items():
                self.given[callee, name] = value
            self.defaults |= {(callee, p.name): p.default for p in parameters if p.default}

    @cached_property
    def slots(self) -> list[Slot]:
        return [*{**self.given, **self.defaults}]

    def text(self, slot: Slot) -> str:
        return ast.unparse(self.given[slot]) if slot in self.given else self.defaults[slot]

    def literal(self, slot: Slot) -> Any:
        with contextlib.suppress(ValueError, TypeError, SyntaxError):
            return ast.literal_eval(self.given.get(slot) or syntax.parse(self.defaults[slot]))
        return NOT_LITERAL

    @cached_property
    def tensors(self) -> list[Slot]:
        """Or other objects: the text does not tell, and a wrong guess costs a try."""
        return [slot for slot, given in self.given.items() if not _is_plain(given)]

    def stands_alone(self, slot: Slot) -> bool:
        """Whether its text means the same in another program."""
        if not (given := self.given.get(slot)):
            return self.literal(slot) is not NOT_LITERAL
        return not syntax.free_names(given) & self.variables

    def each(self, slots: Iterable[Slot], way: Callable[[str], str]) -> str:
        """With `way` around each of these tensors, and around those in a list or a dict."""

        def changed(node: ast.expr) -> ast.expr:
            match node:
                case ast.List(items) | ast.Tuple(items):
                    return type(node)([*map(changed, items)], ast.Load())
                case ast.Dict(keys, values):
                    return ast.Dict(keys, [*map(changed, values)])
                case ast.Constant() | ast.Starred():
                    return node
            return syntax.parse(way(syntax.atom(ast.unparse(node))))

        return self.but({slot: ast.unparse(changed(self.given[slot])) for slot in slots})

    def redrafted(self, code: str) -> "Draft":
        return Draft(code, self._apis)

    def but(self, values: Mapping[Slot, str]) -> str:
        """With these expressions as arguments, wherever it has such a slot."""
        tree = syntax.module(self.code)
        for callee, call, parameters in reversed([*self._calls(tree)]):
            names = [*_arguments(call, parameters)]
            for (owner, name), code in values.items():
                if owner != callee or (owner, name) not in self.slots:
                    continue
                if name in names[: len(call.args)]:
                    call.args[names.index(name)] = syntax.parse(code)
                elif name.isidentifier():
                    others = [each for each in call.keywords if each.arg != name]
                    call.keywords = [*others, ast.keyword(name, syntax.parse(code))]
        return ast.unparse(tree)

    def _calls(self, tree: ast.Module) -> Iterator[tuple[str, ast.Call, list[Parameter]]]:
        """Those of the library's APIs, and of the objects that the program has made."""
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            root, name = syntax.links(call)[0], syntax.dotted(call.func) or ""
            method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
            opening = syntax.opening(call)
            if name in self._apis:
                yield last_part(name), call, [*self._apis[name].parameters]
            elif getattr(root, "id", None) in self.variables or (
                opening and syntax.dotted(opening.func) in self._apis
            ):
                yield method, call, self._of_method(method or "forward")

    def _of_method(self, method: str) -> list[Parameter]:
        """Those of the first method of that name. A wrong guess costs a try."""
        own = (api.parameters for name, api in self._apis.items() if last_part(name) == method)
        return next(([*each[1:]] for each in own if each and each[0].name == "self"), [])


def _is_plain(node: ast.expr) -> bool:
    """Whether it is a number or the like, though perhaps a computed one."""
    match node:
        case ast.Call(
            ast.Attribute(ast.Name("np"), "int32" | "float32") | ast.Name("int" | "float" | "str")
        ):
            return True
    return all(map(syntax.is_builtin, syntax.free_names(node)))


def _arguments(call: ast.Call, parameters: list[Parameter]) -> dict[str, ast.expr]:
    names = [p.name for p in parameters if p.kind in ("positional-only", "positional or keyword")]
    by_position = {names[at] if at < len(names) else f"#{at}": v for at, v in enumerate(call.args)}
    given = by_position | {each.arg: each.value for each in call.keywords if each.arg}
    return {} if any(isinstance(each, ast.Starred) for each in call.args) else given
