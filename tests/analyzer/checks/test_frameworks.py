"""The built-in backends and the operator recorders, on the real frameworks.

Importing one costs seconds, so each has one test, and only torch's goes through the commands.
"""

import json

import everycall as api
from everycall.analyzer.checks.ops.ranking import unknown
from everycall.analyzer.checks.probe.backends import stages
from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.backends.tasks import attempts, check, check_arranged, screen
from everycall.analyzer.checks.probe.ops import measure, operator_names
from everycall.analyzer.checks.probe.programs import tasks as programs
from everycall.lib_scraping.catalog import load
from everycall.lib_scraping.catalog.jobs import jobs_of
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.workers import Probe, Worker
from tests.analyzer.checks.libraries import outcomes
from tests.packages import Project, write_package

TORCH = """
    import os, torch

    # Inductor would spend longer on these than on its few kernels.
    os.environ.update(TORCHINDUCTOR_VEC_ISA_OK="0", TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS="0")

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

    class Drops(torch.nn.Dropout):
        def forward(self, x): return super().forward(x) if self.training else x.sin()

    class Stuck(torch.nn.Linear):
        def __init__(self): super().__init__(3, 2)
        def forward(self, x): return x @ self.weight.T + self.bias.detach()

    def sine(x): return x.sin()
    def straight(x): return x + (x.round() - x).detach()
    def branch(x): return x + 1 if x.sum() > 0 else x
    def triple(x): return _WrongBackward.apply(x)
    def dropout(x): return torch.nn.functional.dropout(x)
    def ties(x): return x.max(0).values + x.min(0).values
    def centered(x): return x - x.mean(), x.mean().detach()
"""
GRAPH_COMPILER = """
    import torch
    from torch._inductor.compile_fx import compile_fx

    def _outside(gm):
        # Stands for a runtime of its own, in which torch sees no operator.
        for node in gm.graph.find_nodes(op="call_method", target="sin"):
            node.target = "cos"
        gm.recompile()
        def run(*inputs):
            with torch.utils._python_dispatch._disable_current_modes():
                return [y.clone() for y in gm(*inputs)]
        return run

    def choosy(gm, example_inputs):
        # Like OpenVINO's: it skips graphs of one node, and hands Inductor what it fails on.
        targets = [str(node.target) for node in gm.graph.nodes if node.op.startswith("call")]
        try:
            assert "round" not in targets
            return _outside(gm) if len(targets) > 1 and "detach" not in targets else gm
        except AssertionError:
            return compile_fx(gm, example_inputs)

    def sine(x): return x.sin() if x.is_contiguous() else x.cos()

    def detached(call): return lambda x: call(x.detach())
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


def in_one_worker(library, framework, backends, further=()):
    """The checks and the operators of each of a library's calls."""
    catalog = load(library.results)
    jobs = {job.name.rpartition(".")[2]: job for job in jobs_of(catalog, catalog.verified)}
    variables = {"PYTHONPATH": str(library.source)}
    probe = Probe(library.python, [framework, library.name], variables=variables, memory=8 << 30)
    with probe, Worker(probe, 120) as worker:
        checks = {}
        for backend in backends:
            way = Way(framework, backend, BY_NAME[framework].backends[backend])
            found = worker.call(screen, [Case(job.source) for job in jobs.values()], way)
            checks |= {(name, backend): vars(each) for name, each in zip(jobs, found, strict=True)}
        for name, way in further:
            checks[name, way] = vars(worker.call(check, Case(jobs[name].source), way))
        ran = {name: worker.call(measure, job.source, framework) for name, job in jobs.items()}
        names = [*(operator for operators in ran.values() for operator in operators), "sinn"]
        if framework != "mlx":  # which keeps no list of its primitives
            assert unknown(names, worker.call(operator_names, [framework])) == ["sinn"]
        check_programs(worker, jobs.values(), framework)
        return checks, ran


def check_programs(worker, jobs, framework):
    """Its calls join into programs that compile, and the passes can be switched off."""
    compilers = [x for x in BY_NAME[framework].backends if x not in ("vmap", "grad")]
    way = Way(framework, compilers[0], BY_NAME[framework].backends[compilers[0]], programs=True)
    rules = programs.Rules(way, ["float32"], False)
    last = [job for job in jobs if job.name.endswith(("root", "frozen", "flowy.branch"))]
    ways, _ = worker.call(programs.ways_of, [job.source for job in last], framework)
    order = programs.Order("0", 2, [job.name for job in last], (), (), ())
    made = worker.call(
        programs.compose, order, rules, ways + worker.call(programs.at_hand, rules), {}, ()
    )
    cases = [ready.case for ready in made]
    assert [each.outcome for each in worker.call(screen, cases, way)] == ["matches"] * 2
    for backend in (x for x in compilers if (framework, x) in stages.MODULES):
        if backend == "xla":  # which reads its flags once
            worker.close()
        own = way._replace(backend=backend)
        first, *_ = worker.call(attempts, cases[0], own)
        assert worker.call(check_arranged, cases[0], own, first).outcome == "matches"


def test_torch(make_library):
    callees = ("Net()", "Drops()", "branch", "triple", "dropout", "straight", "centered")
    calls = [f"{callee}(torch.rand(8, 3))" for callee in (*callees, "Stuck()", "sine")]
    calls.append("ties(torch.ones(3, 2))")
    samples = [
        *(f"triple(torch.{made})" for made in ("randn(8, 3)", "rand(5, 4)", "ones(2).int()")),
        "Drops().eval()(torch.rand(3, 8).T)",
    ]
    library = make_library("torchy", "torch", TORCH, calls, samples)
    write_package(library.folder, {"mine.py": GRAPH_COMPILER})
    checks = library.checks("--under", "dynamo,export,grad,mine:choosy")

    names = [call.partition("(")[0] for call in calls]
    compiled = dict.fromkeys(names, "matches") | {"branch": "unsupported"}
    assert outcomes(checks, "dynamo") == outcomes(checks, "export") == compiled
    assert outcomes(checks, "mine:choosy") == compiled | {
        **dict.fromkeys(["Net", "Drops", "sine"], "differs"),
        **dict.fromkeys(["centered", "Stuck"], "an operator ran eagerly"),
        "straight": "it failed, and Inductor took the graph",
    }
    assert checks["branch", "dynamo"]["cause"] == "Unsupported: Data-dependent branching"
    assert outcomes(checks, "grad") == compiled | {
        "branch": "matches",
        "triple": "differs",
        "Stuck": "differs",
        "ties": "not smooth at these inputs",
        "straight": "not smooth at these inputs",
        "centered": "a part of the result has no gradient",
    }
    assert "AssertionError" in library.reproduce(checks["Stuck", "grad"]).stderr

    assert "of weight 1" in checks["Stuck", "grad"]["detail"]

    kernel = "aten::sin=mine:sine"
    verdict = library.json(
        "check", "triple", "Drops", "--samples", "--under", f"inductor,onnx,{kernel}"
    )
    assert verdict["samples"]["inductor"] == verdict["samples"]["onnx"] == {"matches": 4}
    assert verdict["samples"][kernel] == {"differs": 1, "not comparable": 3}
    stored = json.loads((library.results / "checks.json").read_text())["checks"]
    assert {"dynamo", "onnx"} <= {row["backend"] for row in stored}  # its packages replace nothing
    [finding] = verdict["findings"]
    assert finding["cause"] == "wrong values in aten.sin.default, with strided input"

    verdict = library.json(
        "check", "triple", "--samples", "--dynamic", "--device", "cpu", "--under", "dynamo"
    )
    assert verdict["samples"] == {"dynamo (dynamic, cpu)": {"matches": 3}}
    [finding] = library.json("check", "triple", "--gradients", "--under", "mine:detached")[
        "findings"
    ]
    assert finding["cause"].startswith("a wrong gradient")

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
    cosine = (
        "def under_compiler(f, _): return with_kernel(f, 'tanh', lambda x, **_: jax.lax.cos(x))"
    )
    kernel = Way("jax", "mine", definition=cosine, operator="tanh")
    moved = Way("jax", "jit", gradients=True, device="cpu")
    further = [("update", kernel), ("root", kernel), ("looped", moved)]
    checks, ran = in_one_worker(library, "jax", ["jit", "vmap", "grad"], further)
    assert [checks[each]["outcome"] for each in further] == ["differs", "not comparable", "matches"]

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
    further = [("branch", Way("tensorflow", "xla", dynamic=True, device="cpu"))]
    checks, ran = in_one_worker(library, "tensorflow", ["function", "xla", "grad"], further)
    assert checks[further[0]]["outcome"] == checks["branch", "grad"]["outcome"] == "matches"
    assert checks["escape", "grad"]["outcome"] == "differs"

    traced = {"branch": "matches", "escape": "unsupported", "dropout": "random", "text": "matches"}
    assert outcomes(checks, "function") == traced
    assert outcomes(checks, "xla") == traced | {"text": "unsupported"}
    assert checks["escape", "function"]["cause"].startswith("AttributeError: 'SymbolicTensor'")
    assert {"AddV2", "Greater", "Sum"} <= ran["branch"].keys()


def test_mlx(everycall, frameworks_python, tmp_path):
    source = """
        import mlx.core as mx
        import mlx.nn as nn

        class Gate(nn.Module):
            def __init__(self, width: int):
                super().__init__()
                self.linear = nn.Linear(width, width)
            def __call__(self, x: mx.array): return mx.sigmoid(self.linear(x))
            def opened(self, x: mx.array): return self.linear(x)

        def branch(x: mx.array): return x + 1 if x.sum().item() > 0 else x
        def frozen(x: mx.array): return mx.stop_gradient(mx.sin(x))
    """
    project = Project(
        everycall, tmp_path, "apple", {"apple/__init__.py": source}, frameworks_python
    )
    project.scrape("--samples")
    assert "bfloat16" in api.load(project.out / "apple").entries["apple.frozen"].dtypes
    project.results = project.out / "apple"
    checks, ran = in_one_worker(project, "mlx", ["compile", "grad"])
    matching = dict.fromkeys(["Gate", "opened", "branch", "frozen"], "matches")
    assert outcomes(checks, "compile") == matching | {"branch": "unsupported"}
    assert outcomes(checks, "grad") == matching | {"frozen": "differs"}
    assert ran["Gate"]["Sigmoid"] == 1
