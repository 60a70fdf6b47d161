"""Compiler passes from Python: record your own, compare two runs, and serve the viewer.

from everycall.passes import Node, Recorder

before = {"x": Node("input"), "y": Node("neg", ["x"]), "z": Node("neg", ["y"])}
with Recorder("dumps", run="baseline", model="mlp") as recorder:
    recorder.record("cancel_negations", before, {"x": Node("input")})
"""

import os
from pathlib import Path

from analyzer.passes.compare import runs
from analyzer.passes.compare.runs import Comparison
from analyzer.passes.dumps import Folder
from analyzer.passes.model import Graph, Node
from analyzer.passes.snapshots.changes import diff
from analyzer.passes.snapshots.recorder import Recorder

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
    from analyzer.passes.view.page import routes
    from analyzer.web.server import serve

    folder = Folder(Path(dump_dir))
    folder.read()
    serve(routes(folder, frontend=run_frontend), port)
