"""A program as it is composed and shrunk, and the text that it is checked and reported as."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from everycall.analyzer.checks.probe.backends.messages import Case
from everycall.lib_scraping.calls.values import Numbers, Shape, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.subjects import EntryCall


class Slot(NamedTuple):
    """An argument as a sample has it: a tensor's shape and dtype, or else code."""

    code: str = ""
    shape: Shape = ()
    dtype: str = ""
    is_object: bool = False
    """Whether its code makes something, such as a module, that is made outside the program."""


class Operation(NamedTuple):
    """One way to use an entry."""

    entry: str
    form: str
    """An expression or a statement, with a gap for each slot: `torch.cumsum({0}, dim={1})`."""
    slots: tuple[Slot, ...]
    imports: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    """Those of its framework's `TRAITS` that its operators have."""
    words: tuple[str, ...] = ()
    """What a compiler's pattern may call it."""
    kind: Literal["computes", "moves", "writes"] = "computes"
    """A view, a copy and a cast all move data. Most reported bugs need such a step, or a write."""


class Input(NamedTuple):
    name: str
    shape: Shape = ()
    dtype: str = ""
    numbers: tuple[str, ...] = ()
    """They repeat until it is full. As text, since JSON has no NaN."""
    made_by: str = ""
    """Code, if it is no tensor."""

    def code(self, framework: Framework, is_draft: bool = False) -> str:
        """Nobody reads a draft, so the framework may spell that in its quickest way."""
        fill = Numbers(tuple(map(complex, self.numbers)), about="a draft" * is_draft)
        return self.made_by or framework.spell(Tensor(self.shape, self.dtype, fill, is_exact=True))


class Line(NamedTuple):
    operation: Operation
    arguments: tuple[str, ...]
    """Each is a variable or a literal."""
    results: tuple[str, ...] = ()
    """A step that only writes has none."""

    @property
    def entry(self) -> str:
        return self.operation.entry

    @property
    def expression(self) -> str:
        return self.operation.form.format(*self.arguments)

    def __str__(self) -> str:
        return f"{', '.join(self.results)} = " * bool(self.results) + self.expression

    def renamed(self, names: Mapping[str, str]) -> Line:
        arguments, results = (
            tuple(names.get(each, each) for each in own) for own in (self.arguments, self.results)
        )
        return Line(self.operation, arguments, results)


class Composed(NamedTuple):
    inputs: tuple[Input, ...]
    lines: tuple[Line, ...]
    returned: tuple[str, ...]

    @property
    def entries(self) -> list[str]:
        return [line.entry for line in self.lines]

    def marks(self, steps: Iterable[int] | None = None) -> set[str]:
        """What another program must have too, to fail for the same cause as these steps do."""
        lines = self.lines if steps is None else [self.lines[at] for at in steps]
        options = (
            f"{line.entry} {word}"
            for line in lines
            for word in re.findall(r"\w+=", line.operation.form)
        )
        dtypes = {each.dtype for each in self.inputs} - {"", "float32"}
        # With a write, the same views and copies go wrong in other ways.
        moves = steps is None or any(line.operation.kind != "computes" for line in lines)
        writes = [f"writes {not all(line.results for line in self.lines)}"] * moves
        return {*(line.entry for line in lines), *options, *dtypes, *writes}

    @property
    def imports(self) -> list[str]:
        return [each for line in self.lines for each in line.operation.imports]

    def tidied(self) -> Composed:
        """Without the inputs that it does not use, and with variables in the order of their use."""
        by_name = {each.name: each for each in self.inputs}
        used = dict.fromkeys([*(x for line in self.lines for x in line.arguments), *self.returned])
        inputs = [by_name[name] for name in used if name in by_name]
        made = [name for line in self.lines for name in line.results]
        names = {each.name: f"x{number}" for number, each in enumerate(inputs)}
        names |= {name: f"y{number}" for number, name in enumerate(made)}
        return Composed(
            tuple(each._replace(name=names[each.name]) for each in inputs),
            tuple(line.renamed(names) for line in self.lines),
            tuple(dict.fromkeys(names[name] for name in self.returned)),
        )

    def definition(self) -> str:
        body, returned = list(map(str, self.lines)), ", ".join(self.returned)
        if self.returned == self.lines[-1].results:
            body, returned = body[:-1], self.lines[-1].expression
        parameters = ", ".join(each.name for each in self.inputs)
        return "\n    ".join([f"def f({parameters}):", *body, f"return {returned}"])

    def source(self, framework: Framework) -> EntryCall:
        """A function and a call of it, or just a call if that is all that it does."""
        given = {each.name: each.code(framework) for each in self.inputs}
        code = f"{self.definition()}\n\nf({', '.join(given.values())})"
        if self.is_one_call:
            spelled = {name: f"({text})" for name, text in given.items()}
            code = ast.unparse(ast.parse(self.lines[0].renamed(spelled).expression))
        return EntryCall(self.lines[-1].entry, "function", code, preamble(self.imports, framework))

    @property
    def is_one_call(self) -> bool:
        line, names = self.lines[0], [each.name for each in self.inputs]
        is_whole = set(self.returned) <= set(line.results or line.arguments[:1])
        is_call = isinstance(getattr(ast.parse(line.expression).body[0], "value", None), ast.Call)
        are_apart = all(line.arguments.count(name) == 1 for name in names)
        return not self.lines[1:] and is_whole and is_call and are_apart


class Ready(NamedTuple):
    """A program that is fit to be checked."""

    program: Composed
    case: Case
    features: Sequence[str] = ()


class Aim(NamedTuple):
    """What should make one of a compiler's patterns fire."""

    pattern: str
    entries: tuple[str, ...]
    """Steps that each take the last one's result. A compiler gives words in their place."""
    program: Composed | None = None
    """The very program, where the compiler has one."""


def preamble(imports: Sequence[str], framework: Framework) -> tuple[str, ...]:
    spelling = [f"import {framework.prefix}"] * (framework.prefix not in framework.aliases)
    own = [line for line in framework.import_lines if line.endswith(f" {framework.prefix}")]
    return tuple(dict.fromkeys(itertools.chain(own or spelling, imports)))
