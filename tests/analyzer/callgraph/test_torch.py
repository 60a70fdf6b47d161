"""Real torch, and the items that TrainCheck's analyzer left to do."""

import json
import re

import pytest

SCRIPT = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(2, 2)

    @classmethod
    def from_pretrained(cls, name):
        return cls()

    @staticmethod
    def scale(x):
        return x

    def forward(self, x):
        return self.fc(Net.scale(x))

def train(model, step):
    model.train()
    step(torch.zeros(2))

torch.manual_seed(0)
model = Net.from_pretrained("b0")
model = nn.DataParallel(model)
for name, parameter in model.module.named_parameters():
    pass
train(model, model)
"""
MODULE = "torch.nn.modules.module.Module"


@pytest.fixture(scope="module")
def folder(everycall, frameworks_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    (folder / "train.py").write_text(SCRIPT)
    flags = ["--python", frameworks_python, "--attribute-dump", "torch.nn", "--format", "json"]
    done = everycall("graph", "--ext", "train.py", "--max-depth", 4, *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "callgraph"


@pytest.fixture(scope="module")
def callees(folder):
    edges = json.loads((folder / "train.json").read_text())["edges"]
    return lambda caller: {edge["callee"] for edge in edges if edge["caller"] == caller}


def test_a_flag_filters_the_attribute_dump(folder):
    lines = (folder / "func_level/train_attr.log").read_text().splitlines()
    assert "<Node attribute:torch.nn.DataParallel> - 1" in lines
    assert all(line.startswith("<Node attribute:torch.nn.") for line in lines[1:])


def test_named_parameters_is_found_through_data_parallel(callees):
    assert f"{MODULE}.named_parameters" in callees("train")


def test_top_level_functions_are_found(callees):
    assert "torch.random.manual_seed" in callees("train")


def test_calls_in_arguments_and_on_parameters_are_found(callees, folder):
    assert callees("train.train") >= {
        f"{MODULE}.train",
        f"{MODULE}._wrapped_call_impl",
        "torch._C._VariableFunctions.zeros",
    }
    assert not any("^^^" in log.read_text() for log in folder.rglob("*.log"))


def test_static_and_class_methods_are_found(callees, folder):
    assert "train.Net.from_pretrained" in callees("train")
    assert "train.Net.__init__" in callees("train.Net.from_pretrained")
    assert "train.Net.scale" in callees("train.Net.forward")
    assert (
        "<Node method:train.Net.scale> - 2"
        in (folder / "func_level/train_func_level.log").read_text()
    )


def test_calling_a_module_leads_to_forward(callees):
    assert {"train.Net.forward", "torch.nn.modules.linear.Linear.forward"} < callees(
        f"{MODULE}._call_impl"
    )


def test_a_layer_leads_to_its_compiled_function(callees):
    assert "torch.nn.functional.linear" in callees("torch.nn.modules.linear.Linear.forward")


def test_each_module_used_has_a_graph(folder):
    graph = json.loads((folder / "modules/torch.nn.modules.linear.json").read_text())
    assert {edge["caller"].rpartition(".")[0] for edge in graph["edges"]} == {
        "torch.nn.modules.linear.Linear"
    }


def test_the_short_name_gives_the_log_that_the_observer_reads(
    everycall, frameworks_python, tmp_path
):
    padding = "torch.nn.modules.padding"
    flags = ["--namespace", padding, "--function", f"{padding}.ConstantPad3d", "-o", tmp_path]
    done = everycall("graph", "--lib", "nn", "--python", frameworks_python, *flags)
    assert done.returncode == 0, done.stderr
    log = (tmp_path / "func_level/torch.nn_func_level.log").read_text()
    assert re.findall(r"<Node method:(.*)> - \d+", log) == [f"{padding}.ConstantPad3d.__init__"]
