"""How Jax code makes a tensor."""

import itertools

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Fill, Numbers, Shape, Tensor, Written
from everycall.lib_scraping.frameworks.numpy.spelling import NumPySpelling, drawn_around_zero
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

    def dense(self, tensor: Tensor) -> str:
        """Made by NumPy: `jax.random`, and even `jnp.array`, compile for each new shape."""
        fill, dtype = tensor.fill, tensor.dtype
        is_chosen = isinstance(fill, Numbers) and bool(fill.about)
        is_few_integers = "float" not in dtype and fill == "random" and not tensor.shape[1:]
        if dtype not in self.dtypes or is_few_integers or not tensor.shape:
            return super().dense(tensor)
        if not is_chosen and fill not in ("random", "signed", "small", "big", "offset", "tied"):
            return super().dense(tensor)
        # jax narrows NumPy's usual types by itself.
        usual = {"bfloat16": "float32", "int32": "int64"}.get(dtype, dtype)
        code = NumPySpelling().dense(tensor.but(dtype=usual, is_exact=False))
        return f"jax.device_put({self.cast(code, dtype) if dtype == 'bfloat16' else code})"

    def random(self, shape: Shape, dtype: str) -> str:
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
