"""pyan3 as a second engine. It is under the GPL, so it runs as a program and is never imported."""

import importlib.util
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import pygraphviz

from everycall.analyzer.callgraph.model import CallGraph, Edge, Node, NodeKind, Problem
from everycall.analyzer.callgraph.sources import Source, SourceError, parse
from everycall.lib_scraping.errors import EverycallError, InputError

_KINDS: dict[str, NodeKind] = {
    "class": "class",
    "function": "function",
    **dict.fromkeys(("method", "staticmethod", "classmethod"), "method"),
}


def command(files: Sequence[Path], root: Path) -> list[str]:
    """Writes DOT with only "uses" edges, and each node's name and place in its tooltip."""
    flags = ["--root", str(root), "--dot", "--annotated", "--no-defines"]
    return [sys.executable, "-P", "-m", "pyan", *map(str, files), *flags]


def analyze(name: str, modules: Sequence[Source]) -> CallGraph:
    """pyan3's graph. It knows no call sites, and does not tell a call from a mention."""
    if importlib.util.find_spec("pyan") is None:
        raise InputError("--engine pyan needs pyan3. Install it with: pip install pyan3")
    files = {each.file: each for each in modules if each.file and each.file.suffix == ".py"}
    problems = [Problem(str(file), reason) for file in files if (reason := _fault(file))]
    readable = sorted(files.keys() - {Path(problem.file) for problem in problems})
    if not readable:
        raise InputError(f"pyan3 can read no file of {name}.")
    done = subprocess.run(
        command(readable, modules[0].root or Path()), capture_output=True, text=True
    )
    if done.returncode:
        raise EverycallError(
            f"pyan3 failed on {name}: {done.stderr.strip().rpartition(chr(10))[2]}"
        )
    nodes, uses = read_dot(done.stdout, {str(file): each.name for file, each in files.items()})
    calls = [pair for pair in uses if nodes[pair[1]].kind in ("function", "method")]
    edges = [Edge(caller, callee, None, "call") for caller, callee in calls]
    own = frozenset(each.name for each in modules)
    return CallGraph(name, nodes, edges, own, uses, problems=problems)


def _fault(file: Path) -> str | None:
    """Why a file would stop pyan3, which gives up on all at the first that it cannot read."""
    try:
        parse(file.read_text(encoding="utf-8"))
    except (SourceError, OSError) as error:
        return str(error)
    except UnicodeError:
        return "pyan3 reads only UTF-8"
    return None


def read_dot(text: str, modules: dict[str, str]) -> tuple[dict[str, Node], list[tuple[str, str]]]:
    """The nodes, and the pairs of user and used. `modules` names each file's module."""
    drawn, nodes = pygraphviz.AGraph(string=text), {}
    for box in drawn.nodes():
        tooltip = str(box.attr.get("tooltip") or "").split("\\n")
        name, place, flavour = [*tooltip, "", ""][:3]
        file, _, line = place.rpartition(":") if flavour else (place, "", "1")
        kind = _KINDS.get(flavour.partition(" ")[0]) if flavour else "module"
        if kind and file in modules:
            nodes[str(box)] = Node(name, kind, modules[file], file, int(line))
    pairs = {(nodes[a].name, nodes[b].name) for a, b in drawn.edges() if a in nodes and b in nodes}
    return dict(sorted((node.name, node) for node in nodes.values())), sorted(pairs)
