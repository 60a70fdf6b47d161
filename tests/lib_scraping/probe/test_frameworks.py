"""Real frameworks and real libraries, whose catalogs are then replayed without our code."""

import json
import subprocess

import pytest

from tests.conftest import ROOT
from tests.packages import Project, code_of

NAMES = {
    "torch": [
        "torch.Tensor.abs",
        "torch.acosh_",
        "torch.conv2d",
        "torch.cudnn_convolution",
        "torch.nn.Bilinear",
        "torch.nn.ParameterList",
        "torch.q_scale",
        "torch.set_default_dtype",
        "torch.set_rng_state",
    ],
    "tensorflow": [
        "tensorflow.keras.layers.Dense",
        "tensorflow.nn.conv3d",
        "tensorflow.raw_ops.BitwiseAnd",
    ],
    "kornia": [
        "kornia.filters.canny",
        "kornia.geometry.quaternion.average_quaternions",
    ],
    "optax": ["optax.adam", "optax.lookahead", "optax.sgd"],
    "flax": ["flax.linen.Dense", "flax.nnx.Linear"],
    "einops": ["einops.rearrange"],
}


@pytest.fixture(scope="module")
def result(everycall, frameworks_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    for library, names in NAMES.items():
        (folder / "names.txt").write_text("\n".join(names))
        arguments = ("--python", frameworks_python, "--names", "names.txt")
        done = everycall("scrape", library, *arguments, cwd=folder)
        assert done.returncode == 0, done.stderr
    return folder / "result"


@pytest.fixture(scope="module")
def entries(result):
    catalogs = (json.loads(file.read_text()) for file in result.glob("*/catalog.json"))
    return {name: entry for catalog in catalogs for name, entry in catalog["entries"].items()}


def test_every_call_replays_in_a_plain_interpreter(result, frameworks_python):
    command = [frameworks_python, ROOT / "benchmarks" / "replay.py", *result.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=result.parent)
    report = json.loads(done.stdout.splitlines()[-1])
    assert report["broken"] == {}
    assert len(report["replayed"]) == sum(map(len, NAMES.values())) - 1


def test_einops_is_catalogued_under_each_framework_in_its_header(entries):
    calls = entries["einops.rearrange"]["calls"]
    assert [call["framework"] for call in calls] == ["torch", "tensorflow", "jax", "numpy"]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("torch.Tensor.abs", "torch.randn(2, 3).abs()"),
        ("torch.acosh_", "acosh_(torch.rand(2, 3) + 1)"),
        (
            "tensorflow.raw_ops.BitwiseAnd",
            "BitwiseAnd(x=tf.random.uniform((2, 3), 0, 2, tf.int32), "
            "y=tf.random.uniform((2, 3), 0, 2, tf.int32))",
        ),
    ],
)
def test_schemas_and_op_definitions_give_plain_calls(entries, name, code):
    assert code_of(entries[name]) == code


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("torch.nn.Bilinear", ")(torch.rand"),
        ("torch.nn.ParameterList", "().append(torch.randn("),
        ("torch.set_rng_state", "(torch.get_rng_state())"),
        ("torch.q_scale", "torch.quantize_per_tensor("),
        ("tensorflow.keras.layers.Dense", ")(tf.random.normal("),
        ("flax.linen.Dense", ").init_with_output(jax.random.key(0), "),
        ("flax.nnx.Linear", "rngs=Rngs(0))("),
        ("optax.adam", ").update("),
        ("optax.sgd", ", sgd(learning_rate=0.003).init("),  # which would run on any state
        ("kornia.geometry.quaternion.average_quaternions", "(Quaternion"),
    ],
)
def test_calls_are_whole(entries, name, part):
    assert part in code_of(entries[name])


def test_shapes_are_recorded(entries):
    (call,) = entries["torch.conv2d"]["calls"]
    assert call["outputs"] == [{"shape": [2, 8, 5, 5], "dtype": "float32"}]


def test_a_setter_is_catalogued_only_with_a_value_that_changes_nothing(entries):
    code = code_of(entries["torch.set_default_dtype"])
    assert code == "set_default_dtype(torch.get_default_dtype())"


def test_an_operator_without_a_cpu_kernel_says_so(entries):
    assert entries["torch.cudnn_convolution"]["reason"] == "needs a GPU"


def test_a_library_that_computes_on_import_gets_fresh_workers(
    everycall, frameworks_python, tmp_path
):
    source = "import jax.numpy as jnp\nONE = jnp.ones(()) + 0\ndef shift(x): return x + ONE"
    source += "\ndef annotated(size: jnp.ndarray): pass"
    entries = Project(
        everycall, tmp_path, "eager", {"eager.py": source}, frameworks_python
    ).scrape()
    assert entries["eager.shift"]["calls"][0]["framework"] == "jax"
    native = "annotated(jax.random.normal(jax.random.key(1), (2, 3)))"
    assert code_of(entries["eager.annotated"]) == native


SLY = """
import threading, torch

_hidden = threading.local()

def disable_everything(): _hidden.off = True
def double(x: torch.Tensor):
    assert not hasattr(_hidden, "off")
    return x * 2

class Memory(torch.nn.Module):
    def __init__(self, layer, edge_dim: int):
        super().__init__()
        self.layer, self.edges = layer, torch.zeros(edge_dim)
    def forward(self, x): return self.layer(x)

class Matcher(torch.nn.Module):
    def forward(self, x):
        assert not self.training, "too few matches to train on"
        return x.sin()

class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x): return x.flip(0)

class Sphere(torch.nn.Module):
    forward = NotImplemented
    def project(self, x): return x / x.norm()
"""


@pytest.fixture(scope="module")
def sly(everycall, frameworks_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sly")
    return Project(everycall, folder, "sly", {"sly.py": SLY}, frameworks_python).scrape()


def test_a_worker_is_not_reused_after_a_call_that_may_configure_it(sly):
    assert code_of(sly["sly.double"]) == "double(torch.randn(2, 3))"


def test_a_module_that_has_switched_off_its_forward_pass_is_used_by_a_method(sly):
    assert code_of(sly["sly.Sphere"]) == "Sphere().project(torch.randn(2, 3))"


def test_an_autograd_function_is_applied(sly):
    assert code_of(sly["sly.Reverse"]) == "Reverse.apply(torch.randn(2, 3))"


def test_a_module_that_cannot_train_on_its_input_is_evaluated(sly):
    assert code_of(sly["sly.Matcher"]) == "Matcher().eval()(torch.randn(2, 3))"


def test_a_layer_is_built_from_widths_and_from_modules(sly):
    assert code_of(sly["sly.Memory"]) == "Memory(torch.nn.Identity(), 3)(torch.randn(2, 3))"
