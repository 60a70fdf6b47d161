"""Turns a call that was seen, with its live arguments, back into code."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import functools
import inspect
import keyword
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import attribute_of, root_of, text_of
from everycall.lib_scraping.probe.examples import tensors
from everycall.lib_scraping.probe.examples.naming import Names
from everycall.lib_scraping.probe.examples.reduce import UNDEFINED
from everycall.lib_scraping.probe.run.scope import ALIASES

Style = Literal["shrunk", "shape", "origin", "value"]
STYLES: tuple[Style, ...] = ("shrunk", "shape", "origin", "value")
"""How tensors are written, from the most general to the most faithful."""

Definition = ast.FunctionDef | ast.Lambda

_MAX_VALUES, _MAX_DEPTH, _MAX_TEXT = 300, 10, 300


@dataclass(frozen=True)
class Seen:
    """A call, or with `suffix` a part of its result."""

    callee: Any
    positional: Sequence[Any]
    keywords: Mapping[str, Any]
    suffix: str = ""


@dataclass
class Knowledge:
    names: Names
    origins: dict[int, tuple[Any, Seen]]
    """By `id`, each recent object with the call that made it."""
    definitions: dict[tuple[str, int], list[Definition]]
    """The example's own functions, by file and line."""
    steps: dict[int, list[Seen]] = field(default_factory=dict)
    """By the `id` of an object in `origins`, the first calls that have changed it since."""


class _UnspeakableError(Exception):
    pass


class Speller:
    """Writes one call. An argument that cannot be written is left for the search to supply."""

    def __init__(self, known: Knowledge, style: Style) -> None:
        self._known, self._style = known, style
        self._prelude: list[str] = []
        self._values_left = _MAX_VALUES
        self._depth = 0
        self._variables: dict[int, tuple[Any, str]] = {}

    def script(self, seen: Seen) -> str | None:
        try:
            call = self._call(seen, lenient=True)
        except _UnspeakableError:
            return None
        return "\n".join([*self._prelude, call])

    def _call(self, seen: Seen, lenient: bool = False) -> str:
        spell = self._leniently if lenient else self._spell
        if not all(key.isidentifier() and not keyword.iskeyword(key) for key in seen.keywords):
            raise _UnspeakableError
        callee = self._spell(seen.callee)
        arguments = [*map(spell, seen.positional)]
        arguments += [f"{key}={spell(value)}" for key, value in seen.keywords.items()]
        return f"{callee}({', '.join(arguments)}){seen.suffix}"

    def _leniently(self, value: Any) -> str:
        left = self._values_left
        try:
            return self._spell(value)
        except _UnspeakableError:
            self._values_left = left
            return UNDEFINED

    def _spell(self, value: Any) -> str:
        if id(value) in self._variables:
            return self._variables[id(value)][1]
        self._values_left -= 1
        if self._values_left < 0 or self._depth > _MAX_DEPTH:
            raise _UnspeakableError
        self._depth += 1
        try:
            for way in self._ways(value):
                try:
                    if text := way(value):
                        return self._kept(value, str(text))
                except Exception:  # anything can happen inside someone else's object
                    continue
            raise _UnspeakableError
        finally:
            self._depth -= 1

    def _kept(self, value: Any, code: str) -> str:
        """An object gets a variable, so that it stays one object, and has its earlier steps."""
        is_object = frameworks.of_tensor(value) or id(value) in self._known.origins
        if not is_object or not code.endswith((")", "]")):
            return code
        name = f"{'x' if frameworks.of_tensor(value) else 'obj'}{len(self._variables) + 1}"
        self._variables[id(value)] = value, name
        self._prelude.append(f"{name} = {code}")
        for step in self._known.steps.get(id(value), ()):
            with contextlib.suppress(_UnspeakableError):
                self._prelude.append(self._call(step))
        return name

    def _ways(self, value: Any) -> Sequence[Any]:
        if not (framework := frameworks.of_tensor(value)):
            plain = (_literal, self._named, self._method, self._collection, self._origin)
            return (*plain, self._function, self._record, self._printed)
        shrink = self._style == "shrunk"
        by_shape = functools.partial(tensors.by_shape, framework=framework, shrink=shrink)
        by_value = functools.partial(tensors.by_value, framework=framework)
        if self._style == "origin":
            return (self._origin, by_shape, by_value)
        if self._style == "value":
            return (by_value, self._origin, by_shape)
        return (by_shape, self._origin, by_value)

    def _named(self, value: Any) -> str | None:
        if isinstance(value, enum.Enum) and value.name.isidentifier():
            return f"{self._spell(type(value))}.{value.name}"
        name = self._known.names.of(value)
        if name and not syntax.is_builtin(root_of(name)):
            self._prelude.append(f"import {root_of(name)}")
        return name

    def _method(self, value: Any) -> str | None:
        if (receiver := receiver_of(value)) is None:
            return None
        return f"({self._spell(receiver)}).{value.__name__}"

    def _collection(self, value: Any) -> str | None:
        if type(value) in (slice, range):
            ends = (value.start, value.stop, value.step)
            return self._call(Seen(type(value), ends, {}))
        if type(value) is dict:
            pairs = (f"{self._spell(key)}: {self._spell(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if type(value) not in (list, tuple, set):
            return None
        items = "".join(f"{self._spell(item)}, " for item in value)
        if type(value) is set:
            return f"{{{items}}}" if value else "set()"
        return f"[{items}]" if type(value) is list else f"({items})"

    def _origin(self, value: Any) -> str | None:
        made = self._known.origins.get(id(value))
        if not made:
            return None
        # Tests name the device of every tensor that they make, and there is only one.
        said = {k: v for k, v in made[1].keywords.items() if k != "device" or str(v) != "cpu"}
        return self._call(dataclasses.replace(made[1], keywords=said))

    def _function(self, value: Any) -> str | None:
        """A function of the example's own."""
        if not inspect.isfunction(value):
            return None
        code = value.__code__
        for node in self._known.definitions.get((code.co_filename, code.co_firstlineno), ()):
            if tuple(arg.arg for arg in node.args.args) == code.co_varnames[: code.co_argcount]:
                around = {**value.__globals__, **inspect.getclosurevars(value).nonlocals}
                for name in sorted(syntax.free_names(node) & around.keys()):
                    self._prelude.append(f"{name} = {self._spell(around[name])}")
                if isinstance(node, ast.Lambda):
                    return f"({ast.unparse(node)})"
                self._prelude.append(ast.unparse(node))
                return node.name
        return None

    def _record(self, value: Any) -> str | None:
        """An object that its fields describe."""
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = (field for field in dataclasses.fields(value) if field.init)
            pairs = ((field, getattr(value, field.name)) for field in fields)
            given = {field.name: item for field, item in pairs if item is not field.default}
            return self._call(Seen(type(value), (), given))
        if isinstance(value, functools.partial):
            return self._call(Seen(functools.partial, (value.func, *value.args), value.keywords))
        if isinstance(value, tuple):
            is_named = hasattr(value, "_fields") and self._known.names.of(type(value))
            return self._call(Seen(type(value), value, {})) if is_named else self._spell((*value,))
        return self._spell(dict(value)) if isinstance(value, Mapping) else None

    def _printed(self, value: Any) -> str | None:
        """Dtypes, devices and the like print as code: `torch.float32`, `device(type='cpu')`."""
        root, text = root_of(type(value).__module__), repr(value)[:_MAX_TEXT]
        head, _, rest = text.partition(".")
        code = f"{root}.{rest if ALIASES.get(head, head) == root else text}"
        if syntax.free_names(syntax.parse(code)) != {root}:
            return None
        self._prelude.append(f"import {root}")
        return code if eval(code, {root: sys.modules[root]}) == value else None


def receiver_of(callee: Any) -> Any:
    """What a bound method is bound to, or None for anything else."""
    receiver = attribute_of(callee, "__self__") if text_of(callee, "__name__") else None
    return None if inspect.ismodule(receiver) else receiver


def _literal(value: Any) -> str | None:
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    is_literal = type(value) in (type(None), type(...), bool, int, float, complex, str, bytes)
    text = "..." if value is ... else repr(value) if is_literal else ""
    return text if len(text) <= _MAX_TEXT else None
