import itertools
import json

import pytest

COLOURS = {"+": {"color": "green"}, "-": {"color": "orange"}}


@pytest.fixture
def write_dump(tmp_path):
    """Write one file in PassViz's format, from a chain such as "x:Input -a:Add +b:Mul"."""

    def write(run, pass_name, index, chain, *, model="net", kind="combined", attrs=(), file=None):
        nodes = {}
        for number, word in enumerate(chain.split()):
            name, _, op = word.lstrip("+-").rpartition(":")
            nodes[f"{number}:{op}"] = {
                "attrs": {"type": op, "name": name, **dict(attrs)},
                "dot_attrs": COLOURS.get(word[0], {}),
            }
        document = {
            "run_name": run,
            "model_name": model,
            "pass_name": pass_name,
            "index": str(index),
            "type": kind,
            "edges": {source: [target] for source, target in itertools.pairwise(nodes)},
            "nodes": nodes,
        }
        path = tmp_path / (file or f"{run}-{model}-{index}-{kind}.json")
        path.write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding="utf-8")
        return path

    return write
