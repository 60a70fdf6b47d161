"""Random edits of a small library: whatever plain Python notices, `diff` and the tests notice."""

import ast
import json
import os
import random
import re
import subprocess
import sys
import textwrap

import pytest

from tests.checkouts import commit

SEED = int(os.environ.get("EVERYCALL_PLANTED_SEED", 0))
SMALL = "--leave-out", "shape:large"
LIBRARY = """
    import collections, dataclasses, random
    import numpy as np

    class _Box:
        def __init__(self, value): self.value = value

    @dataclasses.dataclass
    class _Span:
        low: float
        high: float

    def array(x: np.ndarray): return np.abs(x) * 2 + 1
    def in_place(x: np.ndarray) -> None: x *= 3
    def copied(x: np.ndarray): return x.copy()
    def number(n: int): return n * 3 if n > 0 else n - 2
    def text(n: int): return f"{n + 4:03}"
    def boxed(n: int): return _Box([_Box(n + 2)])
    def span(x: float): return _Span(x - 1.5, x + 2.5)
    def members(n: int): return {n + 1, n + 7}
    def edges(n: int): return {(0, 1): n * 5}
    def queue(n: int): return collections.deque([n + 1, n * 3])
    def items(n: int): return (n + min(at, 40) for at in range(60))
    def long(n: int): return [n + max(at, 3) * 0.5 for at in range(500)]
    def append(values: list[int]) -> None: values.append(len(values) + 1)
    def noisy(x: float): return x * 2 + random.random()

    class Total:
        def __init__(self): self.sum = 0
        def add(self, n: int) -> None: self.sum += n * 2
"""
# Says all that a run leaves without any of everycall's code.
PLAIN_PYTHON = """
import ast, json, random, sys, types, warnings
import numpy as np

def said(x):
    if isinstance(x, (np.ndarray, np.generic)):
        return [str(x.dtype), x.shape, [f"{y:.2g}" for y in x.ravel().tolist()]]
    if isinstance(x, (list, tuple, types.GeneratorType)):
        return [said(y) for y in x]
    if isinstance(x, float):
        return f"{x:.2g}"
    return said([*vars(x).items()]) if hasattr(x, "__dict__") else repr(x)

warnings.simplefilter("ignore")
for sample in json.load(sys.stdin):
    np.random.seed(0), random.seed(0)
    names, call = {}, ast.parse(sample["code"], mode="eval").body
    try:
        exec("\\n".join(sample["setup"]), names)
        function, *args = (eval(ast.unparse(x), names) for x in [call.func, *call.args])
        kwargs = {x.arg: eval(ast.unparse(x.value), names) for x in call.keywords}
        result, inputs = function(*args, **kwargs), [*args, *kwargs.values()]
        is_shared = any(result is x for x in inputs if isinstance(x, np.ndarray))
        print(said([result, inputs, getattr(function, "__self__", None), is_shared]))
    except Exception as error:
        print(type(error))
"""


def planted(source, chance):
    """With one edit in each of about three quarters of the public functions."""
    tree = ast.parse(source)
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef) or function.name.startswith("_"):
            continue
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        numbers = [x for x in nodes if type(getattr(x, "value", None)) in (int, float)]
        operations = [x for x in nodes if isinstance(x, ast.BinOp | ast.AugAssign)]
        if chance.random() < 0.25:
            continue
        match node := chance.choice(numbers + operations or function.body):
            case ast.Constant():
                node.value += chance.choice([-1, 1])
            case ast.Return():
                node.value = ast.Name("x")
            case _:
                node.op = ast.Add() if isinstance(node.op, ast.Sub) else ast.Sub()
    return ast.unparse(tree)


@pytest.mark.slow
def test_what_plain_python_notices_fails_diff_and_the_exported_tests(everycall, tmp_path):
    def run(*arguments):
        variables = {"EVERYCALL_CACHE": str(tmp_path / "cache")}
        return everycall(*arguments, "--python", sys.executable, cwd=project, env=variables)

    def python(*arguments, **more):
        command = [sys.executable, "-B", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, **more).stdout

    project, source = tmp_path / "project", textwrap.dedent(LIBRARY)
    commit(project, {"kinds/__init__.py": source, ".gitignore": "result\nsuite\n"})
    assert run("scrape", ".", "--package", "kinds", "--samples").returncode == 0
    assert run("tests", "kinds", "-o", "suite", "--every-sample", *SMALL).returncode == 0
    rows = (project / "result/kinds/samples.jsonl").read_text().splitlines()[1:]
    entries = json.loads((project / "result/kinds/catalog.json").read_text())["entries"]
    calls = [{**call, "name": name} for name in entries for call in entries[name].get("calls", ())]
    samples = [*calls, *(x for x in map(json.loads, rows) if "shape:large" not in x["varies"])]
    before = python("-c", PLAIN_PYTHON, input=json.dumps(samples)).splitlines()

    (project / "kinds/__init__.py").write_text(planted(source, random.Random(SEED)))
    after = python("-c", PLAIN_PYTHON, input=json.dumps(samples)).splitlines()
    changed = {s["name"] for s, a, b in zip(samples, before, after, strict=True) if a != b}
    assert 6 <= len(changed) < len(entries)

    found = json.loads(run("diff", "kinds", "--base", "HEAD", "--json", *SMALL).stdout)
    assert {name for change in found["changes"] for name in change["names"]} >= changed
    said = python(
        "-m",
        "pytest",
        "-q",
        "--tb=no",
        "--assert=plain",
        "--disable-plugin-autoload",
        "-p",
        "no:cacheprovider",
        "suite",
    )
    failed = set(re.findall(r"FAILED \S+::(\w+)", said))
    records = json.loads((project / "suite/expected/test_kinds_recorded.json").read_text())
    assert {api for api, tests in records.items() if failed & tests.keys()} >= changed
