"""What a name means: in enclosing scopes, in a module, or through an import."""

import builtins

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Constant, Value, Values
from everycall.analyzer.callgraph.engine.program import Activation, Lookup
from everycall.analyzer.callgraph.engine.values import Link, Module, Scope

_BUILTINS = frozenset(vars(builtins)) - {"__name__", "__doc__", "__package__"}

_Seen = tuple[tuple[Module, str], ...]


_Asker = Activation | Lookup


def binder(at: Activation, name: str) -> Scope | None:
    """The enclosing function that has this variable."""
    scope = at.parent
    while scope is not None and scope.code.kind != "module":
        if scope.cls is None and name in scope.code.body.locals:
            return scope
        scope = scope.parent
    return None


def free(at: Activation, name: str) -> Values:
    """A name that is not a local variable."""
    scope = binder(at, name)
    return (
        global_or_builtin(at, at.module, name) if scope is None else scope.variables[name].read(at)
    )


def global_or_builtin(at: Activation, module: Module, name: str) -> Values:
    found = _global(at, module, name, ())
    if found is not None:
        return found
    if name in _BUILTINS:
        return at.program.external(f"builtins.{name}")
    if name in ("__name__", "__package__"):
        text = module.unit.name if name == "__name__" else module.unit.package
        return frozenset({at.program.intern(Constant, text)})
    return DATA if name[:2] == "__" else module.top.variables[name].read(at)


def member(at: _Asker, module: Module, name: str, seen: _Seen = ()) -> Values:
    """An attribute of a module. One that cannot be found keeps its name, as an external."""
    found = _global(at, module, name, seen)
    if found:
        return found
    dotted = f"{module.source.name}.{name}"
    if module.source.folders and (submodule := at.program.load(dotted)):
        return frozenset({submodule})
    if found is not None and module.source.file and not module.top.runs:
        return at.program.external(dotted)
    return module.top.variables[name].read(at) or (
        NOTHING if found is not None or at.program.importing else at.program.external(dotted)
    )


def imported(at: _Asker, module_name: str, name: str | None, seen: _Seen = ()) -> Values:
    module = at.program.load(module_name)
    if module is not None:
        return frozenset({module}) if name is None else member(at, module, name, seen)
    module_name = module_name.replace("typing_extensions", "typing")
    return at.program.external(f"{module_name}.{name}" if name else module_name)


def followed(at: _Asker, values: Values, seen: _Seen = ()) -> Values:
    """The values with each import replaced by what it imports."""
    for value in values:
        if type(value) is Link:
            break
    else:
        return values
    if len(values) == 1:
        return imported(at, value.module, value.name, seen)
    found: set[Value] = set()
    for value in values:
        found.update(
            imported(at, value.module, value.name, seen) if type(value) is Link else [value]
        )
    return frozenset(found)


def _global(at: _Asker, module: Module, name: str, seen: _Seen) -> Values | None:
    """None if the module does not bind the name."""
    if seen or at.cls is not None or at.program.importing:
        return _search(at, module, name, seen)
    lookup = at.program.lookups.get((module, name))
    if lookup is None or lookup.is_stale:
        lookup = Lookup(program=at.program)
        lookup.found = _search(lookup, module, name, seen)
        at.program.lookups[module, name] = lookup
        if lookup.is_stale:  # The search ran code that changed what it had read.
            at.schedule()
    lookup.read(at)
    return lookup.found


def _search(at: _Asker, module: Module, name: str, seen: _Seen) -> Values | None:
    if (module, name) in seen:
        return None
    top = module.top
    if name in top.code.body.locals:
        if module.outline and name in module.outline.pending:
            at.program.bind(module, module.outline, name)
        if top.current is not None and name in top.current:
            if at.cls is not None:  # A class body runs once, at this point of the module.
                return followed(at, top.current[name], ((module, name), *seen))
            top.variables[name].add(top.current[name])
        return followed(at, top.variables[name].read(at), ((module, name), *seen))
    for star in reversed(module.unit.stars):
        origin = at.program.load(star)
        if origin and (
            name[0] != "_" if origin.unit.exported is None else name in origin.unit.exported
        ):
            found = _global(at, origin, name, ((module, name), *seen))
            if found is not None:
                return found
            if origin.unit.exported is not None:
                return member(at, origin, name, ((module, name), *seen))
    return None
