"""From a finding to the pass of Inductor that causes it, on the real compiler."""

import json

from playwright.sync_api import expect

from everycall.analyzer.checks.backends.stages import Stages
from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.checks.probe.programs import tasks as programs
from everycall.analyzer.checks.probe.programs.model import Composed, Input, Line, Operation
from everycall.analyzer.checks.probe.programs.operations import HAS_RULES
from everycall.analyzer.passes.probe.stages import Attempt
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import Probe, Worker
from tests.packages import write_package

# Importing it plants five faults, each of which only one operator meets.
FAULTY = """
    import torch
    from torch._inductor import config, decomposition
    from torch._inductor.fx_passes import joint_graph, post_grad
    from torch._inductor.pattern_matcher import CallFunction, KeywordArg, register_graph_pattern

    aten = torch.ops.aten

    def swap(graph, old, new):
        for node in graph.find_nodes(op="call_function", target=old):
            node.target = new

    def after(owner, name, old, new):
        def run(*given, original=getattr(owner, name)):
            swap(getattr(given[-1], "graph", given[-1]), old, new)
            return original(*given)
        setattr(owner, name, run)

    decomposition.decompositions[aten.hardswish.default] = lambda x: x.relu()
    decomposition.fast_random_decomps.cache_clear()
    after(joint_graph, "constant_fold_uniform_value", aten.atan.default, aten.tanh.default)
    after(post_grad, "reinplace_inplaceable_ops", aten.erf.default, aten.tanh.default)
    config.post_grad_custom_post_pass = lambda g: swap(g, aten.cosh.default, aten.exp.default)

    pair = CallFunction(aten.sin.default, CallFunction(aten.cos.default, KeywordArg("x")))

    @register_graph_pattern(pair, pass_dict=post_grad.pass_patterns[1])
    def cancel(match, x):
        match.replace_by_example(lambda x: x + 1, [x])

    def sin(x): return x.sin()
    def cos(x): return x.cos()
"""
FAULTS = {
    "torch.nn.functional.hardswish(x)": "decompose.aten.hardswish.default",
    "x.atan()": "joint.constant_fold_uniform_value",
    "x.erf()": "post_grad.reinplace_inplaceable_ops",
    "x.cosh()": "post_grad.post_grad_custom_post_pass",
    "x.cos().sin()": "pattern.cancel",
}


def layer_and_write(target):
    inputs = Input("x0", made_by="torch.nn.Linear(2, 2)"), Input("x1", (2,), "float32", ("1", "2"))
    layer = Line(Operation("layer", "{0}({1})", ()), ("x0", "x1"), ("y0",))
    write = Line(Operation("write", "{0} *= 3", (), kind="writes"), (target,))
    return Composed(inputs, (layer, write), ("y0",))


def normalizing(weights):
    """The kernel reads as many weights as it needs, whatever their shape."""
    inputs = (
        Input("x0", (2, 2), "float32", ("1", "2", "4")),
        Input("x1", weights, "float32", ("3",)),
    )
    form = "torch.native_batch_norm({0}, {1}, None, None, None, True, 0.1, 1e-5)[0]"
    step = Line(Operation("norm", form, (), traits=(HAS_RULES,)), ("x0", "x1"), ("y0",))
    return Composed(inputs, (step,), ("y0",))


def test_the_first_wrong_pass_is_named_among_those_that_are_right(frameworks_python, tmp_path):
    write_package(tmp_path, {"faulty/__init__.py": FAULTY})
    way = Way("torch", "inductor", BY_NAME["torch"].backends["inductor"], programs=True)
    preload = ["torch", "faulty", "everycall.analyzer.passes.probe.inductor_stages"]
    variables = {"PYTHONPATH": str(tmp_path), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    with Probe(frameworks_python, preload, variables=variables, memory=8 << 30) as probe:

        def case(step):
            code = f"def f(x):\n    return {step}.softmax(0).clone() + 1\nf(torch.randn(4))"
            return Case(EntryCall("f", "function", code, ["import torch"]))

        probe.prepare(tasks.attempts, case("x"), way)  # which every worker would load again
        with Worker(probe, 120) as worker:
            stages = Stages(way, worker)
            named = {x: stages.first_wrong(case(x), Comparison("differs")).stage for x in FAULTS}
            assert named == FAULTS
            steps = ["x.cos().sin()", "torch.from_dlpack(x)", "x.exp()", "x.exp().log1p().tan()"]
            wrong, broken, short, long = worker.call(tasks.screen, list(map(case, steps)), way)
            mended = stages.arranged(case(steps[0]), Attempt("", "without", ["pattern.cancel"]))
            rules = programs.Rules(way, ["float32"], False)
            aims = worker.call(programs.aims, rules)
            # The layer's backward pass needs its input, and not its result.
            assert worker.call(programs.without, (), layer_and_write("y0"), rules)
            assert not worker.call(programs.without, (), layer_and_write("x1"), rules)
            assert worker.call(programs.without, (), normalizing((2,)), rules)
            assert not worker.call(programs.without, (), normalizing((2, 2)), rules)
    assert (wrong.outcome, mended.outcome) == ("differs", "matches")
    assert (broken.outcome, broken.cause, broken.nodes) == ("fell back", "its graph is broken", 0)
    assert (short.outcome, long.outcome, long.nodes - short.nodes) == ("matches", "matches", 2)
    chains = {aim.pattern: aim.entries for aim in aims}
    assert chains["pattern.cancel"] == ("cos", "sin")
    assert any(aim.program and "softmax" in aim.entries for aim in aims)


def test_a_pattern_is_aimed_at_and_its_finding_leads_to_the_pass(make_library, everycall, page):
    calls = [f"{name}(torch.rand(2, 3))" for name in ("sin", "cos")]
    library = make_library("faulty", "torch", FAULTY, calls, ["sin(torch.rand(4))"])
    verdict = library.json("check", "--programs", 3, "--under", "inductor")
    assert verdict["patterns"]["inductor (programs)"]["pattern.cancel"] > 0
    [finding] = verdict["findings"]
    assert (finding["cause"], finding["length"]) == ("a wrong result, from pattern.cancel", 2)

    assert everycall("report", "--out", library.out).returncode == 0
    page.goto((library.out / "report/index.html").as_uri() + "#view=checks")
    page.get_by_role("link", name=finding["cause"]).click()
    page.get_by_role("link", name="See it in the pass viewer").click()
    expect(page.locator("h2").first).to_contain_text("pattern.cancel")

    flags = ["--out", library.out, "--python", library.python, "--json", "--disable", "*.cancel"]
    variables = {"PYTHONPATH": str(library.source)}
    done = everycall("passes", "record", finding["id"], "--run", "off", *flags, env=variables)
    [model] = json.loads(done.stdout)["models"]
    assert (model["model"], model["disabled"]) == (finding["id"], ["*.cancel"])
    missing = everycall("passes", "record", "0123abcd", "--out", library.out)
    assert missing.returncode == 2 and "no finding 0123abcd" in missing.stderr
