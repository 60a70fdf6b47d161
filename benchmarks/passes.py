"""Times `everycall passes compare` on generated dumps, beside pairwise matching with networkx.

    python benchmarks/passes.py [--peer-seconds 20]

Our figure is the CPU time of the whole command, start-up and reading included. The peer is the
method that PassViz uses, every pair of sub-graphs through `networkx.is_isomorphic`, timed with its
graphs already built.
"""

import argparse
import itertools
import json
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import networkx

from everycall.passes import Graph, Node, Recorder, diff

Rewrite = tuple[dict[str, Node], dict[str, Node]]


def fusion(number: int) -> Rewrite:
    """(x * a) * b becomes x * c. Only the names differ from one number to the next."""
    x, a, b, c, first, second, fused, out = (f"{name}{number}" for name in "xabcpqfo")
    before = {x: Node("Conv"), a: Node("Const", attrs={"v": 2}), b: Node("Const", attrs={"v": 3})}
    before |= {first: Node("Mul", [x, a]), second: Node("Mul", [first, b])}
    after = {x: Node("Conv"), c: Node("Const", attrs={"v": 6}), fused: Node("Scale", [x, c])}
    return before | {out: Node("Relu", [second])}, after | {out: Node("Relu", [fused])}


def folding(last_operator: str) -> Rewrite:
    """250 unconnected pairs of nodes are removed."""
    before: dict[str, Node] = {}
    for number, operator in enumerate([*["Reshape"] * 249, last_operator]):
        before |= {f"c{number}": Node("Const"), f"r{number}": Node(operator, [f"c{number}"])}
    return before, {}


def ours(runs: Sequence[list[Rewrite]]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, rewrites in zip("ab", runs, strict=True):
            with Recorder(folder, run=name, model="net") as recorder:
                for before, after in rewrites:
                    recorder.record("Pass", before, after)
        start = _children_seconds()
        command = [sys.executable, "-m", "everycall", "passes", "compare", folder, "a", "b"]
        done = subprocess.run([*command, "--json"], capture_output=True, check=False)
        seconds = _children_seconds() - start
        files = len(list(Path(folder).iterdir()))
    differing = json.loads(done.stdout)["models"]["net"]["passes"]["Pass"]["differing"]
    return f"{seconds:.2f} s for {files:,} files, {differing} differing"


def peer(runs: Sequence[list[Rewrite]], limit: float) -> str:
    ref, target = (
        [[_changed_nodes(graph) for graph in diff(*rewrite).values()] for rewrite in rewrites]
        for rewrites in runs
    )

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start, pairs = time.process_time(), 0
    try:
        for left, right in itertools.product(ref, target):
            for a, b in zip(left, right, strict=True):
                networkx.is_isomorphic(a, b, node_match=dict.__eq__)
            pairs += 1
    except TimeoutError:
        return f"no answer in {limit:g} s ({pairs:,} of {len(ref) * len(target):,} pairs done)"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return f"{time.process_time() - start:.2f} s"


def _changed_nodes(graph: Graph) -> networkx.DiGraph:
    whole = networkx.DiGraph(graph.edges)
    whole.add_nodes_from((key, {"type": node.type}) for key, node in graph.nodes.items())
    whole.remove_nodes_from(key for key, node in graph.nodes.items() if node.role == "context")
    return whole


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-seconds", type=float, default=20, help="CPU time for each case")
    limit = parser.parse_args().peer_seconds
    fusions = [fusion(number) for number in range(1000)]
    cases = {
        "1,000 like-shaped sub-graphs a run": [fusions, fusions[::-1]],
        "250 unconnected pairs, one operator changed": [[folding("Reshape")], [folding("Convert")]],
    }
    for name, runs in cases.items():
        print(f"{name}\n  everycall: {ours(runs)}\n  networkx:  {peer(runs, limit)}")


if __name__ == "__main__":
    main()
