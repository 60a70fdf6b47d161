"""Loading modules, and running bodies until nothing new is learned."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from everycall.analyzer.callgraph.engine.cells import Cell, Value, Values, new_cells
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.syntax.outline import Outline
from everycall.analyzer.callgraph.engine.syntax.statements import Unit, lower_module
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Class,
    External,
    Function,
    Instance,
    Method,
    Module,
    NativeMethod,
    Scope,
    V,
)
from everycall.analyzer.callgraph.model import EdgeKind, Problem
from everycall.analyzer.callgraph.sources import (
    Source,
    SourceError,
    Sources,
    parse,
    read_source,
    with_stub,
)

S = TypeVar("S", bound=Value)
H = TypeVar("H", bound=Hashable)

#: A callee runs at once, so that its caller need not run twice, unless this many are under way.
_DEEPEST_STACK = 40
#: Nearly every body is settled after three runs. This bounds the time that the others take.
_MOST_RUNS = 12
#: In a very large program values never stop spreading. Repeated runs may revisit half of its
#: edges and this many more, which is more than a package of ordinary size needs.
_SPARE_EDGES = 50_000


Use = Literal["call", "getter", "setter", "deleter"]


class WideUse(NamedTuple):
    """A use of a member that many subclasses override."""

    cls: Class
    name: str
    use: Use
    line: int


class Patch(NamedTuple):
    """A wrapper that is put in place of methods after their class is made."""

    #: None if it is computed.
    name: str | None
    wrapper: Function
    #: The value by which the wrapper calls what it replaced.
    original: Method


class Activation(Scope):
    """One body in one context, with all that is known about it so far."""

    __slots__ = (
        "arguments", "attributes", "depth", "edges", "function", "is_copy", "is_queued", "line",
        "program", "result", "unresolved", "uses", "wide_uses",
    )  # fmt: skip

    def __init__(
        self, program: Program, code: ir.Code, module: Module, parent: Scope | None = None
    ) -> None:
        super().__init__(code, module, parent)
        self.program = program
        self.function: Function | None = None
        #: What callers have passed. It has no readers: a caller that adds to it sees to a new run.
        self.arguments = new_cells()
        self.result = Cell()
        #: The calls that lie between here and code that is read whole.
        self.depth = 0
        #: Whether this is a function's context for just some of its calls.
        self.is_copy = False
        self.is_queued = False
        self.line = code.line
        # The findings of the last run. It saw the most, so it supersedes the earlier ones.
        self.edges: dict[tuple[ir.Code | External, int], EdgeKind] = {}
        self.wide_uses: list[WideUse] = []
        self.uses: list[Values] = []
        self.unresolved: list[ir.Call] = []
        self.attributes: list[str] = []

    def schedule(self) -> None:
        if not self.is_queued:
            self.is_queued = True
            # A module is long, and reads what many others write: it waits for them.
            turn = self.runs + (_MOST_RUNS // 2 if self is self.module.top else 0)
            self.program.queues[min(turn, _MOST_RUNS)].append(self)

    def record(self, callee: ir.Code | External, kind: EdgeKind) -> None:
        if kind == "call" or (callee, self.line) not in self.edges:
            self.edges[callee, self.line] = kind

    def recall(
        self, work: Callable[[Activation, S, H], Values | None], subject: S, detail: H
    ) -> Values | None:
        """What `work` gives and records, from memory unless what it read has changed."""
        program = self.program
        if program.importing or self.function is None or self.depth:
            return work(self, subject, detail)
        memo = program.memos.get(key := (work, subject, detail))
        if memo is None or memo.is_stale:
            memo = Memo(self)
            memo.found = work(memo, subject, detail)
            program.memos[key] = memo
            if memo.is_stale:
                self.schedule()
        memo.result.read(self)
        for (callee, _), kind in memo.edges.items():
            self.record(callee, kind)
        if memo.wide_uses:
            self.wide_uses += [wide._replace(line=self.line) for wide in memo.wide_uses]
        return memo.found


class Memo(Activation):
    """The edges and result of an operation that is the same wherever it is written.

    Most of an ML library is operations on tensors, each of which is worked out just once.
    """

    __slots__ = ("found", "is_stale")

    def __init__(self, asker: Activation) -> None:
        super().__init__(asker.program, asker.code, asker.module)
        self.function, self.depth, self.is_stale = asker.function, asker.depth, False
        self.found: Values | None = None

    def schedule(self) -> None:
        self.is_stale = True
        self.result.wake()


class Lookup(Cell, kw_only=True):
    """What a module's name means at the end of its imports, kept until any of them changes."""

    cls: ClassVar[None] = None
    program: Program
    found: Values | None = None
    is_stale: bool = False

    def schedule(self) -> None:
        self.is_stale = True
        self.wake()


class Program:
    def __init__(
        self,
        sources: Sources,
        interpret: Callable[[Activation], None],
        call_native: Callable[[Activation, Hashable, External | NativeMethod, Arguments], Values],
        *,
        max_depth: int,
        with_attributes: bool,
    ) -> None:
        self.sources, self.interpret, self.call_native = sources, interpret, call_native
        self.max_depth, self.with_attributes = max_depth, with_attributes
        self.modules: dict[str, Module | None] = {}
        #: The bodies that have run.
        self.activations: list[Activation] = []
        #: Each function's context for the calls that have none of their own.
        self.shared: dict[Function, Activation] = {}
        #: The contexts of methods for a receiver that has fields of its own.
        self.bound: dict[tuple[Function, Instance], Activation] = {}
        #: How often a function has been given another context, or a class another instance.
        self.copies: Counter[ir.Code] = Counter()
        self.patches: dict[Class, list[Patch]] = {}
        self.memos: dict[Hashable, Memo] = {}
        self.lookups: dict[tuple[Module, str], Lookup] = {}
        #: Bodies to run, by how often they have run. The restless wait until the rest are calm.
        self.queues: list[deque[Activation]] = [deque() for _ in range(_MOST_RUNS + 1)]
        #: Functions of whole modules, which are analyzed even if nothing calls them.
        self.defined: deque[Function] = deque()
        self.homes: dict[ir.Code, Module] = {}
        self.problems: set[Problem] = set()
        self.unwrapping: set[Value] = set()
        self.stack_depth = 0
        self.revisited_edges = 0
        #: The bodies of whole modules that are running: their names are not final yet.
        self.importing = 0
        self._interned: dict[Hashable, Any] = {}
        self._externals: dict[tuple[str, bool], Values] = {}

    def intern(self, kind: Callable[..., V], *fields: Hashable) -> V:
        """The one value of this kind with these fields."""
        found: V | None = self._interned.get((kind, fields))
        if found is None:
            found = self._interned[kind, fields] = kind(*fields)
        return found

    def external(self, name: str, is_instance: bool = False) -> Values:
        found = self._externals.get((name, is_instance))
        if found is None:
            found = self._externals[name, is_instance] = frozenset({External(name, is_instance)})
        return found

    def load(self, name: str) -> Module | None:
        if name not in self.modules:
            source = self.sources.find(name)
            if source is None:
                self.modules[name] = None
            else:
                self._open(source)
        return self.modules[name]

    def _open(self, source: Source) -> None:
        module = self.modules[source.name] = Module(source, self.sources.extent(source))
        code = ir.Code(source.name, "module", 1, ir.Body())
        top = module.top = Activation(self, code, module)
        self.homes[code] = module
        package = source.name if source.folders else source.name.rpartition(".")[0]
        module.unit = Unit(source.name, package, module.is_whole)
        if source.file is None:
            return
        with self._reporting(module):
            text = read_source(source.file)
            module.unit.has_fixed_exports = text.count("__all__") == 1
            if module.is_whole:
                code.body = lower_module(with_stub(parse(text), source.file), module.unit)
                self.run(top)
            else:
                module.outline = Outline(text, module.unit)
                code.body.locals = module.outline.names

    def bind(self, module: Module, outline: Outline, name: str) -> None:
        """Run just the statements that give one name of a module its value."""
        with self._reporting(module):
            body = ir.Body(outline.take(name), outline.names)
            self.run(Activation(self, ir.Code(module.source.name, "module", 1, body), module))

    def start(self, activation: Activation) -> None:
        """Run a body for the first time: now, if there is room on the stack."""
        if self.stack_depth < _DEEPEST_STACK and not activation.is_queued:
            self.run(activation)
        else:
            activation.schedule()

    def run(self, activation: Activation) -> None:
        if activation.current is not None:
            activation.schedule()
            return
        is_import = activation is activation.module.top
        activation.is_queued = False
        if not activation.runs:
            self.activations.append(activation)
        activation.runs += 1
        self.stack_depth += 1
        self.importing += is_import
        try:
            self.interpret(activation)
        except RecursionError:
            self.problems.add(Problem(str(activation.module.source.file), "nested too deeply"))
        activation.current = None
        self.stack_depth -= 1
        self.importing -= is_import

    def next_queue(self) -> deque[Activation] | None:
        return next(filter(None, self.queues[:_MOST_RUNS]), None)

    def settle(self) -> None:
        """Run the bodies that wait. Past the allowance, only those that are owed a run."""
        allowance = _SPARE_EDGES + sum(len(each.edges) for each in self.activations) // 2
        while queue := self.next_queue():
            at = queue.popleft()
            # A module's second run mends what an import cycle hid from its first.
            is_owed = at.runs < (2 if at is at.module.top else 1)
            if at.is_queued and (is_owed or self.revisited_edges < allowance):
                self.revisited_edges += len(at.edges)
                self.run(at)

    @contextmanager
    def _reporting(self, module: Module) -> Iterator[None]:
        """What cannot be read costs only the file that it is in."""
        try:
            yield
        except (SourceError, RecursionError) as error:
            reason = "nested too deeply" if isinstance(error, RecursionError) else str(error)
            self.problems.add(Problem(str(module.source.file), reason))
