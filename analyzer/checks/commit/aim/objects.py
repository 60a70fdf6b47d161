"""Uses of an object that are no API of their own: properties, operators and inherited methods."""

import ast
import itertools
from collections.abc import Iterator, Sequence

from everycall.analyzer.checks.commit.edits import Edit
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part

_CALLED_BY_PYTHON = {"init", "new", "post_init", "del", "init_subclass", "class_getitem", "call"}
_MOST_OBJECTS = 6
_OPERANDS = ("{other}", "0", "1", "2", "-1", "2.5", "'a'")


def uses(edits: Sequence[Edit], owners: Sequence[str], calls: Sequence[str]) -> Iterator[str]:
    """`owners` are programs that make an object of the edited class, and `calls` those of methods.

    A method is listed under the class that defines it, so no call shows it on a subclass that has
    overridden what it uses.
    """
    made = [*dict.fromkeys(each for code in owners for each in _objects(code))][:_MOST_OBJECTS]
    steps = [step for edit in edits for step in _direct_uses(edit)]
    steps += dict.fromkeys(filter(None, map(_on_subject, calls)))
    for at, (before, subject) in enumerate(made):
        other = made[(at + 1) % len(made)]
        operand = other[1] if other[0] == before else subject
        for step in steps:
            yield "\n".join([*before, f"subject = {subject}", step.replace("{other}", operand)])


def _objects(code: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """What a program's last call is made on, and what it returns, each after its earlier steps."""
    *before, last = syntax.statements(code)
    match syntax.parse(last):
        case ast.Call(ast.Attribute(ast.Call() as owner) | (ast.Call() as owner)):
            yield tuple(before), ast.unparse(owner)
        case ast.Call(ast.Attribute(ast.Name(name)) | ast.Name(name)) if _binds(before, name):
            yield tuple(before), name
    yield tuple(before), last


def _binds(statements: Sequence[str], name: str) -> bool:
    return name in syntax.bound_names(syntax.module("\n".join(statements)))


def _direct_uses(edit: Edit) -> Iterator[str]:
    function, name = edit.new or edit.old, last_part(edit.name)
    if not function:
        return
    decorators = " ".join(map(ast.unparse, function.node.decorator_list))
    is_special = name.startswith("__") and name.endswith("__")
    if name.startswith("_") and (not is_special or name.strip("_") in _CALLED_BY_PYTHON):
        return
    if ".setter" in decorators:
        yield from (f"subject.__setattr__({name!r}, {each})" for each in _OPERANDS[1:])
    elif "property" in decorators:
        yield f"getattr(subject, {name!r})"
    else:
        parameters = function.node.args
        count = len(parameters.posonlyargs + parameters.args) - len(parameters.defaults) - 1
        choices = itertools.product(_OPERANDS, repeat=max(count, 0)) if count < 3 else ()
        yield from (f"subject.{name}({', '.join(each)})" for each in itertools.islice(choices, 21))


def _on_subject(code: str) -> str | None:
    match syntax.parse(syntax.statements(code)[-1]):
        case ast.Call(ast.Attribute(ast.Call() | ast.Name(), name), args, keywords):
            return ast.unparse(ast.Call(ast.Attribute(ast.Name("subject"), name), args, keywords))
    return None
