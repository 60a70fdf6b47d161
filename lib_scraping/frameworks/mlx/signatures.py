"""Signatures from the records that nanobind keeps of each overload, which `inspect` cannot read."""

import ast
import contextlib
import re
from collections.abc import Sequence
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of, root_of, text_of
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.probe.signatures.annotations import from_annotation

_PLACEHOLDER = re.compile(r"\\=?(\d+)")
"""nanobind writes a default as `\\0`, its place in a tuple of the real objects."""


def signatures(core: Any, target: Any) -> list[Signature]:
    """One for each overload. A method's has `self`, and a class's does not."""
    is_class = isinstance(target, type)
    function = attribute_of(target, "__init__") if is_class else target
    if root_of(text_of(function, "__module__")) != "mlx":
        return []
    found = []
    for text, _, defaults in attribute_of(function, "__nb_signature__") or ():
        with contextlib.suppress(SyntaxError):  # a header that its authors wrote freely
            parameters, takes_any_keyword = _parameters(text, defaults or (), vars(core))
            found.append(Signature(tuple(parameters[is_class:]), takes_any_keyword))
    return found


def _parameters(
    header: str, defaults: Sequence[object], names: dict[str, Any]
) -> tuple[list[Parameter], bool]:
    definition = ast.parse(_PLACEHOLDER.sub(r"_\1", header) + ": ...").body[0]
    assert isinstance(definition, ast.FunctionDef)
    given = definition.args

    def parameter(node: ast.arg, kind: Any, default: ast.expr | None) -> Parameter:
        type_ = from_annotation(node.annotation or "Any", names)
        return Parameter(node.arg, kind, default is None, _value(default, defaults), type_)

    leading = [*given.posonlyargs, *given.args]
    padded = [*[None] * (len(leading) - len(given.defaults)), *given.defaults]
    found = [
        parameter(node, "positional" if node in given.posonlyargs else "either", default)
        for node, default in zip(leading, padded, strict=True)
    ]
    found += [parameter(given.vararg, "variadic", None)] if given.vararg else []
    for node, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        found.append(parameter(node, "keyword", default))
    return found, given.kwarg is not None


def _value(default: ast.expr | None, objects: Sequence[object]) -> object:
    if isinstance(default, ast.Name) and default.id[1:].isdigit():
        return objects[int(default.id[1:])]
    try:
        return ast.literal_eval(default) if default else None
    except ValueError:  # a name, such as `float32`
        return None
