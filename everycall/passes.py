"""Compiler passes from Python: record your own, compare two runs, and serve the viewer.

from everycall.passes import Node, Recorder

before = {"x": Node("input"), "y": Node("neg", ["x"]), "z": Node("neg", ["y"])}
with Recorder("dumps", run="baseline", model="mlp") as recorder:
    recorder.record("cancel_negations", before, {"x": Node("input")})
"""

import os
from pathlib import Path

from everycall.analyzer.passes.compare import runs
from everycall.analyzer.passes.compare.runs import Comparison
from everycall.analyzer.passes.dumps import Folder
from everycall.analyzer.passes.model import Graph, Node
from everycall.analyzer.passes.snapshots.changes import diff
from everycall.analyzer.passes.snapshots.recorder import Recorder

__all__ = ["Comparison", "Graph", "Node", "Recorder", "compare", "diff", "run"]


def compare(
    dump_dir: str | os.PathLike[str], ref: str, target: str, *, attributes: bool = False
) -> Comparison:
    """What `everycall passes compare --json` prints, as objects."""
    return runs.compare(Folder(Path(dump_dir)).read(), ref, target, attributes=attributes)


def run(dump_dir: str | os.PathLike[str], *, run_frontend: bool = True, port: int = 0) -> None:
    """Serve a folder of dumps on loopback until Ctrl-C. The address is printed on stderr.

    Without `run_frontend`, only the JSON routes are served. Port 0 is any free one.
    """
    from everycall.analyzer.passes.view.page import routes
    from everycall.analyzer.web.server import serve

    folder = Folder(Path(dump_dir))
    folder.read()
    serve(routes(folder, frontend=run_frontend), port)
