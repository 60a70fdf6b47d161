"""How Jax code makes a tensor."""

import itertools

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Fill, Shape, Tensor, Written
from everycall.lib_scraping.frameworks.numpy.spelling import drawn_around_zero
from everycall.lib_scraping.frameworks.spelling import Spelling, sizes

_MAKERS: dict[tuple[Fill, str], str] = {
    ("random", "float32"): "uniform({}, {})",
    ("signed", "float32"): "normal({}, {})",
    ("random", "int32"): "randint({}, {}, 0, 2)",
}


class JaxSpelling(Spelling):
    prefix = "jnp"
    # Those of 64 bits exist only under a global setting.
    dtypes = ("float32", "float16", "bfloat16", "complex64", "int32", "int8", "uint8", "bool")

    def random(self, shape: Shape, dtype: str) -> str:
        # jax.random would compile a generator for every new shape, at 0.1 s each.
        drawn = f"randint(0, 2, {shape})" if "int" in dtype else f"rand({sizes(shape)})"
        return self.constant(f"np.random.{drawn}", dtype)

    def signed(self, shape: Shape, dtype: str) -> str:
        return self.constant(drawn_around_zero(shape, dtype), dtype)

    def natively(self, call: Program) -> Program:
        keys = (f"jax.random.key({number})" for number in itertools.count(1))

        def drawn(tensor: Tensor) -> Tensor:
            maker = _MAKERS.get((tensor.fill, tensor.dtype))
            if not maker or not tensor.shape or (tensor.dtype == "int32" and not tensor.shape[1:]):
                return tensor
            code = f"jax.random.{maker.format(next(keys), tensor.shape)}"
            return tensor.but(fill=Written(code, tensor.shape, tensor.dtype))

        return call.change_tensors(drawn)

    def on_device(self, code: str, device: str) -> str:
        return f"jax.device_put({code}, jax.devices({device!r})[0])"
