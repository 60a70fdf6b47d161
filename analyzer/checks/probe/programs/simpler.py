"""The programs that are one step simpler than one that fails, the shortest first."""

from __future__ import annotations

import cmath
from collections.abc import Collection, Iterator

from everycall.analyzer.checks.probe.programs import edits
from everycall.analyzer.checks.probe.programs.draft import Draft
from everycall.analyzer.checks.probe.programs.model import Composed, Line, Operation, Slot


def shorter(program: Composed, draft: Draft) -> list[Composed]:
    written = [draft.variables[name].owner for name in draft.targets.values()]
    inputs = [name for name in written if draft.variables[name].line is None]
    found = [_needed_for([name], program, draft) for name in (*program.returned, *inputs)]
    found.sort(key=lambda each: len(each.lines))
    found += [
        each for at in reversed(range(len(program.lines))) for each in _cut(at, program, draft)
    ]
    fewer = ([x for x in program.returned if x != name] for name in program.returned)
    found += [program._replace(returned=tuple(own)) for own in fewer if own]
    return [each for each in found if _size(each) < _size(program)]


def _size(program: Composed) -> tuple[int, int]:
    return len(program.lines), len(program.returned)


def _needed_for(returned: Collection[str], program: Composed, draft: Draft) -> Composed:
    """A write stays if it is to memory that those steps use, even after they have read it."""
    names, kept = set(returned), set[int]()
    for _ in program.lines:
        owners = {draft.variables[name].owner for name in names}
        for at, line in enumerate(program.lines):
            target = draft.targets.get(at)
            if names.intersection(line.results) or (
                target and draft.variables[target].owner in owners
            ):
                kept.add(at)
                names.update(draft.operands(line))
    return Composed(program.inputs, tuple(program.lines[at] for at in sorted(kept)), (*returned,))


def _cut(at: int, program: Composed, draft: Draft) -> Iterator[Composed]:
    """Later steps take the step's operand in place of its result, or else a new input."""
    line, rest = program.lines[at], edits.with_line(program, at)
    operands = draft.operands(line)
    for operand in operands[:2] if len(line.results) == 1 else ():
        names = {line.results[0]: operand}
        lines = tuple(each.renamed(names) for each in rest.lines)
        yield Composed(rest.inputs, lines, tuple(names.get(x, x) for x in rest.returned))
    returned = [name for name in rest.returned if name not in line.results]
    read = {name for each in rest.lines for name in each.arguments}
    returned += [x for x in operands if x not in read and draft.variables[x].line is not None]
    inputs = (*rest.inputs, *(edits.as_input(name, draft) for name in line.results))
    yield Composed(inputs, rest.lines, tuple(returned or list(draft.targets.values())[:1]))


def without(entries: Collection[str], program: Composed, draft: Draft) -> Composed:
    """With new inputs in place of what those entries gave."""
    gone = [name for line in program.lines if line.entry in entries for name in line.results]
    lines = tuple(line for line in program.lines if line.entry not in entries)
    read = {name for line in lines for name in line.arguments}
    ends = [x for line in lines for x in line.results if x not in read or x in program.returned]
    targets = [x for at, x in draft.targets.items() if program.lines[at].entry not in entries]
    inputs = (*program.inputs, *(edits.as_input(name, draft) for name in gone))
    return Composed(inputs, lines, tuple(ends + targets))


def plainer(program: Composed) -> Iterator[Composed]:
    if {x for line in program.lines for x in (*line.arguments, *line.results)}.isdisjoint(
        program.returned
    ):
        yield program._replace(
            returned=program.lines[-1].results or program.lines[-1].arguments[:1]
        )
    for at in range(len(program.lines)):
        yield from edits.without_options(program, at)
    if not program.lines[1:]:
        yield _with_inputs_apart(program)
    for dtype in sorted({each.dtype for each in program.inputs} - {"float32", ""}):
        yield edits.with_dtype(program, dtype, "float32")
    finite = (
        each._replace(numbers=tuple(x if cmath.isfinite(complex(x)) else "1" for x in each.numbers))
        for each in program.inputs
    )
    yield program._replace(inputs=tuple(finite))
    rank = max((len(each.shape) for each in program.inputs), default=0)
    lower = (x._replace(shape=x.shape[len(x.shape) == rank > 1 :]) for x in program.inputs)
    yield program._replace(inputs=tuple(lower))
    for size in sorted({x for each in program.inputs for x in each.shape if x > 2}, reverse=True):
        for new in range(2, min(size, 4)):
            yield edits.with_size(program, size, new, in_literals=True)


def _with_inputs_apart(program: Composed) -> Composed:
    """One step that takes no input twice is a plain call."""
    [line], inputs = program.lines, {each.name: each for each in program.inputs}
    arguments = list(line.arguments)
    for at, name in enumerate(line.arguments):
        if name in inputs and name in line.arguments[:at]:
            arguments[at] = f"copy{at}"
            inputs[arguments[at]] = inputs[name]._replace(name=arguments[at])
    return Composed(
        (*inputs.values(),), (line._replace(arguments=(*arguments,)),), program.returned
    )


def with_stand_in(at: int, program: Composed, draft: Draft) -> Composed | None:
    """With a plain sum in a step's place. If that fails too, any step would have done."""
    line = program.lines[at]
    if len(line.results) != 1 or draft.variables[line.results[0]].owner != line.results[0]:
        return None
    shape = draft.variables[line.results[0]].shape
    operand = next((x for x in draft.operands(line) if draft.variables[x].shape == shape), None)
    plain = Operation(line.entry, "{0} + 3", (Slot("", shape, "float32"),))
    return edits.with_line(program, at, Line(plain, (operand,), line.results)) if operand else None
