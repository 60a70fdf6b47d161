"""What `def`, `class`, a decorator and `import` make."""

from analyzer.callgraph.engine.cells import Cells, Value, Values
from analyzer.callgraph.engine.program import Activation
from analyzer.callgraph.engine.rules import calls, classes
from analyzer.callgraph.engine.syntax import ir
from analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    Descriptor,
    Function,
    Instance,
    Method,
    Partial,
)
from analyzer.callgraph.sources import Extent

_STAND_INS = (Function, Class, Descriptor, Partial, Method)


def function(at: Activation, code: ir.Code, defaults: dict[str, Values]) -> Values:
    if code not in at.made:
        at.program.homes[code] = at.module
        at.made[code] = Function(code, at)
        if at.module.extent is Extent.WHOLE:
            at.program.defined.append(at.made[code])
    made: Function = at.made[code]
    if defaults:
        made.defaults = made.defaults or Cells()
        for name, values in defaults.items():
            made.defaults[name].add(values)
    return frozenset({made})


def class_(at: Activation, code: ir.Code, bases: list[Values], metaclasses: Values) -> Values:
    program = at.program
    if code not in at.made:
        program.homes[code] = at.module
        new = at.made[code] = Class(code)
        body = new.scope = Activation(program, code, at.module, at)
        body.cls, body.copies, body.depth = new, at.copies, at.depth
    cls: Class = at.made[code]
    classes.inherit(cls, bases, metaclasses)
    assert isinstance(cls.scope, Activation)
    program.run(cls.scope)
    made = frozenset({cls})
    if at.module.extent is Extent.WHOLE:
        at.line = code.line
        hooks = [program.intern(Method, cls.instance, "__init_subclass__", cls, True)]
        if cls.metaclass is not None:
            factory = cls.metaclass.instance
            hooks += [
                program.intern(Method, factory, each, None, True)
                for each in ("__new__", "__init__")
            ]
        calls.call(at, code, frozenset(hooks), Arguments([made]), "implicit")
    return made


def decorated(original: Values, decorators: Values, result: Values) -> Values:
    """What a decorated name holds. Where the result cannot be followed, it is the original."""
    if any(type(each) is Class for each in original):
        # A class decorator nearly always returns the class, if by ways too dynamic to follow.
        return frozenset([each for each in result if type(each) is Function]) or original
    kept = frozenset([each for each in result if _can_stand_in(each)])
    return kept or original


def _can_stand_in(value: Value) -> bool:
    if type(value) is Instance:
        return value.is_exact and value.cls.scope.module.extent is not Extent.OUTLINE
    return type(value) in _STAND_INS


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
