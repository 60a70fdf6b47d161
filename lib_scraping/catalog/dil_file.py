"""`.dil` files: pickles of plain dicts, lists and strings, read without running anything."""

import ast
import pickle
import pickletools
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.catalog.model import Catalog, Entry, VerifiedCall
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.messages import Kind

MAX_CALLS = 1_000_000

_KINDS: tuple[Kind, ...] = ("function", "class")
_MEMO = {"PUT", "BINPUT", "LONG_BINPUT"}
_PLAIN_OPCODES = _MEMO | {
    *("PROTO", "FRAME", "STOP", "MARK", "MEMOIZE", "GET", "BINGET", "LONG_BINGET"),
    *("DICT", "EMPTY_DICT", "SETITEM", "SETITEMS", "LIST", "EMPTY_LIST", "APPEND", "APPENDS"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
}
# The reader in Ivy's scraper has these at hand, and binds no other name but by a star import.
_AT_HAND = {"numpy", "np", "torch", "F", "tensorflow", "tf", "jax", "jnp"}
_BINDING = re.compile(
    r"import (?P<module>[\w.]+)(?: as (?P<alias>\w+))?|(?P<name>\w+) = (?P<path>[\w.]+)"
)


class _Stored(msgspec.Struct):
    code: str
    imports: tuple[str, ...]


def encode(catalog: Catalog) -> tuple[bytes, bytes]:
    """The content of `LIBRARY.dil` and of `LIBRARY_non_tensor.dil`."""
    layers: dict[str | None, dict[str, dict[str, object]]] = {None: {kind: {} for kind in _KINDS}}
    for name, entry in sorted(catalog.entries.items()):
        chains = (call for call in entry.calls if _fits(name, call))
        for call in chains if entry.kind in _KINDS else ():
            layer = layers.setdefault(call.framework, {kind: {} for kind in _KINDS})
            code = _self_contained(call, last_part(name))
            layer[entry.kind][name] = {"code": code, "imports": list(call.imports)}
    non_tensor = layers.pop(None)
    return pickle.dumps(layers, protocol=4), pickle.dumps(non_tensor, protocol=4)


def _fits(name: str, call: VerifiedCall) -> bool:
    """A `.dil` holds one expression: a chain from a star-imported name."""
    owner = name.rpartition(".")[0]
    # A stored call may be named in full and lack `unexported`.
    is_in_full = owner and call.code.startswith(f"{owner}.") and owner not in call.imports
    is_one_step = call.steps == [call.code] and not call.code.startswith(("[", "("))
    return is_one_step and not (is_in_full or call.unexported or call.inside)


def _self_contained(call: VerifiedCall, target: str) -> str:
    """The code, with `__import__` in place of each name that only the call's `setup` binds."""
    paths = {}
    for line in filter(None, map(_BINDING.fullmatch, call.setup)):
        if line["name"]:
            paths[line["name"]] = line["path"]
        elif (name := line["alias"] or root_of(line["module"])) not in _AT_HAND:
            paths[name] = line["module"] if line["alias"] else name
    paths.pop(target, None)
    if not paths:
        return call.code
    tree = syntax.parse(call.code)
    free = syntax.free_names(tree) & paths.keys()

    class Inline(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node.id not in free:
                return node
            root, dot, rest = paths[node.id].partition(".")
            return syntax.parse(f"__import__({root!r}){dot}{rest}")

    return ast.unparse(Inline().visit(tree))


def decode(data: bytes, origin: str) -> list[Entry]:
    """One entry for each call in either kind of `.dil`."""
    entries = []
    try:
        for framework, kind, name, stored in _stored_calls(_unpickle(data, origin)):
            plain = msgspec.convert(stored, _Stored)
            call = VerifiedCall(framework, plain.code, plain.imports)
            entries.append(Entry(name=name, kind=kind, status="verified", calls=(call,)))
            if len(entries) > MAX_CALLS:
                raise InputError(f"{origin} holds more than the limit of {MAX_CALLS:,} calls.")
    except msgspec.ValidationError as error:
        raise InputError(f"{origin} is not laid out as a .dil catalog: {error}.") from None
    return entries


def _unpickle(data: bytes, origin: str) -> Any:
    try:
        for opcode, argument, _ in pickletools.genops(data):
            if opcode.name not in _PLAIN_OPCODES:
                raise InputError(
                    f"{origin} is refused: it holds more than dicts, lists and strings "
                    f"(pickle opcode {opcode.name}), and loading it could run code."
                )
            if opcode.name in _MEMO and int(argument or 0) > len(data):
                raise ValueError("a memo index is out of range")
            if isinstance(argument, str):
                argument.encode()  # a pickle can hold half a surrogate pair, and JSON cannot
        return pickle.loads(data)
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{origin} is damaged or is not a .dil file: {error}.") from None


def _stored_calls(document: object) -> Iterator[tuple[str | None, Kind, str, object]]:
    top = _mapping(document)
    layers: dict[Any, object] = {None: top} if top.keys() <= set(_KINDS) else top
    for framework, layer in layers.items():
        for kind, calls in msgspec.convert(layer, dict[Kind, Any]).items():
            for name, stored in _mapping(calls).items():
                yield framework, kind, name, stored


def _mapping(value: object) -> dict[str, Any]:
    return msgspec.convert(value, dict[str, Any])
