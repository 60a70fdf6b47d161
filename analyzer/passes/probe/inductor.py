"""torch: `torch.compile` for inference, up to the point where Inductor would generate code."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import fx
from torch._dynamo.exc import RestartAnalysis
from torch._inductor import compile_fx, config, freezing, pattern_matcher
from torch._inductor.fx_passes import pre_grad
from torch.fx.experimental import proxy_tensor
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

from everycall.analyzer.passes.probe.fx import (
    DECOMPOSED_FROM,
    Snapshots,
    decomposition_steps,
    name_of,
)
from everycall.analyzer.passes.probe.timeline import Timeline
from everycall.lib_scraping.probe.run.subjects import Subject

_Wrapper = Callable[..., Any]

# Functions that take the whole module first, and run passes on it.
_STAGES = (
    (compile_fx, "_recursive_pre_grad_passes", "pre_grad"),
    (compile_fx, "_recursive_joint_graph_passes", "joint"),
    (freezing, "convert_conv_weights_to_channels_last", "channels_last"),
    (freezing, "freeze", "freezing"),
    (compile_fx, "view_to_reshape", "view_to_reshape"),
    (compile_fx, "_recursive_post_grad_passes", "post_grad"),
)
# Passes that go around torch's own observer. Each takes its module or graph first.
_PLAIN_PASSES = (
    (pre_grad, "remove_identity"),
    (pre_grad, "fuse_conv_bn"),
    (freezing, "view_to_reshape"),
    (freezing, "replace_params_with_constants"),
    (freezing, "fx_graph_cse"),
    (freezing, "constant_fold"),
    (fx.Graph, "eliminate_dead_code"),
)
MATCHES = (
    pattern_matcher.LoweringPatternEntry,
    pattern_matcher.GraphPatternEntry,
    pattern_matcher.ReplacementPatternEntry,
)


def compile_subject(
    subject: Subject, timeline: Timeline, dynamic: bool = False, freezing: bool = False
) -> None:
    timeline.note = f"torch {torch.__version__}, Inductor"

    def backend(module: fx.GraphModule, inputs: list[Any]) -> Any:
        try:
            with Watcher(timeline).watching(), contextlib.suppress(PassesDone):
                compile_fx.compile_fx(copy.deepcopy(module), inputs)
        except RestartAnalysis:
            # Dynamo will trace this graph again, with a float specialized.
            timeline.discard()
            raise
        # Run eagerly, so that what follows a graph break is compiled too.
        return module.forward

    # Dynamo skips a frame that is torch's own, as that of a bare `nn.Linear` is.
    def call(*inputs: Any) -> Any:
        return subject.function(*inputs)

    torch.compiler.reset()
    with torch.no_grad(), config.patch(freezing=freezing, force_disable_caches=True):
        torch.compile(call, backend=backend, dynamic=dynamic)(*subject.inputs)


class PassesDone(BaseException):
    """Leaves before code generation, which takes a C++ compiler half a minute."""


class Watcher:
    """Follows one graph. Every change is laid to the innermost stage, pass or match around it."""

    def __init__(self, timeline: Timeline, stops: bool = True) -> None:
        self._timeline, self._stops = timeline, stops
        self.lowering_patterns: set[str] = set()
        self._snapshot = Snapshots()
        self._module: Any = None
        self._stages_seen: list[str] = []
        self._inside: list[str] = []
        self._decompositions = itertools.count()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        wrappers: list[tuple[Any, str, _Wrapper]] = [
            *((owner, name, self._stage(stage)) for owner, name, stage in _STAGES),
            *((owner, name, self._plain_pass) for owner, name in _PLAIN_PASSES),
            (GraphTransformObserver, "apply_gm_pass", self._observed_pass),
            (GraphTransformObserver, "apply_graph_pass", self._observed_pass),
            (pattern_matcher.PatternMatcherPass, "apply", self._pattern_pass),
            *((entry, "apply", self._match) for entry in MATCHES),
            (proxy_tensor, "maybe_handle_decomp", self._decomposition),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, wrapper in wrappers:
                # A hook that another release lacks costs detail: its stage gets the change.
                if hasattr(owner, name):
                    wrapped = _around(getattr(owner, name), wrapper)
                    stack.enter_context(mock.patch.object(owner, name, wrapped))
            yield

    def _stage(self, stage: str) -> _Wrapper:
        def wrapper(original: _Wrapper, *arguments: Any, **keywords: Any) -> Any:
            if self._inside:
                return original(*arguments, **keywords)
            self._module = arguments[1 if stage == "freezing" else 0]
            self._arrive(stage)
            result = self._run(stage, lambda: original(*arguments, **keywords))
            self._timeline.add(stage, self._after(result), ran=False)
            if stage == "post_grad" and self._stops:
                raise PassesDone
            return result

        return wrapper

    def _arrive(self, stage: str) -> None:
        nodes = self._snapshot(self._module)
        if not self._stages_seen:
            self._timeline.start(nodes)
        elif set(self._stages_seen) == {"pre_grad"}:
            for operator, snapshot in decomposition_steps(self._module.graph, nodes):
                self._timeline.add(
                    f"decompose.{operator}" if operator else "aot_autograd", snapshot
                )
        else:
            self._timeline.add(f"before_{stage}", nodes, ran=False)
        self._stages_seen.append(stage)

    def _plain_pass(self, original: _Wrapper, graph: Any, *arguments: Any, **keywords: Any) -> Any:
        # Its caller needs what `replace_params_with_constants` returns, so that cannot be off.
        optional = original.__name__ != "replace_params_with_constants"
        return self._pass(
            original.__name__,
            graph,
            lambda: original(graph, *arguments, **keywords),
            graph,
            optional,
        )

    def _observed_pass(self, original: _Wrapper, observer: Any, function: Any) -> Any:
        return self._pass(
            observer.passname, observer.gm, lambda: original(observer, function), None
        )

    def _pattern_pass(self, original: _Wrapper, patterns: Any, graph: Any) -> Any:
        name = patterns.pass_name or "patterns"
        return self._pass(name, graph, lambda: original(patterns, graph), 0)

    def _pass(
        self, name: str, graph: Any, run: Callable[[], Any], when_off: Any, optional: bool = True
    ) -> Any:
        if len(self._inside) != 1 or not self._follows(graph):
            return run()
        name = f"{self._inside[0]}.{name}"
        return when_off if optional and self._timeline.is_disabled(name) else self._step(name, run)

    def _match(self, original: _Wrapper, entry: Any, match: Any, graph: Any, node: Any) -> None:
        if not self._inside or not self._follows(graph):
            original(entry, match, graph, node)
            return
        name = pattern_name(entry, node)
        if isinstance(entry, pattern_matcher.LoweringPatternEntry):
            self.lowering_patterns.add(name)
        if not self._timeline.is_disabled(name):
            self._step(name, lambda: original(entry, match, graph, node))

    def _decomposition(self, original: _Wrapper, mode: Any, operator: Any, *arguments: Any) -> Any:
        if self._inside:
            return original(mode, operator, *arguments)
        if self._timeline.is_disabled(f"decompose.{operator}"):
            return NotImplemented
        graph = mode.tracer.graph
        count = len(graph.nodes)
        result = original(mode, operator, *arguments)
        # Decompositions nest, and the outermost tags its nodes last.
        tag = next(self._decompositions), str(operator)
        for node in itertools.islice(reversed(graph.nodes), len(graph.nodes) - count):
            node.meta[DECOMPOSED_FROM] = tag
        return result

    def _step(self, name: str, run: Callable[[], Any]) -> Any:
        self._timeline.add(self._inside[-1], self._snapshot(self._module), ran=False)
        result = self._run(name, run)
        self._timeline.add(name, self._after(result))
        return result

    def _run(self, name: str, run: Callable[[], Any]) -> Any:
        self._inside.append(name)
        try:
            return run()
        finally:
            self._inside.pop()

    def _after(self, result: Any) -> Any:
        """The snapshot after a pass, which may have returned a new module or graph."""
        if isinstance(result, fx.GraphModule) and not self._follows(result):
            self._module = result
        return self._snapshot(self._module, result if isinstance(result, fx.Graph) else None)

    def _follows(self, graph: Any) -> bool:
        """Whether a graph or module is ours, and not one that a pattern traces for itself."""
        graph = getattr(graph, "graph", graph)
        return any(getattr(module, "graph", None) is graph for module in self._module.modules())


def pattern_name(entry: Any, node: Any = None) -> str:
    handler = getattr(entry, "handler", node and node.target)
    return f"pattern.{getattr(entry, 'pattern_name', None) or name_of(handler)}"


def _around(original: _Wrapper, wrapper: _Wrapper) -> _Wrapper:
    # A plain function, so that it binds `self` as the method that it replaces does.
    return lambda *arguments, **keywords: wrapper(original, *arguments, **keywords)
