"""The values that an annotation admits."""

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Value, Values
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import classes, containers, names
from everycall.analyzer.callgraph.engine.syntax.ir import TypeHint
from everycall.analyzer.callgraph.engine.values import (
    Alias,
    Class,
    Container,
    External,
    Instance,
    Module,
    TypeOf,
)

_PLAIN = frozenset({"int", "float", "complex", "bool", "str", "bytes"})
_UNIONS = frozenset({"Union", "Optional"})
_WRAPPERS = frozenset({"Annotated", "ClassVar", "Final", "InitVar", "Required", "NotRequired"})
_MAPPINGS = frozenset({"dict", "mapping", "mutablemapping", "defaultdict", "ordereddict"})
_COLLECTIONS = frozenset({
    "list", "set", "frozenset", "tuple", "deque", "sequence", "mutablesequence", "collection",
    "iterable", "iterator", "generator", "asynciterable", "asynciterator", "asyncgenerator",
})  # fmt: skip

_Meaning = tuple[Values, bool]
_OPEN: _Meaning = (NOTHING, False)


def admitted(at: Activation, module: Module, hint: TypeHint | None) -> Values:
    return (module.meanings.get(hint) or meaning(at, module, hint))[0] if hint else NOTHING


def meaning(at: Activation, module: Module, hint: TypeHint) -> _Meaning:
    """The values, and whether they say all, so that following actual values would add nothing."""
    known = module.meanings
    if (found := known.get(hint)) is not None:
        return found
    known[hint] = _OPEN  # what a recursive alias means inside itself
    found = known[hint] = _interpret(at, module, hint)
    if at.program.importing and not found[1]:
        del known[hint]  # it may name a class further down the module
    return found


def _interpret(at: Activation, module: Module, hint: TypeHint) -> _Meaning:
    last = hint.name.rpartition(".")[2]
    if hint.name in _PLAIN:
        return DATA, True
    if hint.name in ("None", "..."):
        return NOTHING, True
    if last in _UNIONS or last in _WRAPPERS:
        options = hint.arguments if last in _UNIONS else hint.arguments[:1]
        return _union([meaning(at, module, option) for option in options])
    first, *rest = hint.name.split(".")
    values = names.global_or_builtin(at, module, first)
    for part in rest:
        values = NOTHING.union(*[_inside(at, value, part) for value in values])
    return _union([_instance_of(at, module, value, hint) for value in values])


def _union(options: list[_Meaning]) -> _Meaning:
    values = NOTHING.union(*[each for each, _ in options])
    return values, bool(options) and all(is_complete for _, is_complete in options)


def _inside(at: Activation, value: Value, name: str) -> Values:
    match value:
        case Module():
            return names.member(at, value, name)
        case Class():
            return value.scope.variables[name].read(at)
        case External():
            return at.program.external(f"{value.name}.{name}")
    return NOTHING


def _instance_of(at: Activation, module: Module, value: Value, hint: TypeHint) -> _Meaning:
    match value:
        case Alias():
            return meaning(at, value.module, value.hint)
        case Class():
            is_protocol = "typing.Protocol" in value.foreign_bases and not value.bases
            if is_protocol and "__call__" in value.code.body.locals:
                return _OPEN  # It spells out a `Callable`, and its `__call__` never runs.
            return frozenset({value.any_instance}), not (is_protocol or classes.is_record(value))
        case External(is_instance=False):
            return _foreign(at, module, value.name, hint)
    return _OPEN


def _foreign(at: Activation, module: Module, name: str, hint: TypeHint) -> _Meaning:
    kind = name.rpartition(".")[2].lower()
    if kind not in _MAPPINGS and kind not in _COLLECTIONS and kind != "type":
        is_vague = name.startswith(("typing.", "collections.abc.", "builtins.object"))
        return _OPEN if is_vague else (at.program.external(name, is_instance=True), False)
    parts = [meaning(at, module, each) for each in hint.arguments]
    if kind == "type":
        instances = (each for each in _union(parts)[0] if type(each) is Instance)
        return frozenset({at.program.intern(TypeOf, each) for each in instances}), False
    if kind.endswith("generator"):
        del parts[1:]
    everything, is_complete = _union(parts)
    if everything <= DATA:
        return DATA, is_complete
    made = module.top.once(hint, lambda: Container(kind in _MAPPINGS, is_frozen=True))
    if made.is_mapping:
        made.cells[containers.KEYS].add(parts[0][0])
        containers.fill(made, None, parts[-1][0])
    elif kind == "tuple" and hint.arguments[-1].name != "...":
        made.length = len(parts)
        for index, (values, _) in enumerate(parts):
            containers.fill(made, index, values)
    else:
        containers.fill(made, None, everything)
    return frozenset({made}), is_complete
