"""Real passes from each compiler. These fail when a compiler's private hooks move."""

import contextlib
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from everycall.analyzer.passes.dumps import Folder
from everycall.analyzer.passes.record import Settings, plan, record_in, start_probe
from everycall.analyzer.passes.view.page import routes
from everycall.analyzer.web.server import Server
from everycall.lib_scraping import catalog
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers import Worker
from tests.analyzer import reader

ATTENTION = Path(__file__).parents[3] / "examples" / "attention.py"
MODELS = """
def conv():
    from torch import nn, rand
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()).eval(), rand(2, 3, 8, 8)

def broken_in_two():
    import torch
    def model(x):
        x = x.sin()
        print("a graph break")
        return x.cos()
    return model, torch.rand(3)

def loop():
    import jax
    def model(x):
        return jax.lax.fori_loop(0, 3, lambda _, a: jax.numpy.tanh(a / 4) + x, x)
    return model, jax.numpy.ones(4)

def biased_conv():
    import tensorflow as tf
    weights, bias = tf.Variable(tf.ones((3, 3, 3, 4))), tf.Variable(tf.ones(4))
    def model(x):
        return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, weights, 1, "SAME"), bias * 2))
    return model, tf.ones((2, 8, 8, 3))

def crash():
    import os
    os.abort()
"""


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    return tmp_path / "models.py"


@pytest.fixture
def compiler(frameworks_python, tmp_path, models):
    """Start a compiler once, and get a function that records with it and returns the run."""
    with contextlib.ExitStack() as stack:

        def start(name):
            files = plan([f"{models}:any", f"{ATTENTION}:build"], name, tmp_path)
            probe = start_probe(frameworks_python, Settings(name, "", tmp_path), files)
            worker = stack.enter_context(Worker(stack.enter_context(probe), 600))

            def record(target, run="run", **options):
                settings = Settings(name, run, tmp_path, **options)
                (found,) = plan([target], name, tmp_path)
                assert record_in(replace(found, name="net"), worker, settings).error is None
                return list(Folder(tmp_path).read().runs[settings.run].values())

            return record

        yield start


@pytest.fixture
def look_for(page, tmp_path):
    """Open the recordings in the viewer, go through a search's matches, and click on one."""

    def look(address, operator):
        current = page.locator(".node.current")
        reader.open_anew(page, f"{server.url}#{address}")
        reader.type_slowly(page, operator)
        expect(page.locator("header").get_by_role("status")).to_contain_text("match")
        for _ in range(3):
            page.keyboard.press("Enter")
            page.evaluate("ec.drawn()")
            expect(page.get_by_role("alert")).to_have_count(0)
            if current.count():
                reader.expect_readable(current)
        current.click()
        expect(page.get_by_label("Selected node").filter(visible=True)).to_contain_text(
            operator, ignore_case=True
        )
        reader.expect_readable(current)

    with Server(routes(Folder(tmp_path))) as server:
        yield look
        page.goto("about:blank")


def effect(model, pass_name, role):
    graphs = (c.graphs["combined"] for c in model.changes if c.pass_name.startswith(pass_name))
    return Counter(
        node.type for graph in graphs for node in graph.nodes.values() if node.role == role
    )


def final(model):
    return Counter(node.type for node in model.whole.graphs["output"].nodes.values())


def test_inductor(compiler, models, look_for):
    record = compiler("torch")
    fused = "aten._scaled_dot_product_flash_attention_for_cpu.default"

    (static,) = record(f"{ATTENTION}:build")
    assert effect(static, "pattern._sfdp", "created")[fused] == 1
    assert effect(static, "pattern._sfdp", "eliminated")["aten.bmm.default"] == 2
    assert effect(static, "decompose.aten._softmax", "eliminated") == {"aten._softmax.default": 1}
    assert "aten.exp.default" in effect(static, "decompose.aten._softmax", "created")
    assert {"joint.patterns", "post_grad.reorder_for_locality"} <= set(static.about.pipeline)

    (dynamic,) = record(f"{ATTENTION}:build", "dynamic", dynamic=True)
    assert (final(dynamic)[fused], final(dynamic)["aten.bmm.default"]) == (0, 2)
    look_for("run=run", "softmax")
    look_for("page=compare&run=run&target=dynamic", "attention")
    for off in ("pattern._sfdp*", "joint.pass_pattern_0", "decompose.aten._softmax.default"):
        assert fused not in final(*record(f"{ATTENTION}:build", disable=[off]))

    first, second = record(f"{models}:broken_in_two")
    assert (final(first)["aten.sin.default"], final(second)["aten.cos.default"]) == (1, 1)

    (frozen,) = record(f"{models}:conv", freezing=True)
    assert "aten.sqrt.default" in effect(frozen, "freezing.constant_fold", "eliminated")
    assert sum(change.pass_name == "pattern.folded_op" for change in frozen.changes) == 4
    (reshaped,) = record(f"{models}:conv", dynamic=True)  # Dynamo traces this one twice
    assert final(reshaped)["aten.convolution.default"] == 1


def test_xla(compiler, models, look_for):
    record = compiler("jax")
    (model,) = record(f"{models}:loop")
    assert effect(model, "algsimp", "eliminated")["divide"] == 1
    assert "tanh" in effect(model, "fusion", "eliminated")
    nodes = model.whole.graphs["output"].nodes.values()
    assert any("tanh(" in node.details["calls"] for node in nodes if node.type == "fusion")

    (unsimplified,) = record(f"{models}:loop", "other", disable=["algs*"])
    assert "algsimp" not in unsimplified.about.pipeline
    assert "divide" in effect(unsimplified, "fusion", "eliminated")
    look_for("page=compare", "divide")


def test_grappler(compiler, models, look_for):
    record = compiler("tensorflow")
    (model,) = record(f"{models}:biased_conv")
    assert effect(model, "constfold", "eliminated")["Mul"] == 1
    assert effect(model, "remap", "eliminated") == {"Conv2D": 1, "BiasAdd": 1, "Relu": 1}
    assert "replay" in model.about.note

    (unfused,) = record(f"{models}:biased_conv", "other", disable=["remap"], dynamic=True)
    nodes = {node.type: node for node in unfused.whole.graphs["output"].nodes.values()}
    assert nodes["Conv2D"].details["shape"] == "[?, 8, 8, 4]"
    look_for("page=compare", "BiasAdd")


def test_openvino(compiler, models, look_for):
    (model,) = compiler("openvino")(f"{models}:conv")
    assert effect(model, "", "eliminated")["BatchNormInference"] == 1
    assert set(final(model)) == {"Parameter", "Const", "Convolution", "Add", "ReLU", "Result"}
    assert len(model.changes) < 10 < 200 < len(model.about.pipeline)
    look_for("page=browse", "BatchNormInference")


def test_the_command_records_entries_and_outlives_a_crash(
    everycall, frameworks_python, tmp_path, models
):
    calls = {"jax.nn.softmax": "softmax(jnp.ones((2, 3)))", "jax.nn.relu": "relu('text')"}
    entries = {
        name: catalog.Entry(
            name=name,
            kind="function",
            status="verified",
            calls=(catalog.VerifiedCall("jax", code, ("jax.nn",)),),
        )
        for name, code in calls.items()
    }
    catalog.save(catalog.Catalog(library="jax", entries=entries), "", tmp_path / "result" / "jax")
    done = everycall(
        *("passes", "record", f"{models}:crash", "jax.nn.*", "--compiler", "jax", "--run", "base"),
        *("--disable", "no-such-pass", "--python", frameworks_python, "--json"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    outcomes = {outcome["model"]: outcome for outcome in json.loads(done.stdout)["models"]}
    assert "crashed" in outcomes["models:crash"]["error"]
    assert "TypeError" in outcomes["jax.nn.relu"]["error"]
    assert outcomes["jax.nn.softmax"]["changes"]["fusion"] == 1
    assert "--disable no-such-pass met no pass" in done.stderr
    assert list(Folder(tmp_path / "result" / "passes").read().runs["base"]) == ["jax.nn.softmax"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("model.py", "as in model.py:build"),
        ("absent.py:f", "no file absent.py"),
        ("f", "no catalog"),
    ],
)
def test_a_wrong_target_is_explained(tmp_path, target, message):
    with pytest.raises(InputError, match=message):
        plan([target], "torch", tmp_path)


def test_an_option_that_the_compiler_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match="--freezing works with torch, not jax"):
        Settings("jax", "run", tmp_path, freezing=True)
