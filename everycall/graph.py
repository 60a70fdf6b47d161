"""Static call graphs, from Python.

    from everycall import graph

    calls = graph.build(graph.Settings(lib="optax"))
    for edge in graph.reached(calls, "optax.adam", depth=1).edges:
        print(edge.caller, edge.callee, edge.line)

Bad input raises `everycall.InputError`.
"""

from everycall.analyzer.callgraph.build import build
from everycall.analyzer.callgraph.model import CallGraph, Edge, Node
from everycall.analyzer.callgraph.queries import find, reached, shortest_path
from everycall.analyzer.callgraph.settings import Settings

__all__ = ["CallGraph", "Edge", "Node", "Settings", "build", "find", "reached", "shortest_path"]
