"""PyTorch."""

from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import Any

from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Shape
from everycall.lib_scraping.frameworks.base import Abilities, Framework
from everycall.lib_scraping.frameworks.torch import schemas
from everycall.lib_scraping.frameworks.torch.spelling import TorchSpelling

_LINEAR = "torch.nn.Linear(3, 3)"
_DATASET = "torch.utils.data.TensorDataset(torch.randn(4, 3))"


class Torch(TorchSpelling, Framework):
    name = "torch"
    oldest_version = (2, 1)
    tensor_types = ("torch.Tensor",)
    module_types = ("torch.nn.Module",)
    forward_methods = ("forward",)
    aliases = {"F": "torch.nn.functional"}
    customary_names = {"nn": "torch.nn", "Tensor": "torch.Tensor"}
    module_cast, module_evaluation, dataless_device = ".to", ".eval", "meta"
    # An optimizer would import Dynamo, which takes seconds.
    training = (
        "result.sum().backward()\nfor weight in {}.parameters():\n"
        "    if weight.grad is not None:\n        weight.data -= 0.01 * weight.grad\n{}.zero_grad()"
    )
    plain_layer = "torch.nn.Tanh()"
    tracked = "{}.requires_grad_()"
    saving, declares_state = ".state_dict", "register_buffer"
    selectors = {"torch.where": 0, "torch.Tensor.masked_fill": 1, "torch.Tensor.masked_fill_": 1}
    packed, vmap = "{}.contiguous()", "torch.vmap({0})({1})"
    displaced = "torch.cat([torch.ones_like({0}[:1]), {0}])[1:]"
    reloading = "{0}.load_state_dict({1}.state_dict())"
    assert_close = "torch.testing.assert_close({0}, {1}, {2}, equal_nan=True, check_dtype=False)"
    assigning, writes_in_place, writes_inputs = "{0}[{1}] = {2}", True, True
    slow_to_start = True
    slow_imports = ("torch._dynamo",)
    parts = ("backends", "operators", "profiler", "graphs", "kernels")
    backends = {
        "dynamo": Abilities(dynamic=True, runs_eager_kernels=True),
        "export": Abilities(runs_eager_kernels=True),
        "inductor": Abilities(batches=True, dynamic=True),
        "onnx": Abilities(
            gradients=False,
            changes_inputs=False,
            devices=False,
            packages=("onnx", "onnxscript", "onnxruntime"),
        ),
        "grad": Abilities(gradients=False),
    }
    backend_variables = {
        "TORCHINDUCTOR_COMPILE_THREADS": "1",  # its pool of processes would not survive a fork
        "TORCHINDUCTOR_CACHE_DIR": "$CACHE/inductor",
    }
    forks_after_compiling = True
    import_line, seed_line = "import torch", "torch.manual_seed(seed)"
    call_class = ("torch.nn.Module", "forward")
    compiler = "torch"
    plain_cpu_variables = {"ATEN_CPU_CAPABILITY": "default"}
    operator_prefixes = ("torch.ops.",)
    special_values = {
        r"(^|_|\.)device(_type)?$": [Code("torch.device('cpu')"), "cpu"],
        r"^generator$|torch\S*generator": [Code("torch.Generator()")],
        r"(^|(?<!^d)_|\.)(module|model|mod|layer|net|network|backbone|encoder|decoder)$": [
            Code("torch.nn.Identity()"),
            Code(_LINEAR),
            Code("torch.nn.Conv2d(3, 3, 1)"),
        ],
        r"(^|_)(modules|layers)$": [[Code("torch.nn.ReLU()")], Code("torch.nn.ReLU()")],
        r"(act|activation|gate)(_layer|_fn)?$": [Code("torch.nn.ReLU"), Code("torch.nn.ReLU()")],
        r"norm_layer$": [Code("torch.nn.BatchNorm2d"), Code("torch.nn.LayerNorm")],
        r"optimizer$": [Code(f"torch.optim.SGD({_LINEAR}.parameters())")],
        r"^(params|parameters)$": [Code(f"{_LINEAR}.parameters()")],
        r"(^|_)dataset$": [Code(_DATASET)],
        r"(^|_)datasets$": [[Code(_DATASET), Code(_DATASET)]],
        r"state_dict$": [Code(f"{_LINEAR}.state_dict()")],
        r"graph_?module$|^gm$": [Code(f"torch.fx.symbolic_trace({_LINEAR})")],
        r"(^|_|\.)(dist|distribution)$": [Code("torch.distributions.Normal(0.0, 1.0)")],
        r"(^|\.)layout$": [Code("torch.strided")],
        r"memory_?format$": [Code("torch.contiguous_format")],
        r"\.size$": [Code("torch.Size([2, 3, 8, 8])"), Code("torch.Size([2, 3, 8, 8, 8])")],
        r"storage$": [Code("torch.rand(3).untyped_storage()")],
    }
    special_tensors = {
        r"sparse|\bcoo\b|coalesce|strided|layout": [
            "{}.to_sparse()",
            "{}.to_sparse_csr()",
            "{}.to_sparse_csc()",
        ],
        r"quantiz|qint|qtensor|qscheme": [
            "torch.quantize_per_tensor({}, 0.1, 0, torch.quint8)",
            "torch.quantize_per_channel({}, torch.ones(2), torch.zeros(2).long(), 0, torch.quint8)",
        ],
        r"mkldnn": ["{}.to_mkldnn()"],
        r"requires?[_ ]grad|grad_fn": [tracked],
        r"nested": ["torch.nested.as_nested_tensor({})"],
        r"parameter": ["torch.nn.Parameter({})"],
    }

    def elements_made(self, call: Callable[[], Any]) -> int:
        with self.part("operators").Measuring() as measuring:
            call()
        return int(measuring.elements)

    def is_plain_tensor(self, value: Any) -> bool:
        is_dense = type(value) is self.module.Tensor and value.layout == self.module.strided
        return is_dense and not (value.is_nested or value.is_quantized or value.is_meta)

    def is_packed(self, tensor: Any) -> bool:
        return bool(tensor.is_contiguous())

    def describe(self, tensor: Any) -> tuple[list[int | None], str]:
        dtype = str(tensor.dtype).removeprefix("torch.")
        if tensor.is_nested or self.module.nn.parameter.is_lazy(tensor):
            return [None], dtype
        return [size if isinstance(size, int) else None for size in tensor.shape], dtype

    def is_finite(self, tensor: Any) -> bool:
        try:
            is_summed = tensor.dtype in (self.module.float32, self.module.float64)
            # One operator tells of most results, where `isfinite` takes five.
            is_surely = (
                is_summed and self.is_plain_tensor(tensor) and isfinite(tensor.detach().sum())
            )
            return is_surely or bool(tensor.isfinite().all())
        except (RuntimeError, ValueError, TypeError):  # sparse, quantized, meta: nothing is lazy
            return True

    def applied_by(self, cls: Any) -> tuple[str, Any] | None:
        base = self.module.autograd.Function
        is_function = issubclass(cls, base) and cls.forward is not base.forward
        return ("apply", cls.forward) if is_function else None

    def weight_count(self, module: Any) -> int:
        is_lazy = self.module.nn.parameter.is_lazy
        return sum(weight.numel() for weight in module.parameters() if not is_lazy(weight))

    def input_shape(self, module: Any) -> Shape | None:
        for layer in module.modules():
            if isinstance(channels := vars(layer).get("in_channels"), int) and channels:
                sides = vars(layer).get("kernel_size")
                if isinstance(sides, tuple):
                    # A network halves its input several times, and a single layer does not.
                    side = 32 if channels <= 4 and self.weight_count(module) > 50_000 else 8
                    return (1, channels, *(max(side, 2 * size) for size in sides))
            if isinstance(features := vars(layer).get("in_features"), int) and features:
                return (2, features)
        return None

    def signatures(self, target: Any) -> list[Signature]:
        return schemas.signatures(self.module, target)

    def seed(self, seed: int) -> None:
        self.module.default_generator.manual_seed(seed)

    def random_state(self) -> object:
        return self.module.default_generator.get_state()[:32].tolist()

    def settings(self) -> dict[str, object]:
        torch = self.module
        return {
            "default dtype": torch.get_default_dtype(),
            "grad mode": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
            "anomaly mode": torch.is_anomaly_enabled(),
            "deterministic mode": torch.get_deterministic_debug_mode(),
            "autocast": [
                (torch.is_autocast_enabled(device), torch.get_autocast_dtype(device))
                for device in ("cpu", "cuda")
            ],
            "thread count": torch.get_num_threads(),
            "mode stack": (
                torch._C._len_torch_function_stack(),
                torch._C._len_torch_dispatch_stack(),
            ),
            "profiler": torch.autograd._profiler_enabled(),
            "module hooks": [
                len(hooks)
                for name, hooks in vars(torch.nn.modules.module).items()
                if name.startswith("_global_") and isinstance(hooks, dict)
            ],
        }

    def has_computed(self) -> bool:
        return self.module.cuda.is_initialized() or (
            self.module.get_num_threads() > 1 and len(list(Path("/proc/self/task").glob("*"))) > 1
        )


ADAPTER = Torch()
