"""Run every call of some catalogs once, as a reader would and with none of everycall's code.

    PYTHON_WITH_THE_LIBRARY benchmarks/replay.py result/kornia [result/optax ...]

This is the floor that a scrape's cost is measured against. It is no sandbox: give it only
catalogs that you made. The last line printed is JSON.
"""

import contextlib
import importlib
import json
import os
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

SHORT_NAMES = {"np": "numpy", "F": "torch.nn.functional", "tf": "tensorflow", "jnp": "jax.numpy"}


def evaluate(name: str, kind: str, call: dict[str, Any]) -> object:
    library, *path = name.split(".")
    names: dict[str, Any] = {}
    for module in sorted(call["imports"], key=lambda module: module.startswith(library)):
        exec(f"from {module} import *", names)
    for module in call["imports"]:
        exec(f"import {module}", names)
    names |= {k: importlib.import_module(v) for k, v in SHORT_NAMES.items() if v in sys.modules}
    if kind != "method":
        names[path[-1]] = eval(name, {library: sys.modules[library]})
    return eval(call["code"], names)


def main(folders: list[str]) -> None:
    catalogs = [json.loads(Path(folder, "catalog.json").read_text()) for folder in folders]
    replayed, broken = set(), {}
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        os.chdir(scratch)
        for name, entry in (item for catalog in catalogs for item in catalog["entries"].items()):
            for call in entry.get("calls", ()):
                try:
                    evaluate(name, entry["kind"], call)
                    replayed.add(name)
                except Exception as error:
                    broken[name] = repr(error)[:200]
    print(json.dumps({"replayed": sorted(replayed - broken.keys()), "broken": broken}))


if __name__ == "__main__":
    sys.path.pop(0)  # the benchmarks beside this file must not hide a library's modules
    main(sys.argv[1:])
