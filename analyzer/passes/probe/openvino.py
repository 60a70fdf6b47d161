"""OpenVINO: its own dump of the model after every pass, from conversion to CPU compilation."""

import importlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from everycall.analyzer.passes.probe import openvino_ir
from everycall.analyzer.passes.probe.timeline import Timeline
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.run.subjects import Subject

# Importing openvino sends usage statistics, unless the package that sends them is absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
ov = importlib.import_module("openvino")

_DUMP_NAME = re.compile(r".*?_(\d{3,})_(.+)\.xml")


def compile_subject(subject: Subject, timeline: Timeline, dynamic: bool = False) -> None:
    timeline.note = f"OpenVINO {ov.__version__.partition('-')[0]}, conversion and the CPU plugin"
    owners = [frameworks.of_tensor(value) for value in subject.inputs]
    if not owners or owners[0] is None or owners[0].name not in _SOURCES or len(set(owners)) > 1:
        raise ValueError(f"OpenVINO needs inputs that are all tensors of {', '.join(_SOURCES)}")
    model, options = _SOURCES[owners[0].name](subject, dynamic)

    def build() -> None:
        ov.Core().compile_model(ov.convert_model(model, **options), "CPU")

    last, nodes, model_name = b"", [], ""
    for name, path in _dumps(build):
        xml = path.read_bytes()
        # Passes also run on the bodies of loops and fused kernels, which are models of their own.
        model_name = model_name or openvino_ir.model_name(xml)
        if openvino_ir.model_name(xml) != model_name:
            continue
        if xml != last:
            last, nodes = xml, openvino_ir.parse(xml, path.with_suffix(".bin").read_bytes())
        if not timeline.graphs:
            timeline.start(nodes)
        timeline.add(name, nodes)


def _dumps(build: Callable[[], None]) -> Iterator[tuple[str, Path]]:
    """Each pass and its file, while `build` runs.

    Every file comes with a copy of the weights, so each is deleted as soon as it has been read.
    """
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        os.chdir(folder)
        os.environ["OV_ENABLE_SERIALIZE_TRACING"] = "true"
        try:
            building, finished = pool.submit(build), False
            while not finished:
                finished = bool(wait([building], timeout=0.05).done)
                names = (_DUMP_NAME.fullmatch(path.name) for path in Path(folder).iterdir())
                found = sorted((int(name[1]), name[2], name[0]) for name in names if name)
                # The newest may be half written.
                for _, name, file in found if finished else found[:-1]:
                    yield name, Path(folder, file)
                    Path(folder, file).unlink()
                    Path(folder, file).with_suffix(".bin").unlink()
            building.result()
        finally:
            os.chdir(home)


def _from_torch(subject: Subject, dynamic: bool) -> tuple[Any, dict[str, Any]]:
    torch = importlib.import_module("torch")

    # The tracer takes weights that it does not know for constants, which may need no gradient.
    def freeze(module: Any, _: object) -> None:
        module.requires_grad_(False)

    with torch.nn.modules.module.register_module_forward_pre_hook(freeze):
        subject.function(*subject.inputs)
    model = torch.jit.trace(lambda *inputs: subject.function(*inputs), subject.inputs, strict=False)
    shapes = [
        [-1 if dynamic and not at else size for at, size in enumerate(value.shape)]
        for value in subject.inputs
    ]
    return model, {"example_input": subject.inputs, "input": [ov.PartialShape(s) for s in shapes]}


def _from_tensorflow(subject: Subject, dynamic: bool) -> tuple[Any, dict[str, Any]]:
    from everycall.analyzer.passes.probe.grappler import trace

    return trace(subject, dynamic), {}


def _from_jax(subject: Subject, dynamic: bool) -> tuple[Any, dict[str, Any]]:
    if dynamic:
        raise ValueError("OpenVINO converts jax functions with static shapes only")
    return importlib.import_module("jax").make_jaxpr(subject.function)(*subject.inputs), {}


_SOURCES = {"torch": _from_torch, "tensorflow": _from_tensorflow, "jax": _from_jax}
