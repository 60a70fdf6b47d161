"""MLX, with the modules of `mlx.nn`."""

from pathlib import Path
from typing import Any

from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Shape
from everycall.lib_scraping.frameworks.base import Abilities, Framework
from everycall.lib_scraping.frameworks.mlx import signatures
from everycall.lib_scraping.frameworks.mlx.spelling import MlxSpelling

_LINEAR = "mlx.nn.Linear(3, 3)"


class Mlx(MlxSpelling, Framework):
    name = "mlx"
    tensor_types = ("mlx.core.array",)
    module_types = ("mlx.nn.Module",)
    customary_names = {"mx": "mlx.core", "nn": "mlx.nn"}
    # The activations of `mlx.nn` start a C++ compiler, and a search may start no process.
    search_variables = {"MLX_DISABLE_COMPILE": "1"}
    channels_last = True
    parts = ("backends", "operators")
    assigning, writes_in_place = "{0}[{1}] = {2}", True
    backends = {"compile": Abilities(weight_gradients=False), "grad": Abilities(gradients=False)}
    import_line, seed_line = "import mlx.core as mx", "mx.random.seed(seed)"
    rows, vmap = "{0}[mx.array({1})]", "mx.vmap({0})({1})"
    reloading = "{0}.update({1}.parameters())"
    special_values = {
        r"(^|_|\.)(stream|device)(type|ordevice)?$": [
            Code("mlx.core.cpu"),
            Code("mlx.core.default_stream(mlx.core.cpu)"),
        ],
        r"^key$": [Code("mlx.core.random.key(0)")],
        r"(^|(?<!^d)_|\.)(module|model|layer)$": [Code(_LINEAR), Code("mlx.nn.Linear(64, 64)")],
        r"(^|_)(modules|layers)$": [Code("mlx.nn.ReLU()"), [Code("mlx.nn.ReLU()")]],
        r"optimizer$": [Code("mlx.optimizers.SGD(0.01)")],
        r"^(parameters|gradients|grads)$": [Code(f"{_LINEAR}.parameters()")],
    }

    def describe(self, tensor: Any) -> tuple[list[int | None], str]:
        return list(tensor.shape), str(tensor.dtype).removeprefix("mlx.core.")

    def is_finite(self, tensor: Any) -> bool:
        self.module.eval(tensor)  # `isfinite` never looks at integers
        return bool(self.module.isfinite(tensor).all())

    def weight_count(self, module: Any) -> int:
        own = (value for layer in module.modules() for value in dict.values(layer))
        return sum(weight.size for weight in own if self.is_tensor(weight))

    def input_shape(self, module: Any) -> Shape | None:
        """A linear layer's weight and a convolution's both end in the input's width."""
        weight = dict.get(module, "weight")
        if not self.is_tensor(weight) or weight is None or weight.ndim < 2:
            return None
        _, *sides, width = weight.shape
        if "float" not in str(weight.dtype):  # quantized, several to a word
            width = width * 32 // module.bits
        return (1 if sides else 2, *(max(8, 2 * side) for side in sides), width)

    def signatures(self, target: Any) -> list[Signature]:
        return signatures.signatures(self.module, target)

    def seed(self, seed: int) -> None:
        self.module.random.seed(seed)

    def random_state(self) -> object:
        return self.module.random.state[0].tolist()

    def settings(self) -> dict[str, object]:
        device = self.module.default_device()
        return {"default stream": str(self.module.default_stream(device))}

    def has_computed(self) -> bool:
        return len(list(Path("/proc/self/task").glob("*"))) != 1


ADAPTER = Mlx()
