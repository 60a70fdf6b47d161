"""Small changes to a composed program, for varying it and for shrinking it."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Mapping

from everycall.analyzer.checks.probe.programs.draft import Draft
from everycall.analyzer.checks.probe.programs.drawing import MOST_LISTED
from everycall.analyzer.checks.probe.programs.model import Composed, Input, Line, Operation
from everycall.lib_scraping.calls import edits, syntax
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.spelling import number_type
from everycall.lib_scraping.probe.run.tensors import rounded


def loose_ends(draft: Draft) -> list[str]:
    """What has to be returned for every step to count."""
    found = []
    for at, line in enumerate(draft.lines):
        read = {name for later in draft.lines[at + 1 :] for name in draft.operands(later)}
        found += [name for name in line.results if name not in read]
        if target := draft.targets.get(at):
            owner = draft.variables[target].owner
            is_seen = any(draft.variables[name].owner == owner for name in (*read, *found))
            found += [owner] * (not is_seen and draft.variables[owner].line is not None)
    return found


def with_line(program: Composed, at: int, *lines: Line) -> Composed:
    return program._replace(lines=(*program.lines[:at], *lines, *program.lines[at + 1 :]))


def with_form(program: Composed, at: int, operation: Operation) -> Composed | None:
    """A step's tensors in another sample's call."""
    line = program.lines[at]
    pairs = zip(line.arguments, line.operation.slots, strict=True)
    tensors = [argument for argument, slot in pairs if slot.dtype]
    slots = operation.slots
    if len(tensors) != sum(bool(x.dtype) for x in slots) or any(x.is_object for x in slots):
        return None
    arguments = tuple(tensors.pop(0) if slot.dtype else slot.code for slot in slots)
    return with_line(program, at, Line(operation, arguments, line.results))


def without_options(program: Composed, at: int) -> Iterator[Composed]:
    """With each of a step's keywords left out in turn."""
    line = program.lines[at]
    gaps = [f"_gap{number}_" for number in range(len(line.arguments))]
    call = getattr(syntax.module(line.operation.form.format(*gaps)).body[0], "value", None)
    for keyword in call.keywords if isinstance(call, ast.Call) else ():
        written = ast.unparse(keyword).replace("{", "{{").replace("}", "}}")
        arguments = list(line.arguments)
        for number, gap in enumerate(gaps):
            arguments[number] = "None" if gap in written else arguments[number]
            written = written.replace(gap, f"{{{number}}}")
        form = line.operation.form.replace(f", {written}", "").replace(f"({written}, ", "(")
        operation = line.operation._replace(form=form.replace(f"({written})", "()"))
        yield with_line(program, at, Line(operation, tuple(arguments), line.results))


def with_dtype(program: Composed, old: str, new: str) -> Composed:
    def changed(each: Input) -> Input:
        numbers = each.numbers
        if number_type(new) in (int, bool):
            whole = (int(x.real) if math.isfinite(x.real) else 0 for x in map(complex, numbers))
            numbers = tuple(str(abs(x) if new[0] == "u" else x) for x in whole)
        return each._replace(dtype=new, numbers=numbers)

    inputs = (changed(each) if each.dtype == old else each for each in program.inputs)
    return program._replace(inputs=tuple(inputs))


def with_size(program: Composed, old: int, new: int, in_literals: bool = False) -> Composed:
    def resized(line: Line) -> Line:
        return line._replace(
            arguments=tuple(resized_literal(x, {old: new}) for x in line.arguments)
        )

    inputs = (
        each._replace(shape=tuple(new if size == old else size for size in each.shape))
        for each in program.inputs
    )
    lines = tuple(map(resized, program.lines)) if in_literals else program.lines
    return Composed(tuple(inputs), lines, program.returned)


def resized_literal(code: str, sizes: Mapping[int, int]) -> str:
    """A number below 2 is seldom a size."""
    if ":" in code or not any(map(str.isdigit, code)):
        return code
    old = next((size for size in sizes if size > 1 and str(size) in code), None)
    new = edits.in_code(Code(code), str(old), str(sizes[old])).text if old else code
    return new if code[0] == "(" or "," not in code else new.removeprefix("(").removesuffix(")")


def as_input(name: str, draft: Draft) -> Input:
    """With about the numbers that a variable has."""
    variable = draft.variables[name]
    numbers = (rounded(3, x) if type(x) is not bool else int(x) for x in variable.numbers)
    return Input(name, variable.shape, variable.dtype, tuple(map(str, numbers))[:MOST_LISTED])
