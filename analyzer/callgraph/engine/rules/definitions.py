"""What `def`, `class`, a decorator and `import` make."""

from everycall.analyzer.callgraph.engine.cells import DATA, Value, Values, new_cells
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.rules import calls, classes, patches
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Method,
    Partial,
)
from everycall.analyzer.callgraph.sources import Extent

_STAND_INS = (Function, Class, Descriptor, Partial, Method)


def function(at: Activation, code: ir.Code, defaults: dict[str, Values]) -> Values:
    if code not in at.made:
        at.program.homes[code] = at.module
        at.made[code] = Function(code, at)
        if at.module.is_whole:
            at.program.defined.append(at.made[code])
    made: Function = at.made[code]
    if defaults:
        made.defaults = made.defaults or new_cells()
        for name, values in defaults.items():
            made.defaults[name].add(values)
    return frozenset({made})


def class_(at: Activation, code: ir.Code, bases: list[Values], metaclasses: Values) -> Values:
    program = at.program
    if code not in at.made:
        program.homes[code] = at.module
        body = Activation(program, code, at.module, at)
        body.cls = at.made[code] = Class(code, body)
        body.copies, body.depth = at.copies, at.depth
    cls: Class = at.made[code]
    classes.inherit(cls, bases, metaclasses)
    assert isinstance(cls.scope, Activation)
    program.run(cls.scope)
    made = frozenset({cls})
    if at.module.is_whole:
        at.line = code.line
        _run_hooks(at, cls)
    return made


def _run_hooks(at: Activation, cls: Class) -> None:
    """What Python calls when it makes a class."""
    made, intern = frozenset({cls}), at.program.intern
    hooks = [intern(Method, cls.instance, "__init_subclass__", cls, True)]
    calls.call(at, cls.code, frozenset(hooks), Arguments([made]), "implicit")
    if cls.metaclass is not None:
        factory = cls.metaclass.instance
        hooks = [intern(Method, factory, each, None, True) for each in ("__new__", "__init__")]
        given = Arguments([made, DATA, DATA, patches.namespace_for_metaclass(cls)])
        calls.call(at, cls.code, frozenset(hooks), given, "implicit")
    for cell in list(cls.scope.variables.values()):
        for member in cell.values:
            if type(member) is Instance:
                calls.special(at, member, "__set_name__", made)


def decorated(original: Values, decorators: Values, result: Values) -> Values:
    """What a decorated name holds. Where the result cannot be followed, it is the original."""
    if any(type(each) is Class for each in original):
        # A class decorator nearly always returns the class, if by ways too dynamic to follow.
        return frozenset([each for each in result if type(each) is Function]) or original
    kept = frozenset([each for each in result if _can_stand_in(each)])
    return kept or original


def _can_stand_in(value: Value) -> bool:
    if type(value) is Instance:
        return value.is_exact and not value.cls.scope.module.is_outline
    return type(value) in _STAND_INS


def renamed(at: Activation, name: str, values: Values) -> Values:
    """A compiled function that a module adopts, as by `linear = _add_docstr(_C.linear, ...)`.

    It is known by its new name, which is the one that people look for.
    """
    if values and all(map(_is_compiled, values)):
        return at.program.external(f"{at.module.source.name}.{name}")
    return values


def _is_compiled(value: Value) -> bool:
    if type(value) is Function:
        return str(value.parent.module.source.file).endswith(".pyi")
    return (
        type(value) is External and not value.is_instance and not value.name.startswith("builtins.")
    )


def load_if_whole(at: Activation, node: ir.Import) -> None:
    """Run the user's own modules when they are imported, even if nothing in them is used."""
    sources = at.program.sources
    if sources.library is not None:
        return  # they are all loaded anyway, and loading them here would make import cycles
    parts = [*node.module.split("."), *filter(None, [node.name])]
    for end in range(1, len(parts) + 1):
        source = sources.find(".".join(parts[:end]))
        if source is None or sources.extent(source) is not Extent.WHOLE:
            return
        at.program.load(source.name)
