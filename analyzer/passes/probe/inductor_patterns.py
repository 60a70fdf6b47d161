"""Inductor: the patterns that it rewrites, and which of them fire."""

import contextlib
import inspect
import itertools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch._inductor import config, pattern_matcher
from torch._inductor.fx_passes import joint_graph, post_grad
from torch._inductor.graph import GraphLowering
from torch.utils import _pytree

from everycall.analyzer.passes.probe.inductor import MATCHES, pattern_name
from everycall.analyzer.passes.probe.stages import Compiled, Pattern

_SMALL = (2, 3, 4, 5, 6, 7, 8)
_SCALAR = 2.0


@contextlib.contextmanager
def uncached() -> Iterator[None]:
    """A graph that is found in a cache goes through no pass. C++ kernels are still kept."""
    autograd = torch._functorch.config.patch(enable_autograd_cache=False)
    with config.patch(fx_graph_cache=False), autograd:
        yield


@contextlib.contextmanager
def compiling() -> Iterator[Compiled]:
    compiled, lower = Compiled([], []), GraphLowering.run

    def counting(lowering: Any, *inputs: Any) -> Any:
        compiled.graphs.append(list(map(_traceback_of, lowering.module.graph.nodes)))
        return lower(lowering, *inputs)

    def noting(original: Any) -> Any:
        def apply(entry: Any, match: Any, graph: Any, node: Any) -> None:
            places = "".join(map(_traceback_of, match.nodes))
            before = [(each, each.args) for each in graph.nodes]
            original(entry, match, graph, node)
            # Many handlers look further, and leave the graph as it is.
            if before != [(each, each.args) for each in graph.nodes]:
                compiled.fired.append((pattern_name(entry, node), places))

        return apply

    with contextlib.ExitStack() as stack:
        stack.enter_context(uncached())
        stack.enter_context(mock.patch.object(GraphLowering, "run", counting))
        for kind in MATCHES:
            stack.enter_context(mock.patch.object(kind, "apply", noting(kind.apply)))
        yield compiled


def _traceback_of(node: Any) -> str:
    return node.meta.get("stack_trace") or ""


def patterns() -> list[Pattern]:
    """Those of the passes that run unless they are switched off."""
    joint_graph.lazy_init(torch.device("cpu"))
    tables = (joint_graph.early_patterns, *joint_graph.pass_patterns, *post_grad.pass_patterns)
    entries = [entry for table in tables for own in table.patterns.values() for entry in own]
    functions = {id(known[-1]): known for known in pattern_matcher._known_precompiled_patterns}
    found: dict[str, Pattern] = {}
    for entry in entries:
        if known := functions.get(id(entry.pattern)):
            with contextlib.suppress(Exception):  # it needs a GPU, or draws random numbers
                found.setdefault(known[0].__name__, _traced(pattern_name(entry), *known[:2]))
        elif hasattr(entry, "handler"):
            words = tuple(_longest_chain(entry.pattern))
            found.setdefault(str(words), Pattern(pattern_name(entry), words))
    return [pattern for pattern in found.values() if pattern.words[1:]]


def _longest_chain(pattern: Any) -> list[str]:
    if isinstance(pattern, pattern_matcher.ListOf):
        return _longest_chain(pattern.pattern)
    if not isinstance(pattern, pattern_matcher.CallFunction):
        return []
    operands = _pytree.tree_leaves((pattern.args, pattern.kwargs))
    before = max(map(_longest_chain, operands), key=len, default=[])
    word = pattern.fns[0].__name__.partition(".")[0]
    return before if word == "getitem" else [*before, word]


def _traced(name: str, function: Any, examples: Any) -> Pattern:
    """The calls that a pattern's own function makes, on small tensors of the same form."""
    if "training" in name or any(x.dtype in (torch.half, torch.bfloat16) for x in examples):
        raise ValueError("another form of the same pattern is listed too")
    sizes = sorted({size for each in examples for size in each.shape} - {1})
    small = dict(zip(sizes, _SMALL, strict=False))
    given: list[Any] = [
        torch.ones([small.get(n, n) for n in each.shape], dtype=each.dtype)
        if each.dim()
        else _SCALAR
        for each in examples
    ]
    tensors = {f"x{at}": each for at, each in enumerate(given) if torch.is_tensor(each)}
    inputs = {
        name: (tuple(x.shape), str(x.dtype).removeprefix("torch.")) for name, x in tensors.items()
    }
    parameters = inspect.signature(function).parameters.values()
    missing = [_SCALAR] * (sum(p.default is p.empty for p in parameters) - len(given))
    with _Calls(tensors) as made:
        function(*given, *missing)
    return Pattern(name, [call[0] for call in made.calls], inputs, made.calls)


class _Calls(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, inputs: dict[str, Any]) -> None:
        super().__init__()
        self._tensors = dict(inputs)
        self.calls: list[tuple[str, str, list[str], str]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, kwargs = func(*args, **(kwargs or {})), kwargs or {}
        is_idle = any(result is each for each in args)
        if torch.is_tensor(result) and not is_idle:
            names = {id(tensor): name for name, tensor in self._tensors.items()}
            kept = {key: x for key, x in kwargs.items() if key != "device"}
            codes = [
                names[id(x)] if torch.is_tensor(x) else repr(x) for x in (*args, *kept.values())
            ]
            keys = itertools.chain([""] * len(args), (f"{key}=" for key in kept))
            gaps = [f"{key}{{{at}}}" for at, key in enumerate(keys)]
            owner, _, word = torch.overrides.resolve_name(func).rpartition(".")
            owner = gaps.pop(0) if owner == "torch.Tensor" else owner
            self._tensors[name := f"y{len(self.calls)}"] = result
            self.calls.append((word, f"{owner}.{word}({', '.join(gaps)})", codes, name))
        return result
