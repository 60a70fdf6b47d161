"""`everycall audit`, on libraries with planted flaws and with innocent look-alikes."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from everycall.analyzer.checks.audit import entry
from everycall.checks import audit
from tests.packages import write_package

TORCH = '''
import torch

def softplus(x):
    grown = x.exp()
    return (1 + grown).log()

def through_softplus(x): return 2 * softplus(x)

def spread(x): return (x * x).mean() - x.mean() ** 2

def distance(x, y): return (x - y).abs().float().mean()

def tangent(x): return x.tan()

def floored(x): return x.clamp(min=torch.finfo(x.dtype).eps).log()

def narrowed(x):
    x = x.float()
    return x * 2

def detour(x):
    short = x.float().sin()
    return short.to(x.dtype)

def mixed(x): return x @ torch.eye(3)

def single(x):
    """Converts to float32."""
    return x.float()

def flat(x): return x.view(-1) * 2

def picky(x):
    if not x.is_contiguous():
        raise ValueError("no")
    return x * 2

def safe_sinc(x): return torch.ones_like(x) if (x == 0).any() else x.sin() / x

def centred(x): return x - x.mean(0)

def clipped(x): return x / x.norm().clamp(min=10)

def cleaned(x):
    x[x.isnan()] = 0
    return x.sum()

def scale_(x): return x.mul_(2)

def doubled(x):
    """Works in place."""
    return x.mul_(2)

def unfilled(x):
    made = torch.empty(300, dtype=torch.int64)
    made[:2] = 1
    return made

def noisy(x): return x + torch.rand_like(x)

def halved(x, out=None):
    if out is None:
        return x / 2
    out.reshape(-1).copy_(x.reshape(-1) / 2)
    return out

def shifted(x, by=1): return x + by

class Shifted(torch.nn.Module):
    def __init__(self, by=1): super().__init__()
    def forward(self, x): return x + 1

class _Square(torch.autograd.Function):
    @staticmethod
    def forward(x): return x * x
    @staticmethod
    def setup_context(ctx, inputs, output): ctx.save_for_backward(*inputs)
    @staticmethod
    def backward(ctx, slope): return slope * ctx.saved_tensors[0]
    @staticmethod
    def vmap(info, dims, x): return (x[0] * x[0]).expand_as(x), 0

def square(x): return _Square.apply(x)

def trimmed(x): return x * 1 if x.is_meta else x[1:] * 1

class Shuffle(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.order = torch.randperm(9)
    def forward(self, x): return x[self.order]

def larger(x, y): return x.maximum(y) if x.is_contiguous() else x.fmax(y)

def fragile(x):
    if not x.is_contiguous():
        __import__("ctypes").string_at(0)
    return x.sum()

def length(x, y):
    squares = ((x - y) ** 2).sum()
    return squares.sqrt()

def root(x): return x.sqrt()

def gated(x):
    gate = x.sigmoid()
    gate *= 2
    return gate

def guarded(x, eps=1e-6): return (x * x + eps).sqrt()

def rows(x): return x.sum(1) if x.ndim > 1 else x.float().sum()

def matches(x, y):
    """The share of labels that are right."""
    return (x.round() == y.round()).sum() / x.numel()

def overlap(x, y): return (x * y).sum() / (x + y).sum()

def pooled(x): return x.mean(1, keepdim=True).squeeze()

def crossed(x): return torch.cross(x, x.exp())

def ramp(x): return x + torch.arange(3)

def grating(height):
    """
    height : float
        Of the last step.
    """
    return height * torch.arange(3)

def ladder(height: float): return height * torch.arange(3)

def tail(x): return x.exp() * (-x * x).exp()

def product(x, y, z): return ((x * y * z) ** 5 + 1).log()

def norm_of_quaternion(q):
    """Takes (..., 4)."""
    return q.mul_(2) if q.shape[-1] != 4 else q * 2

def lifted(x):
    eps = 0.5 if x.dtype == torch.float32 else 1e-5
    return x + eps

def diagonal_length(x):
    """Of a rotation matrix."""
    return x.diagonal().square().sum().sqrt()

def quaternion_size(q):
    """Of a quaternion."""
    return q.square().sum().sqrt()

def brittle(x): return x.sum() if x.any() else __import__("ctypes").string_at(0)

def picked(x, index):
    """Takes what it is pointed to, unchecked."""
    if index.max() > 5:
        __import__("ctypes").string_at(0)
    made = torch.empty(300, dtype=torch.int64)
    made[: 300 if index.max() < 2 else 2] = 1
    return made if index.min() >= 0 else x.mul_(2)

def ramp_on(x, device="cpu"): return x + torch.arange(3, device=device)

class Gain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.change = lambda x: 2 * x
    def forward(self, x): return self.change(x)
'''
PLAIN = "through_softplus softplus spread tangent floored narrowed detour mixed single flat picky"
PLAIN += " safe_sinc centred clipped cleaned scale_ doubled unfilled noisy halved shifted square"
CALLS = [f"{name}(torch.rand(3, 3))" for name in [*PLAIN.split(), "trimmed", "fragile"]]
CALLS += ["distance(torch.rand(2), torch.rand(2))", "Shuffle()(torch.rand(9))"]
CALLS += [
    f"{name}(torch.rand(2), torch.rand(2))" for name in ("larger", "length", "matches", "overlap")
]
CALLS += [f"{name}(torch.rand(2, 3))" for name in ("rows", "pooled", "crossed", "ramp", "ramp_on")]
CALLS += [f"{name}(torch.rand(2))" for name in ("root", "brittle", "gated", "Gain()", "guarded")]
CALLS += ["grating(torch.rand(1))", "ladder(torch.rand(1))", "norm_of_quaternion(torch.rand(4))"]
CALLS += ["tail(torch.rand(2))", "lifted(torch.rand(2))", "diagonal_length(torch.rand(2, 2))"]
CALLS += ["product(torch.ones(1), torch.ones(1) * 2, torch.ones(1) * 3)"]
CALLS += ["picked(torch.rand(2), torch.tensor([1]))", "quaternion_size(torch.rand(4))"]
SAMPLES = [
    *(f"picked(torch.rand(2), torch.tensor([{index}]))" for index in (-1, 3, 9)),
    "softplus(torch.tensor([0.5, 100.0, 2.0]))",
    "through_softplus(torch.tensor([0.5, 100.0, 2.0]))",
    "spread(torch.rand(50) + 1000)",
    "distance(torch.tensor([1], dtype=torch.uint8), torch.tensor([2], dtype=torch.uint8))",
    "tangent(torch.tensor([1.5707963267, 1e5], dtype=torch.float64))",
    "floored(torch.zeros(3))",
    "safe_sinc(torch.tensor([0.0, 1.0, 2.0]))",
    "clipped(torch.tensor([[90.0], [20.0]]))",
    "cleaned(torch.tensor([1.0, torch.nan]))",
    "shifted(torch.rand(3), by=5)",
    "guarded(torch.zeros(2), eps=0.0)",
    "rows(torch.rand(3))",
    "tail(torch.tensor([100.0]))",
    "product(torch.tensor([1000.0]), torch.tensor([1000.0]), torch.tensor([1000.0]))",
    "norm_of_quaternion(torch.rand(3))",
    "matches(torch.tensor([0.0, 2.0]), torch.tensor([0.0, 2.0]))",
    "overlap(torch.tensor([99], dtype=torch.uint8), torch.tensor([9], dtype=torch.uint8))",
]


@pytest.fixture(scope="module")
def flawed(make_library):
    return make_library("flawed", "torch", TORCH, CALLS, SAMPLES)


@pytest.fixture(scope="module")
def verdict(flawed):
    return flawed.json("audit")


def short(names):
    return " ".join(name.rpartition(".")[2] for name in names)


def test_each_flaw_is_found_at_its_line_and_nothing_else_is(verdict):
    found = {(x["backend"], short(x["names"]), x["line"]["text"]) for x in verdict["findings"]}
    assert {(own, names, text.partition("(x")[0]) for own, names, text in found} == {
        ("precision", "softplus through_softplus", "grown = x.exp()"),
        ("precision", "spread", "def spread"),
        ("precision", "distance", "def distance"),
        ("dtype", "detour distance narrowed", "short = x.float().sin()"),
        ("dtype", "mixed", "def mixed"),
        ("layout", "flat", "def flat"),
        ("layout", "fragile", "def fragile"),
        ("layout", "larger", "def larger"),
        ("batch", "safe_sinc", "def safe_sinc"),
        ("inputs", "cleaned", "x[x.isnan()] = 0"),
        ("repeat", "unfilled", "def unfilled"),
        ("twins", "halved", "def halved"),
        ("twins", "shifted", "def shifted"),
        ("vmap", "square", "def square"),
        ("grad", "square", "def square"),
        ("grad", "length", "return squares.sqrt()"),
        ("grad", "gated", "gate = x.sigmoid()"),
        ("batch", "pooled", "def pooled"),
        ("batch", "crossed", "def crossed"),
        ("meta", "trimmed", "def trimmed"),
        ("meta", "ramp", "def ramp"),
        ("roundtrip", "Gain", "class Gain(torch.nn.Module):"),
        ("roundtrip", "Shuffle", "class Shuffle(torch.nn.Module):"),
    }


def test_what_was_not_compared_is_counted_with_its_reason(verdict):
    reasons = verdict["not_compared"]
    assert reasons["precision"]["it uses the dtype's own limits"] == 2
    assert reasons["layout"]["a minor difference"] == 1
    assert reasons["inputs"]["it says that it works in place"] == 2
    assert [reasons[own]["a minor difference"] for own in ("repeat", "eager")] == [1, 1]
    assert reasons["grad"]["it has crashed"] == 2
    assert reasons["batch"]["it joins its items"] >= 2


def test_failures_are_shrunk_and_those_on_extreme_inputs_come_last(verdict):
    by_names = {(x["backend"], short(x["names"])): x for x in verdict["findings"]}
    assert by_names["precision", "softplus through_softplus"]["code"] == (
        "softplus(torch.tensor([100.0]))"
    )
    assert {short(each["names"]) for each in verdict["findings"][-2:]} == {"cleaned", "larger"}


RUN_EACH = """
import runpy, sys
for path in sys.argv[1:]:
    [test] = [each for name, each in runpy.run_path(path).items() if name.startswith("test_")]
    try:
        test()
    except Exception as error:
        print(type(error).__name__)
"""


def test_every_reproducer_is_one_test_that_fails(flawed, verdict):
    findings = [each for each in verdict["findings"] if each["outcome"] != "crashed"]
    scripts = [flawed.results / each["reproducer"] for each in findings]
    done = subprocess.run(
        [flawed.python, "-c", RUN_EACH, *scripts],
        env={**os.environ, "PYTHONPATH": str(flawed.source)},
        capture_output=True,
        text=True,
    )
    raises = (each["failures"][0]["cause"].startswith("an error") for each in findings)
    assert [error != "AssertionError" for error in done.stdout.split()] == list(raises)
    assert "NameError" not in done.stdout
    assert scripts[0].read_text() in (flawed.results / findings[0]["text"]).read_text()


NUMPY = """
import numpy as np

def tanh(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)

def gap(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x -= y
    return x * 1

def total(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x + y
"""
VECTORS = """
import numpy as np

def unit(v):
    v = np.asarray(v)
    made = np.zeros_like(v)
    made[:] = v / np.linalg.norm(v)
    return made

def halved(v):
    v = np.asarray(v)
    return (v / 2).astype(v.dtype)

def negated(v):
    v = np.asarray(v)
    v *= -1
    return v.sum()

def stamped(header, v):
    header["size"] = len(v)
    return header, v * 1

def consumed(header, v): return v * header.pop("gain")

def continuous(v):
    flips = np.sign((v[1:] * v[:-1]).sum(1, keepdims=True)).cumprod(0)
    return np.concatenate([v[:1], v[1:] * flips])

class Tagged(np.ndarray):
    def __new__(cls):
        made = np.ones(3).view(cls)
        made.factor = 2.0
        return made
    def scaled(self): return self.factor * np.asarray(self)
"""
STORED = ["checks.json", "findings.json", "reproducers"]
SYMMETRIC = """
from __future__ import annotations

def positive(call, *inputs):
    assert not (call(*inputs).real < 0).any()

def symmetric(call, *inputs):
    if len(inputs) != 2:
        return NotImplemented
    return call(*reversed(inputs))
"""


@pytest.fixture(scope="module")
def sums(make_library):
    pair = "np.array([1.0, -5.0]), np.array([3.0, 2.0])"
    calls = ["tanh(np.ones(2))", f"gap({pair})", f"total({pair})"]
    made = make_library("sums", "numpy", NUMPY, calls, ["tanh(np.zeros(2))"])
    (made.folder / "own.py").write_text(SYMMETRIC)
    return made


def test_a_checkout_needs_no_earlier_step(everycall, tmp_path):
    write_package(tmp_path, {"src/sums/__init__.py": NUMPY})
    arguments = "audit", ".", "gap", "--only=inputs", "--python", sys.executable
    done = everycall(*arguments, cwd=tmp_path, env={"GITHUB_ACTIONS": "true"})
    assert done.returncode == 1, done.stderr
    assert "inputs: sums/__init__.py:7 changes an argument\n  | x -= y\n" in done.stdout
    assert "Found in sums.gap: sums/__init__.py:7 changes an argument" in done.stderr
    place = "file=src/sums/__init__.py,line=7,title=everycall audit%2C inputs"
    assert f"::error {place}::gap(" in done.stderr


def test_lists_are_tried_as_arrays_and_a_librarys_own_array_is_an_object(make_library):
    calls = ["unit([1.0, 2.0])", "halved([1.0, 3.0])", "negated([1.0, 2.0])", "Tagged().scaled()"]
    calls += ["stamped({}, np.ones(2))", "consumed({'gain': 2}, np.ones(2))"]
    calls += ["continuous(np.array([[1.0, 2.0], [-1.0, -3.0]]))"]
    verdict = make_library("vectors", "numpy", VECTORS, calls, []).json("audit")
    assert {(x["backend"], short(x["names"]), x["line"]["text"]) for x in verdict["findings"]} == {
        ("precision", "unit", "made[:] = v / np.linalg.norm(v)"),
        ("inputs", "negated", "v *= -1"),
        ("inputs", "consumed", 'def consumed(header, v): return v * header.pop("gain")'),
        ("roundtrip", "Tagged", "def scaled(self): return self.factor * np.asarray(self)"),
    }


def test_a_crash_while_samples_are_made_is_minor_if_an_index_may_be_to_blame(make_library):
    source = """
from ctypes import string_at

def picked(x, index): return string_at(0) if (index < 0).any() else x[index]

def summed(x): return x.sum() if x.size else string_at(0)
"""
    calls = ["picked(np.ones(3), np.array([0, 1]))", "summed(np.ones(3))"]
    unchecked = make_library("unchecked", "numpy", source, calls, [])
    for flags, names in (([], ["summed"]), (["--all"], ["picked", "summed"])):
        verdict = unchecked.json("audit", "--only=eager", *flags)
        assert sorted(short(each["names"]) for each in verdict["findings"]) == names


def test_under_jax_a_key_that_draws_otherwise_in_float64_is_no_loss_of_precision(make_library):
    source = """
import jax

def softplus(x): return jax.numpy.log(1 + jax.numpy.exp(x))

def jittered(x): return x + 100 * jax.random.uniform(jax.random.key(0))
"""
    calls = [f"{name}(jax.numpy.array([100.0]))" for name in ("softplus", "jittered")]
    samples = [call.replace("100", "200") for call in calls]
    verdict = make_library("keyed", "jax", source, calls, samples).json("audit", "--only=precision")
    assert [short(each["names"]) for each in verdict["findings"]] == ["softplus"]
    assert verdict["not_compared"]["precision"] == {"random": 2}


def test_an_api_that_is_out_of_time_is_not_said_to_hold(sums, monkeypatch, tmp_path):
    monkeypatch.setattr(entry, "MOST_SECONDS", 0)
    monkeypatch.setenv("PYTHONPATH", str(sums.source))
    out = shutil.copytree(sums.out, tmp_path / "out", ignore=lambda *_: STORED)
    verdict = audit("sums", "gap", out=out, python=sums.python)
    assert not verdict.passed and not verdict.findings
    assert verdict.not_compared["inputs"] == {"too costly": 1}
    assert audit("sums", "gap", out=out, python=sums.python, only=["inputs"]).findings


def test_a_baseline_accepts_what_is_known(sums):
    done = sums.run("audit", "--baseline=known.txt", "--update-baseline", "--junit=a.xml")
    assert done.returncode == 0, done.stderr
    assert "vmap" not in done.stdout
    assert "sums.gap inputs differs" in (sums.folder / "known.txt").read_text()
    assert "known failure" in (sums.folder / "a.xml").read_text()


def test_a_property_of_ones_own_and_a_reference(sums):
    own = "--property=own.py:symmetric", "--property=own.py:positive"
    verdict = sums.json("audit", *own, "--against=numpy")
    assert {(x["backend"], short(x["names"])) for x in verdict["findings"]} == {
        ("own.py:symmetric", "gap"),
        ("own.py:positive", "gap"),
        ("own.py:positive", "total"),
        ("against:numpy", "tanh"),
    }
    assert verdict["not_compared"]["own.py:symmetric"]["it does not apply"]


def test_shards_merge_into_the_findings_of_a_whole_run(sums, everycall):
    for shard in "12":
        shutil.copytree(sums.out, sums.folder / shard, ignore=lambda *_: STORED)
        asked = "--only=inputs", f"--shard={shard}/2", f"--out={shard}", f"--python={sums.python}"
        everycall("audit", "sums", *asked, cwd=sums.folder, env={"PYTHONPATH": str(sums.source)})
    assert everycall("merge", "1", "2", "--out=merged", cwd=sums.folder).returncode == 0
    merged = json.loads((sums.folder / "merged/sums/findings.json").read_text())["findings"]
    assert [(each["backend"], each["names"]) for each in merged] == [("inputs", ["sums.gap"])]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--only=precison", "did you mean precision?"),
        ("--only=vmap", "There is no vmap for numpy."),
        ("--property=own.py", "--property takes FILE.py:FUNCTION"),
        ("--property=own.py:absent", "it defines no function absent"),
        ("--against=no_such_module", "No module named 'no_such_module'"),
    ],
)
def test_bad_input_gets_one_message(sums, flag, message):
    done = sums.run("audit", flag)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
