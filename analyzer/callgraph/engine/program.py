"""Loading modules, and running bodies until nothing new is learned."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import TypeVar, cast

from analyzer.callgraph.engine import ir
from analyzer.callgraph.engine.lowering import Unit, lower_module
from analyzer.callgraph.engine.values import (
    Cell,
    Cells,
    Class,
    External,
    Function,
    Module,
    Value,
    Values,
)
from analyzer.callgraph.model import EdgeKind, Problem
from analyzer.callgraph.sources import Reach, Source, Sources, UnreadableError, read_module

V = TypeVar("V", bound=Value)

#: A callee runs at once, so that its caller need not run twice, unless this many are under way.
_DEEPEST_STACK = 40


class Activation:
    """One body in one context, with all that is known about it so far."""

    __slots__ = (
        "arguments", "attributes", "cls", "code", "copies", "depth", "edges", "function",
        "is_queued", "line", "made", "module", "parent", "program", "result", "runs", "scope",
        "unresolved", "uses", "variables",
    )  # fmt: skip

    def __init__(
        self, program: Program, code: ir.Code, module: Module, parent: Activation | None = None
    ) -> None:
        self.program, self.code, self.module, self.parent = program, code, module, parent
        self.function: Function | None = None
        #: For the body of a class, that class.
        self.cls: Class | None = None
        self.arguments: dict[str, Values] = {}
        self.result = Cell()
        #: The variables that others can see: globals, class members, or what closures capture.
        self.variables = Cells()
        #: The variables as they are now, while the body runs.
        self.scope: dict[str, Values] | None = None
        #: What the body has allocated, so that each run meets the same values.
        self.made: dict[Hashable, object] = {}
        #: The calls that lie between here and code that is read whole.
        self.depth = 0
        #: How many of the calls that led here were given a context of their own.
        self.copies = 0
        self.runs = 0
        self.is_queued = False
        self.line = code.line
        # The findings of the last run. It saw the most, so it supersedes the earlier ones.
        self.edges: dict[tuple[ir.Code | External, int], EdgeKind] = {}
        self.uses: set[Values] = set()
        self.unresolved: list[ir.Call] = []
        self.attributes: list[str] = []
        program.activations.append(self)

    def schedule(self) -> None:
        if not self.is_queued:
            self.is_queued = True
            self.program.queue.append(self)

    def once(self, key: Hashable, make: Callable[[], V]) -> V:
        if key not in self.made:
            self.made[key] = make()
        return cast(V, self.made[key])

    def record(self, callee: ir.Code | External, kind: EdgeKind) -> None:
        if kind == "call" or (callee, self.line) not in self.edges:
            self.edges[callee, self.line] = kind


class Program:
    def __init__(
        self,
        sources: Sources,
        interpret: Callable[[Activation], None],
        *,
        max_depth: int,
        with_attributes: bool,
    ) -> None:
        self.sources, self.interpret = sources, interpret
        self.max_depth, self.with_attributes = max_depth, with_attributes
        self.modules: dict[str, Module | None] = {}
        self.activations: list[Activation] = []
        self.queue: deque[Activation] = deque()
        #: Functions of whole modules, which are analyzed even if nothing calls them.
        self.defined: deque[Function] = deque()
        self.homes: dict[ir.Code, Module] = {}
        self.problems: dict[Problem, None] = {}
        self.hints: dict[tuple[Module, ir.Hint], tuple[Values, bool]] = {}
        self.unwrapping: set[Value] = set()
        self.stack_depth = 0
        #: The bodies of whole modules that are running: their names are not final yet.
        self.importing = 0
        self._interned: dict[Hashable, Value] = {}

    def intern(self, kind: Callable[..., V], *fields: Hashable) -> V:
        """The one value of this kind with these fields."""
        key = (kind, *fields)
        if (found := self._interned.get(key)) is None:
            found = self._interned[key] = kind(*fields)
        return cast(V, found)

    def external(self, name: str, is_instance: bool = False) -> Values:
        return frozenset({self.intern(External, name, is_instance)})

    def load(self, name: str) -> Module | None:
        if name not in self.modules:
            source = self.sources.find(name)
            if source is None:
                self.modules[name] = None
            else:
                self._open(source)
        return self.modules[name]

    def _open(self, source: Source) -> None:
        module = self.modules[source.name] = Module(source, self.sources.reach(source))
        package = source.name if source.folders else source.name.rpartition(".")[0]
        unit = Unit(package, module.reach is Reach.WHOLE)
        code = ir.Code(source.name, "module", 1, ir.Body())
        try:
            if source.file:
                code = lower_module(read_module(source.file, unit.is_whole), source.name, unit)
        except UnreadableError as error:
            self._report(source.file, str(error))
        except RecursionError:
            self._report(source.file, "nested too deeply")
        module.top = Activation(self, code, module)
        module.stars, module.exported = unit.stars, unit.exported
        self.homes[code] = module
        if unit.is_whole:
            self.run(module.top)
            return
        for statement in _assignments(code.body.statements):
            for name in _bound(statement.targets):
                module.pending.setdefault(name, []).append(statement)

    def bind(self, module: Module, name: str) -> None:
        """Run just the statements that give one name of a module its value."""
        body = ir.Body(tuple(module.pending.pop(name)), module.top.code.body.locals)
        self.run(Activation(self, ir.Code(module.source.name, "module", 1, body), module))

    def start(self, activation: Activation) -> None:
        """Run a body for the first time: now, if there is room on the stack."""
        if self.stack_depth < _DEEPEST_STACK and not activation.is_queued:
            self.run(activation)
        else:
            activation.schedule()

    def run(self, activation: Activation) -> None:
        if activation.scope is not None:
            activation.schedule()
            return
        is_import = activation is activation.module.top
        activation.is_queued = False
        activation.runs += 1
        self.stack_depth += 1
        self.importing += is_import
        try:
            self.interpret(activation)
        except RecursionError:
            self._report(activation.module.source.file, "nested too deeply")
        finally:
            activation.scope = None
            self.stack_depth -= 1
            self.importing -= is_import

    def settle(self) -> None:
        while self.queue:
            if (activation := self.queue.popleft()).is_queued:
                self.run(activation)

    def _report(self, file: Path | None, reason: str) -> None:
        self.problems[Problem(str(file), reason)] = None


def _assignments(block: ir.Block) -> Iterator[ir.Assign]:
    """The assignments of a block, those of a fallback before those that it stands in for."""
    for node in block:
        if isinstance(node, ir.Assign):
            yield node
        elif isinstance(node, (ir.Branch, ir.Try)):
            blocks = node.blocks if isinstance(node, ir.Branch) else (node.body, *node.handlers)
            for inner in reversed(blocks):
                yield from _assignments(inner)


def _bound(targets: ir.Block) -> Iterator[str]:
    for target in targets:
        if isinstance(target, ir.Name):
            yield target.name
        elif isinstance(target, ir.Display):
            yield from _bound(target.items)
