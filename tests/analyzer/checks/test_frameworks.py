"""The built-in backends and the operator recorders, on the real frameworks.

Importing one costs seconds, so each has one test, and only torch's goes through the commands.
"""

import json

from analyzer.checks.ops.ranking import unknown
from analyzer.checks.probe.check import check
from analyzer.checks.probe.ops import measure, operator_names
from lib_scraping.catalog import load
from lib_scraping.catalog.jobs import jobs_of
from lib_scraping.workers import Probe, Worker
from tests.analyzer.checks.libraries import outcomes
from tests.packages import write_package

TORCH = """
    import torch

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3))
        def forward(self, x): return self.layers(x).sin() * torch.tensor(2.0)

    class _WrongBackward(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x): return x * 3
        @staticmethod
        def backward(ctx, grad): return grad

    def branch(x): return x + 1 if x.sum() > 0 else x
    def triple(x): return _WrongBackward.apply(x)
    def dropout(x): return torch.nn.functional.dropout(x)
    def ties(x): return x.max(0).values + x.min(0).values
"""
GRAPH_COMPILER = """
    import torch

    def cosines(gm, example_inputs):
        for node in gm.graph.find_nodes(op="call_method", target="sin"):
            node.target = "cos"
        gm.recompile()
        return gm
"""
JAX = """
    import jax
    import jax.numpy as jnp

    def init(x): return (jnp.zeros(()), {"mean": x / 2})
    def update(x, state): return jnp.tanh(x + state[1]["mean"]), jax.random.key(0), 2
    def branch(x): return x * 2 if x.sum() > 0 else x
    def root(x): return jnp.where(x > 5, jnp.sqrt(x - 5), x)
    def looped(x): return jax.lax.scan(lambda c, row: (c + jax.nn.relu(row), None), x[0], x)[0]
"""
TENSORFLOW = """
    import tensorflow as tf

    def branch(x): return x + 1 if tf.reduce_sum(x) > 0 else x
    def escape(x): return tf.constant(x.numpy())
    def dropout(x): return tf.nn.dropout(x, 0.5)
    def text(x): return tf.strings.as_string(x)
"""


def in_one_worker(library, framework, backends):
    """The checks and the operators of each of a library's calls."""
    catalog = load(library.results)
    jobs = {job.name.rpartition(".")[2]: job for job in jobs_of(catalog, catalog.verified)}
    variables = {"PYTHONPATH": str(library.source)}
    probe = Probe(library.python, [framework, library.name], variables=variables, memory=8 << 30)
    with probe, Worker(probe, 120) as worker:
        checks = {
            (name, backend): worker.call(check, job.source, framework, backend, None)._asdict()
            for name, job in jobs.items()
            for backend in backends
        }
        ran = {name: worker.call(measure, job.source, framework) for name, job in jobs.items()}
        names = [*(operator for operators in ran.values() for operator in operators), "sinn"]
        assert unknown(names, worker.call(operator_names, [framework])) == ["sinn"]
        return checks, ran


def test_torch(make_library):
    calls = [f"{name}(torch.rand(8, 3))" for name in ("Net()", "branch", "triple", "dropout")]
    library = make_library("torchy", "torch", TORCH, [*calls, "ties(torch.ones(3, 2))"])
    write_package(library.folder, {"mine.py": GRAPH_COMPILER})
    checks = library.checks("--under", "dynamo,export,grad,mine:cosines")

    compiled = dict.fromkeys(["Net", "triple", "ties"], "matches")
    compiled |= {"branch": "unsupported", "dropout": "random"}
    assert outcomes(checks, "dynamo") == outcomes(checks, "export") == compiled
    assert outcomes(checks, "mine:cosines") == compiled | {"Net": "differs"}
    assert checks["branch", "dynamo"]["cause"] == "Unsupported: Data-dependent branching"
    assert outcomes(checks, "grad") == compiled | {
        "branch": "matches",
        "triple": "differs",
        "ties": "not smooth at these inputs",
    }
    assert "AssertionError" in library.reproduce(checks["triple", "grad"]).stderr
    assert outcomes(library.checks("triple", "--under", "inductor"), "inductor") == {
        "triple": "matches"
    }
    write_package(library.folder, {"ours.txt": "aten::sin\naten::cosh\naten::sinn\n"})
    done = library.run("ops", "Net", "--supported", "ours.txt", "--json")
    assert "no operator is known by these names: aten::sinn\n" in done.stderr
    ran = {op["name"]: op["calls"] for op in json.loads(done.stdout)["operators"]}
    assert ran["aten.addmm.default"] == ran["aten.sin.default"] == 1
    assert (
        not {"aten.rand.default", "aten.uniform_.default", "aten.lift_fresh.default"} & ran.keys()
    )


def test_jax(make_library):
    x = "jnp.array(np.random.rand(2, 3))"
    calls = [f"update({x}, init({x}))", *(f"{name}({x})" for name in ("branch", "root", "looped"))]
    library = make_library("jaxy", "jax", JAX, calls)
    checks, ran = in_one_worker(library, "jax", ["jit", "vmap", "grad"])

    matching = dict.fromkeys(["update", "branch", "root", "looped"], "matches")
    assert (
        outcomes(checks, "jit") == outcomes(checks, "vmap") == matching | {"branch": "unsupported"}
    )
    assert outcomes(checks, "grad") == matching | {"root": "differs"}
    assert "the slope is nan" in checks["root", "grad"]["detail"]
    assert checks["branch", "jit"]["cause"].startswith("TracerBoolConversionError")
    assert ran["looped"]["scan"] == ran["looped"]["max"] == 1 and "jit" not in ran["looped"]
    assert ran["update"]["tanh"] == 1  # though its jitted code was compiled and cached before


def test_tensorflow(make_library):
    names = ("branch", "escape", "dropout", "text")
    calls = [f"{name}(tf.random.uniform((4, 3)))" for name in names]
    library = make_library("flowy", "tensorflow", TENSORFLOW, calls)
    checks, ran = in_one_worker(library, "tensorflow", ["function", "xla"])

    traced = {"branch": "matches", "escape": "unsupported", "dropout": "random", "text": "matches"}
    assert outcomes(checks, "function") == traced
    assert outcomes(checks, "xla") == traced | {"text": "unsupported"}
    assert checks["escape", "function"]["cause"].startswith("AttributeError: 'SymbolicTensor'")
    assert {"AddV2", "Greater", "Sum"} <= ran["branch"].keys()
